//! Real MySQL servers on kind. The proxies, the failover agent and MySQL Shell are small programs of our own.

mod client;
#[cfg(test)]
mod conformance;
mod ledger;
mod programs;
mod queries;
mod shell;
mod standing;
mod watch;
mod wire;

use std::{collections::BTreeMap, net::SocketAddr, sync::Arc, time::Duration};

use async_trait::async_trait;
use futures::future::BoxFuture;
use k8s_openapi::api::core::v1::Pod;
pub use programs::PROGRAMS;
use serde_json::json;
use shakedown_ports::{
    mysql::{self, Gtid, Mysql, Shell},
    network::{Address, Caller},
};
use shakedown_sim::mysql::{AgentTruth, Container, Lag, Tenure, Truth};
use tokio_util::task::AbortOnDropHandle;
use watch::Watch;
use wire::Request;

use super::servers::Servers;
use crate::{
    backend::{DefaultImage, ImageRole, Kind},
    error::{Error, Result},
    kubernetes::PodUid,
    pod::{Doors, Finder, rpc},
    systems::Objects,
};

pub const IMAGE: ImageRole = ImageRole {
    name: "mysql",
    default: DefaultImage::Pulled("mysql:8.4.2"),
    commands: &[
        ("mysqld", "exec in-pod mysql-server"),
        ("healthcheck", r#"test -e "/tmp/$1""#),
        ("haproxy", "exec in-pod mysql-proxy"),
        ("mysqlrouter", "exec in-pod mysql-proxy"),
        ("orchestrator", "exec in-pod mysql-failover"),
    ],
};

/// Longer than replication takes when nothing holds it back.
const USUAL_LAG: Duration = Duration::from_secs(1);

pub struct Real {
    watch: Arc<Watch>,
    _watching: AbortOnDropHandle<()>,
}

impl Real {
    pub fn new(kind: Arc<Kind>, objects: Objects) -> Self {
        let watch = Arc::new(Watch::new(Finder::new(kind, objects)));
        Self { _watching: AbortOnDropHandle::new(tokio::spawn(watch.clone().keep())), watch }
    }
}

#[async_trait]
impl Servers for Real {
    async fn prepare(&self) -> Result<()> {
        let finder = &self.watch.finder;
        for name in ["percona-server", "haproxy", "mysqlrouter", "orchestrator"] {
            finder.kind.alias(IMAGE, format!("percona/{name}:8.4")).await?;
        }
        finder.introduce(wire::AGENTS_SERVICE, json!({"app.kubernetes.io/component": "orc"})).await
    }

    fn port(&self, caller: Caller) -> Arc<dyn Mysql> {
        Arc::new(client::Dialler { doors: self.watch.finder.kind.clone(), caller, ledger: self.watch.ledger.clone() })
    }

    async fn truth(&self) -> Result<Truth> {
        self.watch.look().await
    }

    fn acknowledged(&self) -> BTreeMap<Arc<str>, Gtid> {
        self.watch.ledger.lock().by_key()
    }

    fn tenures(&self) -> Vec<Tenure> {
        self.watch.ledger.lock().tenures()
    }

    fn last_truth(&self) -> Truth {
        self.watch.latest.lock().truth.clone()
    }

    fn news(&self) -> BoxFuture<'_, ()> {
        Box::pin(self.watch.looked.notified())
    }

    fn agents(&self) -> Vec<AgentTruth> {
        self.watch.latest.lock().agents.iter().map(|(agent, _)| agent.clone()).collect()
    }

    /// The agent's calls to the API server leave from its pod, so they meet the cuts that its node does.
    async fn equip(&self, agent: &AgentTruth) -> Result<(kube::Client, Arc<dyn Shell>)> {
        let gone = || Error::gave_up(format!("the agent of {}", agent.pod), Duration::ZERO);
        let found = self.watch.latest.lock().agents.iter().find(|(it, _)| it.run == agent.run).map(|(_, pod)| *pod);
        let (finder, pod) = (self.watch.finder.clone(), found.ok_or_else(gone)?);
        let relay = Address::Pod(SocketAddr::new(pod, wire::API_RELAY_PORT));
        let door = finder.kind.door(Caller::Client, &relay).await.map_err(|_| gone())?;
        Ok((finder.kind.client_through(door).await?, Arc::new(shell::Sidecar { finder, pod })))
    }

    async fn kill(&self, pod: &Pod, container: Container) -> Result<bool> {
        let request = if container == Container::Server { Request::KillServer } else { Request::RestartAgent };
        let (finder, uid) = (&self.watch.finder, PodUid::of(pod));
        let Some(pod) = finder.residents().await?.into_iter().find(|it| it.uid == uid) else { return Ok(false) };
        let answer = finder.call::<mysql::Result<()>>(Caller::Client, pod.address, &request, rpc::QUICK).await;
        Ok(answer == Ok(Ok(())))
    }

    fn set_lag(&self, lag: Lag, present: bool) {
        let mut lags = self.watch.lags.lock();
        if present {
            lags.push(lag);
        } else if let Some(at) = lags.iter().position(|it| *it == lag) {
            lags.remove(at);
        }
    }

    async fn is_lagging(&self) -> Result<bool> {
        let before = self.watch.servers().await?;
        tokio::time::sleep(USUAL_LAG).await;
        Ok(self.watch.servers().await?.values().filter(|replica| replica.is_fed).any(|replica| {
            let source = replica.source.as_ref().and_then(|host| before.get(host));
            source.is_some_and(|source| !replica.status.executed.covers(&source.status.executed))
        }))
    }
}
