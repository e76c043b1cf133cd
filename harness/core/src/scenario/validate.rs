//! What can be known to be wrong with a well-formed scenario before it runs.

use std::{collections::BTreeMap, fmt::Display};

use super::{Chaos, Scenario, Step, StepId, Trigger};
use crate::{
    assertion::Period,
    fault::{Action, Scope},
    parse::{ParseError, limits},
};

/// The position of the first step with each id.
type Ids<'a> = BTreeMap<&'a str, usize>;

impl Scenario {
    pub(super) fn validate(&self) -> Result<(), ParseError> {
        self.chaos.iter().try_for_each(Chaos::validate).map_err(|error| error.within("chaos"))?;
        self.operator.validate().map_err(|error| error.within("operator"))?;
        self.validate_install().map_err(|error| error.within("operator"))?;
        self.validate_end_state().map_err(|error| error.within("endState"))?;
        self.validate_limits()?;
        for (index, stand_in) in self.pods.iter().enumerate() {
            stand_in.validate().map_err(|error| error.within(index).within("pods"))?;
        }
        let modelled = self.systems.iter().find(|(_, spec)| !spec.takes_real_containers());
        if let Some((system, _)) = modelled.filter(|_| !self.containers.is_empty()) {
            return Err(ParseError::at("containers", format_args!("the pods of {system} cannot run for real")));
        }
        for (index, image) in self.containers.iter().enumerate() {
            image.validate().map_err(|error| error.within(index).within("containers"))?;
        }
        if self.zones.is_some_and(|zones| !(1..=self.nodes).contains(&zones)) {
            return Err(ParseError::at(
                "zones",
                format_args!("it must be from 1 to {}, the number of nodes", self.nodes),
            ));
        }
        if self.name.trim().is_empty() {
            return Err(ParseError::at("name", "it is empty"));
        }
        if self.chaos.is_some() && self.duration.0.is_zero() {
            return Err(ParseError::at("duration", "with chaos it must be longer than 0s"));
        }
        if let Some((system, spec)) = self.systems.iter().find(|(_, spec)| spec.nodes_needed() > self.nodes) {
            let needed = spec.nodes_needed();
            let error = ParseError::new(format_args!("{system} needs at least {needed} nodes, and has {}", self.nodes));
            let error = error.on_keys([system.as_str()]).within("systems");
            return Err(error.help(format_args!("write `nodes: {needed}`")));
        }
        let is_late = |period| matches!(period, Period::From(from) if from > self.duration);
        if let Some(index) = self.assertions.iter().position(|assertion| is_late(assertion.period)) {
            return Err(self.after_the_end("from", "it").within(index).within("assert"));
        }
        for check in &self.context.registry.checks {
            check.kinds().iter().try_for_each(|kind| self.context.kinds.named(kind).map(drop)).map_err(|error| {
                let cause = format_args!("the check {} cannot be judged here: {error}", check.name());
                ParseError::new(cause).on_keys(["manifests"]).help("list its CRD under `manifests`")
            })?;
        }
        self.validate_steps().map_err(|error| error.within("steps"))
    }

    fn validate_limits(&self) -> Result<(), ParseError> {
        if self.nodes == 0 || self.most_nodes() > limits::NODES {
            let adds = self.steps.iter().rposition(|step| step.action.fault().adds_nodes() > 0);
            let error = too_many_nodes();
            return Err(match adds.filter(|_| (1..=limits::NODES).contains(&self.nodes)) {
                Some(index) => error.within(self.steps[index].action.key).within(index).within("steps"),
                None => error.within("nodes"),
            });
        }
        let counts = [
            ("systems", self.systems.0.len(), limits::SYSTEMS),
            ("steps", self.steps.len(), limits::STEPS),
            ("assert", self.assertions.len(), limits::ASSERTIONS),
        ];
        if let Some((key, count, most)) = counts.into_iter().find(|(_, count, most)| count > most) {
            return Err(ParseError::at(key, format_args!("there are {count}, and the limit is {most}")));
        }
        let cause = match self.workload.writes_per_second {
            rate if !(0.0..=limits::WRITES_PER_SECOND).contains(&rate) => {
                format!("it must be from 0 to {}", limits::WRITES_PER_SECOND)
            }
            rate if rate * (self.duration.0 + self.settle.0).as_secs_f64() > limits::WRITES => {
                format!("over duration and settle it comes to more than {} writes", limits::WRITES)
            }
            _ => return Ok(()),
        };
        Err(ParseError::at("writesPerSecond", cause).within("workload"))
    }

    fn after_the_end(&self, key: &str, time: impl Display) -> ParseError {
        ParseError::at(key, format_args!("{time} is after the end"))
            .help(format_args!("`duration` is {}: make that longer, or this sooner", self.duration))
    }

    /// The position of the step that has this id.
    pub fn step_with(&self, id: &StepId) -> Option<usize> {
        self.steps.iter().position(|step| step.id.as_ref() == Some(id))
    }

    fn validate_steps(&self) -> Result<(), ParseError> {
        let (scope, mut ids) = (self.scope(), Ids::new());
        for (index, id) in self.steps.iter().enumerate().filter_map(|(index, step)| Some((index, step.id.as_ref()?))) {
            if let Some(first) = ids.insert(&id.0, index) {
                let error = ParseError::at("id", format_args!("an earlier step has the id {:?}", id.0));
                return Err(error.within(index).help(format_args!("rename this one or steps[{first}]")));
            }
        }
        let wait = |(index, step): (usize, &Step)| awaited(step, &ids).map_err(|error| error.within(index));
        let waits = self.steps.iter().enumerate().map(wait).collect::<Result<Vec<_>, _>>()?;
        for (index, step) in self.steps.iter().enumerate() {
            if std::iter::successors(waits[index], |earlier| waits[*earlier]).nth(waits.len()).is_some() {
                let error = ParseError::at(step.trigger.key(), "the chain of steps that it waits for never starts");
                return Err(error.within(index).help("give one of them a trigger that waits for no step"));
            }
            self.validate_step(step, &scope).map_err(|error| error.within(index))?;
        }
        Ok(())
    }

    fn validate_step(&self, step: &Step, scope: &Scope<'_>) -> Result<(), ParseError> {
        let in_trigger = |error: ParseError| error.within(step.trigger.key());
        match &step.trigger {
            Trigger::At(at) if *at > self.duration => Err(self.after_the_end("at", at)),
            Trigger::At(at) if *at == self.duration && step.action.fault().lasts().is_some() => {
                Err(ParseError::at("at", "a temporary fault heals when duration ends, so it must begin sooner"))
            }
            Trigger::At(_) | Trigger::After(_) => Ok(()),
            Trigger::Call(call) => scope.calls(&call.calls).map_err(in_trigger),
            Trigger::Object(pattern) => scope.object(&pattern.object).map_err(in_trigger),
        }?;
        self.validate_action(&step.action, scope)
    }

    pub(super) fn scope(&self) -> Scope<'_> {
        Scope {
            workers: self.most_nodes(),
            systems: &self.systems,
            has_unmanaged_objects: self.has_unmanaged_objects(),
            zones: self.zones.unwrap_or(1),
            has_deployment: self.operator.deployment.is_some(),
            has_program: self.operator.command.is_some(),
        }
    }

    pub(super) fn validate_action(&self, action: &Action, scope: &Scope<'_>) -> Result<(), ParseError> {
        let outcome = match action.fault() {
            fault if fault.adds_nodes() > limits::NODES.saturating_sub(self.nodes) => Err(too_many_nodes()),
            fault => {
                fault.lasts().map_or(Ok(()), |span| span.require_length("for")).and_then(|()| fault.validate(scope))
            }
        };
        outcome.map_err(|error| error.within(action.key))
    }
}

/// The position of the step that this one waits for.
fn awaited(step: &Step, ids: &Ids<'_>) -> Result<Option<usize>, ParseError> {
    let Some(StepId(id)) = step.trigger.awaits() else { return Ok(None) };
    ids.get(&**id).copied().map(Some).ok_or_else(|| {
        let error = ParseError::new(format_args!("no step has the id {id:?}")).help("give the earlier step an `id`");
        error.suggest(id, ids.keys()).on_text(id).within(step.trigger.key())
    })
}

fn too_many_nodes() -> ParseError {
    let most = limits::NODES;
    ParseError::new(format_args!("there must be at least 1 node and, with those that steps add, at most {most}"))
}
