//! What differs between the back ends, and the simulator's side of it.

use std::sync::Arc;

use async_trait::async_trait;
use shakedown_ports::{galera::Galera, network::Caller};
use shakedown_sim::{
    Simulator,
    galera::{DataDirectory, MemberReport},
};

use crate::{error::Result, systems::Depth};

#[async_trait]
pub trait Servers: Send + Sync {
    /// Comes before any pod is made.
    async fn prepare(&self) -> Result<()> {
        Ok(())
    }

    /// Comes before the reports of one survey.
    async fn refresh(&self) -> Result<()> {
        Ok(())
    }

    fn port(&self, caller: Caller) -> Arc<dyn Galera>;
    fn report(&self, directory: DataDirectory<'_>, depth: Depth) -> MemberReport;
}

#[async_trait]
impl Servers for Simulator {
    fn port(&self, caller: Caller) -> Arc<dyn Galera> {
        self.galera(caller)
    }

    fn report(&self, directory: DataDirectory<'_>, depth: Depth) -> MemberReport {
        self.galera_member(directory, depth == Depth::Full)
    }
}
