//! The writes by which an operator changed something in a run.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use serde_json::Value;
use shakedown_core::{
    history::History,
    kubernetes::{CallFilter, Phase, Verb},
    moment::Moment,
    scenario::{Scenario, Step},
};

use crate::chaos::clock_time;

/// A write that has changed nothing by then changed nothing.
const LANDS_WITHIN: Duration = Duration::from_millis(200);

/// One of the operator's writes that changed its object.
pub struct Write<'a> {
    pub call: &'a CallFilter,
    pub at: Duration,
    /// The user's step that it follows, and which such call it is since that.
    pub since: Option<&'a Step>,
    occurrence: u32,
}

impl Write<'_> {
    /// What it shares with the same write to another member.
    pub fn sort(&self) -> CallFilter {
        let name = self.call.name.as_ref().map(|name| name.replace(|c: char| c.is_ascii_digit(), ""));
        CallFilter { name, ..self.call.clone() }
    }

    pub fn step(&self, phase: Phase, action: &str, keys: Value) -> Value {
        let mut step = self.call.trigger(self.occurrence, phase);
        self.since
            .and_then(|step| step.id.as_ref())
            .into_iter()
            .for_each(|id| step["when"]["since"] = id.0.as_str().into());
        step[action] = keys;
        step
    }

    /// What cannot be undone comes first, and what only reports comes last.
    pub fn rank(&self) -> u8 {
        match (self.call.verb, self.call.subresource.as_deref(), self.since) {
            (Some(Verb::Delete), ..) => 0,
            (_, Some("status"), _) => 3,
            (.., Some(_)) => 1,
            (.., None) => 2,
        }
    }
}

/// A run with no faults.
pub struct Observed<'a> {
    pub calls: &'a [(Moment, CallFilter)],
    pub history: &'a History,
    pub writes: Vec<Write<'a>>,
}

impl<'a> Observed<'a> {
    pub fn of(base: &'a Scenario, calls: &'a [(Moment, CallFilter)], history: &'a History) -> Self {
        Self { calls, history, writes: effective_writes(base, calls, history) }
    }
}

fn effective_writes<'a>(base: &'a Scenario, calls: &'a [(Moment, CallFilter)], history: &History) -> Vec<Write<'a>> {
    let mut changes = BTreeMap::<_, Vec<_>>::new();
    for change in &history.changes {
        changes.entry(change.kind).or_default().push((change.at, change.object["metadata"]["name"].as_str()));
    }
    let (mut counts, mut writes) = (BTreeMap::new(), Vec::new());
    for (Moment(at), call) in calls.iter().filter(|(_, call)| call.verb.is_some_and(Verb::is_write)) {
        let since = base.steps.iter().rfind(|step| step.drawn && clock_time(step).is_some_and(|time| time <= *at));
        // A trigger that gives no name counts the calls that have one too.
        for sort in BTreeSet::from([call.clone(), CallFilter { name: None, ..call.clone() }]) {
            *counts.entry((since.and_then(clock_time), sort)).or_insert(0) += 1;
        }
        let mut own = call.kind.and_then(|kind| changes.get(kind.name())).into_iter().flatten();
        if own.any(|(time, name)| {
            (*at..*at + LANDS_WITHIN).contains(time) && (call.name.is_none() || *name == call.name.as_deref())
        }) {
            writes.push(Write {
                call,
                at: *at,
                since,
                occurrence: counts[&(since.and_then(clock_time), call.clone())],
            });
        }
    }
    writes
}
