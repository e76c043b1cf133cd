//! Asynchronous replication: what a primary has committed, a replica has received, and it has applied.

use std::time::Duration;

use shakedown_ports::{
    Timestamp,
    mysql::{Gtid, Member, MemberState},
};

use super::cluster::Cluster;
use crate::engine::{Context, ProcessId};

/// How far replicas stay behind their primary.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lag {
    /// What they are late with.
    pub stage: LagStage,
    /// How long after its commit a transaction gets there.
    pub by: Duration,
}

/// A step on a transaction's way to a replica.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LagStage {
    /// Reaching its relay log.
    Receive,
    /// Going from there into its tables.
    Apply,
}

impl Cluster {
    /// The last commit time that has passed `stage`.
    fn cut_off(&self, stage: LagStage, now: Timestamp) -> Timestamp {
        let lag = self.lags.iter().filter(|lag| lag.stage == stage).map(|lag| lag.by).max();
        now.checked_sub(lag.unwrap_or_default()).unwrap_or(Timestamp::MIN)
    }

    /// The server that this replica is connected to now.
    pub fn feed_of(&self, id: ProcessId, cx: &Context<'_>) -> Option<ProcessId> {
        let replica = self.servers.get(&id).filter(|_| !self.is_full(id, cx))?;
        let source = replica.source?;
        let mut reached = self.reached_from(&replica.node, cx).map(|(id, _)| id);
        reached.find(|it| self.disk(*it).is_some_and(|disk| disk.uuid == source)).filter(|feed| self.fits(id, *feed))
    }

    fn replicas_of<'a>(&'a self, id: ProcessId, cx: &'a Context<'_>) -> impl Iterator<Item = ProcessId> {
        let feeds: Vec<_> = self.servers.keys().map(|it| (*it, self.feed_of(*it, cx))).collect();
        feeds.into_iter().filter(move |(_, feed)| *feed == Some(id)).map(|(replica, _)| replica)
    }

    pub fn receipts(&self, id: ProcessId, transaction: Gtid, cx: &Context<'_>) -> usize {
        self.replicas_of(id, cx)
            .filter_map(|it| self.disk(it))
            .filter(|disk| disk.received.contains(transaction))
            .count()
    }

    pub fn replicate(&mut self, cx: &Context<'_>) {
        let (received, applied) = (self.cut_off(LagStage::Receive, cx.now), self.cut_off(LagStage::Apply, cx.now));
        for id in self.servers.keys().copied().collect::<Vec<_>>() {
            if let Some(feed) = self.feed_of(id, cx) {
                self.ship(feed, id, received);
            }
            if !self.is_full(id, cx) {
                self.disk_mut(id).into_iter().for_each(|disk| disk.apply_until(applied));
            }
        }
    }

    pub fn async_state(&self, id: ProcessId, cx: &Context<'_>) -> MemberState {
        match self.servers.get(&id) {
            Some(server) if server.writing.is_some() => MemberState::Online,
            Some(server) if self.feed_of(id, cx).is_some() => server.state,
            _ => MemberState::Offline,
        }
    }

    pub fn async_opinion(&self, id: ProcessId, cx: &Context<'_>) -> (MemberState, Vec<Member>) {
        let member = |id: ProcessId| {
            let server = self.servers.get(&id)?;
            Some(Member { host: server.host(), state: self.async_state(id, cx), primary: server.writing.is_some() })
        };
        (self.async_state(id, cx), [id].into_iter().chain(self.replicas_of(id, cx)).filter_map(member).collect())
    }
}
