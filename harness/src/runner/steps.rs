//! Takes each step when its trigger fires: injects the fault, confirms it, and heals it.

use std::future::pending;

use futures::{StreamExt, stream::FuturesUnordered};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::{
    Stage,
    operator::{Hold, Tripwire},
    watch,
};
use crate::{
    error::{Error, Result},
    faults::{Fault, FaultError, Injected},
    history::{Fate, Grounds, Harm, Injection, Lane, Moment, StepRecord},
    scenario::{Scenario, Trigger},
    systems::Depth,
};

pub struct Script<'a> {
    scenario: &'a Scenario,
    stage: &'a Stage,
    /// Each is cancelled when its step has fired.
    fired: Vec<CancellationToken>,
    tripwires: Mutex<Vec<Option<Tripwire>>>,
    activity: Mutex<Activity>,
}

#[derive(Clone, Copy, Default)]
pub struct Activity {
    /// How many steps are under way, or are certain to fire.
    pub pending: usize,
    /// When the last step was finished with.
    pub last: Moment,
}

impl<'a> Script<'a> {
    pub fn arm(scenario: &'a Scenario, stage: &'a Stage) -> Self {
        let records = scenario.steps.iter().enumerate().map(|(index, step)| StepRecord {
            label: format!("step {} ({})", index + 1, step.trigger),
            fate: Fate::NeverFired,
        });
        stage.recorder.with(|history| history.steps = records.collect());
        let tripwires = scenario.steps.iter().map(|step| match &step.trigger {
            Trigger::Call(pattern) => Some(stage.operator.tripwires.set(pattern.clone())),
            _ => None,
        });
        Self {
            scenario,
            stage,
            fired: scenario.steps.iter().map(|_| CancellationToken::new()).collect(),
            tripwires: Mutex::new(tripwires.collect()),
            activity: Mutex::default(),
        }
    }

    pub fn activity(&self) -> Activity {
        *self.activity.lock()
    }

    /// Returns only if the harness fails.
    pub async fn play(&self) -> Error {
        let mut steps: FuturesUnordered<_> = (0..self.scenario.steps.len()).map(|index| self.take(index)).collect();
        while let Some(outcome) = steps.next().await {
            if let Err(error) = outcome {
                return error;
            }
        }
        pending().await
    }

    async fn take(&self, index: usize) -> Result<()> {
        let (due, hold) = self.cue(index).await?;
        self.activity.lock().pending += 1;
        if due > Moment::now() {
            due.wait().await;
        }
        self.perform(index, hold).await?;
        let mut activity = self.activity.lock();
        *activity = Activity { pending: activity.pending - 1, last: Moment::now() };
        Ok(())
    }

    /// Waits until it is known when the step is due.
    async fn cue(&self, index: usize) -> Result<(Moment, Option<Hold>)> {
        let mut hold = None;
        match &self.scenario.steps[index].trigger {
            Trigger::At(time) => return Ok((Moment(time.0), None)),
            Trigger::After(after) => {
                let earlier = self.scenario.step_with(&after.step);
                self.fired[earlier.ok_or_else(|| Error::Bug("a step waits for none".into()))?].cancelled().await;
                return Ok((Moment::now() + after.delay.0, None));
            }
            Trigger::Object(pattern) => watch::until(self.stage.backend.admin(), pattern).await?,
            Trigger::Call(_) => {
                let tripwire = self.tripwires.lock()[index].take();
                hold = Some(tripwire.ok_or_else(|| Error::Bug("a step has no tripwire".into()))?.tripped().await);
            }
        }
        Ok((Moment::now(), hold))
    }

    async fn perform(&self, index: usize, hold: Option<Hold>) -> Result<()> {
        let fault = self.scenario.steps[index].action.fault();
        let began = Moment::now();
        let before = self.stage.grounds(Depth::Full).await?;
        let injected = fault.inject(self.stage).await;
        let at = Moment::now();
        let Injected { description, confirmation, healing } = match injected {
            Ok(injected) => injected,
            Err(error) => {
                self.fired[index].cancel();
                return self.missed(index, error);
            }
        };
        self.tell(
            index,
            &fault.lasts().map_or_else(|| description.clone(), |span| format!("{description} for {span}")),
        );
        let harm = fault.harm();
        let after = if harm == Harm::Destructive { self.stage.grounds(Depth::Full).await? } else { Grounds::new() };
        self.fired[index].cancel();
        drop(hold);

        match confirmation.await {
            Ok(evidence) => {
                self.tell(index, &format!("confirmed: {evidence}"));
                self.record(index, Fate::TookHold(Injection { began, at, description, harm, before, after }));
            }
            Err(error) => self.missed(index, error)?,
        }
        if let Some(end) = self.end_of(fault, at) {
            end.wait().await;
            healing.await?;
            self.tell(index, "healed");
        }
        Ok(())
    }

    /// A temporary fault ends with `duration` at the latest, unless it began later still.
    fn end_of(&self, fault: &dyn Fault, at: Moment) -> Option<Moment> {
        let (own, duration) = (at + fault.lasts()?.0, Moment(self.scenario.duration.0));
        Some(if at < duration { own.min(duration) } else { own })
    }

    fn missed(&self, index: usize, error: FaultError) -> Result<()> {
        match error {
            FaultError::Harness(error) => return Err(error),
            FaultError::NoEffect(why) => {
                self.tell(index, &format!("no effect: {why}"));
                self.record(index, Fate::NoEffect(why));
            }
        }
        Ok(())
    }

    fn record(&self, index: usize, fate: Fate) {
        self.stage.recorder.with(|history| history.steps[index].fate = fate);
    }

    fn tell(&self, index: usize, text: &str) {
        self.stage.recorder.tell(Lane::Step(index + 1), text.into());
    }
}
