//! The actions that a step can take, one to a file. Those that only one system has are in its folder.

mod add_node;
mod apply;
mod change;
mod cordon;
mod crash_operator;
mod delete;
mod delete_pod;
mod drain;
mod fail_api;
mod fill_disk;
mod kill_pod;
mod lag_watch;
mod lose_node;
mod partition;
mod patch;
mod pause_operator;
mod restart_operator;
mod slow_control_plane;
mod unschedulable;

use std::{fmt::Debug, sync::Arc, time::Duration};

use futures::future::BoxFuture;
use schemars::{Schema, SchemaGenerator};
use serde_json::Value;

use crate::{
    chaos::Dice,
    error::{self, Error},
    history::{Harm, Moment},
    kubernetes::eventually,
    runner::{Hindrance, Rule, Stage, manifests},
    scenario::{Invalid, Mistake, Scope, Span},
    systems::{self, ActionType},
};

/// A step's action.
#[derive(Clone, Debug)]
pub struct Action {
    pub key: &'static str,
    fault: Arc<dyn Fault>,
}

impl Action {
    pub fn keys() -> impl Iterator<Item = &'static str> {
        types().map(|action| action.key)
    }

    /// `None` unless `key` names an action.
    pub fn read(key: &str, keys: &Value) -> Option<std::result::Result<Self, Mistake>> {
        let action = types().find(|action| action.key == key)?;
        Some((action.read)(keys).map(|fault| Self { key: action.key, fault }).map_err(|mistake| mistake.within(key)))
    }

    /// Keys for the action called `key`, if the scenario has something for it to strike.
    pub fn draw(key: &str, dice: &mut Dice<'_>) -> Option<Value> {
        (types().find(|action| action.key == key)?.draw)(dice)
    }

    /// Each action's key, with the schema of its value.
    pub fn schemas(generator: &mut SchemaGenerator) -> Vec<(&'static str, Schema)> {
        types().map(|action| (action.key, (action.schema)(generator))).collect()
    }

    pub fn fault(&self) -> &dyn Fault {
        &*self.fault
    }
}

fn types() -> impl Iterator<Item = &'static ActionType> {
    COMMON.iter().chain(systems::actions())
}

const COMMON: &[ActionType] = &[
    ActionType::of::<lose_node::LoseNode>("loseNode"),
    ActionType::of::<cordon::Cordon>("cordon"),
    ActionType::of::<drain::Drain>("drain"),
    ActionType::of::<unschedulable::Unschedulable>("unschedulable"),
    ActionType::of::<partition::Partition>("partition"),
    ActionType::of::<kill_pod::KillPod>("killPod"),
    ActionType::of::<delete_pod::DeletePod>("deletePod"),
    ActionType::of::<crash_operator::CrashOperator>("crashOperator"),
    ActionType::of::<pause_operator::PauseOperator>("pauseOperator"),
    ActionType::of::<fill_disk::FillDisk>("fillDisk"),
    ActionType::of::<fail_api::FailApi>("failApi"),
    ActionType::of::<lag_watch::LagWatch>("lagWatch"),
    ActionType::of::<slow_control_plane::SlowControlPlane>("slowControlPlane"),
    ActionType::of::<change::Change>("change"),
    ActionType::of::<add_node::AddNode>("addNode"),
    ActionType::of::<restart_operator::RestartOperator>("restartOperator"),
    ActionType::of::<apply::Apply>("apply"),
    ActionType::of::<patch::Patch>("patch"),
    ActionType::of::<delete::Delete>("delete"),
];

#[async_trait::async_trait]
pub trait Fault: Debug + Send + Sync {
    fn validate(&self, scope: &Scope<'_>) -> std::result::Result<(), Invalid>;
    fn harm(&self) -> Harm;
    /// Does it, without waiting to see it work.
    async fn inject<'a>(&self, stage: &'a Stage) -> Result<Injected<'a>>;

    /// Keys for `chaos` to give it. They keep within what the systems tolerate.
    fn draw(_dice: &mut Dice<'_>) -> Option<Value>
    where
        Self: Sized,
    {
        None
    }

    /// Whether it does nothing unless something else happens while it lasts.
    fn lies_in_wait(&self) -> bool {
        false
    }

    /// What it does to the operator while it lasts.
    fn hindrance(&self) -> Option<Hindrance> {
        None
    }

    /// Whether it strikes the operator and nothing else.
    fn needs_operator(&self) -> bool {
        false
    }

    /// The value of `for`.
    fn lasts(&self) -> Option<Span> {
        None
    }

    /// Whether it shows the operator the cluster as it was earlier.
    fn looks_back(&self) -> bool {
        false
    }

    /// The program that it has the operator come back as.
    fn command(&self) -> Option<&[String]> {
        None
    }

    fn runs_on_kind(&self) -> bool {
        true
    }

    fn adds_nodes(&self) -> u32 {
        0
    }

    /// Tells the systems of the pods that it will add.
    fn announce(&self, _systems: &mut systems::Blueprints) {}
}

/// A fault that has been injected. Its futures do nothing until they are awaited.
pub struct Injected<'a> {
    pub description: String,
    /// Waits to see that it took hold, and tells how that is known.
    pub confirmation: BoxFuture<'a, Result<String>>,
    /// Ends it.
    pub healing: BoxFuture<'a, error::Result<()>>,
}

impl<'a> Injected<'a> {
    pub fn new(description: String, confirmation: impl Future<Output = Result<String>> + Send + 'a) -> Self {
        Self { description, confirmation: Box::pin(confirmation), healing: Box::pin(async { Ok(()) }) }
    }

    pub fn healed_by(self, healing: impl Future<Output = error::Result<()>> + Send + 'a) -> Self {
        Self { healing: Box::pin(healing), ..self }
    }
}

pub type Result<T> = std::result::Result<T, FaultError>;

#[derive(Debug, thiserror::Error)]
pub enum FaultError {
    /// There was nothing to strike, or the blow did not land. The run goes on, but cannot pass.
    #[error("{0}")]
    NoEffect(String),
    #[error(transparent)]
    Harness(#[from] Error),
}

impl From<kube::Error> for FaultError {
    fn from(error: kube::Error) -> Self {
        Self::Harness(error.into())
    }
}

/// For a user's write, which needs no more evidence.
fn accepted<'a>(description: String) -> Injected<'a> {
    Injected::new(description, async { Ok("the API server accepted it".into()) })
}

/// For a user's write that the server may object to.
fn refused(error: kube::Error) -> FaultError {
    manifests::why_refused(error).map_or_else(FaultError::Harness, FaultError::NoEffect)
}

const LOOK_INTERVAL: Duration = Duration::from_millis(500);
/// Long enough for a pod's grace period and a node's boot.
const PATIENCE: Duration = Duration::from_secs(120);

/// Waits until `claim` is seen to be true, and gives it as the evidence.
pub async fn see<F: Future<Output = error::Result<bool>>>(claim: String, ask: impl FnMut() -> F) -> Result<String> {
    if eventually(PATIENCE, ask).await? {
        return Ok(claim);
    }
    Err(FaultError::NoEffect(format!("in {} it was never seen that {claim}", Span(PATIENCE))))
}

/// For a fault that lies in wait: waits until it has struck, for as long as it lasts, and gives `claim` as
/// the evidence.
pub async fn see_strike(
    stage: &Stage,
    lasts: Option<Span>,
    claim: &str,
    struck: impl Future<Output = ()>,
) -> Result<String> {
    let rest = stage.end().since(Moment::now());
    let patience = lasts.map_or(rest.max(PATIENCE), |span| if rest.is_zero() { span.0 } else { span.0.min(rest) });
    match tokio::time::timeout(patience, struck).await {
        Ok(()) => Ok(claim.into()),
        Err(_) => Err(FaultError::NoEffect(format!("it was never seen that {claim}"))),
    }
}

/// Waits until the answer is yes.
pub async fn until(mut ask: impl FnMut() -> bool) {
    while !ask() {
        tokio::time::sleep(LOOK_INTERVAL).await;
    }
}

/// A rule for the operator's API calls, as an injected fault.
fn tampering<'a>(
    stage: &'a Stage,
    lasts: Option<Span>,
    rule: Rule,
    description: String,
    claim: &'a str,
) -> Injected<'a> {
    let watched = rule.clone();
    Injected::new(description, async move { see_strike(stage, lasts, claim, watched.struck()).await }).healed_by(
        async move {
            rule.lift();
            Ok(())
        },
    )
}

/// `harm` if the fault is never healed.
pub fn if_lasting(lasts: Option<Span>, harm: Harm) -> Harm {
    if lasts.is_some() { Harm::Passing } else { harm }
}
