//! Takes each step when its trigger fires: injects the fault, confirms it, and heals it.

use std::{sync::Arc, time::Duration};

use futures::{TryStreamExt, stream::FuturesUnordered};
use parking_lot::Mutex;
use shakedown_core::{
    error::{Error, Result},
    fault::Fault,
    history::{Harm, Injection, Lane, StepOutcome, StepRecord, TrueStates},
    kubernetes::{WEBHOOK_FAILURE, is_conversion_failure, is_refused_by_admission},
    moment::Moment,
    parse::Span,
    scenario::{Scenario, Trigger},
    state::Depth,
    system::{FaultError, Injected},
};
use shakedown_ports::when_woken;
use tokio_util::sync::CancellationToken;

use super::{
    RunContext,
    effects::as_step,
    operator::{Breakpoint, Hold},
    until_error, watch,
};
use crate::manifests::why_refused;

const RETRY: Duration = Duration::from_secs(5);

pub struct StepRunner<'a> {
    scenario: &'a Scenario,
    cx: &'a Arc<RunContext>,
    /// Each is cancelled when its step has fired.
    fired: Vec<CancellationToken>,
    breakpoints: Mutex<Vec<Option<Breakpoint>>>,
    activity: Mutex<Activity>,
}

#[derive(Clone, Copy, Default)]
pub struct Activity {
    /// How many steps are under way, or are certain to fire.
    pub pending: usize,
    /// When the last step was finished with.
    pub last: Moment,
}

impl<'a> StepRunner<'a> {
    pub fn arm(scenario: &'a Scenario, cx: &'a Arc<RunContext>) -> Self {
        let records = scenario.steps.iter().enumerate().map(|(index, step)| StepRecord {
            label: format!("step {} ({})", index + 1, step.trigger),
            drawn: step.drawn,
            fate: StepOutcome::NeverFired,
        });
        cx.recorder.with(|history| {
            history.steps = records.collect();
            history.awaits_drawn_fault = scenario.awaits_drawn_fault;
        });
        let breakpoints = scenario.steps.iter().map(|step| match &step.trigger {
            Trigger::Call(pattern) if pattern.since.is_none() => Some(cx.operator.breakpoints.set(pattern.clone())),
            _ => None,
        });
        Self {
            scenario,
            cx,
            fired: scenario.steps.iter().map(|_| CancellationToken::new()).collect(),
            breakpoints: Mutex::new(breakpoints.collect()),
            activity: Mutex::default(),
        }
    }

    pub fn activity(&self) -> Activity {
        *self.activity.lock()
    }

    /// Returns only if the harness fails.
    pub async fn play(&self) -> Error {
        let steps: FuturesUnordered<_> = (0..self.scenario.steps.len()).map(|index| self.take(index)).collect();
        until_error(steps.try_collect::<()>()).await
    }

    async fn take(&self, index: usize) -> Result<()> {
        let (due, hold) = self.wait_for_trigger(index).await?;
        self.activity.lock().pending += 1;
        if due > Moment::now() {
            due.wait().await;
        }
        as_step(self.cx, index, self.scenario.steps[index].action.fault().harm(), self.perform(index, due, hold))
            .await?;
        let mut activity = self.activity.lock();
        *activity = Activity { pending: activity.pending - 1, last: Moment::now() };
        Ok(())
    }

    /// Waits until it is known when the step is due.
    async fn wait_for_trigger(&self, index: usize) -> Result<(Moment, Option<Hold>)> {
        let mut hold = None;
        let trigger = &self.scenario.steps[index].trigger;
        if let Some(earlier) = trigger.awaits() {
            let earlier = self.scenario.step_with(earlier).ok_or_else(|| Error::Bug("a step waits for none".into()))?;
            self.fired[earlier].cancelled().await;
        }
        match trigger {
            Trigger::At(time) if self.scenario.is_control && self.cx.backend.real().is_some() => {
                return Ok((self.first_served().await + time.0, None));
            }
            Trigger::At(time) => return Ok((Moment(time.0), None)),
            Trigger::After(after) => return Ok((Moment::now() + after.delay.0, None)),
            Trigger::Object(pattern) => when_woken(watch::until(self.cx.backend.admin(), pattern)).await?,
            Trigger::Call(pattern) => {
                let armed = self.breakpoints.lock()[index].take();
                let hit = armed.unwrap_or_else(|| self.cx.operator.breakpoints.set(pattern.clone())).await;
                hold = Some(hit.map_err(|_| Error::Bug("a breakpoint was dropped".into()))?);
            }
        }
        Ok((Moment::now(), hold))
    }

    /// Until then, the end of `duration` keeps moving away.
    async fn first_served(&self) -> Moment {
        let duration = self.scenario.duration.0;
        while Moment::now() + duration <= self.cx.end() {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        Moment(self.cx.end().0.saturating_sub(duration))
    }

    async fn perform(&self, index: usize, due: Moment, mut hold: Option<Hold>) -> Result<()> {
        let fault = self.scenario.steps[index].action.fault();
        let (harm, began) = (fault.harm(), Moment::now());
        let before = self.true_states_if(harm != Harm::None).await?;
        let earlier_disruptions = self.cx.recorder.with(|history| history.disruptions.len());
        let injected = match fault.needs_operator() && !self.cx.has_operator {
            true => Err(FaultError::NoEffect("the scenario has no operator".into())),
            false => self.inject(index, fault, &mut hold).await,
        };
        let Injected { description, confirmation, healing, is_instant } = match injected {
            Ok(injected) => injected,
            Err(error) => {
                self.fired[index].cancel();
                self.record(index, StepOutcome::NoEffect(self.missed(index, error)?));
                if harm == Harm::None && !self.scenario.steps[index].drawn {
                    self.cx.recorder.with(|history| {
                        history.refused_edit.get_or_insert_with(|| history.steps[index].label.clone());
                    });
                }
                return Ok(());
            }
        };
        let at = Moment::now();
        let hindered = fault.impact().filter(|_| !is_instant).map(|impact| self.cx.operator.impacts.begin(impact));
        let end = fault.lasts().filter(|_| !is_instant).map(|span| (span, self.end_of(due, at, span)));
        let length = end.map(
            |(span, end)| if end < at + span.0 { " until duration is over".into() } else { format!(" for {span}") },
        );
        self.tell(index, &format!("{description}{}", length.unwrap_or_default()));
        let after = self.true_states_if(harm == Harm::Destructive).await?;
        self.fired[index].cancel();
        drop(hold);

        let injection = Injection { began, earlier_disruptions, at, description, harm, before, after };
        let fate = match confirmation.await {
            Ok(evidence) => {
                self.tell(index, &format!("confirmed: {evidence}"));
                StepOutcome::TookHold(injection)
            }
            Err(error) => StepOutcome::Unconfirmed(injection, self.missed(index, error)?),
        };
        self.record(index, fate);
        if let Some((_, end)) = end {
            end.wait().await;
            healing.await?;
            hindered.into_iter().for_each(|id| self.cx.operator.impacts.end(id));
            self.tell(index, "healed");
            self.cx.recorder.chart(|chart| chart.healed.insert(index, Moment::now()));
        }
        Ok(())
    }

    /// A user whose write finds a webhook down tries again, until `duration` is over.
    async fn inject(
        &self,
        index: usize,
        fault: &dyn Fault,
        hold: &mut Option<Hold>,
    ) -> Result<Injected<'a>, FaultError> {
        let mut is_told = false;
        loop {
            match fault.inject(&**self.cx).await {
                Err(FaultError::NoEffect(why))
                    if fault.harm() == Harm::None
                        && (why.contains(WEBHOOK_FAILURE) || is_conversion_failure(&why))
                        && Moment::now() + RETRY < self.cx.end() =>
                {
                    if !std::mem::replace(&mut is_told, true) {
                        self.tell(index, "waits for a webhook that cannot be called");
                    }
                    *hold = None;
                    tokio::time::sleep(RETRY).await;
                }
                outcome => return outcome,
            }
        }
    }

    async fn true_states_if(&self, needed: bool) -> Result<TrueStates> {
        if needed { self.cx.true_states(Depth::Full).await } else { Ok(TrueStates::new()) }
    }

    /// A temporary fault ends with `duration` at the latest, unless it was not due until then.
    fn end_of(&self, due: Moment, at: Moment, span: Span) -> Moment {
        let (own, duration) = (at + span.0, self.cx.end());
        if due < duration { own.min(duration) } else { own }
    }

    /// Why the step had no effect, unless it is the harness that failed.
    fn missed(&self, index: usize, error: FaultError) -> Result<String> {
        let why = match error {
            FaultError::Harness(Error::Api(error)) if is_refused_by_admission(&error) => why_refused(*error)?,
            FaultError::Harness(error) => return Err(error),
            FaultError::NoEffect(why) => why,
        };
        self.tell(index, &format!("no effect: {why}"));
        Ok(why)
    }

    fn record(&self, index: usize, fate: StepOutcome) {
        self.cx.recorder.with(|history| history.steps[index].fate = fate);
    }

    fn tell(&self, index: usize, text: &str) {
        self.cx.recorder.tell(Lane::Step(index + 1), text.into());
    }
}
