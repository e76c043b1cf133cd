//! MinIO as kURL installs it: a single server, and a distributed store that is to replace it.

mod config;
pub(crate) mod ground;
mod install;
mod manifests;
mod real;
mod records;
mod simulated;
mod survey;

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
pub(super) use config::TYPE;
use futures::future::BoxFuture;
use k8s_openapi::api::core::v1::Pod;
use kube::api::ListParams;
use shakedown_operator::minio::{PASS_INTERVAL, Routine};
use shakedown_ports::{
    NodeName, Timings,
    minio::{Credentials, Minio, Release},
    network::{Address, Caller},
};

use super::{Depth, Ground, Objects, RecordError, Records, System, SystemName, Weather};
use crate::{backend::Backend, error::Result, kubernetes::is_terminating, runner::Host};

/// The single server's Deployment, and the Service that clients use.
const OLD: &str = "minio";
const OLD_CLAIM: &str = "minio-pv-claim";
/// The distributed store's StatefulSet and Service.
const NEW: &str = "ha-minio";
const CLAIM_TEMPLATE: &str = "minio-data";
const SERVERS: usize = 6;
const BUCKET: &str = "shakedown";

fn member_name(slot: usize) -> String {
    format!("{NEW}-{slot}")
}

fn claim_name(slot: usize) -> String {
    format!("{CLAIM_TEMPLATE}-{}", member_name(slot))
}

/// What differs between the back ends.
#[async_trait]
trait Servers: Send + Sync {
    fn image(&self, release: Release) -> String;
    fn port(&self, caller: Caller) -> Arc<dyn Minio>;
    /// What is on each volume, in their order.
    async fn disks(&self, volumes: &[Volume], depth: Depth) -> Result<Vec<ground::Disk>>;
}

#[derive(Clone, Debug)]
struct Volume {
    name: String,
    node: NodeName,
}

struct Installation {
    name: SystemName,
    config: config::Config,
    timings: Timings,
    backend: Arc<dyn Backend>,
    objects: Objects,
    servers: Box<dyn Servers>,
    door: Door,
}

/// How clients get in.
struct Door {
    port: Arc<dyn Minio>,
    service: Address,
    credentials: Credentials,
}

impl Door {
    fn new(name: &SystemName, servers: &dyn Servers) -> Self {
        let service = Address::Service { namespace: name.to_string(), name: OLD.into(), port: 80 };
        Self { port: servers.port(Caller::Client), service, credentials: manifests::credentials() }
    }
}

#[async_trait]
impl System for Installation {
    async fn install(&self) -> Result<()> {
        self.create_objects().await?;
        self.wait_until_serving().await
    }

    fn operate(&self, host: Host) -> BoxFuture<'static, ()> {
        let (env, port) = (host.environment(None), self.servers.port(Caller::Operator));
        Box::pin(Routine::new(env, port, self.name.as_str(), self.timings, &host.policy).run())
    }

    fn pass_interval(&self) -> Duration {
        self.timings.routine_wait(PASS_INTERVAL)
    }

    async fn pod(&self, name: &str) -> Result<Option<Pod>> {
        if name != OLD {
            return Ok(self.objects.api::<Pod>().get_opt(name).await?);
        }
        let pods = self.objects.api::<Pod>().list(&ListParams::default().labels(&format!("app={OLD}"))).await?;
        Ok(pods.into_iter().min_by_key(is_terminating))
    }

    async fn connect(&self) -> std::result::Result<Box<dyn Records>, RecordError> {
        Ok(Box::new(records::Bucket(self.log_in().await?)))
    }

    async fn ground(&self, weather: Weather, depth: Depth) -> Result<Arc<dyn Ground>> {
        Ok(Arc::new(self.survey(weather, depth).await?))
    }
}
