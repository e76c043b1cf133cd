//! The part of an assertion that says what a value may be.

use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::{Field, Selector};
use crate::{
    kubernetes::{ObjectKind, ObjectRef},
    parse::{ParseError, read},
};

/// A value, or a map with `equals`, `atLeast` or `atMost`. In place of any value, `{object, field}` reads one.
#[derive(Clone, Debug)]
pub struct Bound(Vec<(Relation, Operand)>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Relation {
    Equals,
    AtLeast,
    AtMost,
}

#[derive(Clone, Debug)]
enum Operand {
    Given(Value),
    Read(Selector, Field),
}

impl Operand {
    fn read(value: Value) -> Result<Self, ParseError> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Keys {
            object: ObjectRef,
            field: Field,
        }

        if value["object"].is_null() {
            return Ok(Self::Given(value));
        }
        read(&value).map(|Keys { object, field }| Self::Read(object.into(), field))
    }

    fn is_numeric(&self) -> bool {
        matches!(self, Self::Given(Value::Number(_)) | Self::Read(..))
    }
}

impl Bound {
    pub(super) fn is_numeric(&self) -> bool {
        self.0.iter().all(|(_, operand)| operand.is_numeric())
    }

    /// Whether it says outright that there are to be none.
    pub fn is_zero(&self) -> bool {
        matches!(&self.0[..], [(Relation::Equals | Relation::AtMost, Operand::Given(value))] if *value == 0)
    }

    pub(super) fn kinds(&self) -> impl Iterator<Item = ObjectKind> {
        self.0.iter().filter_map(|(_, operand)| match operand {
            Operand::Read(selector, _) => Some(selector.kind),
            Operand::Given(_) => None,
        })
    }

    /// What the value should be, in words, if it is not. `find` gives the object that an operand reads.
    pub fn breach<'a>(&'a self, value: &Value, find: impl Fn(&Selector) -> Option<&'a Value>) -> Option<String> {
        self.0.iter().find_map(|(relation, operand)| {
            let (wanted, source) = match operand {
                Operand::Given(wanted) => (Some(wanted), None),
                Operand::Read(selector, field) => (
                    find(selector).map(|object| field.of(object)).filter(|value| !value.is_null()),
                    Some((selector, field)),
                ),
            };
            let order = wanted.and_then(|wanted| value.as_f64()?.partial_cmp(&wanted.as_f64()?));
            let (holds, words) = match relation {
                Relation::Equals => (order.map_or(wanted == Some(value), |order| order.is_eq()), ""),
                Relation::AtLeast => (order.is_some_and(|order| order.is_ge()), "at least "),
                Relation::AtMost => (order.is_some_and(|order| order.is_le()), "at most "),
            };
            (!holds).then(|| {
                let source = source.map(|(selector, field)| format!(" ({field} of {selector})")).unwrap_or_default();
                format!("{words}{}{source}", wanted.map_or("a value that is missing".into(), ToString::to_string))
            })
        })
    }
}

impl<'de> Deserialize<'de> for Bound {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let term = |(key, value): (String, Value)| {
            let relation = match &*key {
                "equals" => Relation::Equals,
                "atLeast" => Relation::AtLeast,
                "atMost" => Relation::AtMost,
                _ => return Err(ParseError::unknown_key(&key, ["equals", "atLeast", "atMost", "object"])),
            };
            match Operand::read(value).map_err(|error| error.within(&*key))? {
                operand if relation == Relation::Equals || operand.is_numeric() => Ok((relation, operand)),
                _ => Err(ParseError::at(&key, "it must be a number")),
            }
        };
        let terms = match Value::deserialize(deserializer)? {
            Value::Object(keys) if !keys.is_empty() && !keys.contains_key("object") => {
                keys.into_iter().map(term).collect()
            }
            value => Operand::read(value).map(|operand| vec![(Relation::Equals, operand)]),
        };
        terms.map(Self).map_err(ParseError::raise)
    }
}
