//! Waits out `duration`, and then for each system to come to rest or to run out of time.

use std::{collections::BTreeMap, time::Duration};

use futures::future::join_all;
use tokio::time::timeout;

use super::{Stage, steps::Script};
use crate::{
    checks::assertions_hold,
    error::Result,
    history::{Disruption, Ending, Lane, Moment},
    scenario::Scenario,
    systems::{Depth, SystemName},
};

/// Rest counts once it has lasted this many of the operator's passes.
const QUIET_PASSES: u32 = 3;
const SHORTEST_LOOK_INTERVAL: Duration = Duration::from_secs(2);

pub async fn wait(scenario: &Scenario, stage: &Stage, script: &Script<'_>) -> Result<Ending> {
    let duration = stage.set_end(end_of_duration(scenario, stage).await);
    duration.wait().await;
    stage.recorder.phase("settling");
    stage.recorder.tell(Lane::Run, format!("duration is over; up to {} to settle", scenario.settle));

    let pass = stage.reconcile_interval;
    let (quiet, look_interval) = (pass * QUIET_PASSES, (pass / 3).max(SHORTEST_LOOK_INTERVAL));
    let mut ending = Ending::default();
    // When each system was last short of its goal or disrupted, and how it then looked.
    let mut disturbed = BTreeMap::new();
    // Likewise for the assertions.
    let mut unsettled = None;
    loop {
        let grounds = stage.grounds(Depth::Glance).await?;
        let (now, steps) = (Moment::now(), script.activity());
        let calm_from = duration.max(steps.last);
        let deadline = calm_from + scenario.settle.0;
        for (name, ground) in grounds {
            let when = if ground.shortfalls().is_empty() { last_disruption(stage, &name) } else { Some(now) };
            let is_news = |when: &Moment| disturbed.get(&name).is_none_or(|(known, _)| known < when);
            if let Some(when) = when.filter(is_news) {
                disturbed.insert(name, (when, ground));
            }
        }
        unsettled = unsettled.max(stage.recorder.with(|history| (!assertions_hold(history)).then_some(now)));
        let mut times = disturbed.values().map(|(when, _)| *when).chain(unsettled);
        if steps.pending == 0 && now >= calm_from + quiet && times.all(|when| when >= deadline || now >= when + quiet) {
            let late = disturbed.into_iter().filter(|(_, (when, _))| *when >= deadline);
            ending.restless = late.map(|(name, (_, ground))| (name, ground)).collect();
            ending.quiet_expected_from = Moment(deadline.0.saturating_sub(quiet)).max(calm_from);
            ending.is_late = !ending.restless.is_empty() || unsettled >= Some(deadline);
            let verdict = if ending.is_late { "the time to settle is up" } else { "everything is at rest" };
            stage.recorder.tell(Lane::Run, verdict.into());
            return Ok(ending);
        }
        tokio::time::sleep(look_interval).await;
    }
}

/// It counts from when the systems first serve. If they never do, it is over when the wait for that is.
async fn end_of_duration(scenario: &Scenario, stage: &Stage) -> Moment {
    let served = join_all(stage.systems.values().map(|system| system.first_served()));
    match timeout(scenario.duration.0.max(scenario.settle.0), served).await {
        Ok(_) if stage.systems.keys().all(|name| stage.is_built_in(name)) => Moment(scenario.duration.0),
        Ok(_) => {
            stage.recorder.tell(Lane::Run, format!("the systems serve, and {} of duration begin", scenario.duration));
            Moment::now() + scenario.duration.0
        }
        Err(_) => Moment::now(),
    }
}

fn last_disruption(stage: &Stage, system: &SystemName) -> Option<Moment> {
    let is_its = |disruption: &&Disruption| disruption.system == *system && disruption.unsettles();
    stage.recorder.with(|history| Some(history.disruptions.iter().rfind(is_its)?.at))
}
