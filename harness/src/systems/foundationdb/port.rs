//! One operator's way to the database: its kills are recorded, and faults can handicap it.

use std::{collections::BTreeMap, net::IpAddr, sync::Arc, time::Duration};

use async_trait::async_trait;
use k8s_openapi::jiff::SignedDuration;
use parking_lot::Mutex;
use shakedown_ports::{
    Timestamp,
    foundationdb::{Error, FoundationDb, GroupId, ProcessAddress, Redundancy, Result, Sidecar, Transaction, Version},
    network::Caller,
};

use super::{Installation, ground::name_of, operator_name, servers::Servers};
use crate::runner::Host;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Handicap {
    /// Its clock is so far ahead.
    Skew(SignedDuration),
    /// Its status reports take so long to arrive.
    LateReports(Duration),
}

/// Those in force, each with its operator's number. They add up.
#[derive(Clone, Default)]
pub struct Handicaps(Arc<Mutex<Vec<(u8, Handicap)>>>);

impl Handicaps {
    pub fn impose(&self, operator: u8, handicap: Handicap) {
        self.0.lock().push((operator, handicap));
    }

    pub fn lift(&self, operator: u8, handicap: Handicap) {
        let mut all = self.0.lock();
        if let Some(index) = all.iter().position(|it| *it == (operator, handicap)) {
            all.remove(index);
        }
    }

    pub fn skew(&self, operator: u8, now: Timestamp) -> Timestamp {
        self.0.lock().iter().fold(now, |time, entry| match *entry {
            (number, Handicap::Skew(by)) if number == operator => time.checked_add(by).unwrap_or(time),
            _ => time,
        })
    }

    fn report_delay(&self, operator: u8) -> Duration {
        self.0.lock().iter().fold(Duration::ZERO, |delay, entry| match *entry {
            (number, Handicap::LateReports(by)) if number == operator => delay + by,
            _ => delay,
        })
    }
}

pub struct Watched {
    inner: Arc<dyn FoundationDb>,
    servers: Arc<dyn Servers>,
    handicaps: Handicaps,
    operator: u8,
    host: Host,
}

impl Watched {
    pub fn new(installation: &Installation, operator: u8, host: Host) -> Self {
        Self {
            inner: installation.database(Caller::Operator),
            servers: installation.servers.clone(),
            handicaps: installation.handicaps.clone(),
            operator,
            host,
        }
    }
}

#[async_trait]
impl FoundationDb for Watched {
    async fn status(&self) -> Result<String> {
        let report = self.inner.status().await;
        tokio::time::sleep(self.handicaps.report_delay(self.operator)).await;
        report
    }

    async fn kill(&self, client: Version, targets: &[ProcessAddress]) -> Result<()> {
        let servers = self.servers.truth().await.map_err(|_| Error::Unavailable)?.servers;
        let name = |target: &ProcessAddress| {
            servers.iter().find(|server| server.address == *target).map_or_else(|| target.0.clone(), name_of)
        };
        let (by, names) = (operator_name(self.operator), targets.iter().map(name).collect());
        self.host.kill(&by, names, self.inner.kill(client, targets), Result::is_ok).await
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
