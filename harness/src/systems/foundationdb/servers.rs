//! What differs between the back ends, and the simulator's side of it.

use std::sync::Arc;

use async_trait::async_trait;
use shakedown_ports::{
    foundationdb::{FoundationDb, GroupId, Version},
    network::Caller,
};
use shakedown_sim::{
    Simulator,
    foundationdb::{Defect, Truth},
};

use crate::{error::Result, systems::SystemName};

#[async_trait]
pub trait Servers: Send + Sync {
    /// Comes before any pod is made for these operators.
    async fn prepare(&self, _operators: &[String]) -> Result<()> {
        Ok(())
    }

    /// Comes before any pod asks for this version's image.
    async fn offer(&self, _version: Version) -> Result<()> {
        Ok(())
    }

    fn port(&self, caller: Caller) -> Arc<dyn FoundationDb>;
    async fn truth(&self) -> Result<Truth>;
    /// Gives a group a defect, or takes away one that it was given.
    fn set_defect(&self, group: &GroupId, defect: Defect, present: bool);
}

pub struct Simulated {
    pub simulator: Arc<Simulator>,
    pub system: SystemName,
}

#[async_trait]
impl Servers for Simulated {
    fn port(&self, caller: Caller) -> Arc<dyn FoundationDb> {
        self.simulator.foundationdb(self.system.as_str(), caller)
    }

    async fn truth(&self) -> Result<Truth> {
        Ok(self.simulator.foundationdb_truth(self.system.as_str()))
    }

    fn set_defect(&self, group: &GroupId, defect: Defect, present: bool) {
        self.simulator.set_foundationdb_defect(self.system.as_str(), group, defect, present);
    }
}
