//! MySQL, with group or asynchronous replication, behind proxies.

mod actions;
mod agents;
mod config;
mod ground;
mod install;
mod observer;
mod real;
mod records;
mod servers;
mod survey;

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
pub(super) use config::TYPE;
use config::{Config, Edit, Replication};
use futures::future::BoxFuture;
use k8s_openapi::api::core::v1::Pod;
use kube::api::{Patch, PatchParams};
use observer::Observer;
use serde_json::{Map, Value, json};
use shakedown_operator::{
    Policy,
    mysql::{PASS_INTERVAL, Routine, resources::PerconaServerMySQL},
    role_labels::POLL_INTERVAL,
};
use shakedown_ports::{
    Reader,
    mysql::PORT,
    network::{Address, Caller},
};
use shakedown_sim::mysql::Standing;

use super::{Depth, Ground, Objects, RecordError, Records, System, SystemName, Weather, installer};
use crate::{
    backend::Backend,
    error::{Error, Result},
    faults,
    history::primacy::Primacy,
    kubernetes::PodUid,
    runner::Host,
};

/// The name of the custom resource, with which its objects' names begin.
const CLUSTER: &str = "db";
const SET: &str = "db-mysql";

fn member_name(ordinal: usize) -> String {
    format!("{SET}-{ordinal}")
}

fn claim_name(member: &str) -> String {
    format!("datadir-{member}")
}

#[derive(Clone)]
struct Installation {
    name: SystemName,
    config: Config,
    backend: Arc<dyn Backend>,
    objects: Objects,
    servers: Arc<dyn servers::Servers>,
    observer: Arc<Observer>,
    reader: Arc<Reader>,
}

#[async_trait]
impl System for Installation {
    async fn install(&self) -> Result<()> {
        self.servers.prepare().await?;
        self.create_resource().await?;
        self.operate_until_serving().await
    }

    async fn adopt(&self, policy: &Policy) {
        if self.config.replication == Replication::Async {
            let port = self.servers.port(Caller::Operator);
            let routine = Routine::new(installer(&*self.backend), port, self.name.as_str(), CLUSTER, policy);
            // Long enough for one pass.
            _ = tokio::time::timeout(PASS_INTERVAL / 2, routine.run()).await;
        }
    }

    fn operate(&self, host: Host) -> BoxFuture<'static, ()> {
        let (env, port) = (host.environment(None), self.servers.port(Caller::Operator));
        Box::pin(Routine::new(env, port, self.name.as_str(), CLUSTER, &host.policy).run())
    }

    fn run_agents(&self, host: Host) -> BoxFuture<'static, ()> {
        let this = self.clone();
        Box::pin(async move {
            let agents = this.keep_agents(&host.policy, |path, pod| host.environment_over(path, Some(pod)));
            futures::join!(this.observe(), agents);
        })
    }

    fn pass_interval(&self) -> Duration {
        if self.config.role_labels { POLL_INTERVAL } else { PASS_INTERVAL }
    }

    async fn pod(&self, name: &str) -> Result<Option<Pod>> {
        Ok(self.objects.api::<Pod>().get_opt(name).await?)
    }

    async fn connect(&self) -> std::result::Result<Box<dyn Records>, RecordError> {
        let service = Address::Service { namespace: self.name.to_string(), name: self.config.proxy_name(), port: PORT };
        Ok(Box::new(records::Table(self.servers.port(Caller::Client).session(&service).await?)))
    }

    async fn ground(&self, weather: Weather, depth: Depth) -> Result<Arc<dyn Ground>> {
        Ok(Arc::new(self.survey(weather, depth).await?))
    }

    async fn primary(&self) -> Result<Option<Pod>> {
        let mut servers = self.servers.truth().await?.servers.into_iter();
        let Some(primary) = servers.find(|server| server.standing == Standing::Primary) else { return Ok(None) };
        Ok(self.pod(&primary.pod).await?.filter(|pod| PodUid::of(pod).0 == primary.uid))
    }

    fn primacy(&self) -> Option<Primacy> {
        Some(self.observed())
    }

    async fn change(&self, keys: &Map<String, Value>) -> faults::Result<()> {
        let Edit { revision, pause } = Edit::read(keys).map_err(|error| Error::Bug(error.to_string()))?;
        let revision = revision.map(|revision| ("mysql", json!({"configuration": revision.configuration()})));
        let spec: Value = revision.into_iter().chain(pause.map(|pause| ("pause", json!(pause)))).collect();
        let patch = Patch::Merge(json!({"spec": spec}));
        self.objects.api::<PerconaServerMySQL>().patch(CLUSTER, &PatchParams::default(), &patch).await?;
        Ok(())
    }
}
