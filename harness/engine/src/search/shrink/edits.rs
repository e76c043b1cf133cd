//! The ways in which a scenario can be made simpler. Each offers candidates, boldest first, and need not
//! care whether they are valid.

use std::time::Duration;

use serde_json::{Map, Value, json};
use shakedown_core::{
    parse::Span,
    scenario::{Document, Scenario},
};
use shakedown_ports::{NodeName, Seed};

use super::groups::users_actions;
use crate::{
    chaos::clock_time,
    search::trial::{Symptom, Trial},
};

pub type Edit = fn(&Scenario, &Trial) -> Vec<Document>;

/// Those that make each later run cheaper come first.
pub const ALL: &[Edit] = &[
    without_ineffective_steps,
    shorter_duration,
    fewer_systems,
    fewer_steps,
    fewer_user_actions,
    clock_triggers,
    sooner,
    shorter_duration,
    fewer_steps_at_another_seed,
    fewer_settings,
    fewer_keys,
    shorter_faults,
    shorter_duration,
    tidier,
];
pub const CHIEF: &[Edit] = &[fewer_steps, fewer_user_actions, sooner, shorter_duration, tidier];
/// A run of a program costs seconds, so it gets only those that commonly hold. A trigger says more there than a time.
pub const FOR_PROGRAMS: &[Edit] = &[
    without_ineffective_steps,
    fewer_steps,
    fewer_user_actions,
    fewer_keys,
    shorter_faults,
    shortest_duration,
    tidier,
];
pub const FEWER: &[Edit] = &[fewer_steps, fewer_user_actions, tidier];
/// These make it larger, but may make it fail under more seeds.
pub const STURDIER: &[Edit] = &[nodes_by_pod, busier, longer_faults];

/// What is left between one thing and the next.
const MARGIN: Duration = Duration::from_secs(10);

fn without_ineffective_steps(scenario: &Scenario, trial: &Trial) -> Vec<Document> {
    vec![keeping(scenario, trial, |index| trial.steps.get(index).is_none_or(|taken| taken.took_hold))]
}

fn fewer_steps(scenario: &Scenario, trial: &Trial) -> Vec<Document> {
    (0..scenario.steps.len()).rev().map(|dropped| keeping(scenario, trial, |index| index != dropped)).collect()
}

/// Several of a user's actions in a row, for users' actions that go only as a whole.
fn fewer_user_actions(scenario: &Scenario, trial: &Trial) -> Vec<Document> {
    const LONGEST: usize = 6;
    let users =
        users_actions(scenario).into_iter().map(|(index, _)| index).filter(|_| scenario.has_unmanaged_objects());
    let users: Vec<_> = users.collect();
    let runs = (2..=LONGEST).flat_map(|length| users.windows(length).rev());
    // Another user's actions may have come between.
    let apart =
        users.iter().enumerate().flat_map(|(at, one)| users.iter().skip(at + 2).map(move |other| vec![*one, *other]));
    runs.map(<[_]>::to_vec)
        .chain(apart)
        .map(|dropped| keeping(scenario, trial, |index| !dropped.contains(&index)))
        .collect()
}

/// A step may matter only because it shifts a race that another seed wins without it.
fn fewer_steps_at_another_seed(scenario: &Scenario, trial: &Trial) -> Vec<Document> {
    let at = |step| fewer_steps(&scenario.with_seed(Seed(scenario.seed.0.wrapping_add(step))), trial);
    at(1).into_iter().zip(at(2)).flat_map(<[_; 2]>::from).collect()
}

/// A step that waited for a dropped one fires when it did before, or goes too if it never did.
pub fn keeping(scenario: &Scenario, trial: &Trial, keeps: impl Fn(usize) -> bool) -> Document {
    let mut document = scenario.document();
    let rewrite = |(index, step): (usize, &Value)| match scenario.steps[index].trigger.awaits() {
        Some(earlier) if !scenario.step_with(earlier).is_some_and(&keeps) => {
            Some(fired_at(step, trial.steps.get(index)?.at?.0))
        }
        _ => Some(step.clone()),
    };
    let kept = document.steps().iter().enumerate().filter(|(index, _)| keeps(*index)).filter_map(rewrite);
    document.set_steps(kept.collect());
    document
}

fn fired_at(step: &Value, time: Duration) -> Value {
    let mut keys: Map<_, _> = step.as_object().cloned().unwrap_or_default();
    keys.retain(|key, _| key != "when" && key != "after");
    keys.insert("at".into(), json!(Span(time)));
    keys.into()
}

fn with_step(scenario: &Scenario, index: usize, edit: impl FnOnce(&mut Value)) -> Document {
    let mut document = scenario.document();
    let mut steps = document.steps().to_vec();
    edit(&mut steps[index]);
    document.set_steps(steps);
    document
}

fn with_key(scenario: &Scenario, key: &str, value: Value) -> Document {
    let mut document = scenario.document();
    document.set(key, value);
    document
}

/// Only to whole seconds: a fault that needs a more exact time is better left with its trigger.
fn clock_triggers(scenario: &Scenario, trial: &Trial) -> Vec<Document> {
    let steps = scenario.steps.iter().zip(&trial.steps).enumerate();
    let loose = steps.filter(|(_, (step, _))| clock_time(step).is_none());
    let times = loose.filter_map(|(index, (_, taken))| Some((index, taken.at?.0.as_secs())));
    let pin = |index, seconds| with_step(scenario, index, |step| *step = fired_at(step, Duration::from_secs(seconds)));
    times.flat_map(|(index, seconds)| [pin(index, seconds + 1), pin(index, seconds)]).collect()
}

fn shorter_duration(scenario: &Scenario, trial: &Trial) -> Vec<Document> {
    let spans = scenario.steps.iter().zip(&trial.steps).filter_map(|(step, taken)| {
        let start = taken.at?.0;
        Some((start, start + step.action.fault().lasts().unwrap_or_default().0))
    });
    let (last_start, last_end) =
        spans.fold(Default::default(), |last: (Duration, Duration), span| (last.0.max(span.0), last.1.max(span.1)));
    let violations = trial.findings.violations.iter().take(1).map(|violation| violation.at.0.max(last_start));
    let ends = [last_start, last_end, last_end + MARGIN * 6, (last_start + scenario.duration.0) / 2];
    let mut seconds: Vec<_> =
        ends.into_iter().chain(violations).map(|end| (end + MARGIN).as_secs().next_multiple_of(10)).collect();
    seconds.sort_unstable();
    seconds.retain(|seconds| *seconds * 5 <= scenario.duration.0.as_secs() * 4);
    seconds.into_iter().map(|seconds| with_duration(scenario, trial, Duration::from_secs(seconds))).collect()
}

fn shortest_duration(scenario: &Scenario, trial: &Trial) -> Vec<Document> {
    let offers = if needs_all_its_time(trial) { Vec::new() } else { shorter_duration(scenario, trial) };
    offers.into_iter().take(2).collect()
}

/// An operator that did not converge would otherwise fail for want of it.
fn needs_all_its_time(trial: &Trial) -> bool {
    trial.findings.violations.iter().any(|violation| Symptom::from(violation).is_of_the_end())
}

fn with_duration(scenario: &Scenario, trial: &Trial, duration: Duration) -> Document {
    let mut document = with_key(scenario, "duration", json!(Span(duration)));
    if needs_all_its_time(trial) {
        document.set("settle", json!(Span(scenario.settle.0 + (scenario.duration.0 - duration))));
    }
    document
}

/// Closes the gap before each clock time, and brings all that follows forward with it.
fn sooner(scenario: &Scenario, trial: &Trial) -> Vec<Document> {
    let mut times: Vec<_> = scenario.steps.iter().filter_map(clock_time).chain([Duration::ZERO]).collect();
    times.sort_unstable();
    let advance = |from: Duration, by: Duration| {
        let mut document = with_duration(scenario, trial, scenario.duration.0 - by);
        let steps = document.steps().iter().enumerate().map(|(index, step)| match clock_time(&scenario.steps[index]) {
            Some(at) if at >= from => fired_at(step, at - by),
            _ => step.clone(),
        });
        document.set_steps(steps.collect());
        document
    };
    let cuts = times.windows(2).flat_map(|pair| {
        let gap = pair[1] - pair[0];
        // Whole minutes keep a step in phase with an operator's reconciles.
        let minutes = Duration::from_secs(gap.saturating_sub(MARGIN * 6).as_secs() / 60 * 60);
        [gap.saturating_sub(MARGIN), minutes].map(|by| (pair[1], by))
    });
    cuts.filter(|(_, by)| *by >= MARGIN).map(|(from, by)| advance(from, by)).collect()
}

fn fewer_systems(scenario: &Scenario, trial: &Trial) -> Vec<Document> {
    let without_system = |name: &str| {
        let mut document = scenario.document();
        document.0.get_mut("systems")?.as_object_mut().filter(|systems| systems.len() > 1)?.remove(name);
        Some(document)
    };
    let without_its_steps = |name: &str| {
        let mut bare = without_system(name)?;
        let steps = bare.0.remove("steps")?;
        let rest = bare.read().ok()?;
        let fits = |index: usize| {
            let key = scenario.steps[index].action.key;
            rest.admits(&json!({key: steps[index][key]})).is_ok()
        };
        bare.set_steps(keeping(scenario, trial, fits).steps().to_vec());
        Some(bare)
    };
    let own = scenario.systems.iter().filter(|(_, system)| system.has_controller());
    own.filter_map(|(name, _)| without_its_steps(name.as_str()).or_else(|| without_system(name.as_str()))).collect()
}

/// Each key of a system goes back to its default, and so do the workload and the nodes. What a user's own parts
/// need is not known, so with those only the workload does.
fn fewer_settings(scenario: &Scenario, _: &Trial) -> Vec<Document> {
    let document = scenario.document();
    if scenario.has_unmanaged_objects() {
        return Vec::from_iter(
            document.0.contains_key("workload").then(|| with_key(scenario, "workload", Value::Null)),
        );
    }
    let systems = document.0.get("systems").and_then(Value::as_object).into_iter().flatten();
    let plainer = systems.flat_map(|(name, keys)| less_one_key(keys, "type").into_iter().map(move |keys| (name, keys)));
    let plainer = plainer.map(|(name, keys)| {
        let mut systems = document.0["systems"].clone();
        systems[name] = keys;
        with_key(scenario, "systems", systems)
    });
    let defaults = ["workload", "nodes"].into_iter().filter(|key| document.0.contains_key(*key));
    let defaults =
        defaults.filter(|key| *key != "nodes" || scenario.nodes >= 3).map(|key| with_key(scenario, key, Value::Null));
    let one_less = (scenario.nodes > 4).then(|| with_key(scenario, "nodes", json!(scenario.nodes - 1)));
    plainer.chain(defaults).chain(one_less).collect()
}

fn less_one_key(keys: &Value, kept: &str) -> Vec<Value> {
    let Some(keys) = keys.as_object() else { return Vec::new() };
    let without = |dropped: &String| {
        keys.iter().filter(|(key, _)| *key != dropped).map(|(key, value)| (key, value.clone())).collect()
    };
    keys.keys().filter(|key| *key != kept).map(without).collect()
}

/// Only keys whose absence makes a step milder or plainer. Without `for` or `kind` it would do more.
fn fewer_keys(scenario: &Scenario, _: &Trial) -> Vec<Document> {
    const OPTIONAL: [&str; 9] = ["disk", "oneWay", "applied", "status", "merge", "count", "phase", "stage", "stale"];
    let document = scenario.document();
    let places =
        scenario.steps.iter().enumerate().flat_map(|(index, step)| [(index, step.action.key), (index, "when")]);
    let keys = places.flat_map(|(index, part)| OPTIONAL.map(|key| (index, part, key)));
    let present = keys.filter(|(index, part, key)| !document.steps()[*index][part][key].is_null());
    let drop = |(index, part, key): (usize, &str, &str)| {
        with_step(scenario, index, |step| _ = step[part].as_object_mut().map(|keys| keys.remove(key)))
    };
    present.map(drop).collect()
}

fn with_lengths(scenario: &Scenario, lengths: impl Fn(Duration) -> Vec<Duration>) -> Vec<Document> {
    let lasting =
        scenario.steps.iter().enumerate().filter_map(|(index, step)| Some((index, step.action.fault().lasts()?.0)));
    let each = lasting.flat_map(|(index, length)| lengths(length).into_iter().map(move |length| (index, length)));
    each.map(|(index, length)| {
        with_step(scenario, index, |step| step[scenario.steps[index].action.key]["for"] = json!(Span(length)))
    })
    .collect()
}

fn shorter_faults(scenario: &Scenario, _: &Trial) -> Vec<Document> {
    with_lengths(scenario, |length| [MARGIN, MARGIN * 6].into_iter().filter(|shorter| *shorter * 2 <= length).collect())
}

fn longer_faults(scenario: &Scenario, _: &Trial) -> Vec<Document> {
    let lengthen = |mut document: Document| {
        document.set("duration", json!(Span(scenario.duration.0 * 2)));
        document
    };
    with_lengths(scenario, |length| vec![length * 3]).into_iter().map(lengthen).collect()
}

/// Under another seed, or on kind, a user's pods land on other nodes.
fn nodes_by_pod(scenario: &Scenario, _: &Trial) -> Vec<Document> {
    fn replace(value: &mut Value, node: &str, pod: &str) {
        match value {
            Value::String(text) if text == node => *value = json!({"hosting": pod}),
            Value::Array(items) => items.iter_mut().for_each(|item| replace(item, node, pod)),
            Value::Object(keys) => keys.values_mut().for_each(|item| replace(item, node, pod)),
            _ => {}
        }
    }

    let steps = Value::from(scenario.document().steps());
    let pods =
        scenario.systems.iter().filter(|(_, system)| !system.has_controller()).flat_map(|(_, system)| system.pods());
    let offers = pods.flat_map(|pod| (1..=scenario.nodes).map(move |number| (NodeName::worker(number), pod.clone())));
    let renamed = offers.filter_map(|(node, pod)| {
        let mut renamed = steps.clone();
        replace(&mut renamed, node.as_str(), &pod);
        (renamed != steps).then(|| with_key(scenario, "steps", renamed))
    });
    renamed.collect()
}

fn busier(scenario: &Scenario, trial: &Trial) -> Vec<Document> {
    let may_help = scenario.program().is_none() || !needs_all_its_time(trial);
    Vec::from_iter(
        (may_help && scenario.workload.writes_per_second < 5.0)
            .then(|| with_key(scenario, "workload", json!({"writesPerSecond": 5}))),
    )
}

/// The steps in the order in which they fire, with only the ids that are needed.
fn tidier(scenario: &Scenario, trial: &Trial) -> Vec<Document> {
    let mut document = scenario.document();
    let mut steps: Vec<_> = document.steps().iter().cloned().zip(&trial.steps).collect();
    if steps.len() != scenario.steps.len() {
        return Vec::new();
    }
    let awaited: Vec<_> =
        steps.iter().flat_map(|(step, _)| [&step["after"]["step"], &step["when"]["since"]]).cloned().collect();
    for keys in steps.iter_mut().filter_map(|(step, _)| step.as_object_mut()) {
        keys.retain(|key, value| key != "id" || awaited.contains(value));
    }
    steps.sort_by_key(|(_, taken)| taken.at);
    document.set_steps(steps.into_iter().map(|(step, _)| step).collect());
    vec![document]
}
