//! The `assert` key: what must be true of objects, and of the number of disruptions.

mod bound;

use std::{collections::BTreeMap, fmt};

pub use bound::{Bound, Field};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::{
    Condition, Mistake, ObjectKind, ObjectRef, Span, Unread, UnreadKeys, flow, read, read_keys,
    scalar::{self, Labels},
    setting::intern,
};
use crate::{
    checks::{ASSERTIONS, Reason},
    kubernetes::is_clusters_own,
};

#[derive(Clone, Debug)]
pub struct Assertion {
    /// The reason code of its violation.
    pub id: Option<Reason>,
    pub claim: Claim,
    pub stretch: Stretch,
    /// Its keys on one line, in a fixed order, so that it is known wherever it stands in the list.
    pub text: String,
}

#[derive(Clone, Debug)]
pub enum Claim {
    Objects { choice: Choice, test: Box<Test>, count: Option<Bound> },
    Disruptions(Bound),
}

/// When it must hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stretch {
    AtTheEnd,
    OnceMet,
    From(Span),
}

/// Some objects. A part that is left out matches any.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a map with kind, and perhaps labels and namespace")]
pub struct Choice {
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
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "an assertion: a map with object, objects or disruptions")]
#[schemars(extend("anyOf" = [{"required": ["object"]}, {"required": ["objects"]}, {"required": ["disruptions"]}]))]
pub(super) struct Keys {
    /// Replaces its violation's reason code.
    id: Option<String>,
    object: Option<ObjectRef>,
    objects: Option<Choice>,
    /// How many pods and claims the operator may delete in the whole run.
    disruptions: Option<Bound>,
    condition: Option<Condition>,
    field: Option<Field>,
    /// What `field` must hold.
    #[serde(default, deserialize_with = "even_null")]
    is: Option<Bound>,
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

#[derive(Debug, thiserror::Error)]
pub enum BadAssertion {
    #[error("an assertion needs exactly one of object, objects and disruptions")]
    Subject,
    #[error("`field` and `is` go together")]
    Field,
    #[error("it asks nothing of the objects: add condition, field or count")]
    Empty,
    #[error("an assertion on disruptions takes no other key but id")]
    Disruptions,
    #[error("{0} must be a number, or a map with atLeast or atMost")]
    Number(&'static str),
    #[error("`condition: deleted` takes no field or count")]
    Deleted,
    #[error("the simulator has nothing of the cluster's own in {0}, so that namespace is not watched")]
    Namespace(String),
    #[error("`from` needs `throughout: true`")]
    From,
    #[error("{0:?} cannot be a reason code: use a-z, 0-9 and hyphens")]
    Id(String),
}

impl From<BadAssertion> for Mistake {
    fn from(error: BadAssertion) -> Self {
        let mistake = Self::new(&error);
        match error {
            BadAssertion::Subject => mistake.on_keys(["object", "objects", "disruptions"]),
            BadAssertion::Field => mistake.on_keys(["field", "is"]),
            BadAssertion::Empty => mistake,
            BadAssertion::Disruptions => mistake.on_keys(["condition", "field", "count", "throughout"]),
            BadAssertion::Number(key) => mistake.on_keys([key]),
            BadAssertion::Deleted => mistake.on_keys(["field", "count"]),
            BadAssertion::Namespace(name) => mistake.on_text(&name),
            BadAssertion::From => mistake.on_keys(["from"]),
            BadAssertion::Id(_) => mistake.within("id"),
        }
    }
}

impl<'de> Deserialize<'de> for Assertion {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Unread(mut given) = UnreadKeys::deserialize(deserializer)?;
        let keys = read_keys::<Keys>(&given).map_err(Mistake::raise)?;
        let assertion = Self::try_from(keys).map_err(|error| Mistake::from(error).raise())?;
        given.remove("id");
        let mut meaning = read::<Value>(&given.into()).map_err(Mistake::raise)?;
        meaning.sort_all_objects();
        Ok(Self { text: flow(&meaning), ..assertion })
    }
}

impl TryFrom<Keys> for Assertion {
    type Error = BadAssertion;

    fn try_from(keys: Keys) -> Result<Self, BadAssertion> {
        let Keys { id, object, objects, disruptions, condition, field, is, count, throughout, from } = keys;
        let id = id
            .map(|id| reason_code(&id).map(|code| ASSERTIONS.reason(code)).ok_or(BadAssertion::Id(id)))
            .transpose()?;
        let stretch = match (throughout, from) {
            (false, None) => Stretch::AtTheEnd,
            (false, Some(_)) => return Err(BadAssertion::From),
            (true, from) => from.map_or(Stretch::OnceMet, Stretch::From),
        };
        if field.is_some() != is.is_some() {
            return Err(BadAssertion::Field);
        }
        for (key, bound) in [("count", &count), ("disruptions", &disruptions)] {
            bound.as_ref().filter(|it| !it.is_numeric()).map_or(Ok(()), |_| Err(BadAssertion::Number(key)))?;
        }
        let mut namespaces =
            object.iter().flat_map(|it| &it.namespace).chain(objects.iter().flat_map(|it| &it.namespace));
        namespaces.find(|it| is_clusters_own(it)).map_or(Ok(()), |it| Err(BadAssertion::Namespace(it.clone())))?;
        let has_measure = field.is_some() || count.is_some();
        let claim = match (object.map(Choice::from), objects, disruptions) {
            (None, None, Some(_)) if has_measure || condition.is_some() || throughout => Err(BadAssertion::Disruptions),
            (None, None, Some(bound)) => Ok(Claim::Disruptions(bound)),
            (Some(choice), None, None) | (None, Some(choice), None) => match condition {
                None if !has_measure => Err(BadAssertion::Empty),
                Some(Condition::Deleted) if has_measure => Err(BadAssertion::Deleted),
                _ => Ok(Claim::Objects { choice, test: Box::new(Test { condition, field: field.zip(is) }), count }),
            },
            _ => Err(BadAssertion::Subject),
        };
        Ok(Self { id, claim: claim?, stretch, text: String::new() })
    }
}

/// `None` unless the text is fit for a file's name and for a report.
pub fn reason_code(text: &str) -> Option<&'static str> {
    let fits = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-';
    ((1..=63).contains(&text.len()) && text.bytes().all(fits)).then(|| intern(text))
}

impl Assertion {
    /// The kinds of all the objects that it looks at.
    pub fn kinds(&self) -> Vec<ObjectKind> {
        match &self.claim {
            Claim::Disruptions(bound) => bound.kinds().collect(),
            Claim::Objects { choice, test, count } => {
                let bounds = count.iter().chain(test.field.iter().map(|(_, bound)| bound));
                bounds.flat_map(Bound::kinds).chain([choice.kind]).collect()
            }
        }
    }
}

impl From<ObjectRef> for Choice {
    fn from(ObjectRef { kind, name, namespace }: ObjectRef) -> Self {
        Self { kind, name: Some(name), namespace, labels: BTreeMap::new() }
    }
}

impl fmt::Display for Choice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.kind)?;
        self.name.iter().try_for_each(|name| write!(f, "/{name}"))?;
        self.labels.iter().try_for_each(|(key, value)| write!(f, " {key}={value}"))?;
        self.namespace.iter().try_for_each(|namespace| write!(f, " in {namespace}"))
    }
}
