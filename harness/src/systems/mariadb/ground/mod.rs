//! An installation's true state, and what follows from it.

mod goal;
mod obstacle;
mod safety;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use shakedown_operator::mariadb::{NAME, Size};
use shakedown_ports::{NodeName, galera::Role};
use shakedown_sim::galera::MemberReport;

use super::claim_of;
use crate::{
    checks::Reason,
    history::{Key, Moment, Target},
    scenario::ObjectKind,
    systems::{Danger, Ground, Margin, MemberName, Shortfall, Weather},
};

pub const REASONS: &[Reason] = &[
    safety::PRIMARY_LOST,
    safety::TAKEN_WHILE_DEGRADED,
    safety::BACKUP_INTERRUPTED,
    safety::LAST_COPY_WIPED,
    goal::SET_MISSING,
    goal::MEMBER_DOWN,
    goal::NOT_SCALED_DOWN,
    goal::CLAIM_TERMINATING,
    goal::VOLUME_FULL,
    goal::NOT_GROWN,
    goal::RESIZE_UNFINISHED,
    goal::STATUS_UNTRUE,
];

#[derive(Clone, Debug)]
pub struct State {
    pub wish: Wish,
    pub reported: Reported,
    /// The first report of a finished resize that proved untrue.
    pub false_report: Option<(Moment, String)>,
    pub backup_running: bool,
    /// `None` if it is absent or terminating.
    pub set: Option<Set>,
    pub class_expands: bool,
    /// By ordinal, those that a scale-down has retired included.
    pub members: Vec<Member>,
    /// The nodes that take new pods.
    pub open_nodes: BTreeSet<NodeName>,
    pub weather: Weather,
}

/// What the user has asked for.
#[derive(Clone, Copy, Debug)]
pub struct Wish {
    pub replicas: usize,
    /// `None` for ephemeral storage.
    pub size: Option<Size>,
    pub grows_claims: bool,
    pub waits_for_volumes: bool,
}

impl Wish {
    /// What both ask for.
    pub fn and(self, other: Self) -> Self {
        Self {
            replicas: self.replicas.min(other.replicas),
            size: self.size.min(other.size),
            grows_claims: self.grows_claims && other.grows_claims,
            waits_for_volumes: self.waits_for_volumes && other.waits_for_volumes,
        }
    }
}

/// The resource's conditions. They are held against the truth, and never taken for it.
#[derive(Clone, Copy, Debug)]
pub struct Reported {
    pub ready: Option<bool>,
    pub resized: Option<bool>,
}

#[derive(Clone, Copy, Debug)]
pub struct Set {
    /// What a new member's claim would request.
    pub size: Option<Size>,
}

#[derive(Clone, Debug)]
pub struct Member {
    pub name: String,
    pub server: Option<Server>,
    pub claim: Option<Claim>,
    /// The node that has its data.
    pub home: Option<NodeName>,
    pub galera: MemberReport,
}

#[derive(Clone, Debug)]
pub struct Server {
    pub node: Option<NodeName>,
    pub ready: bool,
    pub terminating: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Claim {
    pub terminating: bool,
    pub request: Option<Size>,
    pub capacity: Option<Size>,
    pub full: bool,
    /// Its back end fails.
    pub cannot_grow: bool,
}

/// Which part of the installation a deletion takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Part {
    Pod(usize),
    Claim(usize),
    WholeSet,
}

impl Member {
    fn is_staying(&self) -> bool {
        self.server.as_ref().is_some_and(|server| !server.terminating)
    }

    fn is_working(&self) -> bool {
        self.is_staying() && self.galera.role == Some(Role::Synced)
    }

    fn is_doomed(&self) -> bool {
        self.claim.is_some_and(|claim| claim.terminating)
    }
}

impl State {
    /// What a finished resize to `promise` would have grown, and is too small.
    pub fn short_of(self, promise: Wish) -> Option<String> {
        goal::broken_promise(&Self { wish: promise, ..self })
    }

    /// The members that there should be.
    fn wanted(&self) -> impl Iterator<Item = &Member> {
        self.members.iter().take(self.wish.replicas)
    }

    fn is_lost(&self, member: &Member) -> bool {
        member.home.as_ref().is_some_and(|node| self.weather.lost_for_good.contains(node))
    }

    /// Whether the member's data goes with `part`.
    fn wipes(&self, part: Part, ordinal: usize) -> bool {
        let goes_with_pod = self.wish.size.is_none() || self.members[ordinal].is_doomed();
        part == Part::Claim(ordinal) || (goes_with_pod && [Part::Pod(ordinal), Part::WholeSet].contains(&part))
    }

    /// Whether some disk that will last has the key's last write.
    fn keeps(&self, key: &str, without: Option<Part>) -> bool {
        self.members.iter().enumerate().any(|(ordinal, member)| {
            let goes = self.is_lost(member) || member.is_doomed() || without.is_some_and(|it| self.wipes(it, ordinal));
            !goes && member.galera.current.contains(key)
        })
    }

    fn part(&self, target: &Target) -> Option<Part> {
        let Target::Object { kind, name } = target else { return None };
        match *kind {
            ObjectKind::POD => self.members.iter().position(|member| member.name == *name).map(Part::Pod),
            ObjectKind::CLAIM => {
                self.members.iter().position(|member| claim_of(&member.name) == *name).map(Part::Claim)
            }
            ObjectKind::STATEFUL_SET if name == NAME => Some(Part::WholeSet),
            _ => None,
        }
    }

    fn name_of(&self, part: Part) -> MemberName {
        MemberName(match part {
            Part::Pod(ordinal) | Part::Claim(ordinal) => self.members[ordinal].name.clone(),
            Part::WholeSet => NAME.into(),
        })
    }
}

impl Ground for State {
    fn is_fragile(&self) -> bool {
        self.wish.size.is_none()
    }

    fn weakens(&self, target: &Target) -> Option<MemberName> {
        let is_idle = |part| matches!(part, Part::Pod(at) if !self.members[at].is_working() && !self.wipes(part, at));
        self.part(target).filter(|part| !is_idle(*part)).map(|part| self.name_of(part))
    }

    fn dangers(&self, target: &Target) -> Vec<Danger> {
        self.part(target).map(|part| safety::dangers(self, part)).unwrap_or_default()
    }

    fn after(&self, target: &Target, _: bool) -> std::sync::Arc<dyn Ground> {
        let mut state = self.clone();
        match self.part(target) {
            Some(Part::Pod(at)) => state.members[at].server.iter_mut().for_each(|server| server.terminating = true),
            Some(Part::Claim(at)) => state.members[at].claim.iter_mut().for_each(|claim| claim.terminating = true),
            Some(Part::WholeSet) | None => {}
        }
        std::sync::Arc::new(state)
    }

    fn margin(&self) -> Option<Margin> {
        let fit = self.wanted().filter(|member| member.is_working() && !member.is_doomed());
        (self.wish.replicas > 0).then(|| Margin::of("members in sync", fit.count(), self.wish.replicas / 2 + 1))
    }

    fn shortfalls(&self) -> Vec<Shortfall> {
        goal::shortfalls(self)
    }

    fn false_reports(&self) -> Vec<(Moment, Shortfall)> {
        let shortfall = |(at, what)| (at, Shortfall { reason: goal::STATUS_UNTRUE, what });
        self.false_report.clone().map(shortfall).into_iter().collect()
    }

    fn obstacle(&self) -> Option<String> {
        obstacle::find(self)
    }

    /// Only the last write counts: a member that has fallen behind has an older one of most keys.
    fn holds(&self, key: &Key, without: Option<&Target>) -> bool {
        self.keeps(&key.0, without.and_then(|target| self.part(target)))
    }
}
