//! The actions that a step can take, one to a file.

mod add_node;
mod cordon;
mod crash_operator;
mod delete_pod;
mod drain;
mod kill_pod;
mod lose_node;
mod partition;
mod unschedulable;

use std::{fmt::Debug, time::Duration};

use futures::future::BoxFuture;
use serde::{
    Deserialize,
    de::{MapAccess, value::MapDeserializer},
};

use crate::{
    error::{self, Error},
    history::Harm,
    kubernetes::eventually,
    runner::Stage,
    scenario::{Invalid, Scope, Span},
};

macro_rules! actions {
    ($($key:literal => $module:ident::$name:ident,)*) => {
        #[derive(Clone, Debug)]
        pub enum Action {
            $($name($module::$name),)*
        }

        impl Action {
            pub const KEYS: &[&str] = &[$($key),*];

            /// Reads the map's next value, if `key` names an action.
            pub fn read<'de, A: MapAccess<'de>>(key: &str, map: &mut A) -> std::result::Result<Option<Self>, A::Error> {
                Ok(match key {
                    $($key => Some(Self::$name(keys_of(map)?)),)*
                    _ => None,
                })
            }

            pub fn fault(&self) -> &dyn Fault {
                match self {
                    $(Self::$name(fault) => fault,)*
                }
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
    "addNode" => add_node::AddNode,
}

#[async_trait::async_trait]
pub trait Fault: Debug + Send + Sync {
    fn validate(&self, scope: &Scope<'_>) -> std::result::Result<(), Invalid>;
    fn harm(&self) -> Harm;
    /// Does it, without waiting to see it work.
    async fn inject<'a>(&self, stage: &'a Stage) -> Result<Injected<'a>>;

    /// The value of `for`.
    fn lasts(&self) -> Option<Span> {
        None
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
    fn new(description: String, confirmation: impl Future<Output = Result<String>> + Send + 'a) -> Self {
        Self { description, confirmation: Box::pin(confirmation), healing: Box::pin(async { Ok(()) }) }
    }

    fn healed_by(self, healing: impl Future<Output = error::Result<()>> + Send + 'a) -> Self {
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

/// Long enough for a pod's grace period and a node's boot.
const PATIENCE: Duration = Duration::from_secs(120);

/// Waits until `claim` is seen to be true, and gives it as the evidence.
async fn see<F: Future<Output = error::Result<bool>>>(claim: String, ask: impl FnMut() -> F) -> Result<String> {
    if eventually(PATIENCE, ask).await? {
        return Ok(claim);
    }
    Err(FaultError::NoEffect(format!("in {} it was never seen that {claim}", Span(PATIENCE))))
}

/// `harm` if the fault is never healed.
fn if_lasting(lasts: Option<Span>, harm: Harm) -> Harm {
    if lasts.is_some() { Harm::Passing } else { harm }
}
