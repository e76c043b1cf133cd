//! The true state of each system just before Kubernetes takes something from it.
//!
//! The simulator makes its controllers wait for a reading. A real cluster cannot be made to, so there a built-in system
//! is read again and again for a while after a user's step.

use std::{collections::BTreeMap, future::pending, sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::{sync::Notify, time::timeout};

use crate::{
    error::Result,
    history::{Asked, Departure, Disruption, Moment, Target},
    runner::Stage,
    systems::{Depth, Ground, SystemName, Weather},
};

const LOOK_INTERVAL: Duration = Duration::from_secs(1);
const READING_LASTS: Duration = Duration::from_secs(5);
/// On kind: how long after a step or a controller's deletion more may follow.
const STIRRED_FOR: Duration = Duration::from_secs(120);
/// How long a kubelet may take to act on a new image.
const RESTART_WITHIN: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct Readings {
    systems: Mutex<BTreeMap<SystemName, Recent>>,
    stirred: Mutex<Option<Moment>>,
    news: Notify,
}

#[derive(Default)]
struct Recent {
    readings: Vec<Reading>,
    /// What has begun to go, each with whether that is a restart in place.
    takings: Vec<(Moment, Target, bool)>,
}

struct Reading {
    began: Moment,
    /// In the simulator, the cluster's resource version at the time.
    version: Option<u64>,
    ground: Arc<dyn Ground>,
}

impl Readings {
    pub(super) fn stir(&self) {
        *self.stirred.lock() = Some(Moment::now());
        self.news.notify_one();
    }

    /// A pod has changed, which is what controllers react to.
    pub(super) fn note_change(&self) {
        if self.is_stirred() {
            self.news.notify_one();
        }
    }

    fn is_stirred(&self) -> bool {
        self.stirred.lock().is_some_and(|at| Moment::now().since(at) < STIRRED_FOR)
    }

    fn with<T>(&self, system: &SystemName, edit: impl FnOnce(&mut Recent) -> T) -> T {
        edit(self.systems.lock().entry(system.clone()).or_default())
    }

    pub(super) fn note_taking(&self, system: &SystemName, target: Target, in_place: bool) {
        self.with(system, |recent| {
            recent.takings.retain(|(at, ..)| Moment::now().since(*at) < RESTART_WITHIN);
            recent.takings.push((Moment::now(), target, in_place));
        });
    }

    /// The pod's status shows the restart, so a reading does too. Gives whether one was awaited.
    pub(super) fn note_restart(&self, system: &SystemName, pod: &Target) -> bool {
        let is_its = |(_, target, in_place): &mut (Moment, Target, bool)| *in_place && target == pod;
        self.with(system, |recent| recent.takings.extract_if(.., is_its).count() > 0)
    }

    /// The last reading from before the change that has this version, with all that has been taken since.
    pub(super) fn before(&self, system: &SystemName, target: &Target, version: u64) -> Option<Arc<dyn Ground>> {
        self.with(system, |Recent { readings, takings }| {
            let is_earlier = |reading: &&Reading| match reading.version {
                Some(own) => own < version && reading.began == Moment::now(),
                None => Moment::now().since(reading.began) < 2 * READING_LASTS,
            };
            let earlier = || readings.iter().filter(is_earlier);
            // A real one takes time, and may show the deletion already.
            let is_untouched =
                |reading: &&Reading| reading.version.is_some() || reading.ground.weakens(target).is_some();
            let reading = earlier().rfind(is_untouched).or_else(|| earlier().next_back())?;
            let since = takings.iter().filter(|(at, ..)| *at >= reading.began);
            Some(since.fold(reading.ground.clone(), |ground, (_, target, in_place)| ground.after(target, *in_place)))
        })
    }

    /// A member whose kubelet has been told to restart it is as good as down.
    pub(super) fn with_restarts(&self, system: &SystemName, ground: Arc<dyn Ground>) -> Arc<dyn Ground> {
        self.with(system, |recent| {
            let is_due =
                |(at, _, in_place): &&(Moment, Target, bool)| *in_place && Moment::now().since(*at) < RESTART_WITHIN;
            recent.takings.iter().filter(is_due).fold(ground, |ground, (_, target, _)| ground.after(target, true))
        })
    }
}

impl Stage {
    /// The system as it is, to judge a stop on. On kind it also serves for what follows from that stop.
    pub async fn read_ground(&self, system: &SystemName) -> Result<Arc<dyn Ground>> {
        self.read(system, None).await
    }

    pub(super) fn weather_of(&self, system: &SystemName) -> Weather {
        let is_shrunk_unasked = self.recorder.with(|history| {
            let is_shrinking =
                |one: &&Disruption| one.system == *system && matches!(one.departure, Departure::ScaledAway { .. });
            history.disruptions.iter().filter(is_shrinking).any(|disruption| history.asked_for(disruption) == Asked::No)
        });
        Weather { is_shrunk_unasked, ..self.weather() }
    }

    async fn read(&self, system: &SystemName, version: Option<u64>) -> Result<Arc<dyn Ground>> {
        let began = Moment::now();
        let ground = self.systems[system].ground(self.weather_of(system), Depth::Full).await?;
        let ground = self.readings.with_restarts(system, ground);
        if version.is_some() || self.simulator().is_err() {
            self.readings.with(system, |recent| {
                recent.readings.retain(|reading| began.since(reading.began) < READING_LASTS);
                recent.readings.push(Reading { began, version, ground: ground.clone() });
            });
        }
        Ok(ground)
    }
}

/// Returns only if the harness fails.
pub(super) async fn keep_taking(stage: &Stage) -> Result<()> {
    if stage.systems.is_empty() {
        return pending().await;
    }
    let Ok(simulator) = stage.simulator() else { return poll(stage).await };
    let deletions = simulator.hold_deletions();
    loop {
        let held = deletions.next().await;
        for name in stage.systems.keys() {
            if held.namespace.is_empty() || stage.namespace_of(name) == held.namespace {
                stage.read(name, Some(held.version)).await?;
            }
        }
        deletions.release();
    }
}

async fn poll(stage: &Stage) -> Result<()> {
    loop {
        _ = timeout(LOOK_INTERVAL, stage.readings.news.notified()).await;
        for name in stage.systems.keys().filter(|name| stage.readings.is_stirred() && stage.is_built_in(name)) {
            stage.read_ground(name).await?;
        }
    }
}
