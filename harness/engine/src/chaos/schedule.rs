//! When drawn steps fire: at clock times, at the operator's writes, and in the wake of other steps.

use std::time::Duration;

use serde_json::{Value, json};
use shakedown_core::{
    fault::{Action, Sampler},
    history::Harm,
    kubernetes::{CallFilter, Phase},
    parse::Span,
    scenario::{Scenario, Step, Trigger},
};

/// In milliseconds: from within one reconcile, through an election, to a healing.
const DELAYS: [u64; 16] =
    [0, 100, 500, 1000, 2000, 3000, 5000, 10_000, 15_000, 20_000, 30_000, 45_000, 60_000, 90_000, 120_000, 180_000];

pub enum When {
    At(Duration),
    /// A step's trigger, as a file spells it.
    On(Value),
    After(usize, Duration),
    /// Likewise, counting only the calls that follow that step.
    Since(usize, Value),
}

struct Entry {
    step: Value,
    /// If it is known beforehand.
    at: Option<Duration>,
    lasts: Option<Duration>,
    is_fault: bool,
}

/// The scenario's own steps, and those drawn so far.
pub struct StepSchedule {
    entries: Vec<Entry>,
    duration: Duration,
}

impl StepSchedule {
    pub fn of(scenario: &Scenario) -> Self {
        let document = scenario.document();
        let entries = scenario.steps.iter().zip(document.steps()).map(|(step, keys)| Entry {
            step: keys.clone(),
            at: clock_time(step),
            lasts: step.action.fault().lasts().map(|span| span.0),
            is_fault: step.action.fault().harm() != Harm::None,
        });
        Self { entries: entries.collect(), duration: scenario.duration.0 }
    }

    pub fn into_steps(self) -> Vec<Value> {
        self.entries.into_iter().map(|entry| entry.step).collect()
    }

    /// In their order, within the first two thirds of `duration`. Some follow hard on the last.
    pub fn add_user_actions(&mut self, actions: Vec<Value>, sampler: &mut Sampler<'_>) {
        let (mut now, latest) = (Duration::ZERO, self.duration * 2 / 3);
        for (left, keys) in (1..=actions.len() as u32).rev().zip(actions) {
            let share = Duration::from_secs((latest.saturating_sub(now) / left).as_secs());
            now += if sampler.chance(0.5) {
                delay(sampler).max(Duration::from_secs(1)).min(share)
            } else {
                within(share, sampler)
            };
            self.add(When::At(now), keys, None);
        }
    }

    pub fn add(&mut self, when: When, mut step: Value, fault: Option<&Action>) {
        let at = if let When::At(at) = when { Some(at) } else { None };
        match when {
            When::At(at) => step["at"] = json!(Span(at)),
            When::On(trigger) => step["when"] = trigger["when"].clone(),
            When::Since(index, trigger) => {
                step["when"] = trigger["when"].clone();
                step["when"]["since"] = self.id_of(index);
            }
            When::After(index, delay) => step["after"] = json!({"step": self.id_of(index), "delay": Span(delay)}),
        }
        let lasts = fault.and_then(|action| action.fault().lasts()).map(|span| span.0);
        self.entries.push(Entry { step, at, lasts, is_fault: fault.is_some() });
    }

    /// A user's action that other steps can wait for.
    pub fn add_named(&mut self, at: Duration, action: Value) {
        self.add(When::At(at), action, None);
        self.id_of(self.entries.len() - 1);
    }

    fn id_of(&mut self, index: usize) -> Value {
        if self.entries[index].step["id"].is_null() {
            let is_free = |id: &String| self.entries.iter().all(|entry| entry.step["id"] != **id);
            let id = (index + 1..).map(|number| format!("step-{number}")).find(is_free);
            self.entries[index].step["id"] = id.into();
        }
        self.entries[index].step["id"].clone()
    }

    pub fn draw_moment(&self, sampler: &mut Sampler<'_>) -> When {
        if sampler.has_unmanaged_objects()
            && sampler.chance(0.4)
            && let Some(moment) = self.in_response(sampler)
        {
            return moment;
        }
        let aimed = match sampler.up_to(20) {
            1..=6 => on_a_write(sampler),
            7..=15 => self.near_a_step(sampler),
            16 => on_a_pod(sampler),
            _ => None,
        };
        aimed.unwrap_or_else(|| When::At(within(self.duration * 4 / 5, sampler)))
    }

    /// A fault that lasts is often moved, so that another step falls within it.
    pub fn adjust(&self, moment: When, action: &Action, sampler: &mut Sampler<'_>) -> When {
        if let Some(trigger) = sampler.call_trigger.take() {
            return When::On(trigger);
        }
        let is_moved = match moment {
            When::On(_) | When::Since(..) if sampler.imminent.is_some() => false,
            _ if action.fault().is_latent() => sampler.chance(0.85),
            When::At(_) => sampler.chance(0.3),
            _ => false,
        };
        let times: Vec<_> = self.entries.iter().filter_map(|entry| entry.at).filter(|at| *at < self.duration).collect();
        match (action.fault().lasts().filter(|_| is_moved), sampler.pick(&times)) {
            (Some(lasts), Some(at)) => {
                let lead = within(lasts.0, sampler).min(within(lasts.0, sampler)) + Duration::from_secs(1);
                When::At(at.saturating_sub(lead.min(lasts.0 / 2)))
            }
            _ => moment,
        }
    }

    /// One of the operator's first writes after a user's action. An operator that applies all its objects at every
    /// reconcile repeats each write so often that a count from the start seldom meets the one that changes something.
    fn in_response(&self, sampler: &mut Sampler<'_>) -> Option<When> {
        let users: Vec<_> = (0..self.entries.len()).filter(|index| !self.entries[*index].is_fault).collect();
        let (index, (call, _)) = (*sampler.pick(&users)?, sampler.pick(&sampler.observed_calls.writes())?.clone());
        let occurrence = sampler.one_of([1, 1, 1, 2]);
        Some(When::Since(index, aim(call, occurrence, sampler)))
    }

    /// Just before it, during what it sets off, or as it heals.
    fn near_a_step(&self, sampler: &mut Sampler<'_>) -> Option<When> {
        let last = self.entries.len().checked_sub(1)?;
        let index = if sampler.chance(0.4) { last } else { sampler.up_to(last as u32 + 1) as usize - 1 };
        let (Entry { step, at, lasts, .. }, mut delay) = (&self.entries[index], delay(sampler));
        match (at, lasts, sampler.up_to(4)) {
            (Some(at), _, 1) => return Some(When::At(at.saturating_sub(delay.max(Duration::from_secs(1))))),
            (None, _, 1) if step["when"].is_object() => return Some(When::On(step.clone())),
            (_, Some(lasts), 2) => delay += *lasts,
            _ => {}
        }
        match at {
            Some(at) => Some(*at + delay).filter(|due| *due < self.duration).map(When::At),
            None => (delay < self.duration).then_some(When::After(index, delay)),
        }
    }
}

/// When the step fires, if its trigger is a time.
pub fn clock_time(step: &Step) -> Option<Duration> {
    if let Trigger::At(at) = step.trigger { Some(at.0) } else { None }
}

/// Each sort of write is as likely as the next, so a rare delete is not drowned by status updates.
fn on_a_write(sampler: &mut Sampler<'_>) -> Option<When> {
    let (call, times) = sampler.pick(&sampler.observed_calls.writes())?.clone();
    let occurrence = sampler.occurrence(times);
    Some(When::On(aim(call, occurrence, sampler)))
}

fn aim(call: CallFilter, occurrence: u32, sampler: &mut Sampler<'_>) -> Value {
    let phase = sampler.one_of([Phase::Applied, Phase::Applied, Phase::Before]);
    let trigger = call.trigger(occurrence, phase);
    sampler.imminent = (phase == Phase::Before).then_some(call);
    trigger
}

fn on_a_pod(sampler: &mut Sampler<'_>) -> Option<When> {
    let (_, system) = sampler.system()?;
    let pod = sampler.pick(&system.pods())?.clone();
    let condition = sampler.one_of(["terminating", "deleted", "Ready=False"]);
    Some(When::On(json!({"when": {"object": format!("Pod/{pod}"), "condition": condition}})))
}

fn delay(sampler: &mut Sampler<'_>) -> Duration {
    Duration::from_millis(sampler.one_of(DELAYS))
}

/// Whole seconds, and less than `limit` unless that is under a second.
fn within(limit: Duration, sampler: &mut Sampler<'_>) -> Duration {
    Duration::from_secs((sampler.up_to(limit.as_secs() as u32) - 1).into())
}
