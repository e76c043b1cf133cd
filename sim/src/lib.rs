//! A deterministic Kubernetes cluster in memory, reached through an ordinary `kube::Client`.
//!
//! | Folder | Job |
//! |---|---|
//! | `api` | The API server's storage and its rules for each kind |
//! | `http` | The same, spoken as the Kubernetes HTTP API |
//! | `engine` | Virtual time, the machines and their network, and the actors' agenda |
//! | `control` | The controllers, the scheduler and the kubelets, each an actor |
//! | [`plugin`] | What a model of the programs in pods is written against |
//!
//! Run it on a current-thread tokio runtime whose time is paused. The seed then decides every event.

mod addresses;
#[allow(missing_docs, reason = "`plugin` says how a model uses these")]
mod api;
mod containers;
mod control;
mod deletions;
#[allow(missing_docs, reason = "`plugin` says how a model uses these")]
mod engine;
mod expansion;
pub mod http;
mod network;
pub mod plugin;
mod simulator;

pub use addresses::{API_ADDRESS, DNS_ADDRESS};
pub use api::{NOT_MODELLED, Predicate, PredicateError};
pub use containers::RealContainer;
pub use deletions::{Deletions, HeldDeletion};
pub use engine::{DiskFate, DiskPlace, Health, Script, Verdicts, WebhookRequest, WebhookServer, network_policy};
pub use http::{ApiService, ProtobufError, decode_protobuf};
pub use network::{CLUSTER_DOMAIN, DnsRecord, Route};
pub use shakedown_ports::LOCAL_PROVISIONER;
pub use simulator::{RunningPod, Settings, Simulator, SimulatorError};
