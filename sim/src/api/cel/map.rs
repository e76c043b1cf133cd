//! Objects and maps. The `cel` crate's own map would be walked in a hash's order.

use std::{
    collections::{BTreeMap, btree_map},
    sync::Arc,
};

use cel::{
    ExecutionError,
    common::{
        traits::{self, Container, Indexer, Iterable, Sizer, Zeroer},
        types::{CelBool, CelInt, CelMap, CelString, CelUInt, Type},
        value::CowVal,
    },
};

use super::{Boxed, Val, are_equal, is_map};

/// A field with one of these names is also written with `__` at each end.
const RESERVED: &str = "as break const continue else false for function if import in let loop namespace null package return true var void while";

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Key {
    Bool(bool),
    Number(i128),
    Text(String),
}

impl Key {
    fn of(value: &dyn Val) -> Option<Self> {
        let text = value.downcast_ref::<CelString>().map(|text| Self::Text(text.inner().into()));
        text.or_else(|| Some(Self::Number((*value.downcast_ref::<CelInt>()?.inner()).into())))
            .or_else(|| Some(Self::Number((*value.downcast_ref::<CelUInt>()?.inner()).into())))
            .or_else(|| Some(Self::Bool(*value.downcast_ref::<CelBool>()?.inner())))
    }

    fn into_text(self) -> String {
        match self {
            Self::Bool(flag) => flag.to_string(),
            Self::Number(number) => number.to_string(),
            Self::Text(text) => text,
        }
    }
}

type Entry<'v> = (Boxed<'v>, Boxed<'v>);

#[derive(Clone, Debug)]
pub struct Map<'v> {
    entries: Arc<BTreeMap<Key, Entry<'v>>>,
    /// Whether its keys are the names of fields, which a rule must escape.
    is_object: bool,
}

impl<'v> Map<'v> {
    pub fn new(entries: impl Iterator<Item = Entry<'v>>) -> Self {
        let keyed = entries.filter_map(|entry| Some((Key::of(entry.0.as_ref())?, entry)));
        Self { entries: Arc::new(keyed.collect()), is_object: false }
    }

    pub fn object(fields: impl Iterator<Item = Entry<'v>>) -> Self {
        Self { is_object: true, ..Self::new(fields) }
    }

    /// The name of the field that a rule spells as `escaped`.
    pub fn field_name(escaped: &str) -> String {
        let bare = escaped.strip_prefix("__").and_then(|rest| rest.strip_suffix("__"));
        if let Some(word) = bare.filter(|word| RESERVED.split(' ').any(|reserved| reserved == *word)) {
            return word.into();
        }
        let unescape = |part: &str| part.replace("__dot__", ".").replace("__dash__", "-").replace("__slash__", "/");
        escaped.split("__underscores__").map(unescape).collect::<Vec<_>>().join("__")
    }

    fn find(&self, key: &dyn Val) -> Option<&(dyn Val + 'v)> {
        let key = match Key::of(key)? {
            Key::Text(name) if self.is_object && name.contains("__") => Key::Text(Self::field_name(&name)),
            key => key,
        };
        self.entries.get(&key).map(|(_, value)| value.as_ref())
    }
}

impl Val for Map<'_> {
    fn get_type(&self) -> &Type {
        Self::cel_type()
    }

    fn cel_type() -> &'static Type {
        CelMap::cel_type()
    }

    fn as_container(&self) -> Option<&dyn Container> {
        Some(self)
    }

    fn as_indexer<'b, 'w>(&'b self) -> Option<&'b (dyn Indexer + 'w)>
    where
        Self: 'w,
    {
        Some(self)
    }

    fn as_iterable<'b, 'w>(&'b self) -> Option<&'b (dyn Iterable + 'w)>
    where
        Self: 'w,
    {
        Some(self)
    }

    fn as_sizer(&self) -> Option<&dyn Sizer> {
        Some(self)
    }

    fn as_zeroer(&self) -> Option<&dyn Zeroer> {
        Some(self)
    }

    fn equals(&self, other: &dyn Val) -> bool {
        let Some(values) = other.as_indexer().filter(|_| is_map(other)) else { return false };
        let is_shared = |(key, value): &Entry<'_>| {
            values.get(key.as_ref()).is_ok_and(|theirs| are_equal(value.as_ref(), theirs.as_ref()))
        };
        other.as_sizer().is_some_and(|other| other.size() == self.size()) && self.entries.values().all(is_shared)
    }

    fn clone_as_boxed<'w>(&self) -> Boxed<'w>
    where
        Self: 'w,
    {
        Box::new(self.clone())
    }
}

impl Container for Map<'_> {
    fn contains(&self, key: &dyn Val) -> Result<bool, ExecutionError> {
        Ok(self.find(key).is_some())
    }
}

impl Indexer for Map<'_> {
    fn get<'b, 'w>(&'b self, key: &dyn Val) -> Result<CowVal<'b, 'w>, ExecutionError>
    where
        Self: 'w,
    {
        let value = self.find(key).ok_or_else(|| match Key::of(key) {
            Some(key) => ExecutionError::NoSuchKey(key.into_text().into()),
            None => ExecutionError::no_such_overload("_[_]", vec!["map".into(), key.get_type().name().into()]),
        })?;
        Ok(CowVal::Borrowed(value))
    }

    fn steal<'w>(self: Box<Self>, key: &dyn Val) -> Result<Boxed<'w>, ExecutionError>
    where
        Self: 'w,
    {
        self.get(key).map(CowVal::into_owned)
    }
}

struct Keys<'b, 'v>(btree_map::Values<'b, Key, Entry<'v>>);

impl<'b, 'v: 'w, 'w> traits::Iterator<'b, 'w> for Keys<'b, 'v> {
    fn next(&mut self) -> Option<&'b (dyn Val + 'w)> {
        Some(self.0.next()?.0.as_ref())
    }
}

impl Iterable for Map<'_> {
    fn iter<'b, 'w>(&'b self) -> Box<dyn traits::Iterator<'b, 'w> + 'b>
    where
        Self: 'w,
    {
        Box::new(Keys(self.entries.values()))
    }
}

impl Sizer for Map<'_> {
    fn size(&self) -> CelInt {
        (self.entries.len() as i64).into()
    }
}

impl Zeroer for Map<'_> {
    fn is_zero_value(&self) -> bool {
        self.entries.is_empty()
    }
}
