//! What an administrator can ask of a database.

use shakedown_ports::{
    NodeName,
    foundationdb::{Error, GroupId, ProcessAddress, Redundancy, Result, Version},
};

use super::{
    Defect, Surroundings,
    database::{Database, RunId},
};

impl Database {
    pub fn create(
        &mut self,
        redundancy: Redundancy,
        coordinators: &[GroupId],
        cx: &mut Surroundings<'_>,
    ) -> Result<()> {
        if self.coordinators.is_empty() {
            if let Some(unknown) = coordinators.iter().find(|id| self.workers().all(|it| it.monitor.group != **id)) {
                return Err(Error::UnknownProcess(unknown.0.clone()));
            }
            (self.redundancy, self.coordinators) = (redundancy, coordinators.into());
            self.advance(cx);
        }
        Ok(())
    }

    pub fn change_coordinators(&mut self, coordinators: &[GroupId], cx: &mut Surroundings<'_>) -> Result<()> {
        if let Some(unknown) = coordinators.iter().find(|id| self.members().all(|it| it.monitor.group != **id)) {
            return Err(Error::UnknownProcess(unknown.0.clone()));
        }
        self.coordinators = coordinators.into();
        self.end_epoch();
        self.advance(cx);
        Ok(())
    }

    pub fn exclude(&mut self, group: &GroupId, cx: &mut Surroundings<'_>) -> bool {
        self.excluded.insert(group.clone());
        self.advance(cx);
        let mut in_use = self.shards.iter().flat_map(|shard| &shard.holders).chain(self.epoch.logs.iter().flatten());
        !self.coordinators.contains(group) && in_use.all(|disk| disk.group != *group)
    }

    /// One address that the controller does not list fails the round before anything is sent.
    pub fn victims(&self, client: Version, targets: &[ProcessAddress]) -> Result<Vec<RunId>> {
        if !self.leader().is_some_and(|leader| leader.run.version.is_compatible(client)) {
            return Err(Error::Unavailable);
        }
        let find = |address: &ProcessAddress| {
            let worker = self.members().find(|it| it.server.address == *address && !it.monitor.is_tester());
            worker.map(|it| it.id).ok_or_else(|| Error::UnknownProcess(address.0.clone()))
        };
        targets.iter().map(find).collect()
    }

    /// The first target on a node that the client does not reach.
    pub fn unreached<'a>(
        &self,
        targets: &'a [ProcessAddress],
        reaches: &dyn Fn(&NodeName) -> bool,
    ) -> Option<&'a ProcessAddress> {
        targets
            .iter()
            .find(|address| self.workers().any(|it| it.server.address == **address && !reaches(&it.monitor.node)))
    }

    pub fn kill(&mut self, client: Version, targets: &[ProcessAddress], cx: &mut Surroundings<'_>) -> Result<()> {
        for id in self.victims(client, targets)? {
            let is_lost = self.monitors.get(&id.pod).is_some_and(|it| self.has_defect(&it.group, Defect::LosesKills));
            self.monitors.entry(id.pod).and_modify(|monitor| monitor.kill(id.index, is_lost, cx));
        }
        self.advance(cx);
        Ok(())
    }
}
