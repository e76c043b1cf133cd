//! Takes each step when its trigger fires: injects the fault, confirms it, and heals it.

use std::future::pending;

use futures::{StreamExt, stream::FuturesUnordered};
use parking_lot::Mutex;
use shakedown_ports::when_woken;
use tokio_util::sync::CancellationToken;

use super::{
    Stage,
    effects::STEP,
    operator::{Hold, Tripwire},
    watch,
};
use crate::{
    error::{Error, Result},
    faults::{FaultError, Injected},
    history::{Fate, Grounds, Harm, Injection, Lane, Moment, StepRecord},
    scenario::{Scenario, Span, Trigger},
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
            drawn: step.drawn,
            fate: Fate::NeverFired,
        });
        stage.recorder.with(|history| {
            history.steps = records.collect();
            history.awaits_drawn_fault = scenario.awaits_drawn_fault;
        });
        let tripwires = scenario.steps.iter().map(|step| match &step.trigger {
            Trigger::Call(pattern) if pattern.since.is_none() => Some(stage.operator.tripwires.set(pattern.clone())),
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
        STEP.scope(index, self.perform(index, due, hold)).await?;
        let mut activity = self.activity.lock();
        *activity = Activity { pending: activity.pending - 1, last: Moment::now() };
        Ok(())
    }

    /// Waits until it is known when the step is due.
    async fn cue(&self, index: usize) -> Result<(Moment, Option<Hold>)> {
        let mut hold = None;
        let trigger = &self.scenario.steps[index].trigger;
        if let Some(earlier) = trigger.awaits() {
            let earlier = self.scenario.step_with(earlier).ok_or_else(|| Error::Bug("a step waits for none".into()))?;
            self.fired[earlier].cancelled().await;
        }
        match trigger {
            Trigger::At(time) => return Ok((Moment(time.0), None)),
            Trigger::After(after) => return Ok((Moment::now() + after.delay.0, None)),
            Trigger::Object(pattern) => when_woken(watch::until(self.stage.backend.admin(), pattern)).await?,
            Trigger::Call(pattern) => {
                let armed = self.tripwires.lock()[index].take();
                hold =
                    Some(armed.unwrap_or_else(|| self.stage.operator.tripwires.set(pattern.clone())).tripped().await);
            }
        }
        Ok((Moment::now(), hold))
    }

    async fn perform(&self, index: usize, due: Moment, hold: Option<Hold>) -> Result<()> {
        let fault = self.scenario.steps[index].action.fault();
        let (harm, began) = (fault.harm(), Moment::now());
        let before = self.grounds_if(harm != Harm::None).await?;
        let earlier_disruptions = self.stage.recorder.with(|history| history.disruptions.len());
        let injected = match fault.needs_operator() && !self.stage.has_operator {
            true => Err(FaultError::NoEffect("the scenario has no operator".into())),
            false => fault.inject(self.stage).await,
        };
        let Injected { description, confirmation, healing } = match injected {
            Ok(injected) => injected,
            Err(error) => {
                self.fired[index].cancel();
                self.record(index, Fate::NoEffect(self.missed(index, error)?));
                return Ok(());
            }
        };
        let at = Moment::now();
        let hindered = fault.hindrance().map(|hindrance| self.stage.operator.hindrances.begin(hindrance));
        let end = fault.lasts().map(|span| (span, self.end_of(due, at, span)));
        let length = end.map(
            |(span, end)| if end < at + span.0 { " until duration is over".into() } else { format!(" for {span}") },
        );
        self.tell(index, &format!("{description}{}", length.unwrap_or_default()));
        let after = self.grounds_if(harm == Harm::Destructive).await?;
        self.fired[index].cancel();
        drop(hold);

        let injection = Injection { began, earlier_disruptions, at, description, harm, before, after };
        let fate = match confirmation.await {
            Ok(evidence) => {
                self.tell(index, &format!("confirmed: {evidence}"));
                Fate::TookHold(injection)
            }
            Err(error) => Fate::Unconfirmed(injection, self.missed(index, error)?),
        };
        self.record(index, fate);
        if let Some((_, end)) = end {
            end.wait().await;
            healing.await?;
            hindered.into_iter().for_each(|id| self.stage.operator.hindrances.end(id));
            self.tell(index, "healed");
            self.stage.recorder.chart(|chart| chart.healed.insert(index, Moment::now()));
        }
        Ok(())
    }

    async fn grounds_if(&self, needed: bool) -> Result<Grounds> {
        if needed { self.stage.grounds(Depth::Full).await } else { Ok(Grounds::new()) }
    }

    /// A temporary fault ends with `duration` at the latest, unless it was not due until then.
    fn end_of(&self, due: Moment, at: Moment, span: Span) -> Moment {
        let (own, duration) = (at + span.0, self.stage.end());
        if due < duration { own.min(duration) } else { own }
    }

    /// Why the step had no effect, unless it is the harness that failed.
    fn missed(&self, index: usize, error: FaultError) -> Result<String> {
        match error {
            FaultError::Harness(error) => Err(error),
            FaultError::NoEffect(why) => {
                self.tell(index, &format!("no effect: {why}"));
                Ok(why)
            }
        }
    }

    fn record(&self, index: usize, fate: Fate) {
        self.stage.recorder.with(|history| history.steps[index].fate = fate);
    }

    fn tell(&self, index: usize, text: &str) {
        self.stage.recorder.tell(Lane::Step(index + 1), text.into());
    }
}
