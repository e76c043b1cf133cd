//! MariaDB with Galera, as its operator runs it.

mod audit;
mod backup;
mod config;
mod fail_expansion;
mod ground;
mod install;
mod real;
mod records;
mod servers;
mod survey;

use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use async_trait::async_trait;
pub(super) use config::{Config, TYPE};
use futures::future::BoxFuture;
use k8s_openapi::api::core::v1::Pod;
use kube::{Api, core::DynamicObject};
use serde_json::{Map, Value};
use shakedown_operator::mariadb::{HEALTH_INTERVAL, NAME, Routine};
use shakedown_ports::{
    Reader,
    galera::PORT,
    network::{Address, Caller},
};

use super::{Depth, Ground, Objects, RecordError, Records, System, SystemName, Weather};
use crate::{backend::Backend, error::Result, history::Moment, runner::Host, scenario::ObjectKind};

const KIND: ObjectKind = ObjectKind::custom("MariaDB", "k8s.mariadb.com", "v1alpha1", "mariadbs");
const BACKUP_KIND: ObjectKind = ObjectKind::custom("Backup", "k8s.mariadb.com", "v1alpha1", "backups");

fn member_name(ordinal: usize) -> String {
    format!("{NAME}-{ordinal}")
}

fn claim_of(member: &str) -> String {
    format!("storage-{member}")
}

#[derive(Clone)]
pub(super) struct Installation {
    name: SystemName,
    config: Config,
    backend: Arc<dyn Backend>,
    objects: Objects,
    servers: Arc<dyn servers::Servers>,
    reader: Arc<Reader>,
    /// The first report of a finished resize that proved untrue.
    false_report: Arc<OnceLock<(Moment, String)>>,
}

impl Installation {
    fn resources(&self) -> Api<DynamicObject> {
        Api::namespaced_with(self.backend.admin(), self.name.as_str(), &KIND.resource())
    }

    /// Each system has its own, since a scenario decides whether it allows expansion.
    fn class_name(&self) -> String {
        format!("{}-storage", self.name)
    }
}

#[async_trait]
impl System for Installation {
    async fn install(&self) -> Result<()> {
        self.servers.prepare().await?;
        self.create_objects().await?;
        self.bring_up().await
    }

    fn operate(&self, host: Host) -> BoxFuture<'static, ()> {
        let port = self.servers.port(Caller::Operator);
        Box::pin(Routine::new(host.environment(None), port, self.name.as_str(), &host.policy).run())
    }

    fn run_agents(&self, _: Host) -> BoxFuture<'static, ()> {
        let this = self.clone();
        Box::pin(async move { this.audit().await })
    }

    fn pass_interval(&self) -> Duration {
        HEALTH_INTERVAL
    }

    async fn pod(&self, name: &str) -> Result<Option<Pod>> {
        Ok(self.objects.api::<Pod>().get_opt(name).await?)
    }

    async fn connect(&self) -> std::result::Result<Box<dyn Records>, RecordError> {
        let service = Address::Service { namespace: self.name.to_string(), name: NAME.into(), port: PORT };
        Ok(Box::new(records::Table(self.servers.port(Caller::Client).connect(&service).await?)))
    }

    async fn ground(&self, weather: Weather, depth: Depth) -> Result<Arc<dyn Ground>> {
        Ok(Arc::new(self.survey(weather, depth).await?))
    }

    async fn change(&self, keys: &Map<String, Value>) -> crate::faults::Result<()> {
        self.edit(keys).await
    }
}
