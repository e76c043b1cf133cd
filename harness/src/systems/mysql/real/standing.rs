//! Each real server's true part in its cluster, from what all of them say and from the cuts that the harness made.

use shakedown_ports::{NodeName, mysql::MemberState, network::Cuts};
use shakedown_sim::mysql::Standing;

use super::wire::Server;

#[derive(Clone, Copy)]
pub struct Seen<'a> {
    pub host: &'a str,
    pub node: &'a NodeName,
    pub server: &'a Server,
}

pub struct Scene<'a> {
    pub servers: Vec<Seen<'a>>,
    pub cuts: &'a Cuts,
}

impl<'a> Scene<'a> {
    fn are_linked(&self, one: Seen<'_>, other: Seen<'_>) -> bool {
        self.cuts.allow_nodes(one.node, other.node) && self.cuts.allow_nodes(other.node, one.node)
    }

    fn lists(one: Seen<'_>, other: Seen<'_>) -> bool {
        one.server.status.view.iter().any(|member| member.host == other.host)
    }

    /// The most members that list and reach one another, and are a majority of what each of them lists.
    fn majority(&self) -> Vec<Seen<'a>> {
        let agree = |a, b| self.are_linked(a, b) && Self::lists(a, b) && Self::lists(b, a);
        let mut sides = vec![Vec::new()];
        for &next in self.servers.iter().filter(|it| Self::lists(**it, **it)) {
            let open = sides.iter().filter(|side: &&Vec<_>| side.iter().all(|member| agree(*member, next)));
            let grown: Vec<_> = open.map(|side| [&side[..], &[next]].concat()).collect();
            sides.extend(grown);
        }
        sides.retain(|side| side.iter().all(|it| side.len() * 2 > it.server.status.view.len()));
        let has_primary = |side: &Vec<Seen<'_>>| side.iter().any(|it| it.server.status.writable);
        sides.into_iter().max_by_key(|side| (side.len(), has_primary(side))).unwrap_or_default()
    }

    pub fn standing(&self, one: Seen<'_>) -> Standing {
        let (primary, is_in) = if one.server.is_grouped {
            let side = self.majority();
            let primary = side.iter().copied().filter(|it| it.server.status.writable).min_by_key(|it| &it.server.uuid);
            (primary, side.iter().any(|it| it.host == one.host))
        } else {
            let led = self.servers.iter().copied().filter(|it| it.server.leads_since.is_some());
            let primary = led.max_by_key(|it| it.server.leads_since);
            let follows = |it: Seen<'_>| {
                one.server.source.as_deref() == Some(it.host) && self.cuts.allow_nodes(one.node, it.node)
            };
            (primary, one.server.is_fed && primary.is_some_and(follows))
        };
        match one.server.status.state {
            _ if primary.is_some_and(|it| it.host == one.host) => Standing::Primary,
            MemberState::Online if is_in => Standing::Secondary,
            MemberState::Recovering if is_in => Standing::CatchingUp,
            _ => Standing::Out,
        }
    }

    /// It is out of its group's majority, and no member suspects any other yet.
    pub fn is_cut_unnoticed(&self, one: Seen<'_>) -> bool {
        let mut opinions = self.servers.iter().flat_map(|it| &it.server.status.view);
        one.server.is_grouped
            && one.server.status.state == MemberState::Online
            && self.standing(one) == Standing::Out
            && opinions.all(|member| member.state != MemberState::Unreachable)
    }
}

#[cfg(test)]
mod tests {
    use shakedown_ports::{
        mysql::{Member, Status},
        network::{End, Link},
    };

    use super::{Standing::*, *};

    fn server(view: &[&str], writable: bool) -> Server {
        let member = |host: &&str| Member { host: (*host).into(), state: MemberState::Online, primary: false };
        let (view, executed, lag) = (view.iter().map(member).collect(), Default::default(), Default::default());
        Server {
            uuid: String::new(),
            started: Default::default(),
            status: Status { state: MemberState::Online, writable, view, executed, lag },
            received: Default::default(),
            is_grouped: true,
            roster: Default::default(),
            source: None,
            is_fed: false,
            leads_since: None,
        }
    }

    #[test]
    fn a_primary_that_is_cut_off_is_out_whatever_it_believes() {
        let (hosts, nodes) = (["a", "b", "c"], [1, 2, 3].map(NodeName::worker));
        let standings = |servers: [Server; 3], cuts: Cuts| {
            let seen = (0..3).map(|at| Seen { host: hosts[at], node: &nodes[at], server: &servers[at] });
            let scene = Scene { servers: seen.collect(), cuts: &cuts };
            scene.servers.iter().map(|it| scene.standing(*it)).collect::<Vec<_>>()
        };
        let whole = || [true, false, false].map(|writable| server(&hosts, writable));
        let link = |to: &NodeName| Link { from: End::Node(nodes[0].clone()), to: End::Node(to.clone()) };
        assert_eq!(standings(whole(), Cuts::default()), [Primary, Secondary, Secondary]);
        assert_eq!(standings(whole(), nodes.iter().map(link).collect()), [Out, Secondary, Secondary]);
        let expelled = [server(&hosts, true), server(&hosts[1..], false), server(&hosts[1..], true)];
        assert_eq!(standings(expelled, Cuts::default()), [Out, Secondary, Primary]);
    }
}
