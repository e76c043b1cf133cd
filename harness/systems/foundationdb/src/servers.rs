//! What differs between the back ends, and the simulator's side of it.

use std::sync::Arc;

use async_trait::async_trait;
use shakedown_core::error::Result;
use shakedown_foundationdb_controller::port::{FoundationDb, GroupId, Version};
use shakedown_ports::network::Caller;
use shakedown_sim::{Simulator, plugin::Shared};

use crate::{
    model::{Client, Defect, Model, Truth, visit},
    set_present,
};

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
    world: Shared,
    namespace: String,
}

impl Simulated {
    pub fn new(simulator: &Simulator, namespace: &str) -> Self {
        Self { world: simulator.plug_in::<Model>(), namespace: namespace.into() }
    }
}

#[async_trait]
impl Servers for Simulated {
    fn port(&self, caller: Caller) -> Arc<dyn FoundationDb> {
        Arc::new(Client {
            world: self.world.clone(),
            namespace: self.namespace.clone(),
            caller,
            last_report: Default::default(),
        })
    }

    async fn truth(&self) -> Result<Truth> {
        Ok(visit(&self.world, &self.namespace, |database, cx| database.truth(cx.now)).unwrap_or_default())
    }

    fn set_defect(&self, group: &GroupId, defect: Defect, present: bool) {
        let entry = (group.clone(), defect);
        visit(&self.world, &self.namespace, |database, _| set_present(&mut database.defects, entry, present));
    }
}
