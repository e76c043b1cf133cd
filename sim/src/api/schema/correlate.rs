//! Finding what a value was before an update.
//!
//! Transition rules compare the two. Ratcheting lets a value that has not changed stay invalid.

use serde_json::Value;

use super::{ListType, Schema, list};

impl Schema {
    /// What an item of this list was. Only the items of a map list can be followed.
    pub(super) fn old_item<'a>(&self, item: &Value, old_list: Option<&'a Value>) -> Option<&'a Value> {
        let ListType::Map(keys) = &self.list_type else { return None };
        list(old_list?).iter().find(|old| keys.iter().all(|key| old.get(key) == item.get(key)))
    }

    /// As on a real server, an object with a field that its schema does not describe counts as changed.
    pub(super) fn is_unchanged(&self, value: &Value, old: &Value) -> bool {
        match (value, old, &self.list_type) {
            (Value::Object(fields), Value::Object(old), _) => {
                let is_kept = |(name, value): (&String, _)| {
                    self.field(name).zip(old.get(name)).is_some_and(|(field, old)| field.is_unchanged(value, old))
                };
                fields.len() == old.len() && fields.iter().all(is_kept)
            }
            (Value::Array(items), Value::Array(old_items), ListType::Map(_)) => {
                let is_kept = |item| {
                    let known = self.items().zip(self.old_item(item, Some(old)));
                    known.is_some_and(|(schema, old)| schema.is_unchanged(item, old))
                };
                items.len() == old_items.len() && items.iter().all(is_kept)
            }
            _ => value == old,
        }
    }
}
