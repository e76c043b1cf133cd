//! Builds trees from a text, within the limits on nesting and on what aliases repeat.

use std::collections::{BTreeMap, BTreeSet};

use granit_parser::{ErrorKind, Event, Options, Parser, ScalarStyle, ScanError, StrInput, Tag};
use serde_json::Value;

use super::{
    plain,
    tree::{Content, Entry, Extent, Node},
};
use crate::scenario::{Mistake, limits};

const MERGE: &str = "<<";
const CORE_TAGS: &str = "tag:yaml.org,2002:";

#[derive(Debug, thiserror::Error)]
pub enum BadYaml {
    #[error("it is not valid YAML: {0}")]
    Syntax(String),
    #[error("lists and maps are nested deeper than the limit of {}", limits::NESTING)]
    TooDeep,
    #[error("aliases repeat more than the limit of {} values or {} MiB", limits::REPEATED_VALUES, limits::REPEATED_BYTES >> 20)]
    TooRepetitive,
    #[error("this alias has no finished anchor before it in its document")]
    Alias,
    #[error("duplicate key `{key}`")]
    DuplicateKey { key: String, first_line: usize },
    #[error("a key must be text, and not a list or a map")]
    Key,
    #[error("`<<` merges only a map or a list of maps")]
    Merge,
    #[error("the tag {0} has no meaning here")]
    Tag(String),
    #[error("text cannot start with U+FDD0, which is no character")]
    Mark,
}

impl From<BadYaml> for Mistake {
    fn from(error: BadYaml) -> Self {
        let mistake = Self::new(&error);
        match error {
            BadYaml::DuplicateKey { first_line, .. } => {
                mistake.help(format_args!("it is on line {first_line} too: keep one of them"))
            }
            BadYaml::Key => mistake.help("if this is a template, render it first"),
            BadYaml::Tag(_) | BadYaml::Alias => mistake.help("if it is meant as text, put it in quotes"),
            _ => mistake,
        }
    }
}

type Result<T> = std::result::Result<T, (Extent, BadYaml)>;

/// The text's documents, but for empty ones.
pub fn documents(text: &str) -> Result<Vec<Node>> {
    // As libyaml has it, and so kubectl.
    let mut options = Options::default();
    (options.emit_comments, options.block_scalar_eof_without_line_feed) = (false, true);
    let events = Parser::new_from_str_with_options(text, options);
    let mut builder = Builder { events, line: 0, anchors: BTreeMap::new(), repeated: Size::default() };
    let mut documents = Vec::new();
    loop {
        match builder.next()? {
            (Event::StreamEnd, _) => return Ok(documents),
            (Event::StreamStart | Event::DocumentStart(..), _) => {}
            (Event::DocumentEnd, _) => builder.anchors.clear(),
            (event, extent) => {
                let (root, _) = builder.node(event, extent, 0)?;
                documents.extend(Some(root).filter(|root| !matches!(root.content, Content::Scalar(Value::Null))));
            }
        }
    }
}

/// Of a node with its aliases written out.
#[derive(Clone, Copy, Default)]
struct Size {
    values: usize,
    bytes: usize,
    nesting: usize,
}

impl Size {
    const COLLECTION: Self = Self { values: 1, bytes: 0, nesting: 1 };

    fn take_in(&mut self, child: Self) {
        self.values += child.values;
        self.bytes += child.bytes;
        self.nesting = self.nesting.max(child.nesting + 1);
    }
}

struct Builder<'a> {
    events: Parser<'a, StrInput<'a>>,
    /// Of the last event.
    line: usize,
    anchors: BTreeMap<usize, (Node, Size)>,
    repeated: Size,
}

impl<'a> Builder<'a> {
    fn next(&mut self) -> Result<(Event<'a>, Extent)> {
        let next = self.events.next_event().ok_or_else(|| (0..0, BadYaml::Syntax("it ends too soon".into())))?;
        let (event, span) = next.map_err(|error| syntax(&error))?;
        self.line = span.start.line();
        Ok((event, span.start.index()..span.end.index()))
    }

    /// That which starts with this event, inside so many lists and maps.
    fn node(&mut self, event: Event<'a>, extent: Extent, depth: usize) -> Result<(Node, Size)> {
        let refuse = |error| (extent.clone(), error);
        if let Some(tag) = event.tag().filter(|tag| tag.suffix_in_namespace(CORE_TAGS).is_none()) {
            return Err(refuse(BadYaml::Tag(tag.original())));
        }
        let anchor = event.anchor_id();
        let (content, size, end) = match event {
            Event::Alias(anchor) => return self.repeat(anchor, depth).map_err(refuse),
            Event::Scalar(text, style, _, tag) => {
                let value = scalar(&text, style, tag.as_deref()).map_err(refuse)?;
                (Content::Scalar(value), Size { values: 1, bytes: text.len(), nesting: 0 }, extent.end)
            }
            _ if depth >= limits::NESTING => return Err(refuse(BadYaml::TooDeep)),
            Event::SequenceStart(..) => self.list(depth + 1)?,
            Event::MappingStart(..) => self.map(depth + 1)?,
            _ => return Err(refuse(BadYaml::Syntax("a value is missing".into()))),
        };
        let built = (Node { extent: extent.start..end, content }, size);
        self.anchors.extend(anchor.map(|anchor| (anchor, built.clone())));
        Ok(built)
    }

    fn repeat(&mut self, anchor: usize, depth: usize) -> std::result::Result<(Node, Size), BadYaml> {
        let (node, size) = self.anchors.get(&anchor).ok_or(BadYaml::Alias)?;
        self.repeated.take_in(*size);
        if self.repeated.values > limits::REPEATED_VALUES || self.repeated.bytes > limits::REPEATED_BYTES {
            return Err(BadYaml::TooRepetitive);
        }
        if depth + size.nesting > limits::NESTING { Err(BadYaml::TooDeep) } else { Ok((node.clone(), *size)) }
    }

    /// Also gives where it ends.
    fn list(&mut self, depth: usize) -> Result<(Content, Size, usize)> {
        let (mut items, mut size) = (Vec::new(), Size::COLLECTION);
        loop {
            let (item, own) = match self.next()? {
                (Event::SequenceEnd, last) => return Ok((Content::List(items.into()), size, last.end)),
                (event, extent) => self.node(event, extent, depth)?,
            };
            size.take_in(own);
            items.push(item);
        }
    }

    fn map(&mut self, depth: usize) -> Result<(Content, Size, usize)> {
        let (mut entries, mut merged, mut size) = (Vec::new(), Vec::new(), Size::COLLECTION);
        let mut lines = BTreeMap::new();
        let end = loop {
            let (event, extent) = match self.next()? {
                (Event::MappingEnd, last) => break last.end,
                key => key,
            };
            let (line, is_merge) = (self.line, event.scalar() == Some((MERGE, ScalarStyle::Plain)));
            let key = self.key(event, extent.clone(), depth)?;
            if let Some(first_line) = lines.insert(key.clone(), line) {
                return Err((extent, BadYaml::DuplicateKey { key, first_line }));
            }
            let (event, start) = self.next()?;
            let (value, own) = self.node(event, start, depth)?;
            size.take_in(Size { bytes: own.bytes + key.len(), ..own });
            match is_merge {
                true => merged = entries_to_merge(&value).ok_or((extent, BadYaml::Merge))?,
                false => entries.push(Entry { key, extent, value }),
            }
        };
        // Its own keys win, and then those of the earlier map.
        let mut taken: BTreeSet<_> = lines.into_keys().collect();
        entries.extend(merged.into_iter().filter(|entry: &Entry| taken.insert(entry.key.clone())));
        Ok((Content::Map(entries.into()), size, end))
    }

    fn key(&mut self, event: Event<'a>, extent: Extent, depth: usize) -> Result<String> {
        let typed = event.scalar().map(|(text, _)| text.to_owned());
        let (node, _) = self.node(event, extent.clone(), depth)?;
        let Content::Scalar(value) = &node.content else { return Err((extent, BadYaml::Key)) };
        Ok(typed.or_else(|| plain::text(value).map(String::from)).unwrap_or_default())
    }
}

fn entries_to_merge(value: &Node) -> Option<Vec<Entry>> {
    let of_map = |node: &Node| if let Content::Map(entries) = &node.content { Some(entries.to_vec()) } else { None };
    match &value.content {
        Content::List(maps) => Some(maps.iter().map(of_map).collect::<Option<Vec<_>>>()?.concat()),
        _ => of_map(value),
    }
}

fn scalar(text: &str, style: ScalarStyle, tag: Option<&Tag>) -> std::result::Result<Value, BadYaml> {
    let is_typed = match tag.and_then(|tag| tag.suffix_in_namespace(CORE_TAGS)) {
        Some(name) => ["null", "bool", "int", "float"].contains(&&*name),
        None => style == ScalarStyle::Plain,
    };
    match is_typed {
        _ if text.starts_with(plain::MARK) => Err(BadYaml::Mark),
        true => Ok(plain::value(text)),
        false => Ok(text.into()),
    }
}

fn syntax(error: &ScanError) -> (Extent, BadYaml) {
    let at = error.marker().index();
    // The scanner looks ahead, and may come to its own limit first.
    let is_too_deep = matches!(error.kind(), ErrorKind::RecursionLimitExceeded);
    (at..at + 1, if is_too_deep { BadYaml::TooDeep } else { BadYaml::Syntax(error.kind().to_string()) })
}
