//! What differs between the back ends, and the simulator's side of it.

use std::{collections::BTreeMap, sync::Arc};

use async_trait::async_trait;
use futures::future::BoxFuture;
use k8s_openapi::api::core::v1::Pod;
use shakedown_ports::{
    mysql::{Gtid, Mysql, Shell},
    network::{Caller, End},
};
use shakedown_sim::{
    Simulator,
    mysql::{AgentTruth, Container, Lag, Tenure, Truth},
};

use crate::{error::Result, kubernetes::PodUid, systems::SystemName};

#[async_trait]
pub trait Servers: Send + Sync {
    /// Comes before any pod is made.
    async fn prepare(&self) -> Result<()> {
        Ok(())
    }

    fn port(&self, caller: Caller) -> Arc<dyn Mysql>;
    async fn truth(&self) -> Result<Truth>;
    /// The last acknowledged change of each key.
    fn acknowledged(&self) -> BTreeMap<Arc<str>, Gtid>;
    fn tenures(&self) -> Vec<Tenure>;
    /// The truth as it was last seen, which takes no time.
    fn last_truth(&self) -> Truth;
    /// Resolves when that, or the agents, may differ from what they are now.
    fn news(&self) -> BoxFuture<'_, ()>;
    fn agents(&self) -> Vec<AgentTruth>;
    /// An agent's own path to the API server, and its own view of the group.
    async fn equip(&self, agent: &AgentTruth) -> Result<(kube::Client, Arc<dyn Shell>)>;
    /// False if that container was not running.
    async fn kill(&self, pod: &Pod, container: Container) -> Result<bool>;
    fn set_lag(&self, lag: Lag, present: bool);
    async fn is_lagging(&self) -> Result<bool>;
}

pub struct Simulated {
    pub simulator: Arc<Simulator>,
    pub system: SystemName,
}

#[async_trait]
impl Servers for Simulated {
    fn port(&self, caller: Caller) -> Arc<dyn Mysql> {
        self.simulator.mysql(caller)
    }

    async fn truth(&self) -> Result<Truth> {
        Ok(self.last_truth())
    }

    fn acknowledged(&self) -> BTreeMap<Arc<str>, Gtid> {
        self.simulator.mysql_acknowledged(self.system.as_str())
    }

    fn tenures(&self) -> Vec<Tenure> {
        self.simulator.mysql_tenures(self.system.as_str())
    }

    fn last_truth(&self) -> Truth {
        self.simulator.mysql_truth(self.system.as_str())
    }

    fn news(&self) -> BoxFuture<'_, ()> {
        Box::pin(self.simulator.event_after(self.simulator.events()))
    }

    fn agents(&self) -> Vec<AgentTruth> {
        self.simulator.mysql_agents(self.system.as_str())
    }

    async fn equip(&self, agent: &AgentTruth) -> Result<(kube::Client, Arc<dyn Shell>)> {
        let path = kube::Client::new(self.simulator.api_from(End::Node(agent.node.clone())), "default");
        Ok((path, self.simulator.mysql_shell(self.system.as_str(), agent.run)))
    }

    async fn kill(&self, pod: &Pod, container: Container) -> Result<bool> {
        Ok(self.simulator.kill_mysql_container(self.system.as_str(), &PodUid::of(pod).0, container))
    }

    fn set_lag(&self, lag: Lag, present: bool) {
        let change = if present { Simulator::add_mysql_lag } else { Simulator::remove_mysql_lag };
        change(&self.simulator, self.system.as_str(), lag);
    }

    async fn is_lagging(&self) -> Result<bool> {
        Ok(self.simulator.mysql_is_lagging(self.system.as_str()))
    }
}
