//! A set of fields, as a tree whose steps are spelt as in `FieldsV1`: `f:name`, `k:{"key":1}` and `v:"value"`.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct FieldSet {
    /// Whether the field that leads here is in the set, and not only some of those below it.
    pub is_member: bool,
    /// None is empty.
    children: BTreeMap<String, FieldSet>,
}

impl FieldSet {
    pub fn member() -> Self {
        Self { is_member: true, ..Self::default() }
    }

    pub fn read(fields: &Value) -> Self {
        let mut set = Self::default();
        for (step, inner) in fields.as_object().into_iter().flatten() {
            match inner.as_object() {
                _ if step == "." => set.is_member = true,
                Some(below) if !below.is_empty() => set.put(step.clone(), Self::read(inner)),
                _ => set.put(step.clone(), Self::member()),
            }
        }
        set
    }

    pub fn write(&self) -> Value {
        let itself = (self.is_member && !self.children.is_empty()).then(|| (".".into(), Map::new().into()));
        itself.into_iter().chain(self.children.iter().map(|(step, child)| (step.clone(), child.write()))).collect()
    }

    pub fn is_empty(&self) -> bool {
        !self.is_member && self.children.is_empty()
    }

    pub fn child(&self, step: &str) -> Option<&Self> {
        self.children.get(step)
    }

    pub fn put(&mut self, step: String, child: Self) {
        if !child.is_empty() {
            self.children.insert(step, child);
        }
    }

    pub fn take(&mut self, step: &str) -> Self {
        self.children.remove(step).unwrap_or_default()
    }

    pub fn add(&mut self, other: &Self) {
        self.is_member |= other.is_member;
        for (step, child) in &other.children {
            self.children.entry(step.clone()).or_default().add(child);
        }
    }

    pub fn subtract(&mut self, other: &Self) {
        self.is_member &= !other.is_member;
        self.children.retain(|step, child| {
            other.child(step).into_iter().for_each(|taken| child.subtract(taken));
            !child.is_empty()
        });
    }

    pub fn shared_with(&self, other: &Self) -> Self {
        let mut shared = Self { is_member: self.is_member && other.is_member, ..Self::default() };
        for (step, child) in &self.children {
            if let Some(theirs) = other.child(step) {
                shared.put(step.clone(), child.shared_with(theirs));
            }
        }
        shared
    }

    /// The members as messages name them, the nearer ones first.
    pub fn paths(&self) -> Vec<String> {
        let near = self.children.iter().filter(|(_, child)| child.is_member).map(|(step, _)| spell(step));
        let far = (self.children.iter())
            .flat_map(|(step, child)| child.paths().into_iter().map(move |rest| spell(step) + &rest));
        near.chain(far).collect()
    }
}

/// A step as messages have it: `.name`, `[key=1]` or `[="value"]`.
pub fn spell(step: &str) -> String {
    match step.split_once(':') {
        Some(("k", key)) => {
            let fields: BTreeMap<String, Value> = serde_json::from_str(key).unwrap_or_default();
            format!("[{}]", fields.iter().map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join(","))
        }
        Some(("v", value)) => format!("[={value}]"),
        Some((_, name)) => format!(".{name}"),
        None => step.into(),
    }
}
