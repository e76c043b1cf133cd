//! One operator's way to the database: its kills are recorded, and faults can impair it.

use std::{collections::BTreeMap, net::IpAddr, sync::Arc, time::Duration};

use async_trait::async_trait;
use k8s_openapi::jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;
use shakedown_core::system::Host;
use shakedown_foundationdb_controller::port::{
    Error, FoundationDb, GroupId, ProcessAddress, Redundancy, Result, Sidecar, Transaction, Version,
};

use crate::{operator_name, servers::Servers, set_present, true_state::name_of};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Impairment {
    /// Its clock is so far ahead.
    Skew(SignedDuration),
    /// Its status reports take so long to arrive.
    LateReports(Duration),
}

/// Those in force, each with its operator's number. They add up.
#[derive(Clone, Default)]
pub struct Impairments(Arc<Mutex<Vec<(u8, Impairment)>>>);

impl Impairments {
    pub fn set(&self, operator: u8, impairment: Impairment, present: bool) {
        set_present(&mut self.0.lock(), (operator, impairment), present);
    }

    pub fn skew(&self, operator: u8, now: Timestamp) -> Timestamp {
        self.0.lock().iter().fold(now, |time, entry| match *entry {
            (number, Impairment::Skew(by)) if number == operator => time.checked_add(by).unwrap_or(time),
            _ => time,
        })
    }

    fn report_delay(&self, operator: u8) -> Duration {
        self.0.lock().iter().fold(Duration::ZERO, |delay, entry| match *entry {
            (number, Impairment::LateReports(by)) if number == operator => delay + by,
            _ => delay,
        })
    }
}

pub struct OperatorClient {
    pub inner: Arc<dyn FoundationDb>,
    pub servers: Arc<dyn Servers>,
    pub impairments: Impairments,
    pub operator: u8,
    pub host: Host,
}

#[async_trait]
impl FoundationDb for OperatorClient {
    async fn status(&self) -> Result<String> {
        let report = self.inner.status().await;
        let delay = self.impairments.report_delay(self.operator);
        if !delay.is_zero() {
            tokio::time::sleep(delay).await;
        }
        report
    }

    async fn kill(&self, client: Version, targets: &[ProcessAddress]) -> Result<()> {
        let servers = self.servers.truth().await.map_err(|_| Error::Unavailable)?.servers;
        let name = |target: &ProcessAddress| {
            servers.iter().find(|server| server.address == *target).map_or_else(|| target.0.clone(), name_of)
        };
        let (by, names) = (operator_name(self.operator), targets.iter().map(name).collect());
        let mut outcome = Ok(());
        let call = async {
            outcome = self.inner.kill(client, targets).await;
            outcome.is_ok()
        };
        self.host.kill(&by, names, Box::pin(call)).await;
        outcome
    }

    async fn get(&self, key: &str) -> Result<Option<String>> {
        self.inner.get(key).await
    }

    async fn system_range(&self, prefix: &str) -> Result<BTreeMap<String, String>> {
        self.inner.system_range(prefix).await
    }

    async fn commit(&self, transaction: &Transaction) -> Result<()> {
        self.inner.commit(transaction).await
    }

    async fn create(&self, redundancy: Redundancy, coordinators: &[GroupId]) -> Result<()> {
        self.inner.create(redundancy, coordinators).await
    }

    async fn change_coordinators(&self, coordinators: &[GroupId]) -> Result<()> {
        self.inner.change_coordinators(coordinators).await
    }

    async fn exclude(&self, group: &GroupId) -> Result<bool> {
        self.inner.exclude(group).await
    }

    async fn inspect(&self, pod: IpAddr) -> Result<Sidecar> {
        self.inner.inspect(pod).await
    }

    async fn stage(&self, pod: IpAddr) -> Result<Sidecar> {
        self.inner.stage(pod).await
    }
}
