//! The structural schema of a custom resource: pruning, defaults and validation.

mod check;
mod correlate;
mod format;
mod place;
mod rules;
mod value_type;

use std::{collections::BTreeMap, sync::Arc};

use parking_lot::Mutex;
use regex::Regex;
pub use rules::{Predicate, PredicateError, admit_rules, untyped};
use serde_json::{Map, Value};

use self::{format::Format, rules::Rule, value_type::ValueType};

/// How a real server names the object itself.
const NO_FIELD: &str = "<nil>";
pub const ENVELOPE: [&str; 3] = ["apiVersion", "kind", "metadata"];

/// Each pattern is compiled once in a process, since that can cost more than a whole run.
pub fn compile(pattern: &str) -> Option<Arc<Regex>> {
    static KNOWN: Mutex<BTreeMap<String, Option<Arc<Regex>>>> = Mutex::new(BTreeMap::new());
    KNOWN.lock().entry(pattern.into()).or_insert_with(|| Regex::new(pattern).ok().map(Arc::new)).clone()
}

fn strings(value: &Value) -> Vec<String> {
    list(value).iter().filter_map(Value::as_str).map(Into::into).collect()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn properties(schema: &Value) -> impl Iterator<Item = (&String, &Value)> {
    schema["properties"].as_object().into_iter().flatten()
}

fn branches(schema: &Value) -> impl Iterator<Item = &Value> {
    ["allOf", "anyOf", "oneOf"].into_iter().flat_map(|keyword| list(&schema[keyword])).chain(schema.get("not"))
}

/// The first pattern, at any depth, that [`Schema::check`] would pass over.
pub fn unenforced_rule(schema: &Value) -> Option<String> {
    let single = ["items", "additionalProperties"].into_iter().filter_map(|keyword| schema.get(keyword));
    let mut inner = properties(schema).map(|(_, field)| field).chain(single).chain(branches(schema));
    let unreadable = schema["pattern"].as_str().filter(|pattern| compile(pattern).is_none());
    unreadable.map(|pattern| format!("pattern {pattern:?}")).or_else(|| inner.find_map(unenforced_rule))
}

/// How the items of a list are told apart.
#[derive(Default, PartialEq)]
pub enum ListType {
    #[default]
    Atomic,
    Set,
    /// By these fields.
    Map(Vec<String>),
}

#[derive(Clone, Copy, PartialEq)]
enum Defaults {
    Filled,
    Left,
}

/// An OpenAPI schema, read once so that no write has to look its keywords up. The default allows anything.
#[derive(Default)]
pub struct Schema {
    value_type: ValueType,
    format: Option<Format>,
    nullable: bool,
    embedded: bool,
    keeps_unknown: bool,
    pub default: Option<Value>,
    pub list_type: ListType,
    /// Whether a map has one owner for all its fields.
    pub is_atomic: bool,
    pattern: Option<Arc<Regex>>,
    factor: Option<f64>,
    allowed: Option<Value>,
    bounds: Vec<Bound>,
    required: Vec<String>,
    properties: BTreeMap<String, Schema>,
    other_properties: Option<Box<Schema>>,
    items: Option<Box<Schema>>,
    all_of: Vec<Schema>,
    any_of: Option<Vec<Schema>>,
    one_of: Option<Vec<Schema>>,
    not: Option<Box<Schema>>,
    rules: Vec<Rule>,
    /// Whether it has CEL rules, at any depth.
    pub has_rules: bool,
}

/// The size of a value, if it is of the sort that a bound applies to.
type Measure = fn(&Value) -> Option<f64>;

struct Bound {
    keyword: &'static str,
    measure: Measure,
    limit: f64,
    is_upper: bool,
    is_exclusive: bool,
}

fn bounds(schema: &Value) -> Vec<Bound> {
    let measures: [(Measure, _, _); 4] = [
        (Value::as_f64, "minimum", "maximum"),
        (|value| Some(value.as_str()?.chars().count() as f64), "minLength", "maxLength"),
        (|value| Some(value.as_array()?.len() as f64), "minItems", "maxItems"),
        (|value| Some(value.as_object()?.len() as f64), "minProperties", "maxProperties"),
    ];
    let bound = |measure, keyword: &'static str, is_upper| {
        let limit = schema[keyword].as_f64()?;
        let is_exclusive = schema[if is_upper { "exclusiveMaximum" } else { "exclusiveMinimum" }] == true;
        Some(Bound { keyword, measure, limit, is_upper, is_exclusive })
    };
    let both = |(measure, least, most)| [bound(measure, least, false), bound(measure, most, true)];
    measures.into_iter().flat_map(both).flatten().collect()
}

impl Bound {
    fn is_broken_by(&self, value: &Value) -> bool {
        (self.measure)(value).is_some_and(|size| {
            (if self.is_upper { size > self.limit } else { size < self.limit })
                || (self.is_exclusive && size == self.limit)
        })
    }
}

impl Schema {
    pub fn read(schema: &Value) -> Self {
        let inner = |keyword| schema.get(keyword).filter(|inner| **inner != false).map(Self::read).map(Box::new);
        let branches = |keyword| schema.get(keyword).map(|all| list(all).iter().map(Self::read).collect());
        let read = Self {
            value_type: ValueType::read(schema),
            format: Format::read(schema),
            nullable: schema["nullable"] == true,
            embedded: schema["x-kubernetes-embedded-resource"] == true,
            keeps_unknown: schema["x-kubernetes-preserve-unknown-fields"] == true,
            default: schema.get("default").cloned(),
            list_type: match schema["x-kubernetes-list-type"].as_str() {
                Some("set") => ListType::Set,
                Some("map") => ListType::Map(strings(&schema["x-kubernetes-list-map-keys"])),
                _ => ListType::Atomic,
            },
            is_atomic: schema["x-kubernetes-map-type"] == "atomic",
            pattern: schema["pattern"].as_str().and_then(compile),
            factor: schema["multipleOf"].as_f64().filter(|factor| *factor > 0.0),
            allowed: schema.get("enum").cloned(),
            bounds: bounds(schema),
            required: strings(&schema["required"]),
            properties: properties(schema).map(|(name, field)| (name.clone(), Self::read(field))).collect(),
            other_properties: inner("additionalProperties"),
            items: inner("items"),
            all_of: branches("allOf").unwrap_or_default(),
            any_of: branches("anyOf"),
            one_of: branches("oneOf"),
            not: inner("not"),
            rules: Rule::all_of(schema),
            has_rules: false,
        };
        let mut parts = read.properties.values().chain(read.other_properties.as_deref()).chain(read.items());
        let has_rules =
            !read.rules.is_empty() || parts.any(|part| part.has_rules) || read.all_of.iter().any(|part| part.has_rules);
        Self { has_rules, ..read }
    }

    pub fn field(&self, name: &str) -> Option<&Self> {
        self.properties.get(name).or(self.other_properties.as_deref())
    }

    pub fn declares(&self, name: &str) -> bool {
        self.properties.contains_key(name)
    }

    pub fn items(&self) -> Option<&Self> {
        self.items.as_deref()
    }

    /// Drops the fields that the schema does not know, and fills in its defaults.
    pub fn shape(&self, fields: &mut Map<String, Value>) {
        self.shape_fields(fields, self.embedded, Defaults::Filled);
    }

    /// The same for a whole object.
    pub fn shape_root(&self, fields: &mut Map<String, Value>) {
        self.shape_fields(fields, true, Defaults::Filled);
    }

    /// Only drops, from a whole object.
    pub fn prune_root(&self, fields: &mut Map<String, Value>) {
        self.shape_fields(fields, true, Defaults::Left);
    }

    fn shape_fields(&self, fields: &mut Map<String, Value>, has_envelope: bool, defaults: Defaults) {
        let is_envelope = |name: &str| has_envelope && ENVELOPE.contains(&name);
        fields.retain(|name, value| match self.field(name) {
            Some(field) => {
                if !is_envelope(name) {
                    field.shape_value(value, defaults);
                }
                !value.is_null() || field.nullable
            }
            None => is_envelope(name) || self.keeps_unknown,
        });
        for (name, field) in self.properties.iter().filter(|_| defaults == Defaults::Filled) {
            if let Some(mut default) = field.default.as_ref().filter(|_| !fields.contains_key(name)).cloned() {
                if !is_envelope(name) {
                    field.shape_value(&mut default, defaults);
                }
                fields.insert(name.clone(), default);
            }
        }
    }

    fn shape_value(&self, value: &mut Value, defaults: Defaults) {
        match (value, &self.items) {
            (Value::Object(fields), _) => self.shape_fields(fields, self.embedded, defaults),
            (Value::Array(items), Some(schema)) => items.iter_mut().for_each(|item| schema.shape_value(item, defaults)),
            _ => {}
        }
    }
}
