//! The FoundationDB port, served by the model across the simulated network.

use std::{collections::BTreeMap, net::IpAddr, sync::Arc, time::Duration};

use async_trait::async_trait;
use parking_lot::Mutex;
use shakedown_foundationdb_controller::port::{
    Error, FoundationDb, GroupId, ProcessAddress, Redundancy, Result, Sidecar, Transaction, Version,
};
use shakedown_foundationdb_controller::report::Report;
use shakedown_ports::{
    NodeName, decoded,
    network::{Caller, End},
};
use shakedown_sim::plugin::{Context, Machines, Shared};
use tokio::time::{Instant, sleep};

use super::{context::ModelContext, database::Database, monitor::Monitor, visit};

const TRANSACTION_TIMEOUT: Duration = Duration::from_secs(5);
const RETRY_DELAY: Duration = Duration::from_millis(500);
const SIDECAR_TIMEOUT: Duration = Duration::from_secs(1);

pub struct Client {
    pub world: Shared,
    pub namespace: String,
    pub caller: Caller,
    /// Held so that the caller need not parse it.
    pub last_report: Mutex<Option<Arc<Report>>>,
}

impl Client {
    fn reaches(&self, machines: &Machines, node: &NodeName) -> bool {
        self.caller == Caller::Client || machines.cuts().allow(&End::Operator, &End::Node(node.clone()))
    }

    fn finds(&self, database: &Database, cx: &Context<'_>) -> bool {
        match self.caller {
            Caller::Client => database.controller.is_some(),
            _ => database.is_found(&|node| self.reaches(cx.machines, node)),
        }
    }

    /// One round trip. `None` is no answer.
    async fn ask<T>(&self, serve: impl FnOnce(&mut Database, &mut Context<'_>) -> Option<T>) -> Option<T> {
        let trip = self.world.round_trip();
        trip.go().await;
        let answer = visit(&self.world, &self.namespace, serve).flatten();
        trip.come_back().await;
        answer
    }

    async fn transact<T>(&self, mut serve: impl FnMut(&mut Database, &mut Context<'_>) -> Result<T>) -> Result<T> {
        let deadline = Instant::now() + TRANSACTION_TIMEOUT;
        while Instant::now() < deadline {
            let attempt = self
                .ask(|database, cx| (self.finds(database, cx) && database.is_available()).then(|| serve(database, cx)));
            match attempt.await {
                Some(outcome) => return outcome,
                None => sleep(RETRY_DELAY).await,
            }
        }
        Err(Error::Unavailable)
    }

    async fn sidecar(&self, pod: IpAddr, first: fn(&mut Monitor, &Context<'_>)) -> Result<Sidecar> {
        let answer = self.ask(|database, cx| {
            let monitor = database
                .monitors
                .values_mut()
                .find(|monitor| monitor.ip == pod && self.reaches(cx.machines, &monitor.node))?;
            first(monitor, cx);
            Some(monitor.sidecar())
        });
        if let Some(sidecar) = answer.await {
            return Ok(sidecar);
        }
        sleep(SIDECAR_TIMEOUT).await;
        Err(Error::SidecarUnreachable)
    }
}

#[async_trait]
impl FoundationDb for Client {
    async fn status(&self) -> Result<String> {
        let report = self.ask(|database, cx| Some(database.report(&|node| self.reaches(cx.machines, node), cx.now)));
        let report = Arc::new(report.await.ok_or(Error::Unavailable)?);
        let json = serde_json::to_string(&report).map_err(|_| Error::Unavailable)?;
        decoded::remember(json.as_bytes(), Arc::<Report>::downgrade(&report));
        *self.last_report.lock() = Some(report);
        Ok(json)
    }

    async fn get(&self, key: &str) -> Result<Option<String>> {
        self.transact(|database, _| Ok(database.read(key))).await
    }

    async fn system_range(&self, prefix: &str) -> Result<BTreeMap<String, String>> {
        self.transact(|database, _| Ok(database.system_range(prefix))).await
    }

    async fn commit(&self, transaction: &Transaction) -> Result<()> {
        self.transact(|database, cx| database.apply(transaction, &ModelContext::of(cx))).await
    }

    async fn kill(&self, client: Version, targets: &[ProcessAddress]) -> Result<()> {
        let round = self.ask(|database, cx| {
            self.finds(database, cx).then(|| {
                let victims = database.victims(client, targets, &|node| self.reaches(cx.machines, node));
                victims.map(|victims| database.kill(victims, &mut ModelContext::of(cx)))
            })
        });
        round.await.unwrap_or(Err(Error::Unavailable))
    }

    async fn create(&self, redundancy: Redundancy, coordinators: &[GroupId]) -> Result<()> {
        self.ask(|database, cx| Some(database.create(redundancy, coordinators, &mut ModelContext::of(cx))))
            .await
            .ok_or(Error::Unavailable)?
    }

    async fn change_coordinators(&self, coordinators: &[GroupId]) -> Result<()> {
        self.transact(|database, cx| database.change_coordinators(coordinators, &mut ModelContext::of(cx))).await
    }

    async fn exclude(&self, group: &GroupId) -> Result<bool> {
        self.transact(|database, cx| Ok(database.exclude(group, &mut ModelContext::of(cx)))).await
    }

    async fn inspect(&self, pod: IpAddr) -> Result<Sidecar> {
        self.sidecar(pod, |_, _| {}).await
    }

    async fn stage(&self, pod: IpAddr) -> Result<Sidecar> {
        self.sidecar(pod, Monitor::stage).await
    }
}
