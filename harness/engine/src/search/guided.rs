//! Learns from runs with no faults where a user's operator does something new, and aims one case at each such moment.
//!
//! Each of the users' entries is played alone. Every shard plays the same ones, and so comes to the same cases.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use itertools::Itertools;
use serde_json::{Value, json};
use shakedown_core::{
    history::History,
    kubernetes::{CallFilter, ObjectKind, Phase, Verb},
    moment::Moment,
    parse::Span,
    scenario::{FaultName, Scenario, Step, UserAction},
};
use shakedown_ports::Seed;

use super::{
    RunPool,
    systematic::{Case, DOWN_FOR, LAG_BY, LAG_FOR, LEAD},
};
use crate::chaos::{ScenarioGenerator, calls_of, clock_time};

/// A write that has changed nothing by then changed nothing.
const LANDS_WITHIN: Duration = Duration::from_millis(200);
/// Long enough to outlast the reconciles that the operator's own writes set off.
const REFUSED_FOR: &str = "20s";
/// Longer than the ten minutes after which operators commonly give up on a rollout.
const LONG_OUTAGE: Duration = Duration::from_secs(900);
/// A case's `duration` ends this long after its last step, which lets the shorter faults run their course.
const AFTERMATH: Duration = Duration::from_secs(30);
const MOST_MEMBERS: usize = 3;

/// The sorts of case take turns, so that a short search has some of each.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Sort {
    Crash,
    Refusal,
    Lag,
    Member,
    Pair,
}

/// One of the operator's writes that changed its object.
struct Write<'a> {
    call: &'a CallFilter,
    at: Duration,
    /// The user's step that it follows, and which such call it is since that.
    since: Option<&'a Step>,
    occurrence: u32,
}

impl Write<'_> {
    /// What it shares with the same write to another member.
    fn sort(&self) -> CallFilter {
        let name = self.call.name.as_ref().map(|name| name.replace(|c: char| c.is_ascii_digit(), ""));
        CallFilter { name, ..self.call.clone() }
    }

    fn step(&self, phase: Phase, action: &str, keys: Value) -> Value {
        let mut step = self.call.trigger(self.occurrence, phase);
        self.since
            .and_then(|step| step.id.as_ref())
            .into_iter()
            .for_each(|id| step["when"]["since"] = id.0.as_str().into());
        step[action] = keys;
        step
    }

    /// What cannot be undone comes first, and what only reports comes last.
    fn rank(&self) -> u8 {
        match (self.call.verb, self.call.subresource.as_deref(), self.since) {
            (Some(Verb::Delete), ..) => 0,
            (_, Some("status"), _) => 3,
            (.., Some(_)) => 1,
            (.., None) => 2,
        }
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

/// `until` is when the last of the added steps is due.
fn case(base: &Arc<Scenario>, steps: Vec<Value>, until: Duration) -> Case {
    // A written step may wait for anything, or last for long.
    let has_own = base.steps.iter().any(|step| !step.drawn && clock_time(step) != Some(Duration::ZERO));
    let times = base.steps.iter().filter_map(clock_time).chain(has_own.then_some(base.duration.0));
    let last = times.fold(until, Duration::max).as_secs().next_multiple_of(10);
    Case { base: base.clone(), steps, duration: Some(Duration::from_secs(last) + AFTERMATH) }
}

#[derive(Default)]
struct Plan {
    /// Each two sorts of write in a row that a sort of case has parted, and whether a user's step led to them.
    seen: BTreeSet<(Sort, bool, Option<CallFilter>, CallFilter)>,
    cases: BTreeMap<Sort, Vec<(u8, Case)>>,
}

impl Plan {
    fn add(&mut self, sort: Sort, rank: u8, base: &Arc<Scenario>, steps: Vec<Value>, until: Duration) {
        self.cases.entry(sort).or_default().push((rank, case(base, steps, until)));
    }

    fn learn(&mut self, base: &Arc<Scenario>, calls: &[(Moment, CallFilter)], history: &History, may_stall: bool) {
        let (writes, mut novel_steps) = (effective_writes(base, calls, history), BTreeSet::new());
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
    fn replace_members(&mut self, base: &Arc<Scenario>, at: Duration) {
        for (number, pod) in members(base).into_iter().enumerate() {
            let rank = if number == 0 { 0 } else { 2 };
            let deletion = json!({"at": Span(at + LEAD), "deletePod": {"pod": pod}});
            let absence = json!({"at": Span(at), "crashOperator": {"for": LAG_FOR}});
            self.add(Sort::Member, rank, base, vec![deletion.clone()], at);
            self.add(Sort::Member, rank, base, vec![absence, deletion], at + AFTERMATH);
        }
    }

    /// Most members are unready for a moment, and lose nothing.
    fn kill_majority(&mut self, base: &Arc<Scenario>, at: Duration) {
        let all = members(base);
        let kills = all.iter().take(all.len() / 2 + 1).map(|pod| json!({"at": Span(at), "killPod": {"pod": pod}}));
        if !all.is_empty() {
            self.add(Sort::Member, 0, base, kills.collect(), at);
        }
    }

    fn by_turns(self) -> impl Iterator<Item = Case> {
        let numbered = self.cases.into_iter().flat_map(|(sort, mut cases)| {
            cases.sort_by_key(|(rank, _)| *rank);
            cases.into_iter().enumerate().map(move |(turn, (_, case))| ((turn, sort), case))
        });
        numbered.collect::<BTreeMap<_, _>>().into_values()
    }
}

/// By then the pods are up, and the operator has had time to notice.
fn time_at_rest(plain: &Scenario, history: &History) -> Duration {
    let changes = history.changes.iter().filter(|change| change.kind == "Pod" && change.at < plain.duration.0);
    let last = changes.map(|change| change.at.as_secs()).max().unwrap_or_default();
    Duration::from_secs(last.next_multiple_of(10)) + 2 * plain.operator.reconcile_interval.0
}

/// What an entry does to the objects of each kind, beside a run with no entry.
struct Traces {
    /// It has several actions, as one that is taken back has, and leaves more of these.
    left: BTreeSet<&'static str>,
    /// The operator writes to those that are there.
    changed: BTreeSet<&'static str>,
}

impl Traces {
    fn of(base: &Scenario, calls: &[(Moment, CallFilter)], history: &History, plain: &History) -> Self {
        let counts = |history: &History| history.objects().into_values().counts_by(|change| change.kind);
        let (before, is_list) = (counts(plain), base.steps.iter().filter(|step| step.drawn).count() > 1);
        let left = counts(history).into_iter().filter(|(kind, count)| is_list && before.get(kind) < Some(count));
        let writes = effective_writes(base, calls, history).into_iter();
        let changes = writes.filter(|write| write.since.is_some() && write.call.verb != Some(Verb::Create));
        Self {
            left: left.map(|(kind, _)| kind).collect(),
            changed: changes.filter_map(|write| Some(write.call.kind?.name())).collect(),
        }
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

/// The most telling come first. There are none for the built-in controllers.
pub(super) fn cases(generator: &ScenarioGenerator, scenario: &Scenario, seed: Seed, pool: &RunPool) -> Vec<Case> {
    let Some(chaos) = scenario.chaos.as_ref().filter(|_| !scenario.followed_kinds().is_empty()) else {
        return Vec::new();
    };
    let offers = |fault| chaos.count > 0 && chaos.faults.contains(&FaultName(fault));
    let alone = |entries: &[&UserAction], from| generator.with_only(entries, seed, from).map(Arc::new);
    let Some(plain) = alone(&[], Duration::ZERO) else { return Vec::new() };
    let (calls, Some(unedited)) = calls_of(&plain, pool.stop()) else { return Vec::new() };
    let mut plan = Plan::default();
    plan.learn(&plain, &calls, &unedited, false);
    let from = time_at_rest(&plain, &unedited);
    alone(&[], from).iter().filter(|_| offers("deletePod")).for_each(|plain| plan.replace_members(plain, from));
    alone(&[], from).iter().filter(|_| offers("killPod")).for_each(|plain| plan.kill_majority(plain, from));
    let entries = chaos.users.iter().filter(|users| users.count > 0).flat_map(|users| &users.actions);
    let edited: Vec<_> = entries.filter_map(|entry| Some((entry, alone(&[entry], from)?))).collect();
    let mut traces = Vec::new();
    // A few at a time, since histories are large.
    for some in edited.chunks(2 * pool.jobs()) {
        let runs = pool.until_stopped(some, |(_, base)| Ok(calls_of(base, pool.stop())));
        for ((entry, base), (calls, history)) in some.iter().zip(runs) {
            let Some(history) = history else { continue };
            plan.learn(base, &calls, &history, offers("unschedulable"));
            traces.push((*entry, Traces::of(base, &calls, &history, &unedited)));
        }
    }
    let may_pair = chaos.users.as_ref().is_some_and(|users| users.count > 1);
    for ((first, one), (second, other)) in traces.iter().cartesian_product(&traces).filter(|_| may_pair) {
        if !one.left.is_disjoint(&other.changed) {
            alone(&[first, second], from).iter().for_each(|both| plan.add(Sort::Pair, 0, both, vec![], Duration::ZERO));
        }
    }
    let alone = edited.iter().map(|(_, base)| case(base, Vec::new(), Duration::ZERO));
    alone.chain(plan.by_turns()).collect()
}
