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
use serde::{
    Deserialize,
    de::{Error as _, MapAccess, value::MapDeserializer},
};
use serde_json::Value;

use crate::{
    chaos::Dice,
    error::{self, Error},
    history::{Harm, Moment},
    kubernetes::eventually,
    runner::{Rule, Stage, manifests},
    scenario::{Invalid, Scope, Span},
    systems,
};

/// A step's action.
#[derive(Clone, Debug)]
pub struct Action {
    pub key: &'static str,
    fault: Arc<dyn Fault>,
}

impl Action {
    pub fn keys() -> impl Iterator<Item = &'static str> {
        COMMON.iter().copied().chain(systems::actions().map(|action| action.key))
    }

    /// Reads the map's next value, if `key` names an action.
    pub fn read<'de, A: MapAccess<'de>>(key: &str, map: &mut A) -> std::result::Result<Option<Self>, A::Error> {
        let Some(own) = systems::actions().find(|action| action.key == key) else { return read_common(key, map) };
        let fault = (own.read)(keys_of::<_, serde_json::Map<_, _>>(map)?.into());
        Ok(Some(Self { key: own.key, fault: fault.map_err(|error| A::Error::custom(format!("{key}: {error}")))? }))
    }

    /// Keys for the action called `key`, if the scenario has something for it to strike.
    pub fn draw(key: &str, dice: &mut Dice<'_>) -> Option<Value> {
        match systems::actions().find(|action| action.key == key) {
            Some(own) => (own.draw)(dice),
            None => draw_common(key, dice),
        }
    }

    pub fn fault(&self) -> &dyn Fault {
        &*self.fault
    }
}

macro_rules! actions {
    ($($key:literal => $fault:ty,)*) => {
        const COMMON: &[&str] = &[$($key),*];

        fn read_common<'de, A: MapAccess<'de>>(key: &str, map: &mut A) -> std::result::Result<Option<Action>, A::Error> {
            Ok(match key {
                $($key => Some(Action { key: $key, fault: Arc::new(keys_of::<_, $fault>(map)?) }),)*
                _ => None,
            })
        }

        fn draw_common(key: &str, dice: &mut Dice<'_>) -> Option<Value> {
            match key {
                $($key => <$fault>::draw(dice),)*
                _ => None,
            }
        }
    };
}

/// An action with no value has no keys.
fn keys_of<'de, A: MapAccess<'de>, T: Deserialize<'de>>(map: &mut A) -> std::result::Result<T, A::Error> {
    let no_keys = || T::deserialize(MapDeserializer::new(std::iter::empty::<((), ())>()));
    map.next_value::<Option<T>>()?.map_or_else(no_keys, Ok)
}

actions! {
    "loseNode" => lose_node::LoseNode,
    "cordon" => cordon::Cordon,
    "drain" => drain::Drain,
    "unschedulable" => unschedulable::Unschedulable,
    "partition" => partition::Partition,
    "killPod" => kill_pod::KillPod,
    "deletePod" => delete_pod::DeletePod,
    "crashOperator" => crash_operator::CrashOperator,
    "pauseOperator" => pause_operator::PauseOperator,
    "fillDisk" => fill_disk::FillDisk,
    "failApi" => fail_api::FailApi,
    "lagWatch" => lag_watch::LagWatch,
    "slowControlPlane" => slow_control_plane::SlowControlPlane,
    "change" => change::Change,
    "addNode" => add_node::AddNode,
    "restartOperator" => restart_operator::RestartOperator,
    "apply" => apply::Apply,
    "patch" => patch::Patch,
    "delete" => delete::Delete,
}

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

    /// The value of `for`.
    fn lasts(&self) -> Option<Span> {
        None
    }

    /// Whether it shows the operator the cluster as it was earlier.
    fn looks_back(&self) -> bool {
        false
    }

    fn runs_on_kind(&self) -> bool {
        true
    }

    fn adds_nodes(&self) -> u32 {
        0
    }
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
    let rest = stage.end.since(Moment::now());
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
