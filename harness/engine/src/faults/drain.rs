//! `drain`: a node is cordoned, and its pods are evicted.

use std::{collections::BTreeMap, time::Duration};

use async_trait::async_trait;
use k8s_openapi::api::core::v1::Pod;
use kube::{
    Api, ResourceExt,
    api::{DeleteParams, EvictParams, ListParams, Preconditions},
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use shakedown_core::{
    fault::{Fault, FaultContext, Result, Sampler, Scope},
    history::{BlockedDrain, Harm},
    kubernetes::{PodUid, unless_gone},
    moment::Moment,
    parse::{ParseError, Span},
    state::Depth,
    system::Injected,
};
use shakedown_ports::NodeName;

use super::{
    cordon::{Cordon, cordon},
    stop_pod::see_leaving,
};
use crate::sim::pod_target;

/// As often as kubectl tries again.
const RETRY: Duration = Duration::from_secs(5);

/// For so many of its reconcile intervals an operator may keep a healthy system from being drained.
const PATIENT_RECONCILES: u32 = 10;

/// A node is cordoned, and its pods are evicted.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Drain(Cordon);

#[async_trait]
impl Fault for Drain {
    fn validate(&self, scope: &Scope<'_>) -> std::result::Result<(), ParseError> {
        self.0.validate(scope)
    }

    fn draw(sampler: &mut Sampler<'_>) -> Option<Value> {
        Some(json!({"node": sampler.node(), "for": sampler.length()}))
    }

    fn harm(&self) -> Harm {
        self.0.harm()
    }

    fn lasts(&self) -> Option<Span> {
        self.0.lasts()
    }

    async fn inject<'a>(&self, cx: &'a dyn FaultContext) -> Result<Injected<'a>> {
        super::on_each(cx, &self.0.node, |node| self.drain(cx, node)).await
    }
}

impl Drain {
    async fn drain<'a>(&self, cx: &'a dyn FaultContext, node: NodeName) -> Result<Injected<'a>> {
        let Injected { confirmation: cordoned, healing, .. } = cordon(cx, node.clone()).await?;
        let hosted = ListParams::default().fields(&format!("spec.nodeName={node}"));
        let mut pods = Api::<Pod>::all(cx.backend.admin()).list(&hosted).await?.items;
        pods.retain(|pod| pod.owner_references().iter().all(|owner| owner.kind != "DaemonSet"));
        let mut kept = evict(cx, pods.clone()).await?;
        let (lasts, began) = (self.lasts(), Moment::now());
        let confirmation = async move {
            let mut evidence = vec![cordoned.await?];
            let until = || lasts.map_or(cx.end(), |span| cx.end().min(began + span.0));
            let mut blocked_pods = BlockedPods::default();
            blocked_pods.look(cx, &kept).await?;
            while !kept.is_empty() && Moment::now() + RETRY < until() {
                tokio::time::sleep(RETRY).await;
                kept = evict(cx, kept).await?;
                blocked_pods.look(cx, &kept).await?;
            }
            for pod in pods {
                evidence.push(match kept.contains(&pod) {
                    true => format!("a PDB kept {}", pod.name_any()),
                    false => see_leaving(cx, pod).await?,
                });
            }
            Ok(evidence.join("; "))
        };
        Ok(Injected::new(format!("drain {node}"), confirmation).healed_by(healing))
    }
}

/// Since when each pod has been kept with nothing to excuse that.
#[derive(Default)]
struct BlockedPods(BTreeMap<PodUid, Moment>);

impl BlockedPods {
    async fn look(&mut self, cx: &dyn FaultContext, kept: &[Pod]) -> Result<()> {
        let (now, mut blocked) = (Moment::now(), BTreeMap::new());
        for pod in kept {
            let Some(system) = cx.owner_of(pod.namespace().as_deref(), &pod_target(pod)).await else { continue };
            let members = cx.recorder.with(|history| Some(history.membership_changes.get(system)?.last()?.members));
            let true_state = cx.systems[system].true_state(cx.active_faults(), Depth::Shallow).await?;
            if members < Some(2) || !true_state.shortfalls().is_empty() {
                continue;
            }
            let since = self.0.get(&PodUid::of(pod)).copied();
            let since = since.filter(|since| !cx.operator().was_hindered_since(*since)).unwrap_or(now);
            blocked.insert(PodUid::of(pod), since);
            if now.since(since) >= cx.reconcile_interval * PATIENT_RECONCILES {
                let drain = BlockedDrain { at: now, since, system: system.clone(), pod: pod.name_any() };
                cx.recorder.with(|history| {
                    history.blocked_drains.retain(|known| (known.since, &known.pod) != (since, &drain.pod));
                    history.blocked_drains.push(drain);
                });
            }
        }
        self.0 = blocked;
        Ok(())
    }
}

/// Gives the pods that a PDB protects, or that several PDBs select.
async fn evict(cx: &dyn FaultContext, pods: Vec<Pod>) -> Result<Vec<Pod>> {
    let mut kept = Vec::new();
    for pod in pods {
        // Its successor may be on another node.
        let itself = DeleteParams::default().preconditions(Preconditions { uid: pod.uid(), resource_version: None });
        let options = EvictParams { delete_options: Some(itself), ..EvictParams::default() };
        match cx.pods_beside(&pod).evict(&pod.name_any(), &options).await {
            Err(kube::Error::Api(status)) if [429, 500].contains(&status.code) => kept.push(pod),
            Err(kube::Error::Api(status)) if status.code == 409 => {}
            outcome => drop(unless_gone(outcome)?),
        }
    }
    Ok(kept)
}
