//! Reads the `systems` key of a scenario, handing each entry to its type.

use std::{collections::BTreeMap, fmt, sync::Arc};

use serde::{
    Deserialize, Deserializer,
    de::{self, DeserializeOwned, MapAccess, Visitor},
};
use serde_json::{Map, Value};

use super::{Blueprint, SystemName, TYPES, store};
use crate::{backend::ImageRole, chaos::Dice, checks::Reason, faults::Fault, pod::Program, scenario::{ObjectKind, Setting}};

pub struct SystemType {
    pub name: &'static str,
    /// Reads the entry's keys, other than `type`.
    pub read: fn(Value) -> serde_json::Result<Arc<dyn Blueprint>>,
    /// The reasons that its ground gives.
    pub reasons: &'static [Reason],
    /// Its custom resources, and any other kind that its triggers need.
    pub kinds: &'static [ObjectKind],
    /// The actions that only it has.
    pub actions: &'static [ActionType],
    /// What its pods run on kind.
    pub image: ImageRole,
    /// Shakedown's own programs that run in them.
    pub programs: &'static [Program],
}

pub struct ActionType {
    pub key: &'static str,
    pub read: fn(Value) -> serde_json::Result<Arc<dyn Fault>>,
    /// As [`Fault::draw`].
    pub draw: fn(&mut Dice<'_>) -> Option<Value>,
}

/// Reads keys that all have defaults. It tries one at a time first, so that an error can say which.
pub fn read_keys<T: DeserializeOwned>(keys: Value) -> serde_json::Result<T> {
    for (key, value) in keys.as_object().into_iter().flatten() {
        T::deserialize(serde_json::json!({ key: value }))
            .map_err(|error| de::Error::custom(format!("{key}: {error}")))?;
    }
    T::deserialize(keys)
}

pub fn kinds() -> impl Iterator<Item = ObjectKind> {
    TYPES.iter().flat_map(|it| it.kinds).copied()
}

pub fn actions() -> impl Iterator<Item = &'static ActionType> {
    TYPES.iter().flat_map(|it| it.actions)
}

pub fn reasons() -> impl Iterator<Item = Reason> {
    TYPES.iter().flat_map(|it| it.reasons).copied().chain(store::reasons())
}

pub fn is_built_in(name: &str) -> bool {
    name == store::TYPE.name || TYPES.iter().any(|it| it.name == name)
}

pub fn image_roles() -> impl Iterator<Item = ImageRole> {
    TYPES.iter().map(|it| it.image)
}

pub fn programs() -> impl Iterator<Item = &'static Program> {
    TYPES.iter().flat_map(|it| it.programs)
}

#[derive(Clone, Debug, Default)]
pub struct Blueprints(pub BTreeMap<SystemName, Arc<dyn Blueprint>>);

impl Blueprints {
    pub fn iter(&self) -> impl Iterator<Item = (&SystemName, &Arc<dyn Blueprint>)> {
        self.0.iter()
    }
}

impl<'de> Deserialize<'de> for Blueprints {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Entries)
    }
}

struct Entries;

impl<'de> Visitor<'de> for Entries {
    type Value = Blueprints;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a map of systems by name")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Blueprints, A::Error> {
        let mut blueprints = Blueprints::default();
        while let Some((name, keys)) = map.next_entry::<SystemName, Option<Map<String, Value>>>()? {
            let blueprint = read(&name, keys.unwrap_or_default());
            let blueprint = blueprint.map_err(|error| de::Error::custom(format!("{name}: {error}")))?;
            blueprints.0.insert(name, blueprint);
        }
        Ok(blueprints)
    }
}

fn read(name: &SystemName, mut keys: Map<String, Value>) -> serde_json::Result<Arc<dyn Blueprint>> {
    let wanted = keys.remove("type").map_or_else(|| Ok(name.to_string()), String::deserialize)?;
    let setting = Setting::current();
    let models = [&store::TYPE].into_iter().chain(&setting.extensions.models).map(|it| (it.name, it.read));
    let types: Vec<_> = TYPES.iter().map(|it| (it.name, it.read)).chain(models).collect();
    let (_, read) = types.iter().find(|(name, _)| *name == wanted).ok_or_else(|| {
        let known = types.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", ");
        de::Error::custom(format!("there is no type of system {wanted:?}; `type` can be: {known}"))
    })?;
    read(keys.into())
}
