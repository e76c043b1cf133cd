//! MinIO as kURL installs it: a single server, and a distributed store that is to replace it.
#![allow(missing_docs, reason = "only what the `shakedown` crate exports is promised to users")]

#[cfg(test)]
mod check_tests;
mod config;
mod health;
mod install;
mod manifests;
mod model;
mod real;
mod records;
mod simulated;
#[cfg(test)]
#[allow(dead_code, reason = "the simulator's own tests use the rest")]
#[path = "../../../../sim/tests/simulator/support/mod.rs"]
mod support;
mod survey;
mod true_state;

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use bytes::Bytes;
pub use config::TYPE;
use futures::future::BoxFuture;
use http::{Request, Response};
use k8s_openapi::api::core::v1::Pod;
use kube::api::ListParams;
use shakedown_core::{
    backend::Backend,
    error::Result,
    kubernetes::is_terminating,
    state::{ActiveFaults, Depth, SystemName, TrueState},
    system::{Host, RecordError, Records, System, SystemSpec},
};
use shakedown_engine::sim::Objects;
use shakedown_minio_controller::{
    Controller, RECONCILE_INTERVAL,
    port::{Minio, Release},
};
use shakedown_ports::{NodeName, Timings, network::Caller};

/// The single server's Deployment, and the Service that clients use.
const OLD: &str = "minio";
const OLD_PVC: &str = "minio-pv-claim";
/// The distributed store's StatefulSet and Service.
const NEW: &str = "ha-minio";
const PVC_TEMPLATE: &str = "minio-data";
const SERVERS: usize = 6;
const BUCKET: &str = "shakedown";

fn member_name(slot: usize) -> String {
    format!("{NEW}-{slot}")
}

fn pvc_name(slot: usize) -> String {
    format!("{PVC_TEMPLATE}-{}", member_name(slot))
}

/// What differs between the back ends.
#[async_trait]
trait Servers: Send + Sync {
    fn image(&self, release: Release) -> String;
    fn port(&self, caller: Caller) -> Arc<dyn Minio>;
    /// What is on each volume, in their order.
    async fn disks(&self, volumes: &[Volume], depth: Depth) -> Result<Vec<true_state::Disk>>;

    /// Fails if the pod, which runs, has a release that behaves differently, and that could not be known sooner.
    async fn vet(&self, _pod: &Pod, _release: Release) -> Result<()> {
        Ok(())
    }
}

#[derive(Clone, Debug)]
struct Volume {
    name: String,
    node: NodeName,
}

struct MinioSystem {
    name: SystemName,
    config: config::Config,
    timings: Timings,
    backend: Arc<dyn Backend>,
    objects: Objects,
    servers: Box<dyn Servers>,
}

#[async_trait]
impl System for MinioSystem {
    async fn install(&self) -> Result<()> {
        self.create_objects().await?;
        self.wait_until_serving().await
    }

    fn operate(&self, host: Host) -> BoxFuture<'static, ()> {
        if !self.config.has_controller() {
            return Box::pin(std::future::pending());
        }
        let (env, port) = (host.environment(None), self.servers.port(Caller::Operator));
        Box::pin(Controller::new(env, port, self.name.as_str(), self.timings, host.policy()).run())
    }

    fn reconcile_interval(&self) -> Duration {
        self.timings.controller_wait(RECONCILE_INTERVAL)
    }

    async fn pod(&self, name: &str) -> Result<Option<Pod>> {
        if name != OLD {
            return Ok(self.objects.api::<Pod>().get_opt(name).await?);
        }
        let pods = self.objects.api::<Pod>().list(&ListParams::default().labels(&format!("app={OLD}"))).await?;
        Ok(pods.into_iter().min_by_key(is_terminating))
    }

    async fn connect(&self) -> std::result::Result<Box<dyn Records>, RecordError> {
        Ok(Box::new(records::Bucket(self.log_in().await.map_err(records::record_error)?)))
    }

    async fn listens(&self, pod: &str, port: u16) -> bool {
        self.dial(pod, port).await.is_some()
    }

    async fn http(&self, pod: &str, port: u16, request: &Request<Bytes>) -> Option<Response<Bytes>> {
        self.answer_health_check(pod, port, request).await
    }

    async fn true_state(&self, active_faults: ActiveFaults, depth: Depth) -> Result<Arc<dyn TrueState>> {
        Ok(Arc::new(self.survey(active_faults, depth).await?))
    }
}
