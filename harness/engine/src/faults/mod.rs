//! The actions that any scenario's steps can take.

mod add_node;
mod apply;
mod backup;
mod change;
mod cordon;
mod delete;
mod drain;
mod exhaust_quota;
mod fail_api;
mod fail_image;
mod fail_webhook;
mod fill_disk;
mod lag_watch;
mod lose_node;
mod not_ready;
mod partition;
mod patch;
mod slow_control_plane;
mod stop_operator;
mod stop_pod;
mod unschedulable;

use shakedown_core::{
    fault::{ActionType, FaultContext, NodeRef, Result, Rule, confirm_triggered},
    parse::Span,
    system::{FaultError, Injected},
};
use shakedown_ports::NodeName;

use crate::manifests;

pub const COMMON: &[ActionType] = &[
    ActionType::of::<lose_node::LoseNode>("loseNode"),
    ActionType::of::<cordon::Cordon>("cordon"),
    ActionType::of::<drain::Drain>("drain"),
    ActionType::of::<unschedulable::Unschedulable>("unschedulable"),
    ActionType::of::<partition::Partition>("partition"),
    ActionType::of::<stop_pod::KillPod>("killPod"),
    ActionType::of::<stop_pod::DeletePod>("deletePod"),
    ActionType::of::<stop_operator::CrashOperator>("crashOperator"),
    ActionType::of::<stop_operator::PauseOperator>("pauseOperator"),
    ActionType::of::<fill_disk::FillDisk>("fillDisk"),
    ActionType::of::<fail_api::FailApi>("failApi"),
    ActionType::of::<lag_watch::LagWatch>("lagWatch"),
    ActionType::of::<slow_control_plane::SlowControlPlane>("slowControlPlane"),
    ActionType::of::<change::Change>("change"),
    ActionType::of::<add_node::AddNode>("addNode"),
    ActionType::of::<stop_operator::RestartOperator>("restartOperator"),
    ActionType::of::<apply::Apply>("apply"),
    ActionType::of::<patch::Patch>("patch"),
    ActionType::of::<delete::Delete>("delete"),
    ActionType::of::<backup::Backup>("backup"),
    ActionType::of::<exhaust_quota::ExhaustQuota>("exhaustQuota"),
    ActionType::of::<not_ready::NotReady>("notReady"),
    ActionType::of::<fail_image::FailImage>("failImage"),
    ActionType::of::<fail_webhook::FailWebhook>("failWebhook"),
];

/// The same fault, on each node that `nodes` names.
async fn on_each<'a, F: Future<Output = Result<Injected<'a>>>>(
    cx: &dyn FaultContext,
    nodes: &NodeRef,
    inject: impl Fn(NodeName) -> F,
) -> Result<Injected<'a>> {
    let mut parts = Vec::new();
    for node in cx.nodes(nodes).await? {
        parts.push(inject(node).await?);
    }
    Ok(Injected::all(parts))
}

/// For a user's write, which needs no more evidence.
fn accepted<'a>(description: String) -> Injected<'a> {
    Injected::new(description, async { Ok("the API server accepted it".into()) })
}

/// For a user's write that the server may object to.
fn refused(error: kube::Error) -> FaultError {
    manifests::why_refused(error).map_or_else(FaultError::Harness, FaultError::NoEffect)
}

/// A rule that lies in wait for a call or a pull, as an injected fault.
fn api_faults<'a>(
    cx: &'a dyn FaultContext,
    lasts: Option<Span>,
    rule: Rule,
    description: String,
    evidence: &'a str,
) -> Injected<'a> {
    let watched = rule.clone();
    let confirmation = async move { confirm_triggered(cx, lasts, evidence, watched.struck()).await };
    Injected::new(description, confirmation).healed_by(async move {
        rule.lift();
        Ok(())
    })
}
