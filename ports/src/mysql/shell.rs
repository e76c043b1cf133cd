//! What an agent in a database pod can do through MySQL Shell.

use std::collections::BTreeMap;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use super::Result;

/// MySQL Shell in one pod. An address is `<pod>.<StatefulSet>:3306`.
#[async_trait]
pub trait Shell: Send + Sync {
    /// Succeeds if the local server answers.
    async fn ping(&self) -> Result<()>;
    /// The group as the server at `address` sees it.
    async fn report(&self, address: &str) -> Result<Report>;
    /// Whether the local server has ever been in a group.
    async fn has_metadata(&self) -> Result<bool>;
    /// Whether the local server is on its way into a group.
    async fn is_starting_replication(&self) -> Result<bool>;
    /// Starts the group again from the local server alone.
    async fn reboot_group(&self) -> Result<()>;
    /// Makes a new group of the local server.
    async fn create_group(&self) -> Result<()>;
    /// Brings the local server back into the group of `primary`, with the data that it has.
    async fn rejoin(&self, primary: &str) -> Result<()>;
    /// Strikes the local server from that group's metadata.
    async fn remove(&self, primary: &str) -> Result<()>;
    /// Adds the local server to that group, replacing its data if need be.
    async fn add(&self, primary: &str) -> Result<()>;
    /// Sets the answer to the agent's readiness probe.
    fn set_ready(&self, ready: bool);
}

/// One server's account of its group.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Report {
    /// The primary's address.
    pub primary: Option<String>,
    /// The group as a whole.
    pub status: ReportStatus,
    /// Every server in the metadata, by its address.
    pub topology: BTreeMap<String, Instance>,
}

/// How many more failures a group could take.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ReportStatus {
    /// All are online, and one could fail.
    Ok,
    /// Some are not online, and one more could fail.
    OkPartial,
    /// None could fail.
    OkNoTolerance,
    /// The server that was asked reaches no majority.
    NoQuorum,
}

impl ReportStatus {
    /// That of a group with these servers in its metadata.
    pub fn of(topology: &BTreeMap<String, Instance>, has_quorum: bool) -> Self {
        match topology.values().filter(|it| it.status == InstanceStatus::Online).count() {
            _ if !has_quorum => Self::NoQuorum,
            0..3 => Self::OkNoTolerance,
            online if online < topology.len() => Self::OkPartial,
            _ => Self::Ok,
        }
    }
}

/// One server in a report.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Instance {
    /// Where it stands.
    pub status: InstanceStatus,
    /// Whether its mode is `R/W`.
    pub writable: bool,
}

/// Where a server in a report stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum InstanceStatus {
    /// It takes part in full.
    Online,
    /// It is catching up.
    Recovering,
    /// It has been silent of late.
    Unreachable,
    /// It is in the metadata, but not in the group.
    Missing,
}
