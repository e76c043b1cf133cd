//! What a user's operator did and said around the steps of a reproducer.

use std::{collections::BTreeSet, time::Duration};

use shakedown_core::{
    checks::{HARNESS, HUNG, NO_UNSAFE_RESTART},
    history::{Event, Harm, History, Lane},
    moment::Moment,
};
use shakedown_engine::{runner::Launch, search::Finding};
use tokio_util::sync::CancellationToken;

use crate::results::text::timeline_line;

/// For each moment, how many calls are shown before and after it, and how many lines of the log.
const CALLS: (usize, usize) = (3, 5);
const LOG_LINES: (usize, usize) = (1, 3);
const WITHIN: Duration = Duration::from_secs(60);
const MOST_MOMENTS: usize = 3;
const LONGEST_LINE: usize = 220;

/// The reproducer is run once more for it. The built-in controllers explain themselves in the timeline.
pub fn of(finding: &Finding, interrupt: &CancellationToken) -> Vec<String> {
    let (scenario, violation) = (&finding.reproducer.scenario, &finding.reproducer.violation);
    let can_repeat = scenario.is_deterministic() && violation.reason != HUNG && violation.reason.check != HARNESS;
    if !can_repeat || scenario.external_operator().is_none() || interrupt.is_cancelled() {
        return Vec::new();
    }
    let mut scenario = scenario.clone();
    scenario.end_state.compare = Some(false);
    let Some(Ok(run)) = Launch::unwatched(interrupt).run(&scenario).outcome else { return Vec::new() };
    let act = (violation.reason.check == NO_UNSAFE_RESTART).then_some(violation.at);
    let line = |event: &Event| {
        let mut line = timeline_line(event);
        line.truncate(line.floor_char_boundary(LONGEST_LINE));
        line
    };
    chosen(&run.history, act).into_iter().map(|place| line(&run.history.timeline[place])).collect()
}

/// Their places in the timeline: around the faults, or with none around the users' actions, and around an unsafe act.
fn chosen(history: &History, act: Option<Moment>) -> BTreeSet<usize> {
    let has_fault = history.injections().any(|step| step.harm != Harm::None);
    let steps = history.injections().filter(|step| (step.harm != Harm::None) == has_fault).map(|step| step.at);
    let events = || history.timeline.iter().enumerate();
    let mut chosen: BTreeSet<_> = events()
        .filter(|(_, event)| matches!(event.lane, Lane::Step(_)) && !event.text.starts_with("confirmed"))
        .map(|(place, _)| place)
        .collect();
    for at in steps.take(MOST_MOMENTS).chain(act) {
        for (lane, (before, after)) in [(Lane::Api, CALLS), (Lane::Log, LOG_LINES), (Lane::Cluster, LOG_LINES)] {
            let is_near = |event: &Event| event.at.since(at).max(at.since(event.at)) <= WITHIN;
            let own =
                events().filter(|(_, event)| event.lane == lane && is_near(event) && !event.text.contains(" Lease/"));
            let (earlier, later): (Vec<_>, Vec<_>) = own.partition(|(_, event)| event.at <= at);
            chosen.extend(earlier.iter().rev().take(before).chain(later.iter().take(after)).map(|(place, _)| *place));
        }
    }
    chosen
}
