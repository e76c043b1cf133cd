//! What an operator is handed each time that it starts.

use std::sync::Arc;

use crate::{Clock, Seed};

/// Everything outside itself that an operator may use, apart from the data systems' ports.
#[derive(Clone)]
pub struct Environment {
    /// The Kubernetes API. It does not retry.
    pub client: kube::Client,
    /// The time of day.
    pub clock: Clock,
    /// The source of any choice that is meant to be arbitrary.
    pub seed: Seed,
    /// Where the operator explains itself.
    pub journal: Arc<dyn Journal>,
}

/// Takes an operator's explanations for the report. Checks never read them.
pub trait Journal: Send + Sync {
    /// Notes what the operator's activity called `topic` has just decided.
    fn note(&self, topic: &'static str, decision: Decision);
}

/// One conclusion of an operator, in words.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Decision {
    /// It is about to do this.
    Act(String),
    /// It has work to do, and this holds it back.
    Wait(String),
    /// It tried, and met this error.
    Failed(String),
    /// It has nothing to do.
    Rest,
}
