//! Learns from runs with no faults where a user's operator does something new, and aims one case at each such moment.
//!
//! Each of the users' entries is played alone. Every shard plays the same ones, and so comes to the same cases.

mod plan;
mod writes;

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use itertools::Itertools;
use plan::{Plan, Sort, case};
use shakedown_core::{
    history::History,
    kubernetes::Verb,
    scenario::{FaultName, Scenario, UserAction},
};
use shakedown_ports::Seed;
use writes::Observed;

use super::{RunPool, systematic::Case};
use crate::chaos::{ScenarioGenerator, calls_of};

/// By then the pods are up, and the operator has had time to notice.
fn time_at_rest(plain: &Scenario, history: &History) -> Duration {
    let changes = history.changes.iter().filter(|change| change.kind == "Pod" && change.at < plain.duration.0);
    let last = changes.map(|change| change.at.as_secs()).max().unwrap_or_default();
    Duration::from_secs(last.next_multiple_of(10)) + 2 * plain.operator.reconcile_interval.0
}

/// What an entry does to the objects of each kind, beside a run with no entry.
struct Footprint {
    /// It has several actions, as one that is taken back has, and leaves more of these.
    left: BTreeSet<&'static str>,
    /// The operator writes to those that are there.
    changed: BTreeSet<&'static str>,
}

impl Footprint {
    fn of(base: &Scenario, Observed { history, writes, .. }: &Observed<'_>, plain: &History) -> Self {
        let counts = |history: &History| history.objects().into_values().counts_by(|change| change.kind);
        let (before, is_list) = (counts(plain), base.steps.iter().filter(|step| step.drawn).count() > 1);
        let left = counts(history).into_iter().filter(|(kind, count)| is_list && before.get(kind) < Some(count));
        let changes = writes.iter().filter(|write| write.since.is_some() && write.call.verb != Some(Verb::Create));
        Self {
            left: left.map(|(kind, _)| kind).collect(),
            changed: changes.filter_map(|write| Some(write.call.kind?.name())).collect(),
        }
    }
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
    plan.learn(&plain, &Observed::of(&plain, &calls, &unedited), false);
    let from = time_at_rest(&plain, &unedited);
    alone(&[], from).iter().filter(|_| offers("deletePod")).for_each(|plain| plan.replace_members(plain, from));
    alone(&[], from).iter().filter(|_| offers("killPod")).for_each(|plain| plan.kill_majority(plain, from));
    let entries = chaos.users.iter().filter(|users| users.count > 0).flat_map(|users| &users.actions);
    let edited: Vec<_> = entries.filter_map(|entry| Some((entry, alone(&[entry], from)?))).collect();
    let mut footprints = Vec::new();
    // A few at a time, since histories are large.
    for some in edited.chunks(2 * pool.jobs()) {
        let runs = pool.each(some, |(_, base)| Ok(calls_of(base, pool.stop()))).unwrap_or_default();
        for ((entry, base), (calls, history)) in some.iter().zip(runs) {
            let Some(history) = history else { continue };
            let run = Observed::of(base, &calls, &history);
            plan.learn(base, &run, offers("unschedulable"));
            footprints.push((*entry, Footprint::of(base, &run, &unedited)));
        }
    }
    let may_pair = chaos.users.as_ref().is_some_and(|users| users.count > 1);
    for ((first, one), (second, other)) in footprints.iter().cartesian_product(&footprints).filter(|_| may_pair) {
        if !one.left.is_disjoint(&other.changed) {
            alone(&[first, second], from).iter().for_each(|both| plan.add(Sort::Pair, 0, both, vec![], Duration::ZERO));
        }
    }
    let alone = edited.iter().map(|(_, base)| case(base, Vec::new(), Duration::ZERO));
    alone.chain(plan.by_turns()).collect()
}
