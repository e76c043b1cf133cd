//! The stand-in for FoundationDB on kind: the project's own model, run by real processes in real pods. They talk over
//! the real network and keep the database on their volumes, but no FoundationDB server is among them.

mod client;
mod leader;
mod monitor;
mod wire;

use std::{collections::BTreeMap, net::IpAddr, sync::Arc, time::Duration};

use async_trait::async_trait;
use parking_lot::Mutex;
use serde_json::json;
use shakedown_ports::{
    Seed,
    foundationdb::{FoundationDb, GroupId, Version},
    network::Caller,
};
use shakedown_sim::foundationdb::{
    Defect, Disk, Truth,
    stand_in::{Brain, Stored},
};
use tokio_util::task::AbortOnDropHandle;
use wire::{Copy, Look, Request, peers_service};

use super::servers::Servers;
use crate::{
    backend::{DefaultImage, ImageRole, Kind},
    error::Result,
    pod::{self, Finder, Program, Resident, THOROUGH, rpc},
    systems::{Objects, SystemName},
};

pub const IMAGE: ImageRole = ImageRole {
    name: "base",
    default: DefaultImage::Pulled("debian:13-slim"),
    commands: &[("fdbmonitor", r#"exec in-pod foundationdb-stand-in -- "$@""#)],
};

pub const PROGRAMS: &[Program] = &[Program { name: "foundationdb-stand-in", run: |call| Box::pin(monitor::run(call)) }];

const DEFECT_INTERVAL: Duration = Duration::from_millis(500);

pub struct StandIn {
    pods: Arc<Pods>,
    /// Each remembers where the database runs.
    ports: [Arc<client::Client>; 2],
    _afflicting: AbortOnDropHandle<()>,
}

pub struct Pods {
    finder: Finder,
    namespace: SystemName,
    /// `None` until a step has given any.
    defects: Mutex<Option<Vec<(GroupId, Defect)>>>,
    /// How often each disk's node had had its disks destroyed when that one was first seen.
    births: Mutex<BTreeMap<Disk, u32>>,
}

/// The pods that answered.
struct Sight(Vec<(Resident, Look)>);

impl Sight {
    fn leader(&self) -> Option<IpAddr> {
        self.0.iter().filter_map(|(pod, look)| Some((look.leads?, pod.address))).max().map(|(_, address)| address)
    }

    fn latest(&self) -> Option<&(Resident, Look)> {
        self.0.iter().max_by_key(|(_, look)| look.stamp)
    }
}

impl Pods {
    async fn look(&self, caller: Caller) -> Result<Sight> {
        Ok(Sight(self.finder.poll(caller, "fdb", &Request::Look).await?))
    }

    /// What can be told of these pods without a controller.
    fn headless(&self, sight: &Sight, stored: Stored) -> Brain {
        let mut brain = Brain::restore(self.namespace.as_str(), stored, Seed(0));
        brain.know(sight.0.iter().map(|(_, look)| &look.pod));
        brain
    }

    /// The database learns that a disk was destroyed only when its pod returns. The harness knows at once.
    fn without_destroyed_disks(&self, mut truth: Truth) -> Truth {
        let mut births = self.births.lock();
        let mut is_intact = |disk: &Disk| {
            let erasures = self.finder.kind.erasures(&disk.node);
            *births.entry(disk.clone()).or_insert(erasures) == erasures
        };
        truth.shards.iter_mut().for_each(|shard| shard.holders.retain(&mut is_intact));
        truth.logs.iter_mut().for_each(|log| drop(log.take_if(|disk| !is_intact(disk))));
        truth
    }

    /// A pod that has restarted has forgotten its defects.
    async fn afflict(self: Arc<Self>) {
        loop {
            tokio::time::sleep(DEFECT_INTERVAL).await;
            let Some(defects) = self.defects.lock().clone() else { continue };
            let sight = match self.look(Caller::Client).await {
                Ok(sight) => sight,
                Err(error) => return self.finder.kind.raise(error),
            };
            for (pod, look) in sight.0 {
                let due: Vec<_> =
                    defects.iter().filter(|(group, _)| group == look.pod.group()).map(|it| it.1).collect();
                if due != look.pod.defects {
                    _ = self.finder.call::<()>(Caller::Client, pod.address, &Request::Defects(due), rpc::QUICK).await;
                }
            }
        }
    }
}

impl StandIn {
    pub fn new(kind: Arc<Kind>, objects: Objects, system: &SystemName) -> Self {
        let pods = Arc::new(Pods {
            finder: Finder::new(kind, objects),
            namespace: system.clone(),
            defects: Mutex::default(),
            births: Mutex::default(),
        });
        let port = |caller| Arc::new(client::Client { pods: pods.clone(), caller, leader: Mutex::default() });
        let ports = [Caller::Operator, Caller::Client].map(port);
        Self { _afflicting: AbortOnDropHandle::new(tokio::spawn(pods.clone().afflict())), pods, ports }
    }
}

#[async_trait]
impl Servers for StandIn {
    async fn prepare(&self, operators: &[String]) -> Result<()> {
        for operator in operators {
            let selector = json!({"foundationdb.org/fdb-cluster-name": operator});
            self.pods.finder.introduce(&peers_service(operator), selector).await?;
        }
        Ok(())
    }

    async fn offer(&self, version: Version) -> Result<()> {
        self.pods.finder.kind.alias(IMAGE, format!("foundationdb/foundationdb:{version}")).await
    }

    fn port(&self, caller: Caller) -> Arc<dyn FoundationDb> {
        self.ports[usize::from(caller == Caller::Client)].clone()
    }

    /// Each pod tells of its own servers. Which of them have joined is for the pod that runs the database to say.
    async fn truth(&self) -> Result<Truth> {
        let (finder, sight) = (&self.pods.finder, self.pods.look(Caller::Client).await?);
        let led = match sight.leader() {
            Some(leader) => {
                finder.call::<Option<Truth>>(Caller::Client, leader, &Request::Truth, THOROUGH).await.ok().flatten()
            }
            None => None,
        };
        let copy = match sight.latest().filter(|_| led.is_none()) {
            Some((pod, _)) => finder.call::<Copy>(Caller::Client, pod.address, &Request::Copy, THOROUGH).await.ok(),
            None => None,
        };
        let stored = copy.and_then(|copy| serde_json::from_str(&copy.text).ok()).unwrap_or_default();
        let mut own = self.pods.headless(&sight, stored).truth(pod::now());
        let Some(led) = led else { return Ok(self.pods.without_destroyed_disks(own)) };
        for server in &mut own.servers {
            server.joined =
                server.uptime.is_some() && led.servers.iter().any(|it| it.joined && it.address == server.address);
        }
        Ok(self.pods.without_destroyed_disks(Truth { servers: own.servers, ..led }))
    }

    fn set_defect(&self, group: &GroupId, defect: Defect, present: bool) {
        let (mut all, entry) = (self.pods.defects.lock(), (group.clone(), defect));
        let all = all.get_or_insert_default();
        if present {
            all.push(entry);
        } else if let Some(at) = all.iter().position(|it| *it == entry) {
            all.remove(at);
        }
    }
}
