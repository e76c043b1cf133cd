//! Looks at the real servers all through a run, by a path that no partition cuts.

use std::{collections::BTreeMap, net::IpAddr, sync::Arc, time::Duration};

use k8s_openapi::api::core::v1::PersistentVolumeClaim;
use kube::ResourceExt;
use parking_lot::Mutex;
use shakedown_ports::{
    NodeName, Timestamp,
    mysql::{self, GtidSet},
    network::{Caller, End},
};
use shakedown_sim::mysql::{AgentRun, AgentTruth, Lag, LagStage, ServerTruth, Truth};
use tokio::sync::Notify;

use super::{
    ledger::Ledger,
    standing::{Scene, Seen},
    wire::{Lags, Look, Request, Server},
};
use crate::{backend::Backend, 
    error::Result,
    kubernetes::selected_node,
    pod::{self, Finder, Resident, rpc},
    systems::mysql::{SET, claim_name},
};

const INTERVAL: Duration = Duration::from_millis(500);
/// The servers are not read at one instant. A write is looked for on other servers only once it is this old.
const SETTLED: Duration = Duration::from_secs(1);
/// A pod that has been silent for this long has ended.
const SILENCE: Duration = Duration::from_secs(3);

pub struct Watch {
    pub finder: Arc<Finder>,
    pub ledger: Arc<Mutex<Ledger>>,
    pub lags: Mutex<Vec<Lag>>,
    pub latest: Mutex<Latest>,
    pub looked: Notify,
}

#[derive(Default)]
pub struct Latest {
    pub truth: Truth,
    pub agents: Vec<(AgentTruth, IpAddr)>,
    heard: BTreeMap<String, Timestamp>,
    /// By volume. One whose server is down holds what it was last seen to, unless its node's disks were destroyed.
    disks: BTreeMap<Arc<str>, Disk>,
}

struct Disk {
    pod: String,
    node: NodeName,
    erasures: u32,
    holds: GtidSet,
    seen: Timestamp,
}

impl Watch {
    pub fn new(finder: Finder) -> Self {
        let (ledger, lags, latest) = Default::default();
        Self { finder: Arc::new(finder), ledger, lags, latest, looked: Notify::new() }
    }

    pub async fn keep(self: Arc<Self>) {
        loop {
            if let Err(error) = self.look().await {
                return self.finder.kind.raise(error);
            }
            tokio::time::sleep(INTERVAL).await;
        }
    }

    async fn ask(&self) -> Result<Vec<(Resident, Look)>> {
        self.finder.poll(Caller::Client, SET, &Request::Look).await
    }

    /// By host.
    pub async fn servers(&self) -> Result<BTreeMap<String, Server>> {
        Ok(self.ask().await?.into_iter().filter_map(|(_, look)| Some((look.host, look.server?))).collect())
    }

    pub async fn look(&self) -> Result<Truth> {
        let (began, looks) = (pod::now(), self.ask().await?);
        let claims = self.finder.objects.all::<PersistentVolumeClaim>().await?;
        self.impose_lags(&looks).await;
        let mut latest = self.latest.lock();
        let servers = self.judge(&looks, began);
        for gone in latest.truth.servers.iter().filter(|old| servers.iter().all(|new| new.uid != old.uid)) {
            self.ledger.lock().note_break(&gone.pod, began);
        }
        latest.truth = Truth { servers, disks: self.disks(&mut latest.disks, &looks, &claims, began) };
        self.note_agents(&mut latest, &looks, began);
        self.looked.notify_waiters();
        Ok(latest.truth.clone())
    }

    fn judge(&self, looks: &[(Resident, Look)], now: Timestamp) -> Vec<ServerTruth> {
        let seen = looks.iter().filter_map(|(pod, look)| {
            Some((pod, Seen { host: &look.host, node: &pod.node, server: look.server.as_ref()? }))
        });
        let (cuts, mut ledger) = (self.finder.kind.cuts(), self.ledger.lock());
        let scene = Scene { servers: seen.clone().map(|(_, it)| it).collect(), cuts: &cuts };
        let truth = |(pod, it): (&Resident, Seen<'_>)| {
            if !it.server.status.writable {
                ledger.note_break(&pod.name, now);
            }
            ServerTruth {
                pod: pod.name.clone(),
                uid: pod.uid.0.clone(),
                node: pod.node.clone(),
                reaches_api: cuts.allow(&End::Node(pod.node.clone()), &End::Api),
                standing: scene.standing(it),
                cut_unnoticed: scene.is_cut_unnoticed(it) && cuts.allow(&End::Operator, &End::Node(pod.node.clone())),
                acknowledged: ledger.by(&pod.name, it.server.started..now - SETTLED),
            }
        };
        seen.map(truth).collect()
    }

    fn disks(
        &self,
        known: &mut BTreeMap<Arc<str>, Disk>,
        looks: &[(Resident, Look)],
        claims: &[Arc<PersistentVolumeClaim>],
        now: Timestamp,
    ) -> BTreeMap<Arc<str>, GtidSet> {
        let kind = &self.finder.kind;
        for (pod, server) in looks.iter().filter_map(|(pod, look)| Some((pod, look.server.as_ref()?))) {
            let is_own = |claim: &&Arc<PersistentVolumeClaim>| {
                claim.name_any() == claim_name(&pod.name) && selected_node(claim).as_ref() == Some(&pod.node)
            };
            if let Some(volume) = claims.iter().find(is_own).and_then(|it| it.spec.as_ref()?.volume_name.as_deref()) {
                let (erasures, holds) = (kind.erasures(&pod.node), server.received.clone());
                known.insert(
                    volume.into(),
                    Disk { pod: pod.name.clone(), node: pod.node.clone(), erasures, holds, seen: now },
                );
            }
        }
        known.retain(|_, disk| disk.erasures == kind.erasures(&disk.node));
        let holds = |disk: &Disk| {
            // What a server acknowledged around its last look is on its disk too.
            let mut holds = self.ledger.lock().by(&disk.pod, disk.seen - SETTLED..disk.seen + SILENCE);
            holds.merge(&disk.holds);
            holds
        };
        known.iter().map(|(volume, disk)| (volume.clone(), holds(disk))).collect()
    }

    /// One slow answer must not restart an agent.
    fn note_agents(&self, latest: &mut Latest, looks: &[(Resident, Look)], now: Timestamp) {
        let Latest { agents, heard, .. } = latest;
        agents.retain(|(agent, _)| {
            let is_recent = heard.get(&agent.pod).is_some_and(|at| now < *at + SILENCE);
            is_recent && self.finder.kind.is_on(&agent.node) && looks.iter().all(|(pod, _)| pod.name != agent.pod)
        });
        for (pod, look) in looks {
            heard.insert(pod.name.clone(), now);
            let agent = |run| AgentTruth { run: AgentRun(run), pod: pod.name.clone(), node: pod.node.clone() };
            agents.extend(look.agent.map(|run| (agent(run), pod.address)));
        }
    }

    /// A pod that has restarted has forgotten them, and one that does not answer is told at the next look.
    async fn impose_lags(&self, looks: &[(Resident, Look)]) {
        let longest =
            |stage| self.lags.lock().iter().filter(|it| it.stage == stage).map(|it| it.by).max().unwrap_or_default();
        let lags = Lags { receive: longest(LagStage::Receive), apply: longest(LagStage::Apply) };
        for (pod, _) in looks.iter().filter(|(_, look)| look.lags != lags) {
            _ = self
                .finder
                .call::<mysql::Result<()>>(Caller::Client, pod.address, &Request::Lag(lags), rpc::QUICK)
                .await;
        }
    }
}
