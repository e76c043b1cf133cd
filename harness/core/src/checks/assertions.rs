//! `assertions`: what the scenario's `assert` key asks for.

use std::{collections::BTreeMap, time::Duration};

use serde_json::Value;

use super::{Findings, Rule, Violation, converges};
use crate::{
    assertion::{ASSERTIONS, Assertion, Period, Selector, Subject, Test, Undecided},
    history::{History, ObjectChange},
    kubernetes::{Condition, ObjectKind},
    moment::Moment,
    state::{CheckName, Reason},
};

pub const NAME: CheckName = ASSERTIONS;
const NOT_MET: Reason = NAME.reason("not-met");
const BROKEN: Reason = NAME.reason("broken");
const DISRUPTIONS: Reason = NAME.reason("disruptions");

pub(super) const CHECK: Rule = Rule { name: NAME, reasons: None, judge, proves };

fn proves(history: &History) -> Option<String> {
    (!history.assertions.is_empty()).then(|| "every assertion held".into())
}

fn judge(history: &History, findings: &mut Findings) {
    if history.was_cut_short() {
        return;
    }
    let (end, ended) = (Objects::after(&history.changes), history.ending.at);
    let obstacle = converges::any_obstacle(history);
    for (index, assertion) in history.assertions.iter().enumerate() {
        let outcomes: Vec<_> = outcomes(assertion, history).collect();
        if let Some(Err(why)) = outcomes.iter().find(|outcome| matches!(outcome, Err(Undecided::Invalid(_)))) {
            findings.doubts.push(format!("assert[{index}]: its expression cannot be evaluated: {why}"));
            continue;
        }
        let breach = match (assertion.period, &assertion.subject) {
            (_, Subject::Disruptions(_)) => end.breach(assertion, history).map(|what| (DISRUPTIONS, ended, what)),
            (Period::AtTheEnd, _) => end.breach(assertion, history).map(|what| (NOT_MET, ended, what)),
            _ => first_breach(assertion, history),
        };
        let Some((usual, at, what)) = breach else {
            let doubt = |selector| format!("assert[{index}]: there never was any {selector}");
            findings.doubts.extend(unmatched(assertion, history).map(doubt));
            // A misspelt field would let `count: 0` hold.
            let never = outcomes.into_iter().map(Result::err).reduce(Option::and).flatten();
            findings
                .doubts
                .extend(never.map(|why| format!("assert[{index}]: its expression never had a value: {why}")));
            continue;
        };
        let what = if usual == NOT_MET { converges::explained(history, what) } else { what };
        let reason = assertion.id.unwrap_or(usual);
        let violation = Violation {
            reason,
            system: None,
            at,
            message: format!("assert[{index}]: {what}"),
            variant: assertion.text.clone(),
        };
        let excuse = why_unfair(assertion, history).filter(|_| usual == NOT_MET);
        match (excuse, obstacle.as_ref().filter(|_| usual == NOT_MET)) {
            (Some(excuse), _) => findings.doubts.push(format!("{}, but {excuse}", violation.message)),
            (None, Some(obstacle)) => {
                let message = format!("{}, but {obstacle}", violation.message);
                findings.blame_faults(Violation { message, ..violation });
            }
            (None, None) => findings.violations.push(violation),
        }
    }
}

/// Why the end that it asks for may have been missed through no fault of the operator's.
fn why_unfair(assertion: &Assertion, history: &History) -> Option<String> {
    let is_stale = |kind: &ObjectKind| history.blind_spots.get(kind.name()).is_some_and(|spot| spot.lasting.is_some());
    let stale = assertion.kinds().into_iter().find(is_stale).map(|kind| format!("no {kind} could be read at the end"));
    stale.or_else(|| Some(format!("{} had no effect", history.refused_edit.as_ref()?)))
}

/// Of its expression, for every version of its objects.
fn outcomes(assertion: &Assertion, history: &History) -> impl Iterator<Item = Result<bool, Undecided>> {
    history.changes.iter().filter_map(|change| {
        let Subject::Objects { selector, test, .. } = &assertion.subject else { return None };
        let cel = test.cel.as_ref().filter(|_| fits(selector, change.kind, &change.object))?;
        Some((cel.holds)(&change.object))
    })
}

/// Its selector, if that never fitted an object, as a misspelt one would not.
fn unmatched<'a>(assertion: &'a Assertion, history: &History) -> Option<&'a Selector> {
    let Subject::Objects { selector, count, .. } = &assertion.subject else { return None };
    let is_meant = count.as_ref().is_some_and(|bound| bound.is_zero());
    (!is_meant && !history.changes.iter().any(|change| fits(selector, change.kind, &change.object))).then_some(selector)
}

fn fits(selector: &Selector, kind: &str, object: &Value) -> bool {
    let metadata = &object["metadata"];
    kind == selector.kind.name()
        && selector.namespace.as_ref().is_none_or(|namespace| metadata["namespace"] == **namespace)
        && selector.name.as_ref().is_none_or(|name| metadata["name"] == **name)
        && selector.labels.iter().all(|(key, value)| metadata["labels"][key] == **value)
}

/// Whether none of them could gain from a longer wait.
pub fn hold_now(history: &History) -> bool {
    if history.assertions.is_empty() {
        return true;
    }
    let now = Objects::after(&history.changes);
    let on_objects = history.assertions.iter().filter(|assertion| matches!(assertion.subject, Subject::Objects { .. }));
    on_objects.filter(|assertion| now.breach(assertion, history).is_some()).all(|assertion| match assertion.period {
        Period::AtTheEnd => false,
        _ => first_breach(assertion, history).is_none_or(|(reason, ..)| reason == BROKEN),
    })
}

fn first_breach(assertion: &Assertion, history: &History) -> Option<(Reason, Moment, String)> {
    let (mut objects, mut changes) = (Objects::default(), history.changes.iter().peekable());
    let mut now = if let Period::From(from) = assertion.period { from.0 } else { Duration::ZERO };
    while let Some(change) = changes.next_if(|change| change.at <= now) {
        objects.add(change);
    }
    let mut is_binding = assertion.period != Period::OnceMet;
    loop {
        match (objects.breach(assertion, history), changes.peek()) {
            (Some(what), _) if is_binding => return Some((BROKEN, Moment(now), what)),
            (Some(what), None) => return Some((NOT_MET, history.ending.at, format!("it never held: {what}"))),
            (breach, _) => is_binding |= breach.is_none(),
        }
        let change = changes.next()?;
        objects.add(change);
        now = now.max(change.at);
    }
}

/// By kind, namespace and name.
#[derive(Default)]
struct Objects<'a>(BTreeMap<[&'a str; 3], &'a Value>);

impl<'a> Objects<'a> {
    fn after(changes: &'a [ObjectChange]) -> Self {
        let mut objects = Self::default();
        changes.iter().for_each(|change| objects.add(change));
        objects
    }

    fn add(&mut self, ObjectChange { kind, object, is_gone, .. }: &'a ObjectChange) {
        let [namespace, name] = ["namespace", "name"].map(|key| object["metadata"][key].as_str().unwrap_or_default());
        let key = [*kind, namespace, name];
        if !is_gone {
            self.0.insert(key, object);
        } else if self.0.get(&key).is_some_and(|known| known["metadata"]["uid"] == object["metadata"]["uid"]) {
            self.0.remove(&key);
        }
    }

    fn chosen(&self, selector: &Selector) -> impl Iterator<Item = (&'a str, &'a Value)> {
        self.0.iter().filter(move |(key, object)| fits(selector, key[0], object)).map(|(key, object)| (key[2], *object))
    }

    fn find(&self, selector: &Selector) -> Option<&'a Value> {
        self.chosen(selector).next().map(|(_, object)| object)
    }

    /// What is wrong, if anything is.
    fn breach(&self, assertion: &Assertion, history: &History) -> Option<String> {
        let (selector, test, count) = match &assertion.subject {
            Subject::Objects { selector, test, count } => (selector, test, count),
            Subject::Disruptions(bound) => {
                let count = history.operator_actions();
                let wanted = bound.breach(&count.into(), |other| self.find(other))?;
                return Some(format!("the operator's disruptions number {count}, and should number {wanted}"));
            }
        };
        let mut chosen = self.chosen(selector).peekable();
        match (count, chosen.peek()) {
            (Some(bound), _) => {
                let passing: Vec<_> =
                    chosen.filter(|(_, object)| self.mismatch(test, object).is_none()).map(|(name, _)| name).collect();
                let (count, wanted) = (passing.len(), bound.breach(&passing.len().into(), |other| self.find(other))?);
                Some(format!("{selector}: {count} fit ({}), and that should be {wanted}", passing.join(", ")))
            }
            (None, None) if test.condition == Some(Condition::Deleted) => None,
            (None, None) => Some(format!("there is no {selector}")),
            (None, Some(_)) => chosen
                .find_map(|(name, object)| Some(format!("{}/{name}: {}", selector.kind, self.mismatch(test, object)?))),
        }
    }

    fn mismatch(&self, test: &Test, object: &Value) -> Option<String> {
        let unmet = test.condition.as_ref().filter(|condition| !condition.holds_for(object));
        let of_cel = || {
            let cel = test.cel.as_ref()?;
            match (cel.holds)(object) {
                Ok(holds) => (!holds).then(|| format!("`{cel}` is false")),
                Err(why) => Some(format!("`{cel}` has no value: {why}")),
            }
        };
        unmet.map(|condition| format!("it is not true that it {condition}")).or_else(of_cel).or_else(|| {
            let (field, bound) = test.field.as_ref()?;
            let value = field.of(object);
            let wanted = bound.breach(value, |other| self.find(other))?;
            let found = if value.is_null() { "missing".into() } else { value.to_string() };
            Some(format!("{field} is {found}, and should be {wanted}"))
        })
    }
}
