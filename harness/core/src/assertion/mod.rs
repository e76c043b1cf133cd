//! The `assert` key: what must be true of objects, and of the number of disruptions.

mod bound;
mod expression;
mod field;

use std::{collections::BTreeMap, fmt};

pub use bound::Bound;
pub(crate) use expression::COMPILER;
pub use expression::{Compiler, Evaluator, Expression, Undecided};
pub use field::Field;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::{
    kubernetes::{Condition, ObjectKind, ObjectRef, is_part_of_cluster},
    parse::{Labels, ParseError, Span, Unread, UnreadKeys, read, read_keys, scalar, yaml::flow},
    state::{CheckName, Reason},
    text::intern,
};

#[derive(Clone, Debug)]
pub struct Assertion {
    /// The reason code of its violation.
    pub id: Option<Reason>,
    pub subject: Subject,
    pub period: Period,
    /// Its keys on one line, in a fixed order, so that it is known wherever it stands in the list.
    pub text: String,
}

#[derive(Clone, Debug)]
pub enum Subject {
    Objects { selector: Selector, test: Box<Test>, count: Option<Bound> },
    Disruptions(Bound),
}

/// When it must hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Period {
    AtTheEnd,
    OnceMet,
    From(Span),
}

/// Some objects. A part that is left out matches any.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a map with kind, and perhaps labels and namespace")]
pub struct Selector {
    pub kind: ObjectKind,
    /// Only those of this name.
    pub name: Option<String>,
    /// Only those in this namespace.
    pub namespace: Option<String>,
    /// Only those with these labels.
    #[serde(default, deserialize_with = "scalar::labels")]
    #[schemars(with = "Labels")]
    pub labels: BTreeMap<String, String>,
}

/// What is asked of one object.
#[derive(Clone, Debug)]
pub struct Test {
    pub condition: Option<Condition>,
    pub field: Option<(Field, Bound)>,
    pub cel: Option<Expression>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "an assertion: a map with object, objects or disruptions")]
#[schemars(extend("anyOf" = [{"required": ["object"]}, {"required": ["objects"]}, {"required": ["disruptions"]}]))]
pub(super) struct Keys {
    /// Replaces its violation's reason code.
    id: Option<String>,
    object: Option<ObjectRef>,
    objects: Option<Selector>,
    /// How many pods and PVCs the operator may delete in the whole run.
    disruptions: Option<Bound>,
    condition: Option<Condition>,
    field: Option<Field>,
    /// What `field` must hold.
    #[serde(default, deserialize_with = "even_null")]
    is: Option<Bound>,
    /// A CEL expression that must be true of the object, which it calls `self`.
    cel: Option<String>,
    /// How many of the objects must pass. Without it all must, and there must be one.
    count: Option<Bound>,
    /// It must hold after every change, from when it first does.
    #[serde(default)]
    throughout: bool,
    /// With `throughout`, it must hold from this time on.
    from: Option<Span>,
}

fn even_null<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Bound>, D::Error> {
    Bound::deserialize(deserializer).map(Some)
}

impl<'de> Deserialize<'de> for Assertion {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Unread(mut given) = UnreadKeys::deserialize(deserializer)?;
        let keys = read_keys::<Keys>(&given).map_err(ParseError::raise)?;
        let assertion = Self::try_from(keys).map_err(ParseError::raise)?;
        given.remove("id");
        let mut meaning = read::<Value>(&given.into()).map_err(ParseError::raise)?;
        meaning.sort_all_objects();
        Ok(Self { text: flow(&meaning), ..assertion })
    }
}

impl TryFrom<Keys> for Assertion {
    type Error = ParseError;

    fn try_from(keys: Keys) -> Result<Self, ParseError> {
        let Keys { id, object, objects, disruptions, condition, field, is, cel, count, throughout, from } = keys;
        let refuse = |cause: &str, keys: &[&str]| Err(ParseError::new(cause).on_keys(keys.iter().copied()));
        let bad_id =
            |id| ParseError::at("id", format_args!("{id:?} cannot be a reason code: use a-z, 0-9 and hyphens"));
        let code = id.map(|id| reason_code(&id).ok_or_else(|| bad_id(id))).transpose()?;
        let period = match (throughout, from) {
            (false, None) => Period::AtTheEnd,
            (false, Some(_)) => return refuse("`from` needs `throughout: true`", &["from"]),
            (true, from) => from.map_or(Period::OnceMet, Period::From),
        };
        if field.is_some() != is.is_some() {
            return refuse("`field` and `is` go together", &["field", "is"]);
        }
        for (key, bound) in [("count", &count), ("disruptions", &disruptions)] {
            if bound.as_ref().is_some_and(|bound| !bound.is_numeric()) {
                return refuse(&format!("{key} must be a number, or a map with atLeast or atMost"), &[key]);
            }
        }
        let object = object.map(Selector::from);
        for selector @ Selector { kind, name, namespace, .. } in object.iter().chain(&objects) {
            if let Some(namespace) = namespace
                && is_part_of_cluster(kind.name(), namespace, name.as_deref().unwrap_or_default())
            {
                let cause =
                    format!("the simulator has none of the cluster's own objects, so {selector} is not watched");
                return Err(ParseError::new(cause).on_text(namespace));
            }
        }
        let cel = cel.map(|text| expression::compile(text).map_err(|why| ParseError::at("cel", why))).transpose()?;
        let has_measure = field.is_some() || cel.is_some() || count.is_some();
        let subject = match (object, objects, disruptions) {
            (None, None, Some(_)) if has_measure || condition.is_some() || throughout => {
                let others = ["condition", "field", "cel", "count", "throughout"];
                return refuse("an assertion on disruptions takes no other key but id", &others);
            }
            (None, None, Some(bound)) => Subject::Disruptions(bound),
            (Some(selector), None, None) | (None, Some(selector), None) => match condition {
                None if !has_measure => {
                    return refuse("it asks nothing of the objects: add condition, field, cel or count", &[]);
                }
                Some(Condition::Deleted) if has_measure => {
                    return refuse("`condition: deleted` takes no field, cel or count", &["field", "cel", "count"]);
                }
                _ => {
                    Subject::Objects { selector, test: Box::new(Test { condition, field: field.zip(is), cel }), count }
                }
            },
            _ => {
                let subjects = ["object", "objects", "disruptions"];
                return refuse("an assertion needs exactly one of object, objects and disruptions", &subjects);
            }
        };
        Ok(Self { id: code.map(|code| ASSERTIONS.reason(code)), subject, period, text: String::new() })
    }
}

/// `None` unless the text is fit for a file's name and for a report.
pub(crate) fn reason_code(text: &str) -> Option<&'static str> {
    let fits = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-';
    ((1..=63).contains(&text.len()) && text.bytes().all(fits)).then(|| intern(text))
}

impl Assertion {
    /// The kinds of all the objects that it looks at.
    pub fn kinds(&self) -> Vec<ObjectKind> {
        match &self.subject {
            Subject::Disruptions(bound) => bound.kinds().collect(),
            Subject::Objects { selector, test, count } => {
                let bounds = count.iter().chain(test.field.iter().map(|(_, bound)| bound));
                bounds.flat_map(Bound::kinds).chain([selector.kind]).collect()
            }
        }
    }
}

impl From<ObjectRef> for Selector {
    fn from(ObjectRef { kind, name, namespace }: ObjectRef) -> Self {
        Self { kind, name: Some(name), namespace, labels: BTreeMap::new() }
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.kind)?;
        self.name.iter().try_for_each(|name| write!(f, "/{name}"))?;
        self.labels.iter().try_for_each(|(key, value)| write!(f, " {key}={value}"))?;
        self.namespace.iter().try_for_each(|namespace| write!(f, " in {namespace}"))
    }
}

/// The check that judges them.
pub const ASSERTIONS: CheckName = CheckName("assertions");
