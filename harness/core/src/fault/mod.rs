//! What a fault implements, and what it may touch.

mod cluster;
mod context;
mod in_force;
mod refs;
mod sampler;
mod scope;

use std::{fmt::Debug, sync::Arc, time::Duration};

pub use cluster::Cluster;
pub use context::{
    Failure, FaultContext, Intent, Lag, Lifecycle, OperatorControl, OperatorImpact, Rule, SYNC_PATIENCE,
};
pub use in_force::FaultCounts;
pub use refs::{EndRef, Leader, NodeRef, PodRef, zone_name};
pub(crate) use refs::{Hosting, PodKeys};
pub use sampler::{ObservedCalls, Sampler};
use schemars::JsonSchema;
pub use scope::Scope;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{
    error,
    history::Harm,
    kubernetes::{ObjectRef, eventually},
    moment::Moment,
    parse::{ParseError, Shape, Span, keys_of, read},
    system::{FaultError, Injected, SystemSpecs},
};

/// A step's action.
#[derive(Clone, Debug)]
pub struct Action {
    pub key: &'static str,
    pub(crate) fault: Arc<dyn Fault>,
}

impl Action {
    pub fn fault(&self) -> &dyn Fault {
        &*self.fault
    }
}

/// What a step can do: its keys, and how it is injected, confirmed and healed.
#[async_trait::async_trait]
pub trait Fault: Debug + Send + Sync {
    /// Refuses keys that name what the scenario lacks.
    fn validate(&self, _scope: &Scope<'_>) -> Result<(), ParseError> {
        Ok(())
    }

    /// The worst that it can do without the operator's help.
    fn harm(&self) -> Harm;
    /// Does it, without waiting to see it work.
    async fn inject<'a>(&self, cx: &'a dyn FaultContext) -> Result<Injected<'a>>;

    /// Keys for `chaos` to give it. They keep within what the systems tolerate.
    fn draw(_sampler: &mut Sampler<'_>) -> Option<Value>
    where
        Self: Sized,
    {
        None
    }

    /// Whether it does nothing unless something else happens while it lasts.
    fn is_latent(&self) -> bool {
        false
    }

    /// What it does to the operator while it lasts.
    fn impact(&self) -> Option<OperatorImpact> {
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

    /// Whether it can run on kind as well as in the simulator.
    fn runs_on_kind(&self) -> bool {
        true
    }

    /// How many workers it adds to the cluster.
    fn adds_nodes(&self) -> u32 {
        0
    }

    /// What it does to an object that a scenario could have started with, if that can be told without a cluster.
    fn edit(&self) -> Option<ObjectEdit<'_>> {
        None
    }

    /// Tells the systems of the pods that it will add.
    fn update_specs(&self, _systems: &mut SystemSpecs) {}
}

/// What a user's action does to the objects that they have written.
pub enum ObjectEdit<'a> {
    /// These take the place of any of their names.
    Apply(Vec<Value>),
    /// The function gives false if the change does not fit.
    Patch(&'a ObjectRef, Box<dyn Fn(&mut Value) -> bool + 'a>),
    /// With all that it owns.
    Delete(&'a ObjectRef),
}

/// That of injecting or confirming a fault.
pub type Result<T, E = FaultError> = std::result::Result<T, E>;

const LOOK_INTERVAL: Duration = Duration::from_millis(500);
/// Long enough for a pod's grace period and a node's boot.
pub const PATIENCE: Duration = Duration::from_secs(120);

/// Waits until `evidence` is seen to be true, and gives it.
pub async fn confirm<F: Future<Output = error::Result<bool>>>(
    evidence: String,
    ask: impl FnMut() -> F,
) -> Result<String> {
    if eventually(PATIENCE, ask).await? {
        return Ok(evidence);
    }
    Err(FaultError::NoEffect(format!("in {} it was never seen that {evidence}", Span(PATIENCE))))
}

/// For a fault that lies in wait: waits until it has struck, for as long as it lasts, and gives `evidence`.
pub async fn confirm_triggered(
    cx: &dyn FaultContext,
    lasts: Option<Span>,
    evidence: &str,
    struck: impl Future<Output = ()>,
) -> Result<String> {
    let rest = cx.end().since(Moment::now());
    let patience = lasts.map_or(rest.max(PATIENCE), |span| if rest.is_zero() { span.0 } else { span.0.min(rest) });
    match tokio::time::timeout(patience, struck).await {
        Ok(()) => Ok(evidence.into()),
        Err(_) => Err(FaultError::NoEffect(format!("it was never seen that {evidence}"))),
    }
}

/// Waits until the answer is yes.
pub async fn until(mut ask: impl FnMut() -> bool) {
    while !ask() {
        tokio::time::sleep(LOOK_INTERVAL).await;
    }
}

/// `harm` if the fault is never healed.
pub fn if_lasting(lasts: Option<Span>, harm: Harm) -> Harm {
    if lasts.is_some() { Harm::Passing } else { harm }
}

/// A fault by the key that steps give it.
#[derive(Clone, Copy)]
pub struct ActionType {
    pub key: &'static str,
    pub read: fn(&Value) -> Result<Arc<dyn Fault>, ParseError>,
    pub schema: Shape,
    /// As [`Fault::draw`].
    pub draw: fn(&mut Sampler<'_>) -> Option<Value>,
}

impl ActionType {
    pub const fn of<F: Fault + DeserializeOwned + JsonSchema + 'static>(key: &'static str) -> Self {
        Self { schema: F::json_schema, ..Self::undescribed::<F>(key) }
    }

    /// One of which editors know only the names of its keys.
    pub const fn undescribed<F: Fault + DeserializeOwned + 'static>(key: &'static str) -> Self {
        Self { key, read: |keys| Ok(Arc::new(read::<F>(keys)?)), schema: keys_of::<F>, draw: F::draw }
    }
}
