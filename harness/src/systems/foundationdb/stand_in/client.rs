//! The FoundationDB port, served by the stand-in across the real network.

use std::{
    collections::{BTreeMap, BTreeSet},
    net::IpAddr,
    sync::Arc,
    time::Duration,
};

use async_trait::async_trait;
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde_json::Value;
use shakedown_ports::{
    NodeName,
    foundationdb::{Error, FoundationDb, GroupId, ProcessAddress, Redundancy, Result, Sidecar, Transaction, Version},
    network::{Caller, NetworkError},
};
use shakedown_sim::foundationdb::stand_in::{Call, Stored};
use tokio::time::{Instant, sleep};

use super::{
    Pods, Sight,
    wire::{Look, Request},
};
use crate::pod::{self, rpc};

const TRANSACTION_TIMEOUT: Duration = Duration::from_secs(5);
const RETRY_DELAY: Duration = Duration::from_millis(500);

pub struct Client {
    pub pods: Arc<Pods>,
    pub caller: Caller,
    /// Where the database last ran.
    pub leader: Mutex<Option<IpAddr>>,
}

impl Client {
    async fn ask<T: DeserializeOwned>(&self, pod: IpAddr, request: &Request) -> std::result::Result<T, NetworkError> {
        self.pods.finder.call(self.caller, pod, request, rpc::QUICK).await
    }

    async fn look(&self) -> Result<Sight> {
        let sight = self.pods.look(self.caller).await.map_err(|_| Error::Unavailable)?;
        *self.leader.lock() = sight.leader();
        Ok(sight)
    }

    /// A call whose answer is lost may have been carried out, so it is not sent again.
    async fn transact<T: DeserializeOwned>(&self, call: Call) -> Result<T> {
        let (deadline, request) = (Instant::now() + TRANSACTION_TIMEOUT, Request::Call(call));
        while Instant::now() < deadline {
            if self.leader.lock().is_none() {
                self.look().await?;
            }
            let Some(leader) = ({ *self.leader.lock() }) else {
                sleep(RETRY_DELAY).await;
                continue;
            };
            let patience = deadline.saturating_duration_since(Instant::now());
            let answer = self.pods.finder.call::<Option<Result<Value>>>(self.caller, leader, &request, patience).await;
            if let Ok(Some(outcome)) = answer {
                return serde_json::from_value(outcome?).map_err(|_| Error::Unavailable);
            }
            *self.leader.lock() = None;
            answer.map_err(|_| Error::Unavailable)?;
            sleep(RETRY_DELAY).await;
        }
        Err(Error::Unavailable)
    }
}

fn nodes(sight: &Sight) -> BTreeSet<NodeName> {
    sight.0.iter().map(|(_, look)| look.pod.node().clone()).collect()
}

#[async_trait]
impl FoundationDb for Client {
    /// A client asks the coordinators itself, so that part of the report is never the controller's.
    async fn status(&self) -> Result<String> {
        let sight = self.look().await?;
        let coordinators = sight.latest().map(|(_, look)| look.coordinators.clone()).unwrap_or_default();
        let own = self
            .pods
            .headless(&sight, Stored::new(Redundancy::default(), coordinators))
            .status(&nodes(&sight), pod::now());
        let Some(leader) = sight.leader() else { return Ok(own.to_string()) };
        let Ok(Some(mut report)) = self.ask::<Option<Value>>(leader, &Request::Status(nodes(&sight))).await else {
            return Ok(own.to_string());
        };
        report["client"]["coordinators"] = own["client"]["coordinators"].clone();
        Ok(report.to_string())
    }

    async fn get(&self, key: &str) -> Result<Option<String>> {
        self.transact(Call::Get(key.into())).await
    }

    async fn system_range(&self, prefix: &str) -> Result<BTreeMap<String, String>> {
        self.transact(Call::SystemRange(prefix.into())).await
    }

    async fn commit(&self, transaction: &Transaction) -> Result<()> {
        self.transact(Call::Commit(transaction.clone())).await
    }

    /// A request whose answer is lost counts as sent.
    async fn kill(&self, client: Version, targets: &[ProcessAddress]) -> Result<()> {
        let sight = self.look().await?;
        let request = Request::Kill { client, targets: targets.into(), reached: nodes(&sight) };
        match self.ask::<Option<Result<()>>>(sight.leader().ok_or(Error::Unavailable)?, &request).await {
            Ok(answer) => answer.unwrap_or(Err(Error::Unavailable)),
            Err(_) => Ok(()),
        }
    }

    async fn create(&self, redundancy: Redundancy, coordinators: &[GroupId]) -> Result<()> {
        let sight = self.look().await?;
        if sight.0.iter().any(|(_, look)| look.leads.is_some() || !look.coordinators.is_empty()) {
            return Ok(());
        }
        let find = |group: &GroupId| {
            let found = sight.0.iter().find(|(_, look)| look.pod.group() == group);
            found.map(|(pod, _)| pod.address).ok_or_else(|| Error::UnknownProcess(group.0.clone()))
        };
        let first =
            coordinators.iter().map(find).collect::<Result<Vec<_>>>()?.first().copied().ok_or(Error::Unavailable)?;
        self.ask(first, &Request::Create(redundancy, coordinators.into())).await.map_err(|_| Error::Unavailable)
    }

    async fn change_coordinators(&self, coordinators: &[GroupId]) -> Result<()> {
        self.transact(Call::ChangeCoordinators(coordinators.into())).await
    }

    async fn exclude(&self, group: &GroupId) -> Result<bool> {
        self.transact(Call::Exclude(group.clone())).await
    }

    async fn inspect(&self, pod: IpAddr) -> Result<Sidecar> {
        self.ask::<Look>(pod, &Request::Look)
            .await
            .map(|look| look.pod.sidecar())
            .map_err(|_| Error::SidecarUnreachable)
    }

    async fn stage(&self, pod: IpAddr) -> Result<Sidecar> {
        self.ask(pod, &Request::Stage).await.map_err(|_| Error::SidecarUnreachable)
    }
}
