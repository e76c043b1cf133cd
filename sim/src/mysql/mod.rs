//! A model of MySQL that tracks every transaction, with one cluster to a namespace.
//!
//! A pod's command says what it is: `mysqld` with a claim is a server, `haproxy` and `mysqlrouter` are
//! proxies, and `orchestrator` is the failover agent of asynchronous servers.

mod agent;
mod asynchronous;
mod cluster;
mod connection;
mod disk;
mod group;
mod orchestrator;
mod server;
mod shell;
mod truth;

use std::{collections::BTreeMap, ops::Range, sync::Arc};

pub use agent::{AgentRun, AgentTruth, Container};
pub use asynchronous::{Lag, LagStage};
use cluster::Cluster;
use k8s_openapi::api::core::v1::Namespace;
use shakedown_ports::{mysql::Mysql, network::Caller};
pub use truth::{ServerTruth, Standing, Tenure, Truth};

use crate::{
    Simulator,
    api::{Key, Object, Ref, Result},
    engine::{Actor, Context, Event, World, later},
};

pub(crate) fn actors() -> Vec<Box<dyn Actor>> {
    vec![Box::<Model>::default()]
}

impl Simulator {
    /// The MySQL servers, proxies and Orchestrators, as `caller` reaches them.
    pub fn mysql(&self, caller: Caller) -> Arc<dyn Mysql> {
        Arc::new(connection::Dialler { world: self.world.clone(), caller })
    }

    /// Holds back the asynchronous replicas of a namespace. Of several lags, the longest counts.
    pub fn add_mysql_lag(&self, namespace: &str, lag: Lag) {
        self.world.with(|world| change(world, namespace, |cluster, _| cluster.lags.push(lag)));
    }

    /// Ends one such lag.
    pub fn remove_mysql_lag(&self, namespace: &str, lag: Lag) {
        let remove = |cluster: &mut Cluster, _: &mut Context<'_>| {
            cluster.lags.iter().position(|it| *it == lag).map(|at| cluster.lags.remove(at))
        };
        self.world.with(|world| change(world, namespace, remove));
    }
}

#[derive(Default)]
struct Model {
    clusters: BTreeMap<String, Cluster>,
}

fn subject(namespace: &str) -> Ref {
    Ref::to::<Namespace>(Key::global(namespace))
}

fn look<T>(world: &mut World, namespace: &str, call: impl FnOnce(&Cluster, &Context<'_>) -> T) -> Option<T> {
    world.with_actor(|model: &mut Model, cx| model.clusters.get(namespace).map(|cluster| call(cluster, cx))).flatten()
}

/// Lends out a cluster for what changes no server's standing, such as a query or a commit.
fn lend<T>(world: &mut World, namespace: &str, call: impl FnOnce(&mut Cluster, &mut Context<'_>) -> T) -> Option<T> {
    world.with_actor(|model: &mut Model, cx| Some(call(model.clusters.get_mut(namespace)?, cx))).flatten()
}

/// Lends out a cluster, which then follows up whatever was done to it.
fn change<T>(world: &mut World, namespace: &str, call: impl FnOnce(&mut Cluster, &mut Context<'_>) -> T) -> Option<T> {
    lend(world, namespace, |cluster, cx| {
        cx.at(subject(namespace), cx.now);
        call(cluster, cx)
    })
}

impl Actor for Model {
    fn name(&self) -> &'static str {
        "mysql"
    }

    fn reaction(&self) -> Range<u64> {
        1..20
    }

    fn notice(&mut self, event: &Event, cx: &mut Context<'_>) {
        match event {
            Event::Started(process) => {
                let Some(program) = server::Program::of(&process.pod) else { return };
                self.clusters.entry(process.pod.namespace().into()).or_default().start(process, program, cx);
            }
            Event::Ended(process) => {
                self.clusters.get_mut(process.pod.namespace()).into_iter().for_each(|it| it.end(process, cx))
            }
            Event::Erased(volume) => self.clusters.values_mut().for_each(|it| drop(it.disks.remove(volume))),
            Event::Node(_) => return self.clusters.values_mut().for_each(|it| _ = it.advance_agents(cx)),
            Event::Network | Event::Model => {}
            _ => return,
        }
        cx.soon_each(self.clusters.keys().map(|namespace| subject(namespace)).collect());
    }

    fn act(&mut self, subject: &Ref, cx: &mut Context<'_>) -> Result<()> {
        if self.clusters.get_mut(&subject.key.name).is_some_and(|cluster| cluster.advance(cx)) {
            cx.at(subject.clone(), later(cx.now, 1));
        }
        Ok(())
    }
}
