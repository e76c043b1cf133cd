//! The data systems. Each has a folder with its scenario keys, its manifests, its clients for both
//! back ends, and its own idea of what is safe.

mod blueprints;
mod ground;
pub mod minio;
mod name;

use std::{fmt::Debug, sync::Arc, time::Duration};

use async_trait::async_trait;
pub use blueprints::{Blueprints, image_roles, reasons};
use futures::future::BoxFuture;
pub use ground::{Danger, Depth, Ground, MemberName, Shortfall, Weather};
use k8s_openapi::api::core::v1::Pod;
pub use name::{BadSystemName, SystemName};
use shakedown_operator::Policy;
use shakedown_ports::{Environment, Timings};

use crate::{
    backend::{Backend, ImageRole, Site},
    error::Result,
    history::{Change, Found, Key},
};

/// Every type of system, by the name that scenarios give it.
const TYPES: &[blueprints::SystemType] = &[minio::TYPE];

/// A system as a scenario describes it.
#[async_trait]
pub trait Blueprint: Debug + Send + Sync {
    /// The pods that a step may name.
    fn pods(&self) -> Vec<String>;
    /// How many records it holds before the run begins.
    fn stored_beforehand(&self) -> u32;
    /// What its pods run on kind.
    fn image(&self) -> ImageRole;
    /// Refuses an image that is not what the scenario asks for, before a cluster is made for it.
    async fn vet_image(&self, site: &Site) -> Result<()>;
    fn build(&self, name: SystemName, timings: Timings, backend: Arc<dyn Backend>) -> Arc<dyn System>;
}

/// A system in a cluster. Its namespace has its name.
#[async_trait]
pub trait System: Send + Sync {
    /// Creates its objects, and returns when it serves.
    async fn install(&self) -> Result<()>;
    /// Its routine, which is meant never to end.
    fn operate(&self, env: Environment, policy: &Policy) -> BoxFuture<'static, ()>;
    /// How long the routine may take to notice that there is work.
    fn pass_interval(&self) -> Duration;
    /// The pod that now goes by one of [`Blueprint::pods`].
    async fn pod(&self, name: &str) -> Result<Option<Pod>>;
    /// A client's connection, through the Service that clients use.
    async fn connect(&self) -> std::result::Result<Box<dyn Records>, RecordError>;
    async fn ground(&self, weather: Weather, depth: Depth) -> Result<Arc<dyn Ground>>;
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
