//! A user's own check.

use std::{fmt, time::Duration};

use serde_json::Value;

use super::{Problem, Removal};
use crate::history::History;

/// A property of a whole run. It is judged afterwards, from the record alone.
pub trait Check: Send + Sync + 'static {
    /// As reports and `expect: {violation: NAME}` give it.
    fn name(&self) -> &'static str;

    /// The kinds whose objects it needs in [`Record::changes`], such as `Pod`.
    fn kinds(&self) -> &[&'static str] {
        &[]
    }

    /// Each problem fails the run.
    fn judge(&self, record: &Record<'_>) -> Vec<Problem>;
}

impl fmt::Debug for dyn Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// One version of an object, as the API server stored it. No fault delays or hides it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ObjectChange {
    /// Since the operator first started.
    pub at: Duration,
    /// Such as `Pod`.
    pub kind: &'static str,
    /// The whole object.
    pub object: Value,
    /// This is its last version, and it has gone.
    pub is_gone: bool,
}

/// What happened in one run.
pub struct Record<'a>(pub(crate) &'a History);

impl Record<'_> {
    /// Every version of every object of the kinds that some check or assertion asked for, in order.
    pub fn changes(&self) -> &[ObjectChange] {
        &self.0.changes
    }

    /// What the operator deleted, or had Kubernetes delete or restart, and when.
    pub fn removals(&self) -> Vec<(Duration, Removal<'_>)> {
        let judged = self.0.disruptions.iter().map(|it| (it.at, &it.target));
        let all = judged.chain(self.0.strays.iter().map(|(at, target)| (*at, target)));
        let mut removals: Vec<_> = all.filter_map(|(at, target)| Some((at.0, target.removal()?))).collect();
        removals.sort_by_key(|(at, _)| *at);
        removals
    }

    /// How long the run lasted.
    pub fn length(&self) -> Duration {
        self.0.ending.at.0
    }
}
