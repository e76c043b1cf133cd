//! The structural schema of a custom resource: pruning, defaults and validation.

use std::{collections::BTreeMap, fmt};

use serde_json::{Map, Value};

use super::Problems;

/// Rules that are not checked here, so a definition that has one is refused.
const UNENFORCED: [&str; 3] = ["pattern", "multipleOf", "x-kubernetes-validations"];

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn properties(schema: &Value) -> impl Iterator<Item = (&String, &Value)> {
    schema["properties"].as_object().into_iter().flatten()
}

/// The first rule, at any depth, that [`Schema::check`] would pass over.
pub fn unenforced_rule(schema: &Value) -> Option<&'static str> {
    let single = ["items", "additionalProperties", "not"].into_iter().filter_map(|keyword| schema.get(keyword));
    let branches = ["allOf", "anyOf", "oneOf"].into_iter().flat_map(|keyword| list(&schema[keyword]));
    let mut inner = properties(schema).map(|(_, field)| field).chain(single).chain(branches);
    UNENFORCED.into_iter().find(|rule| schema.get(rule).is_some()).or_else(|| inner.find_map(unenforced_rule))
}

/// An OpenAPI schema, read once so that no write has to look its keywords up. The default allows anything.
#[derive(Default)]
pub struct Schema {
    /// Whether a value has the right type.
    admits: Option<fn(&Value) -> bool>,
    nullable: bool,
    embedded: bool,
    keeps_unknown: bool,
    default: Option<Value>,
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

/// Where a value is. It is spelt out only for an error.
#[derive(Clone, Copy)]
enum Place<'a> {
    Root,
    Field(&'a Place<'a>, &'a str),
    Item(&'a Place<'a>, usize),
}

impl fmt::Display for Place<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Root => Ok(()),
            Self::Field(Self::Root, name) => f.write_str(name),
            Self::Field(parent, name) => write!(f, "{parent}.{name}"),
            Self::Item(parent, index) => write!(f, "{parent}[{index}]"),
        }
    }
}

fn type_rule(schema: &Value) -> Option<fn(&Value) -> bool> {
    fn is_integer(value: &Value) -> bool {
        value.as_f64().is_some_and(|number| number.fract() == 0.0)
    }
    Some(match schema["type"].as_str() {
        Some("object") => Value::is_object,
        Some("array") => Value::is_array,
        Some("string") => Value::is_string,
        Some("boolean") => Value::is_boolean,
        Some("number") => Value::is_number,
        Some("integer") => is_integer,
        _ if schema["x-kubernetes-int-or-string"] == true => |value| is_integer(value) || value.is_string(),
        _ => return None,
    })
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
        Self {
            admits: type_rule(schema),
            nullable: schema["nullable"] == true,
            embedded: schema["x-kubernetes-embedded-resource"] == true,
            keeps_unknown: schema["x-kubernetes-preserve-unknown-fields"] == true,
            default: schema.get("default").cloned(),
            allowed: schema.get("enum").cloned(),
            bounds: bounds(schema),
            required: list(&schema["required"]).iter().filter_map(Value::as_str).map(Into::into).collect(),
            properties: properties(schema).map(|(name, field)| (name.clone(), Self::read(field))).collect(),
            other_properties: inner("additionalProperties"),
            items: inner("items"),
            all_of: branches("allOf").unwrap_or_default(),
            any_of: branches("anyOf"),
            one_of: branches("oneOf"),
            not: inner("not"),
        }
    }

    fn field(&self, name: &str) -> Option<&Self> {
        self.properties.get(name).or(self.other_properties.as_deref())
    }

    /// Drops the fields that the schema does not know, and fills in its defaults.
    pub fn shape(&self, fields: &mut Map<String, Value>) {
        let is_envelope = |name: &str| self.embedded && matches!(name, "apiVersion" | "kind" | "metadata");
        fields.retain(|name, value| match self.field(name) {
            Some(field) => {
                if !is_envelope(name) {
                    field.shape_value(value);
                }
                !value.is_null() || field.nullable
            }
            None => is_envelope(name) || self.keeps_unknown,
        });
        for (name, field) in &self.properties {
            if let Some(mut default) = field.default.as_ref().filter(|_| !fields.contains_key(name)).cloned() {
                if !is_envelope(name) {
                    field.shape_value(&mut default);
                }
                fields.insert(name.clone(), default);
            }
        }
    }

    fn shape_value(&self, value: &mut Value) {
        match (value, &self.items) {
            (Value::Object(fields), _) => self.shape(fields),
            (Value::Array(items), Some(schema)) => items.iter_mut().for_each(|item| schema.shape_value(item)),
            _ => {}
        }
    }

    /// Notes each way in which `value` breaks the schema.
    pub fn check(&self, value: &Value, problems: &mut Problems) {
        self.check_at(Place::Root, value, problems);
    }

    fn check_at(&self, place: Place<'_>, value: &Value, problems: &mut Problems) {
        if value.is_null() && self.nullable {
            return;
        }
        if self.admits.is_some_and(|admits| !admits(value)) {
            return problems.invalid(&place.to_string(), value, "has the wrong type");
        }
        if let Some(allowed) = self.allowed.as_ref().filter(|allowed| !list(allowed).contains(value)) {
            problems.unsupported(&place.to_string(), value, list(allowed));
        }
        if let Some(Bound { keyword, limit, .. }) = self.bounds.iter().find(|bound| bound.is_broken_by(value)) {
            match *keyword {
                "maxLength" => problems.too_long(&place.to_string(), limit),
                _ => problems.invalid(&place.to_string(), value, format_args!("breaks the {keyword} of {limit}")),
            }
        }
        if !self.fits_branches(value) {
            problems.invalid(&place.to_string(), value, "must satisfy the schema's allOf, anyOf, oneOf and not");
        }
        if let Some(schema) = &self.items {
            for (index, item) in list(value).iter().enumerate() {
                schema.check_at(Place::Item(&place, index), item, problems);
            }
        }
        let Some(fields) = value.as_object() else { return };
        for name in self.required.iter().filter(|name| !fields.contains_key(*name)) {
            problems.required(&Place::Field(&place, name).to_string());
        }
        for (name, value) in fields {
            self.field(name).into_iter().for_each(|field| field.check_at(Place::Field(&place, name), value, problems));
        }
    }

    fn fits_branches(&self, value: &Value) -> bool {
        let fits = |branch: &Self| {
            let mut problems = Problems::default();
            branch.check(value, &mut problems);
            problems.is_empty()
        };
        self.all_of.iter().all(fits)
            && self.any_of.as_ref().is_none_or(|all| all.iter().any(fits))
            && self.one_of.as_ref().is_none_or(|all| all.iter().filter(|branch| fits(branch)).count() == 1)
            && !self.not.as_deref().is_some_and(fits)
    }
}
