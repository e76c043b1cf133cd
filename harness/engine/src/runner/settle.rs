//! Waits out `duration`, and then for each system to come to rest or to run out of time.

use std::{collections::BTreeMap, time::Duration};

use futures::future::join_all;
use shakedown_core::{
    checks::assertions_hold,
    error::Result,
    history::{Disruption, Ending, History, Lane, Unending},
    moment::Moment,
    scenario::Scenario,
    state::{Depth, SystemName},
};
use tokio::time::timeout;

use super::{RunContext, steps::StepRunner};

/// Rest counts once it has lasted this many of the operator's reconciles.
const QUIET_RECONCILES: u32 = 3;
const SHORTEST_LOOK_INTERVAL: Duration = Duration::from_secs(2);

pub async fn wait(scenario: &Scenario, cx: &RunContext, step_runner: &StepRunner<'_>) -> Result<Ending> {
    let duration = cx.set_end(end_of_duration(scenario, cx).await);
    duration.wait().await;
    cx.recorder.phase("settling");
    cx.recorder.tell(Lane::Run, format!("duration is over; up to {} to settle", scenario.settle));

    let interval = cx.reconcile_interval;
    let (quiet, look_interval) = (interval * QUIET_RECONCILES, (interval / 3).max(SHORTEST_LOOK_INTERVAL));
    let mut ending = Ending::default();
    // When each system was last short of its goal or disrupted, and how it then looked.
    let mut disturbed = BTreeMap::new();
    // Likewise for the assertions, and for work on objects that goes on.
    let mut unsettled = None;
    loop {
        let true_states = cx.true_states(Depth::Shallow).await?;
        let (now, steps) = (Moment::now(), step_runner.activity());
        let calm_from = duration.max(steps.last);
        let deadline = calm_from + scenario.settle.0;
        for (name, true_state) in true_states {
            let when = if true_state.shortfalls().is_empty() { last_disruption(cx, &name) } else { Some(now) };
            let is_news = |when: &Moment| disturbed.get(&name).is_none_or(|(known, _)| known < when);
            if let Some(when) = when.filter(is_news) {
                disturbed.insert(name, (when, true_state));
            }
        }
        let is_busy =
            |history: &mut History| !assertions_hold(history) || Unending::find(history, steps.last, now).is_some();
        unsettled = unsettled.max(cx.recorder.with(is_busy).then_some(now));
        let mut times = disturbed.values().map(|(when, _)| *when).chain(unsettled);
        let soonest = if scenario.is_patient { deadline } else { calm_from }.max(calm_from + quiet);
        if steps.pending == 0 && now >= soonest && times.all(|when| when >= deadline || now >= when + quiet) {
            let late = disturbed.into_iter().filter(|(_, (when, _))| *when >= deadline);
            ending.restless = late.map(|(name, (_, true_state))| (name, true_state)).collect();
            ending.quiet_expected_from = Moment(deadline.0.saturating_sub(quiet)).max(calm_from);
            ending.last_step = steps.last;
            ending.is_late = !ending.restless.is_empty() || unsettled >= Some(deadline);
            let verdict = if ending.is_late { "the time to settle is up" } else { "everything is at rest" };
            cx.recorder.tell(Lane::Run, verdict.into());
            return Ok(ending);
        }
        tokio::time::sleep(look_interval).await;
    }
}

/// It counts from when the systems first serve. If they never do, it is over when the wait for that is.
async fn end_of_duration(scenario: &Scenario, cx: &RunContext) -> Moment {
    let served = async {
        while !cx.systems.is_empty() && cx.recorder.with(|history| !history.unapplied.is_empty()) {
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
        join_all(cx.systems.values().map(|system| system.first_served())).await
    };
    match timeout(scenario.duration.0.max(scenario.settle.0), served).await {
        Ok(_) if cx.systems.keys().all(|name| cx.installs_itself(name)) => Moment(scenario.duration.0),
        Ok(_) => {
            cx.recorder.tell(Lane::Run, format!("the systems serve, and {} of duration begin", scenario.duration));
            Moment::now() + scenario.duration.0
        }
        Err(_) => Moment::now(),
    }
}

fn last_disruption(cx: &RunContext, system: &SystemName) -> Option<Moment> {
    let is_its = |disruption: &&Disruption| disruption.system == *system && disruption.unsettles();
    cx.recorder.with(|history| Some(history.disruptions.iter().rfind(is_its)?.at))
}
