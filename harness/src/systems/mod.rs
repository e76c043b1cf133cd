//! The data systems. Each has a folder with its scenario keys, its manifests, its clients for both
//! back ends, and its own idea of what is safe.

mod blueprints;
mod foundationdb;
mod ground;
mod mariadb;
pub mod minio;
mod modelled;
pub mod mysql;
mod name;
mod objects;
mod store;

use std::{any::Any, collections::BTreeMap, fmt::Debug, pin::Pin, sync::Arc, time::Duration};

use async_trait::async_trait;
pub use blueprints::{
    ActionType, Blueprints, Shapes, SystemType, actions, image_roles, is_built_in, kinds, programs, reasons, shapes,
};
use bytes::Bytes;
use futures::future::BoxFuture;
pub use ground::{Danger, Depth, Glimpse, Ground, Margin, MemberName, Shortfall, Weather};
use http::{Request, Response};
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod};
use kube::{Api, core::DynamicObject};
pub use modelled::ModelType;
pub use name::SystemName;
use objects::Definition;
pub use objects::Objects;
use serde_json::{Map, Value};
use shakedown_operator::Policy;
use shakedown_ports::{
    Decision, Environment, Journal, Seed, Surroundings, Timings,
    network::{Address, NetworkError},
};

use crate::{
    backend::{Backend, ImageRole, Site},
    error::{Error, Result},
    extension::{Loss, Output},
    history::{Change, Found, Key, Target, primacy::Primacy},
    runner::Host,
    scenario::{Invalid, ObjectKind},
};

/// Every type of system, by the name that scenarios give it.
const TYPES: &[SystemType] = &[minio::TYPE, mysql::TYPE, mariadb::TYPE, foundationdb::TYPE];

/// A system as a scenario describes it.
#[async_trait]
pub trait Blueprint: Any + Debug + Send + Sync {
    /// The pods that a step may name.
    fn pods(&self) -> Vec<String>;
    /// The labels of its pods, if their names cannot be known beforehand.
    fn pod_labels(&self) -> Option<&BTreeMap<String, String>> {
        None
    }

    fn runs_on_kind(&self) -> bool {
        true
    }

    /// What its pods run on kind, unless they are the user's.
    fn image(&self) -> Option<ImageRole>;
    fn build(&self, name: SystemName, timings: Timings, backend: Arc<dyn Backend>) -> Result<Arc<dyn System>>;

    /// Where it is, if the harness does not make it a namespace of its own name.
    fn namespace(&self) -> Option<&str> {
        None
    }

    /// Whether one of the built-in routines operates it.
    fn has_routine(&self) -> bool {
        true
    }

    /// Whether clients write to it.
    fn keeps_records(&self) -> bool {
        true
    }

    /// How many records it holds before the run begins.
    fn stored_beforehand(&self) -> u32 {
        0
    }

    /// The fewest workers on which it can start.
    fn nodes_needed(&self) -> u32 {
        1
    }

    /// Whether its data and its goal outlive this loss of any one of so many nodes, amid passing faults.
    fn survives(&self, _loss: Loss, _nodes: u32) -> bool {
        false
    }

    /// Whether `{primaryOf: …}` may name it.
    fn has_primary(&self) -> bool {
        false
    }

    /// Refuses keys or values that a `change` step cannot give it, in a cluster of at most so many nodes.
    fn validate_change(&self, _keys: &Map<String, Value>, _nodes: u32) -> std::result::Result<(), Invalid> {
        Err(Invalid::Action("none of this system's keys can be changed".into()))
    }

    /// Itself with the pods that a `change` to these keys would add, so that other steps may name them.
    fn foresee(&self, _keys: &Map<String, Value>) -> Option<Arc<dyn Blueprint>> {
        None
    }

    /// Whether its pods on kind run Shakedown's model, for want of the real server.
    fn is_stand_in(&self) -> bool {
        false
    }

    /// Refuses an image that is not what the scenario asks for, before a cluster is made for it.
    async fn vet_image(&self, _site: &Site) -> Result<()> {
        Ok(())
    }
}

/// A system in a cluster.
#[async_trait]
pub trait System: Any + Send + Sync {
    /// Creates its objects, and returns when it serves.
    async fn install(&self) -> Result<()>;
    /// Its routine, which is meant never to end.
    fn operate(&self, host: Host) -> BoxFuture<'static, ()>;
    /// How long the routine may take to notice that there is work.
    fn pass_interval(&self) -> Duration;
    /// The pod that now goes by one of [`Blueprint::pods`].
    async fn pod(&self, name: &str) -> Result<Option<Pod>>;
    /// A client's connection, through the Service that clients use.
    async fn connect(&self) -> std::result::Result<Box<dyn Records>, RecordError>;
    async fn ground(&self, weather: Weather, depth: Depth) -> Result<Arc<dyn Ground>>;

    /// Its true state if these were its namespace's pods and PVCs. `None` if that takes more than objects to tell.
    async fn ground_among(
        &self,
        _weather: Weather,
        _pods: Vec<Arc<Pod>>,
        _pvcs: Vec<Arc<PersistentVolumeClaim>>,
    ) -> Option<Arc<dyn Ground>> {
        None
    }

    /// Waits until it has served, or is not meant to. A built-in system has before the run begins.
    async fn first_served(&self) {}

    /// The object whose deletion means its data to go.
    async fn resource(&self) -> Result<Option<SystemResource>> {
        Ok(None)
    }

    /// Whether it now knows a member by this name, beside [`Blueprint::pods`].
    async fn has_member(&self, _pod: &str) -> bool {
        false
    }

    fn obeys_full_disks(&self) -> bool {
        true
    }

    /// For the chart. It must change nothing, since a run is the same with a chart and without.
    async fn glimpse(&self, weather: Weather) -> Result<Glimpse> {
        let ground = self.ground(weather, Depth::Glance).await?;
        Ok(Glimpse { margin: ground.margin(), shortfall: ground.shortfalls().into_iter().next().map(|it| it.what) })
    }

    /// Lets a routine with this policy make its lasting settings, as one that had long been running would have.
    async fn adopt(&self, _policy: &Policy) {}

    /// Those parts of its routine that run in its pods, each for as long as its pod's process does.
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

    /// Does what its user would to give it these keys, which [`Blueprint::validate_change`] has accepted.
    async fn change(&self, _keys: &Map<String, Value>) -> crate::faults::Result<()> {
        Err(Error::Bug("a change got past validation".into()).into())
    }
}

#[derive(Clone)]
pub struct SystemResource {
    pub kind: ObjectKind,
    pub name: String,
    pub api: Api<DynamicObject>,
}

/// For a routine that [`System::install`] runs to create the system. Nothing that it does is recorded.
pub fn installer(backend: &dyn Backend) -> Environment {
    struct Silent;

    impl Journal for Silent {
        fn note(&self, _: &'static str, _: Decision) {}
    }

    #[async_trait]
    impl Surroundings for Silent {
        fn shutdown(&self) -> Pin<Box<dyn Future<Output = ()> + Send + Sync>> {
            Box::pin(std::future::pending())
        }

        async fn http(&self, _: &Address, _: Request<Bytes>) -> std::result::Result<Response<Bytes>, NetworkError> {
            Err(NetworkError::Refused)
        }
    }

    let (client, clock) = (backend.operator_path(), backend.clock());
    Environment { client, clock, seed: Seed(0), journal: Arc::new(Silent), surroundings: Arc::new(Silent) }
}

/// A system as its clients see it: records under keys.
#[async_trait]
pub trait Records: Send {
    async fn read(&mut self, key: &Key) -> std::result::Result<Found, RecordError>;
    async fn write(&mut self, key: &Key, change: Change) -> std::result::Result<(), RecordError>;
}

#[derive(Debug, thiserror::Error)]
pub enum RecordError {
    /// The server said no, and did nothing.
    #[error("{0}")]
    Refused(String),
    /// The server said that it had failed, perhaps half way.
    #[error("{0}")]
    Failed(String),
    /// No server answered.
    #[error("{0}")]
    Unanswered(String),
}
