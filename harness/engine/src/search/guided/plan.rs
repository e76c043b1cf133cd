//! The sorts of guided case, and their order.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use serde_json::{Value, json};
use shakedown_core::{
    kubernetes::{CallFilter, ObjectKind, Phase, Verb},
    parse::Span,
    scenario::Scenario,
};

use super::writes::{Observed, Write};
use crate::{
    chaos::clock_time,
    search::systematic::{Case, DOWN_FOR, LAG_BY, LAG_FOR, LEAD},
};

/// Long enough to outlast the reconciles that the operator's own writes set off.
const REFUSED_FOR: &str = "20s";
/// Longer than the ten minutes after which operators commonly give up on a rollout.
const LONG_OUTAGE: Duration = Duration::from_secs(900);
/// A case's `duration` ends this long after its last step, which lets the shorter faults run their course.
const AFTERMATH: Duration = Duration::from_secs(30);
const MOST_MEMBERS: usize = 3;

/// The sorts of case take turns, so that a short search has some of each.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sort {
    Crash,
    Refusal,
    Lag,
    Member,
    Pair,
}

/// `until` is when the last of the added steps is due.
pub fn case(base: &Arc<Scenario>, steps: Vec<Value>, until: Duration) -> Case {
    // A written step may wait for anything, or last for long.
    let has_own = base.steps.iter().any(|step| !step.drawn && clock_time(step) != Some(Duration::ZERO));
    let times = base.steps.iter().filter_map(clock_time).chain(has_own.then_some(base.duration.0));
    let last = times.fold(until, Duration::max).as_secs().next_multiple_of(10);
    Case { base: base.clone(), steps, duration: Some(Duration::from_secs(last) + AFTERMATH) }
}

#[derive(Default)]
pub struct Plan {
    /// Each two sorts of write in a row that a sort of case has parted, and whether a user's step led to them.
    seen: BTreeSet<(Sort, bool, Option<CallFilter>, CallFilter)>,
    cases: BTreeMap<Sort, Vec<(u8, Case)>>,
}

impl Plan {
    pub fn add(&mut self, sort: Sort, rank: u8, base: &Arc<Scenario>, steps: Vec<Value>, until: Duration) {
        self.cases.entry(sort).or_default().push((rank, case(base, steps, until)));
    }

    pub fn learn(&mut self, base: &Arc<Scenario>, run: &Observed<'_>, may_stall: bool) {
        let (Observed { calls, history, writes }, mut novel_steps) = (run, BTreeSet::new());
        for (index, write) in writes.iter().enumerate() {
            let since = write.since.and_then(clock_time);
            let mut is_new = |sort, neighbour: Option<usize>| {
                let neighbour = writes.get(neighbour.unwrap_or(usize::MAX));
                let neighbour = neighbour.filter(|other| other.since.and_then(clock_time) == since).map(Write::sort);
                self.seen.insert((sort, since.is_some(), neighbour, write.sort()))
            };
            // A crash parts it from the next write, and a refusal from the last.
            let (crashes, is_refused) =
                (is_new(Sort::Crash, Some(index + 1)), is_new(Sort::Refusal, index.checked_sub(1)));
            novel_steps.extend(since.filter(|_| crashes || is_refused));
            if crashes {
                let crash = write.step(Phase::Applied, "crashOperator", json!({"for": DOWN_FOR}));
                self.add(Sort::Crash, write.rank(), base, vec![crash], write.at);
            }
            if is_refused {
                let mut keys = write.call.keys("verb");
                keys["for"] = REFUSED_FOR.into();
                self.add(Sort::Refusal, write.rank(), base, vec![write.step(Phase::Before, "failApi", keys)], write.at);
            }
        }
        let watched: BTreeSet<_> =
            calls.iter().filter(|(_, call)| call.verb == Some(Verb::Watch)).filter_map(|(_, call)| call.kind).collect();
        for at in base.steps.iter().filter(|step| step.drawn).filter_map(clock_time) {
            let later = || history.changes.iter().filter(|change| change.at >= at);
            for kind in watched.iter().filter(|kind| later().any(|change| change.kind == kind.name())) {
                let lag = json!({"at": Span(at.saturating_sub(LEAD)), "lagWatch": {"kind": kind.name(), "by": LAG_BY, "for": LAG_FOR}});
                let rank = u8::from(*kind != ObjectKind::POD) + 2 * u8::from(!novel_steps.contains(&at));
                self.add(Sort::Lag, rank, base, vec![lag], at + AFTERMATH);
            }
            let restarts = later().any(|change| change.kind == "Pod" && change.is_gone);
            if let Some(pod) = members(base).pop().filter(|_| restarts && may_stall) {
                let stall = json!({"at": Span(at.saturating_sub(LEAD)), "unschedulable": {"pod": pod, "for": Span(LONG_OUTAGE)}});
                self.add(Sort::Member, 1 + u8::from(!novel_steps.contains(&at)), base, vec![stall], at + LONG_OUTAGE);
            }
        }
    }

    /// Each member is replaced, under the operator's eyes and behind its back.
    pub fn replace_members(&mut self, base: &Arc<Scenario>, at: Duration) {
        for (number, pod) in members(base).into_iter().enumerate() {
            let rank = if number == 0 { 0 } else { 2 };
            let deletion = json!({"at": Span(at + LEAD), "deletePod": {"pod": pod}});
            let absence = json!({"at": Span(at), "crashOperator": {"for": LAG_FOR}});
            self.add(Sort::Member, rank, base, vec![deletion.clone()], at);
            self.add(Sort::Member, rank, base, vec![absence, deletion], at + AFTERMATH);
        }
    }

    /// Most members are unready for a moment, and lose nothing.
    pub fn kill_majority(&mut self, base: &Arc<Scenario>, at: Duration) {
        let all = members(base);
        let kills = all.iter().take(all.len() / 2 + 1).map(|pod| json!({"at": Span(at), "killPod": {"pod": pod}}));
        if !all.is_empty() {
            self.add(Sort::Member, 0, base, kills.collect(), at);
        }
    }

    pub fn by_turns(self) -> impl Iterator<Item = Case> {
        let numbered = self.cases.into_iter().flat_map(|(sort, mut cases)| {
            cases.sort_by_key(|(rank, _)| *rank);
            cases.into_iter().enumerate().map(move |(turn, (_, case))| ((turn, sort), case))
        });
        numbered.collect::<BTreeMap<_, _>>().into_values()
    }
}

/// As a step names them.
fn members(base: &Scenario) -> Vec<Value> {
    let of_systems = base.systems.values().flat_map(|system| match system.pod_labels() {
        Some(labels) => vec![json!({"labels": labels})],
        None => system.pods().into_iter().map(Value::from).collect(),
    });
    of_systems.take(MOST_MEMBERS).collect()
}
