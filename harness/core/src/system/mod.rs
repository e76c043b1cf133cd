//! What a data system implements: its keys in a scenario, its installation, its clients and its true state.

mod host;
mod injected;
mod records;
mod spec;

use std::{any::Any, sync::Arc, time::Duration};

use async_trait::async_trait;
use bytes::Bytes;
use futures::future::BoxFuture;
pub use host::{ControllerHost, Host, installer};
use http::{Request, Response};
pub use injected::{FaultError, Injected};
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod};
use kube::{Api, core::DynamicObject};
pub use records::{RecordError, Records};
use serde_json::{Map, Value};
use shakedown_ports::Policy;
pub use spec::{Loss, SystemSpec, SystemSpecs};

pub use crate::backend::Output;
use crate::{
    error::{Error, Result},
    history::primacy::Primacy,
    kubernetes::ObjectKind,
    state::{ActiveFaults, ChartSample, Depth, Target, TrueState},
};

/// A system in a cluster.
#[async_trait]
pub trait System: Any + Send + Sync {
    /// Creates its objects, and returns when it serves.
    async fn install(&self) -> Result<()>;

    /// Its controller, which is meant never to end.
    fn operate(&self, _host: Host) -> BoxFuture<'static, ()> {
        Box::pin(std::future::pending())
    }

    /// How long the controller may take to notice that there is work.
    fn reconcile_interval(&self) -> Duration {
        Duration::ZERO
    }

    /// The pod that now goes by one of [`SystemSpec::pods`].
    async fn pod(&self, name: &str) -> Result<Option<Pod>>;
    /// A client's connection, through the Service that clients use.
    async fn connect(&self) -> Result<Box<dyn Records>, RecordError>;
    /// A connection straight to each real server that answers, be it primary or not.
    async fn connect_to_members(&self) -> Vec<Box<dyn Records>> {
        Vec::new()
    }
    /// Reads its true state now, from disks and processes.
    async fn true_state(&self, active_faults: ActiveFaults, depth: Depth) -> Result<Arc<dyn TrueState>>;

    /// Its true state if these were its namespace's pods and PVCs. `None` if that takes more than objects to tell.
    async fn true_state_among(
        &self,
        _active_faults: ActiveFaults,
        _pods: Vec<Arc<Pod>>,
        _pvcs: Vec<Arc<PersistentVolumeClaim>>,
    ) -> Option<Arc<dyn TrueState>> {
        None
    }

    /// Waits until it has served, or is not meant to. A built-in system has before the run begins.
    async fn first_served(&self) {}

    /// The object whose deletion means its data to go.
    async fn resource(&self) -> Result<Option<SystemResource>> {
        Ok(None)
    }

    /// Whether it now knows a member by this name, beside [`SystemSpec::pods`].
    async fn has_member(&self, _pod: &str) -> bool {
        false
    }

    /// Whether its members notice when a step fills their volumes.
    fn obeys_full_disks(&self) -> bool {
        true
    }

    /// Whether a NetworkPolicy can part its members in the simulator.
    fn obeys_network_policies(&self) -> bool {
        false
    }

    /// For the chart. It must change nothing, since a run is the same with a chart and without.
    async fn chart_sample(&self, active_faults: ActiveFaults) -> Result<ChartSample> {
        let true_state = self.true_state(active_faults, Depth::Shallow).await?;
        let shortfall = true_state.shortfalls().into_iter().next().map(|shortfall| shortfall.what);
        Ok(ChartSample { margin: true_state.margin(), shortfall })
    }

    /// Lets a controller with this policy make its lasting settings, as one that had long been running would have.
    async fn adopt(&self, _policy: &Policy) {}

    /// Those parts of its controller that run in its pods, each for as long as its pod's process does.
    fn run_agents(&self, _host: Host) -> BoxFuture<'static, ()> {
        Box::pin(std::future::pending())
    }

    /// Keeps what the harness knows of it up to date. Returns only if the harness fails.
    async fn follow(&self) -> Error {
        std::future::pending().await
    }

    /// Whether this object of its namespace is part of it.
    async fn owns(&self, _target: &Target) -> bool {
        true
    }

    /// Whether its user deletes this object to be rid of it.
    fn is_asked_for_by(&self, _target: &Target) -> bool {
        false
    }

    /// What a command does in one of its running pods, in the simulator. `None` if that is not modelled.
    async fn exec(&self, _pod: &str, _command: &[String], _stdin: &[u8]) -> Option<Output> {
        None
    }

    /// Whether such a command waits for more standard input than it has read.
    async fn wants_stdin(&self, _pod: &str, _command: &[String], _read: &[u8]) -> bool {
        false
    }

    /// What one of its running pods answers to a request, in the simulator. `None` if that is not modelled.
    async fn http(&self, _pod: &str, _port: u16, _request: &Request<Bytes>) -> Option<Response<Bytes>> {
        None
    }

    /// Whether a connection to that port is accepted.
    async fn listens(&self, _pod: &str, _port: u16) -> bool {
        false
    }

    /// The pod of the member that truly is primary now.
    async fn primary(&self) -> Result<Option<Pod>> {
        Ok(None)
    }

    /// Asked once, when the run is over.
    fn primacy(&self) -> Option<Primacy> {
        None
    }

    /// Asks for a backup, which starts once the system is ready for it, if that is within `patience`.
    async fn back_up(&self, _patience: Duration) -> Result<Injected<'_>, FaultError> {
        Err(Error::Bug("a backup got past validation".into()).into())
    }

    /// Does what its user would to give it these keys, which [`SystemSpec::validate_change`] has accepted.
    async fn change(&self, _keys: &Map<String, Value>) -> Result<(), FaultError> {
        Err(Error::Bug("a change got past validation".into()).into())
    }
}

/// The object that stands for a whole system, such as its custom resource.
#[derive(Clone)]
pub struct SystemResource {
    pub kind: ObjectKind,
    pub name: String,
    pub api: Api<DynamicObject>,
}
