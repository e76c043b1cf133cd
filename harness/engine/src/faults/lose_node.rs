//! `loseNode`: a machine loses power, and perhaps its disks.

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use shakedown_core::{
    fault::{Fault, FaultContext, NodeRef, Result, Sampler, Scope, confirm},
    history::Harm,
    parse::{ParseError, Span},
    system::{Injected, Loss},
};
use shakedown_ports::{DiskFate, NodeName};

use super::on_each;

/// A machine loses power.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a map with node, disk and for")]
pub struct LoseNode {
    node: NodeRef,
    /// A destroyed disk comes back blank. The default is kept.
    #[serde(default)]
    disk: Disk,
    /// How long it lasts. Without this it stays.
    #[serde(rename = "for")]
    lasts: Option<Span>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
enum Disk {
    #[default]
    Kept,
    Destroyed,
}

#[async_trait]
impl Fault for LoseNode {
    fn validate(&self, scope: &Scope<'_>) -> std::result::Result<(), ParseError> {
        scope.node(&self.node)
    }

    fn draw(sampler: &mut Sampler<'_>) -> Option<Value> {
        if let Some(zone) = sampler.zone() {
            return Some(json!({"node": zone, "for": sampler.length()}));
        }
        let node = sampler.node();
        Some(match sampler.one_of([Loss::Node, Loss::Disks]) {
            loss if !sampler.loses(loss) => json!({"node": node, "for": sampler.length()}),
            Loss::Node => json!({"node": node}),
            _ => json!({"node": node, "disk": "destroyed", "for": sampler.length()}),
        })
    }

    fn harm(&self) -> Harm {
        if self.disk == Disk::Kept && self.lasts.is_some() { Harm::Passing } else { Harm::Destructive }
    }

    fn lasts(&self) -> Option<Span> {
        self.lasts
    }

    async fn inject<'a>(&self, cx: &'a dyn FaultContext) -> Result<Injected<'a>> {
        on_each(cx, &self.node, |node| self.lose(cx, node)).await
    }
}

impl LoseNode {
    async fn lose<'a>(&self, cx: &'a dyn FaultContext, node: NodeName) -> Result<Injected<'a>> {
        let (fate, disks) = match self.disk {
            Disk::Kept => (DiskFate::Kept, ""),
            Disk::Destroyed => (DiskFate::Destroyed, " and its disks"),
        };
        {
            let _turn = cx.fault_lock.lock().await;
            cx.note_node_loss(&node, self.harm() == Harm::Destructive).await?;
            cx.in_force(|faults| {
                faults.lost.take(node.clone());
                faults.lost_for_good.extend(self.lasts.is_none().then(|| node.clone()));
            });
            cx.backend.power_off(&node, fate).await?;
        }
        let (description, evidence, lost) = (format!("lose {node}{disks}"), format!("{node} is off"), node.clone());
        let confirmation =
            async move { confirm(evidence, || async { Ok(!cx.backend.is_powered(&lost).await?) }).await };
        Ok(Injected::new(description, confirmation).healed_by(async move {
            let _turn = cx.fault_lock.lock().await;
            if cx.in_force(|faults| faults.lost.release(&node)) { cx.backend.power_on(&node).await } else { Ok(()) }
        }))
    }
}
