//! What is really so in a cluster, whatever its servers believe.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use shakedown_ports::{
    NodeName, Timestamp,
    mysql::{Gtid, GtidSet, MemberState},
    network::End,
};

use super::{cluster::Cluster, look};
use crate::{
    Simulator,
    api::Object,
    engine::{Context, ProcessId},
};

/// An action lands after the query that it rests on, so a suspicion this new cannot have been seen.
const QUERY_TO_ACTION: Duration = Duration::from_secs(1);

/// The servers and disks of one namespace.
#[derive(Clone, Debug, Default)]
pub struct Truth {
    /// Those that run.
    pub servers: Vec<ServerTruth>,
    /// What each volume holds, applied or not, by its name.
    pub disks: BTreeMap<Arc<str>, GtidSet>,
}

/// A server that runs.
#[derive(Clone, Debug)]
pub struct ServerTruth {
    /// Its pod's name.
    pub pod: String,
    /// Its pod's uid.
    pub uid: String,
    /// Where it runs.
    pub node: NodeName,
    /// Whether that node reaches the API server.
    pub reaches_api: bool,
    /// Its part in the cluster.
    pub standing: Standing,
    /// It is out only for a cut between members that none of them suspected a moment ago, and the operator reaches it.
    pub cut_unnoticed: bool,
    /// What it has acknowledged in this run.
    pub acknowledged: GtidSet,
}

/// A server's part in its cluster. Where there are two groups, the cluster is the larger.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// The majority, or Orchestrator, has chosen it.
    Primary,
    /// It keeps up with the primary, though perhaps at a distance.
    Secondary,
    /// It is recovering.
    CatchingUp,
    /// It is starting, cut off, or in no group.
    Out,
}

impl Standing {
    /// Whether it is the primary or a secondary.
    pub fn is_working(self) -> bool {
        matches!(self, Self::Primary | Self::Secondary)
    }
}

/// The acknowledgements that one server gave in one unbroken time as primary. The members of a multi-primary
/// group share one.
#[derive(Clone, Debug)]
pub struct Tenure {
    /// The server's pod.
    pub pod: String,
    /// When it gave the first.
    pub first: Timestamp,
    /// When it gave the last.
    pub last: Timestamp,
}

impl Cluster {
    pub(super) fn standings(&self, cx: &Context<'_>) -> Vec<(ProcessId, Standing)> {
        let sides = self.groups.values().rev().map(|view| (self.majority(view.group, cx), view.primary));
        let (side, primary) = sides.max_by_key(|(side, _)| side.len()).unwrap_or_default();
        let standings = self.servers.iter().map(|(&id, server)| {
            let (is_primary, is_in) = if server.options.grouped {
                (primary == Some(id) && side.contains(&id), side.contains(&id))
            } else {
                let is_serving = server.writing.is_some() || self.topology.successor.is_some();
                (self.is_designated(id) && is_serving, self.feed_of(id, cx).is_some_and(|it| self.is_designated(it)))
            };
            let standing = match server.state {
                _ if is_primary => Standing::Primary,
                MemberState::Online if is_in => Standing::Secondary,
                MemberState::Recovering if is_in => Standing::CatchingUp,
                _ => Standing::Out,
            };
            (id, standing)
        });
        standings.collect()
    }

    fn truth(&self, cx: &Context<'_>) -> Truth {
        let server = |(id, standing)| {
            let server = self.servers.get(&id)?;
            Some(ServerTruth {
                pod: server.pod.name().into(),
                uid: server.pod.uid().into(),
                node: server.node.clone(),
                reaches_api: cx.machines.is_online(&server.node),
                standing,
                cut_unnoticed: standing == Standing::Out
                    && server.state == MemberState::Online
                    && !server.silences.is_empty()
                    && !self
                        .servers
                        .values()
                        .any(|it| it.silences.keys().any(|peer| it.suspects(peer, cx.now - QUERY_TO_ACTION)))
                    && cx.machines.cuts().allow(&End::Operator, &End::Node(server.node.clone())),
                acknowledged: server.acknowledged.clone(),
            })
        };
        Truth {
            servers: self.standings(cx).into_iter().filter_map(server).collect(),
            disks: self.disks.iter().map(|(volume, disk)| (volume.0.clone(), disk.received.clone())).collect(),
        }
    }
}

impl Simulator {
    /// The true state of the MySQL cluster in `namespace`.
    pub fn mysql_truth(&self, namespace: &str) -> Truth {
        self.world.with(|world| look(world, namespace, Cluster::truth)).unwrap_or_default()
    }

    /// The last acknowledged change of each of its keys.
    pub fn mysql_acknowledged(&self, namespace: &str) -> BTreeMap<Arc<str>, Gtid> {
        self.world.with(|world| look(world, namespace, |cluster, _| cluster.acknowledged.clone())).unwrap_or_default()
    }

    /// Whether a replica is connected to a primary, and has yet to apply some of what that has committed.
    pub fn mysql_is_lagging(&self, namespace: &str) -> bool {
        let any_behind = |cluster: &Cluster, cx: &Context<'_>| {
            let mut pairs =
                cluster.servers.keys().filter_map(|id| cluster.disk(*id).zip(cluster.disk(cluster.feed_of(*id, cx)?)));
            pairs.any(|(replica, primary)| !replica.executed.covers(&primary.executed))
        };
        self.world.with(|world| look(world, namespace, any_behind)).unwrap_or_default()
    }

    /// Who has acknowledged its writes, and when.
    pub fn mysql_tenures(&self, namespace: &str) -> Vec<Tenure> {
        let tenures = |cluster: &Cluster, _: &Context<'_>| cluster.tenures.values().cloned().collect();
        self.world.with(|world| look(world, namespace, tenures)).unwrap_or_default()
    }
}
