//! A step: one trigger and one action, side by side in one map.

use std::fmt;

use serde::{
    Deserialize, Deserializer,
    de::{self, MapAccess, Visitor},
};

use super::{StepId, Trigger, trigger::When};
use crate::faults::Action;

#[derive(Clone, Debug)]
pub struct Step {
    pub id: Option<StepId>,
    pub trigger: Trigger,
    pub action: Action,
    /// The seed drew it, so nobody has promised that it will fire.
    pub drawn: bool,
    /// Which of the drawn errands it is part of.
    pub errand: Option<u32>,
}

impl<'de> Deserialize<'de> for Step {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(StepVisitor)
    }
}

/// Written out because `#[serde(flatten)]` would lose positions and let unknown keys through.
struct StepVisitor;

impl<'de> Visitor<'de> for StepVisitor {
    type Value = Step;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a step: a map with one trigger and one action")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Step, A::Error> {
        let (mut id, mut triggers, mut actions) = (None, Vec::new(), Vec::new());
        while let Some(key) = map.next_key::<String>()? {
            match key.as_str() {
                "id" => id = Some(map.next_value()?),
                "at" => triggers.push(Trigger::At(map.next_value()?)),
                "after" => triggers.push(Trigger::After(map.next_value()?)),
                "when" => triggers.push(map.next_value::<When>()?.try_into().map_err(de::Error::custom)?),
                _ => actions.push(Action::read(&key, &mut map)?.ok_or_else(|| {
                    let actions = Action::keys().collect::<Vec<_>>().join(", ");
                    de::Error::custom(format!(
                        "unknown key `{key}`: a step takes id, a trigger (at, when, after) and an action ({actions})"
                    ))
                })?),
            }
        }
        let trigger = only(triggers, "trigger (at, when or after)")?;
        Ok(Step { id, trigger, action: only(actions, "action")?, drawn: false, errand: None })
    }
}

fn only<T, E: de::Error>(found: Vec<T>, what: &str) -> Result<T, E> {
    match <[T; 1]>::try_from(found) {
        Ok([one]) => Ok(one),
        Err(found) => Err(E::custom(format!("a step needs exactly one {what}, and this has {}", found.len()))),
    }
}
