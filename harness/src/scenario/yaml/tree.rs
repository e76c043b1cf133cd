//! A YAML document with its aliases and merge keys resolved, in which each part knows where it was written.

use std::{ops::Range, rc::Rc};

use serde_json::Value;

use super::plain;
use crate::scenario::{
    Mistake,
    mistake::{Focus, Segment},
};

/// A stretch of a file, in characters.
pub type Extent = Range<usize>;

/// An alias is a clone, which shares its anchor's content and extent.
#[derive(Clone)]
pub struct Node {
    pub(super) extent: Extent,
    pub(super) content: Content,
}

#[derive(Clone)]
pub(super) enum Content {
    Scalar(Value),
    List(Rc<[Node]>),
    Map(Rc<[Entry]>),
}

#[derive(Clone)]
pub(super) struct Entry {
    pub key: String,
    pub extent: Extent,
    pub value: Node,
}

impl Node {
    pub fn value(&self) -> Value {
        match &self.content {
            Content::Scalar(value) => value.clone(),
            Content::List(items) => items.iter().map(Self::value).collect(),
            Content::Map(entries) => entries.iter().map(|entry| (&entry.key, entry.value.value())).collect(),
        }
    }

    /// The offending text, or the nearest to it that the file has: a default has no text.
    pub fn extent_of(&self, mistake: &Mistake) -> Extent {
        let (mut node, mut key) = (self, None);
        for segment in &mistake.0.path {
            let next = match segment {
                Segment::Key(name) => node.entry(name).map(|entry| (&entry.value, Some(&entry.extent))),
                Segment::Index(index) => node.items().get(*index).map(|item| (item, None)),
            };
            let Some(next) = next else { break };
            (node, key) = next;
        }
        let focused = match &mistake.0.focus {
            Focus::Whole => None,
            Focus::Keys(keys) => keys.iter().filter_map(|key| Some(&node.entry(key)?.extent)).max_by_key(|it| it.start),
            Focus::Text(text) => node.find(&|it| it == text).or_else(|| node.find(&|it| it.contains(text))),
        };
        let is_scalar = matches!(&node.content, Content::Scalar(value) if !value.is_null());
        focused.or(key.filter(|_| !is_scalar)).unwrap_or(&node.extent).clone()
    }

    /// The first scalar or key within it that fits.
    fn find(&self, fits: &dyn Fn(&str) -> bool) -> Option<&Extent> {
        match &self.content {
            Content::Scalar(value) => fits(&plain::text(value)?).then_some(&self.extent),
            Content::List(items) => items.iter().find_map(|item| item.find(fits)),
            Content::Map(entries) => (entries.iter().find_map(|entry| entry.value.find(fits)))
                .or_else(|| entries.iter().find(|entry| fits(&entry.key)).map(|entry| &entry.extent)),
        }
    }

    fn entry(&self, key: &str) -> Option<&Entry> {
        let Content::Map(entries) = &self.content else { return None };
        entries.iter().find(|entry| entry.key == key)
    }

    fn items(&self) -> &[Self] {
        if let Content::List(items) = &self.content { items } else { &[] }
    }
}
