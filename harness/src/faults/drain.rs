//! `drain`: a node is cordoned, and its pods are evicted.

use std::collections::BTreeMap;

use async_trait::async_trait;
use k8s_openapi::api::core::v1::Pod;
use kube::{
    Api, ResourceExt,
    api::{DeleteParams, EvictParams, ListParams, Preconditions},
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Fault, Injected, Result,
    cordon::{Cordon, cordon},
    delete_pod::see_leaving,
};
use crate::{
    chaos::Dice,
    history::{BlockedDrain, Harm, Moment, Target},
    kubernetes::{PodUid, unless_gone},
    runner::Stage,
    scenario::{Invalid, ObjectKind, Scope, Span},
    systems::Depth,
};

/// As often as kubectl tries again.
const RETRY: std::time::Duration = std::time::Duration::from_secs(5);

/// For so many of its reconcile intervals an operator may keep a healthy system from being drained.
const PATIENT_RECONCILES: u32 = 10;

/// A node is cordoned, and its pods are evicted.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Drain(Cordon);

#[async_trait]
impl Fault for Drain {
    fn validate(&self, scope: &Scope<'_>) -> std::result::Result<(), Invalid> {
        self.0.validate(scope)
    }

    fn draw(dice: &mut Dice<'_>) -> Option<Value> {
        Some(json!({"node": dice.node(), "for": dice.length()}))
    }

    fn harm(&self) -> Harm {
        self.0.harm()
    }

    fn lasts(&self) -> Option<Span> {
        self.0.lasts()
    }

    async fn inject<'a>(&self, stage: &'a Stage) -> Result<Injected<'a>> {
        let node = stage.node(&self.0.node).await?;
        let Injected { confirmation: cordoned, healing, .. } = cordon(stage, node.clone()).await?;
        let hosted = ListParams::default().fields(&format!("spec.nodeName={node}"));
        let mut pods = Api::<Pod>::all(stage.backend.admin()).list(&hosted).await?.items;
        pods.retain(|pod| pod.owner_references().iter().all(|owner| owner.kind != "DaemonSet"));
        let mut kept = evict(stage, pods.clone()).await?;
        let (lasts, began) = (self.lasts(), Moment::now());
        let confirmation = async move {
            let mut evidence = vec![cordoned.await?];
            let until = || lasts.map_or(stage.end(), |span| stage.end().min(began + span.0));
            let mut blockade = Blockade::default();
            blockade.look(stage, &kept).await?;
            while !kept.is_empty() && Moment::now() + RETRY < until() {
                tokio::time::sleep(RETRY).await;
                kept = evict(stage, kept).await?;
                blockade.look(stage, &kept).await?;
            }
            for pod in pods {
                evidence.push(match kept.contains(&pod) {
                    true => format!("a disruption budget kept {}", pod.name_any()),
                    false => see_leaving(stage, pod).await?,
                });
            }
            Ok(evidence.join("; "))
        };
        Ok(Injected::new(format!("drain {node}"), confirmation).healed_by(healing))
    }
}

/// Since when each pod has been kept with nothing to excuse that.
#[derive(Default)]
struct Blockade(BTreeMap<PodUid, Moment>);

impl Blockade {
    async fn look(&mut self, stage: &Stage, kept: &[Pod]) -> Result<()> {
        let (now, mut blocked) = (Moment::now(), BTreeMap::new());
        for pod in kept {
            let target = Target::Object { kind: ObjectKind::POD, name: pod.name_any() };
            let Some(system) = stage.owner_of(pod.namespace().as_deref(), &target).await else { continue };
            let members = stage.recorder.with(|history| Some(history.turnovers.get(system)?.last()?.members));
            let ground = stage.systems[system].ground(stage.weather(), Depth::Glance).await?;
            if members < Some(2) || !ground.shortfalls().is_empty() {
                continue;
            }
            let since = self.0.get(&PodUid::of(pod)).copied();
            let since = since.filter(|since| !stage.operator.hindrances.any_since(*since)).unwrap_or(now);
            blocked.insert(PodUid::of(pod), since);
            if now.since(since) >= stage.reconcile_interval * PATIENT_RECONCILES {
                let drain = BlockedDrain { at: now, since, system: system.clone(), pod: pod.name_any() };
                stage.recorder.with(|history| {
                    history.blocked_drains.retain(|known| (known.since, &known.pod) != (since, &drain.pod));
                    history.blocked_drains.push(drain);
                });
            }
        }
        self.0 = blocked;
        Ok(())
    }
}

/// Gives the pods that a budget protects, or that several budgets claim.
async fn evict(stage: &Stage, pods: Vec<Pod>) -> Result<Vec<Pod>> {
    let mut kept = Vec::new();
    for pod in pods {
        // Its successor may be on another node.
        let itself = DeleteParams::default().preconditions(Preconditions { uid: pod.uid(), resource_version: None });
        let options = EvictParams { delete_options: Some(itself), ..EvictParams::default() };
        let announcement = stage.provenance.announce(&pod);
        let outcome = stage.pods_beside(&pod).evict(&pod.name_any(), &options).await;
        match outcome.inspect_err(|_| stage.provenance.withdraw(&announcement)) {
            Err(kube::Error::Api(status)) if [429, 500].contains(&status.code) => kept.push(pod),
            Err(kube::Error::Api(status)) if status.code == 409 => {}
            outcome => drop(unless_gone(outcome)?),
        }
    }
    Ok(kept)
}
