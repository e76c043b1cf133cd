//! What an administrator can ask of a database.

use shakedown_ports::foundationdb::{Error, GroupId, ProcessAddress, Redundancy, Result, Version};

use super::{Defect, database::Database};
use crate::engine::Context;

impl Database {
    pub fn create(&mut self, redundancy: Redundancy, coordinators: &[GroupId], cx: &mut Context<'_>) -> Result<()> {
        if self.coordinators.is_empty() {
            if let Some(unknown) = coordinators.iter().find(|id| self.workers().all(|it| it.monitor.group != **id)) {
                return Err(Error::UnknownProcess(unknown.0.clone()));
            }
            (self.redundancy, self.coordinators) = (redundancy, coordinators.into());
            self.advance(cx);
        }
        Ok(())
    }

    pub fn change_coordinators(&mut self, coordinators: &[GroupId], cx: &mut Context<'_>) -> Result<()> {
        if let Some(unknown) = coordinators.iter().find(|id| self.members().all(|it| it.monitor.group != **id)) {
            return Err(Error::UnknownProcess(unknown.0.clone()));
        }
        self.coordinators = coordinators.into();
        self.end_epoch();
        self.advance(cx);
        Ok(())
    }

    pub fn exclude(&mut self, group: &GroupId, cx: &mut Context<'_>) -> bool {
        self.excluded.insert(group.clone());
        self.advance(cx);
        let mut in_use = self.shards.iter().flat_map(|shard| &shard.holders).chain(self.epoch.logs.iter().flatten());
        !self.coordinators.contains(group) && in_use.all(|disk| disk.group != *group)
    }

    /// One address that the controller does not list fails the round before anything is sent.
    pub fn kill(&mut self, client: Version, targets: &[ProcessAddress], cx: &mut Context<'_>) -> Result<()> {
        if !self.leader().is_some_and(|leader| leader.run.version.is_compatible(client)) {
            return Err(Error::Unavailable);
        }
        let find = |address: &ProcessAddress| {
            let worker = self.members().find(|it| it.server.address == *address && !it.monitor.is_tester());
            let worker = worker.ok_or_else(|| Error::UnknownProcess(address.0.clone()))?;
            Ok((worker.id, self.has_defect(&worker.monitor.group, Defect::LosesKills)))
        };
        for (id, is_lost) in targets.iter().map(find).collect::<Result<Vec<_>>>()? {
            let Some(server) = self.monitors.get_mut(&id.pod).and_then(|it| it.servers.get_mut(id.index)) else {
                continue;
            };
            server.asked_to_die = Some(cx.now);
            if !is_lost && server.run().is_some() {
                server.exit(cx);
            }
        }
        self.advance(cx);
        Ok(())
    }
}
