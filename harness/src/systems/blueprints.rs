//! Reads the `systems` key of a scenario, handing each entry to its type.

use std::{collections::BTreeMap, fmt, sync::Arc};

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{
    Deserialize, Deserializer,
    de::{DeserializeOwned, MapAccess, Visitor},
};
use serde_json::{Map, Value};

use super::{Blueprint, SystemName, TYPES, store};
use crate::{
    backend::ImageRole,
    chaos::Dice,
    checks::Reason,
    faults::Fault,
    pod::Program,
    scenario::{self, Mistake, ObjectKind, Setting, Unread, UnreadKeys},
};

/// Describes some keys to editors.
pub type Shape = fn(&mut SchemaGenerator) -> Schema;
/// Reads a system's keys, other than `type`.
pub type ReadSystem = fn(&Value) -> Result<Arc<dyn Blueprint>, Mistake>;

#[derive(Clone, Copy)]
pub struct Shapes {
    /// Of its entry under `systems`.
    pub keys: Shape,
    /// Of its entry in a `change`, if it can have one.
    pub change: Option<Shape>,
}

pub struct SystemType {
    pub name: &'static str,
    pub read: ReadSystem,
    pub shapes: Shapes,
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
    pub read: fn(&Value) -> Result<Arc<dyn Fault>, Mistake>,
    pub schema: Shape,
    /// As [`Fault::draw`].
    pub draw: fn(&mut Dice<'_>) -> Option<Value>,
}

impl ActionType {
    pub const fn of<F: Fault + DeserializeOwned + JsonSchema + 'static>(key: &'static str) -> Self {
        Self { key, read: |keys| Ok(Arc::new(scenario::read::<F>(keys)?)), schema: F::json_schema, draw: F::draw }
    }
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
        while let Some((name, Unread(keys))) = map.next_entry::<SystemName, UnreadKeys>()? {
            let blueprint = read(&name, keys).map_err(Mistake::raise)?;
            blueprints.0.insert(name, blueprint);
        }
        Ok(blueprints)
    }
}

/// The built-in types, and then the user's.
fn types() -> Vec<(&'static str, ReadSystem, Shapes)> {
    let setting = Setting::current();
    let models = [&store::TYPE].into_iter().chain(&setting.extensions.models).map(|it| (it.name, it.read, it.shapes));
    TYPES.iter().map(|it| (it.name, it.read, it.shapes)).chain(models).collect()
}

/// Those of each type, by its name.
pub fn shapes() -> impl Iterator<Item = (&'static str, Shapes)> {
    types().into_iter().map(|(name, _, shapes)| (name, shapes))
}

fn read(name: &SystemName, mut keys: Map<String, Value>) -> Result<Arc<dyn Blueprint>, Mistake> {
    let (name, types) = (name.as_str(), types());
    let in_type = |mistake: Mistake| mistake.within("type").within(name);
    let stated = keys.remove("type").as_ref().map(scenario::read::<String>).transpose().map_err(in_type)?;
    let wanted = stated.as_deref().unwrap_or(name);
    let (_, read, _) = types.iter().find(|(own, ..)| *own == wanted).ok_or_else(|| {
        let mistake = Mistake::unknown("type of system", wanted, types.iter().map(|(own, ..)| own));
        if stated.is_some() { in_type(mistake) } else { mistake.on_keys([name]) }
    })?;
    read(&keys.into()).map_err(|mistake| mistake.within(name))
}
