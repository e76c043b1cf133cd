//! Lists of the types `set` and `map`: their order makes no difference, and `+` merges them.

use cel::{
    ExecutionError,
    common::{
        traits::{Adder, Container, Indexer, Iterable, Sizer, Zeroer},
        types::{CelList, CelString, Kind, Type},
        value::CowVal,
    },
};

use super::{Boxed, Val, are_equal, items};

#[derive(Clone, Debug)]
pub struct KeyedList<'v> {
    pub items: CelList<'v>,
    /// The fields that tell items apart. A set has none.
    pub keys: &'v [String],
}

impl KeyedList<'_> {
    fn is_same_item(&self, ours: &dyn Val, theirs: &dyn Val) -> bool {
        let (Some(ours), Some(theirs)) = (ours.as_indexer().filter(|_| !self.keys.is_empty()), theirs.as_indexer())
        else {
            return are_equal(ours, theirs);
        };
        self.keys
            .iter()
            .map(|key| CelString::from(key.as_str()))
            .all(|key| ours.get(&key).ok() == theirs.get(&key).ok())
    }
}

impl Val for KeyedList<'_> {
    fn get_type(&self) -> &Type {
        Self::cel_type()
    }

    fn cel_type() -> &'static Type {
        CelList::cel_type()
    }

    fn as_adder<'b, 'w>(&'b self) -> Option<&'b (dyn Adder + 'w)>
    where
        Self: 'w,
    {
        Some(self)
    }

    fn as_container(&self) -> Option<&dyn Container> {
        self.items.as_container()
    }

    fn as_indexer<'b, 'w>(&'b self) -> Option<&'b (dyn Indexer + 'w)>
    where
        Self: 'w,
    {
        self.items.as_indexer()
    }

    fn as_iterable<'b, 'w>(&'b self) -> Option<&'b (dyn Iterable + 'w)>
    where
        Self: 'w,
    {
        self.items.as_iterable()
    }

    fn as_sizer(&self) -> Option<&dyn Sizer> {
        self.items.as_sizer()
    }

    fn as_zeroer(&self) -> Option<&dyn Zeroer> {
        self.items.as_zeroer()
    }

    fn equals(&self, other: &dyn Val) -> bool {
        let ours = self.items.inner();
        // An item has most often kept its place, so the search starts there.
        let is_held = |(at, item)| ours[at..].iter().chain(&ours[..at]).any(|held| are_equal(held.as_ref(), item));
        other.get_type().kind() == Kind::List
            && items(other).count() == ours.len()
            && items(other).enumerate().all(is_held)
    }

    fn clone_as_boxed<'w>(&self) -> Boxed<'w>
    where
        Self: 'w,
    {
        Box::new(self.clone())
    }
}

impl Adder for KeyedList<'_> {
    fn add<'b, 'w>(&'b self, other: &(dyn Val + 'w)) -> Result<CowVal<'b, 'w>, ExecutionError>
    where
        Self: 'w,
    {
        if other.get_type().kind() != Kind::List {
            return self.items.add(other);
        }
        let mut merged: Vec<Boxed<'w>> = self.items.inner().iter().map(|item| item.clone_as_boxed()).collect();
        for item in items(other) {
            match merged.iter_mut().find(|held| self.is_same_item(held.as_ref(), item)) {
                Some(held) => *held = item.clone_as_boxed(),
                None => merged.push(item.clone_as_boxed()),
            }
        }
        Ok(CowVal::owned(KeyedList { items: merged.into(), keys: self.keys }))
    }
}
