//! The parts of an assertion that pick a value out of an object, and say what it may be.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::Choice;
use crate::scenario::{Mistake, ObjectKind, ObjectRef, parsed, read};

/// `status.conditions.0.type`, or a JSON pointer where a key has dots.
#[derive(Clone, Debug)]
pub struct Field {
    text: String,
    pointer: String,
}

impl Field {
    pub fn of<'a>(&self, object: &'a Value) -> &'a Value {
        object.pointer(&self.pointer).unwrap_or(&Value::Null)
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{0:?} is not a field: write it as spec.containers.0.image, or as /metadata/labels/app.kubernetes.io~1name")]
pub struct BadField(String);

impl FromStr for Field {
    type Err = BadField;

    fn from_str(text: &str) -> Result<Self, BadField> {
        let pointer = match text.starts_with('/') {
            true => text.into(),
            false if text.split('.').any(str::is_empty) || text.contains(['[', '{', ' ']) => {
                return Err(BadField(text.into()));
            }
            false => format!("/{}", text.replace('~', "~0").replace('/', "~1").replace('.', "/")),
        };
        Ok(Self { text: text.into(), pointer })
    }
}

impl<'de> Deserialize<'de> for Field {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        parsed(deserializer)
    }
}

impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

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
    Read(Choice, Field),
}

impl Operand {
    fn read(value: Value) -> Result<Self, Mistake> {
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
        self.0.iter().filter_map(|(_, it)| if let Operand::Read(choice, _) = it { Some(choice.kind) } else { None })
    }

    /// What the value should be, in words, if it is not. `find` gives the object that an operand reads.
    pub fn breach<'a>(&'a self, value: &Value, find: impl Fn(&Choice) -> Option<&'a Value>) -> Option<String> {
        self.0.iter().find_map(|(relation, operand)| {
            let (wanted, source) = match operand {
                Operand::Given(wanted) => (Some(wanted), None),
                Operand::Read(choice, field) => {
                    (find(choice).map(|it| field.of(it)).filter(|it| !it.is_null()), Some((choice, field)))
                }
            };
            let order = wanted.and_then(|wanted| value.as_f64()?.partial_cmp(&wanted.as_f64()?));
            let (holds, words) = match relation {
                Relation::Equals => (order.map_or(wanted == Some(value), |order| order.is_eq()), ""),
                Relation::AtLeast => (order.is_some_and(|order| order.is_ge()), "at least "),
                Relation::AtMost => (order.is_some_and(|order| order.is_le()), "at most "),
            };
            (!holds).then(|| {
                let source = source.map(|(choice, field)| format!(" ({field} of {choice})")).unwrap_or_default();
                format!("{words}{}{source}", wanted.map_or("a value that is missing".into(), ToString::to_string))
            })
        })
    }
}

impl<'de> Deserialize<'de> for Bound {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::read(Value::deserialize(deserializer)?).map_err(Mistake::raise)
    }
}

impl Bound {
    fn read(value: Value) -> Result<Self, Mistake> {
        let term = |(key, value): (String, Value)| {
            let relation = match &*key {
                "equals" => Relation::Equals,
                "atLeast" => Relation::AtLeast,
                "atMost" => Relation::AtMost,
                _ => return Err(Mistake::unknown_key(&key, ["equals", "atLeast", "atMost", "object"])),
            };
            match Operand::read(value).map_err(|mistake| mistake.within(&*key))? {
                operand if relation == Relation::Equals || operand.is_numeric() => Ok((relation, operand)),
                _ => Err(Mistake::at(&key, "it must be a number")),
            }
        };
        match value {
            Value::Object(keys) if !keys.is_empty() && !keys.contains_key("object") => {
                keys.into_iter().map(term).collect::<Result<_, _>>().map(Self)
            }
            value => Ok(Self(vec![(Relation::Equals, Operand::read(value)?)])),
        }
    }
}
