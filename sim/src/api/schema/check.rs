//! Holding a value to a schema.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{Bound, NO_FIELD, Schema, list, place::Place};
use crate::api::{Problems, apply::Layout};

/// With room for the error of binary fractions, in which 0.3 is no multiple of 0.1.
fn is_multiple(number: f64, factor: f64) -> bool {
    let times = number / factor;
    (times - times.round()).abs() < 1e-9
}

impl Schema {
    /// Notes each way in which `value` breaks the schema, except in the parts that are as they were in `old`.
    pub fn check(&self, value: &Value, old: Option<&Value>, problems: &mut Problems) {
        self.check_at(Place::Root, value, old, problems);
    }

    fn check_at(&self, place: Place<'_>, value: &Value, old: Option<&Value>, problems: &mut Problems) {
        if (value.is_null() && self.nullable) || old.is_some_and(|old| self.is_unchanged(value, old)) {
            return;
        }
        if !value.is_null() {
            self.check_branches(place, value, problems);
        }
        // A real server takes a list for a string that has a format, as it would a list of bytes.
        if self.format.is_some() && value.is_array() {
            return;
        }
        if !self.value_type.admits(value) {
            return problems.wrong_type(&place.to_string(), value);
        }
        if self.format.zip(value.as_str()).is_some_and(|(format, text)| !format.admits(text)) {
            problems.wrong_type(&place.to_string(), value);
        }
        if let Some(allowed) = self.allowed.as_ref().filter(|allowed| !list(allowed).contains(value)) {
            problems.unsupported(&place.to_string(), value, list(allowed));
        }
        if let Some(Bound { keyword, limit, is_upper, is_exclusive, .. }) =
            self.bounds.iter().find(|bound| bound.is_broken_by(value))
        {
            match *keyword {
                "maxLength" => problems.too_long(&place.to_string(), limit),
                "maxItems" | "maxProperties" => {
                    let count = value.as_object().map_or(list(value).len(), |fields| fields.len());
                    problems.too_many(&place.to_string(), count, limit);
                }
                "minimum" | "maximum" => {
                    let side = if *is_upper { "less" } else { "greater" };
                    let or_equal = if *is_exclusive { "" } else { " or equal to" };
                    let why = format_args!("{place} in body should be {side} than{or_equal} {limit}");
                    problems.invalid(&place.to_string(), value, why);
                }
                _ => problems.invalid(&place.to_string(), value, format_args!("breaks the {keyword} of {limit}")),
            }
        }
        if let Some(pattern) =
            self.pattern.as_ref().filter(|regex| value.as_str().is_some_and(|text| !regex.is_match(text)))
        {
            problems.invalid(&place.to_string(), value, format_args!("{place} in body should match '{pattern}'"));
        }
        if let Some(factor) =
            self.factor.filter(|factor| value.as_f64().is_some_and(|number| !is_multiple(number, *factor)))
        {
            let why = format_args!("{place} in body should be a multiple of {factor}");
            problems.invalid(&place.to_string(), value, why);
        }
        if let Some(schema) = &self.items {
            let mut seen = BTreeSet::new();
            for (index, item) in list(value).iter().enumerate() {
                if Layout::Custom(self).step_to(item).is_some_and(|step| !seen.insert(step)) {
                    problems.duplicate(&Place::Item(&place, index).to_string(), item);
                }
                schema.check_at(Place::Item(&place, index), item, self.old_item(item, old), problems);
            }
        }
        let Some(fields) = value.as_object() else { return };
        for name in self.required.iter().filter(|name| !fields.contains_key(*name)) {
            problems.required(&Place::Field(&place, name).to_string());
        }
        for name in ["apiVersion", "kind"].into_iter().filter(|name| self.embedded && !fields.contains_key(*name)) {
            problems.required(&Place::Field(&place, name).to_string());
        }
        for (name, value) in fields {
            if let Some(field) = self.field(name) {
                field.check_at(Place::Field(&place, name), value, old.and_then(|old| old.get(name)), problems);
            }
        }
    }

    /// A real server names no field for these, and adds what is wrong by the branch that comes closest.
    fn check_branches(&self, place: Place<'_>, value: &Value, problems: &mut Problems) {
        let found_by = |branch: &Self| {
            let mut found = Problems::default();
            branch.check_at(place, value, None, &mut found);
            found
        };
        let mut refuse = |why: &str, found: Vec<Problems>| {
            problems.invalid(NO_FIELD, "", format_args!("\"{place}\" {why}"));
            found.into_iter().for_each(|found| problems.extend(found));
        };
        let closest = |all: Vec<Problems>| Vec::from_iter(all.into_iter().min_by_key(Problems::len));
        if let Some(all) = &self.any_of
            && !all.iter().any(|branch| found_by(branch).is_empty())
        {
            refuse("must validate at least one schema (anyOf)", closest(all.iter().map(found_by).collect()));
        }
        if let Some(all) = &self.one_of {
            let found: Vec<_> = all.iter().map(found_by).collect();
            if found.iter().filter(|found| found.is_empty()).count() != 1 {
                refuse("must validate one and only one schema (oneOf)", closest(found));
            }
        }
        let found: Vec<_> = self.all_of.iter().map(found_by).collect();
        if !found.iter().all(Problems::is_empty) {
            refuse("must validate all the schemas (allOf)", found);
        }
        if self.not.as_deref().is_some_and(|branch| found_by(branch).is_empty()) {
            refuse("must not validate the schema (not)", Vec::new());
        }
    }
}
