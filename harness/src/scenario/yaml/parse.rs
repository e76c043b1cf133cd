//! Builds trees from a text, within the limits on nesting and on what aliases repeat.

use std::collections::BTreeMap;

use granit_parser::{ErrorKind, Event, Options, Parser, ScalarStyle, ScanError, StrInput, Tag};
use serde_json::Value;

use super::{
    Dialect, kubectl, plain,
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
    #[error("it is not what its tag !!{0} says")]
    TagMismatch(String),
    #[error("an object can hold no number that is not finite")]
    NotFinite,
    #[error("a key cannot be null")]
    NullKey,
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
            BadYaml::Tag(_) | BadYaml::Alias | BadYaml::NotFinite | BadYaml::NullKey => {
                mistake.help("if it is meant as text, put it in quotes")
            }
            _ => mistake,
        }
    }
}

pub(super) type Result<T> = std::result::Result<T, (Extent, BadYaml)>;

/// The text's documents, but for empty ones. It starts `offset` characters into its file.
pub(super) fn documents_from(text: &str, offset: usize, dialect: Dialect) -> Result<Vec<Node>> {
    // As libyaml has it, and so kubectl.
    let mut options = Options::default();
    (options.emit_comments, options.block_scalar_eof_without_line_feed) = (false, true);
    let events = Parser::new_from_str_with_options(text, options);
    let mut builder = Builder { events, dialect, offset, line: 0, anchors: BTreeMap::new(), repeated: Size::default() };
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
    dialect: Dialect,
    offset: usize,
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
        Ok((event, self.offset + span.start.index()..self.offset + span.end.index()))
    }

    /// That which starts with this event, inside so many lists and maps.
    fn node(&mut self, event: Event<'a>, extent: Extent, depth: usize) -> Result<(Node, Size)> {
        let refuse = |error| (extent.clone(), error);
        let own_tag = event.tag().filter(|tag| tag.suffix_in_namespace(CORE_TAGS).is_none());
        if let Some(tag) = own_tag.filter(|_| self.dialect == Dialect::Scenario) {
            return Err(refuse(BadYaml::Tag(tag.original())));
        }
        let anchor = event.anchor_id();
        let (content, size, end) = match event {
            Event::Alias(anchor) => return self.repeat(anchor, depth).map_err(refuse),
            Event::Scalar(text, style, _, tag) => {
                let content = scalar(&text, style, tag.as_deref(), self.dialect).map_err(refuse)?;
                (content, Size { values: 1, bytes: text.len(), nesting: 0 }, extent.end)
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
        let (mut entries, mut size, is_kubectl) = (Vec::new(), Size::COLLECTION, self.dialect == Dialect::Kubectl);
        let mut lines = BTreeMap::new();
        let end = loop {
            let (event, extent) = match self.next()? {
                (Event::MappingEnd, last) => break last.end,
                key => key,
            };
            let (line, is_merge) = (self.line, event.scalar() == Some((MERGE, ScalarStyle::Plain)));
            let key = self.key(event, extent.clone(), depth)?;
            // kubectl lets the later one win. At the top that loses a whole object, whose `---` was forgotten.
            let must_be_unique = !is_kubectl || (depth == 1 && !is_merge);
            if let Some(first_line) = lines.insert(key.clone(), line).filter(|_| must_be_unique) {
                return Err((extent, BadYaml::DuplicateKey { key, first_line }));
            }
            let (event, start) = self.next()?;
            let (value, own) = self.node(event, start, depth)?;
            size.take_in(Size { bytes: own.bytes + key.len(), ..own });
            if !is_merge {
                entries.push(Entry { key, extent, value });
                continue;
            }
            // The standard lets a map's own keys win over merged ones, and kubectl whichever come later.
            let at = if is_kubectl { entries.len() } else { 0 };
            entries.splice(at..at, entries_to_merge(&value).ok_or((extent, BadYaml::Merge))?.into_iter().rev());
        };
        Ok((Content::Map(last_of_each_key(entries).into()), size, end))
    }

    fn key(&mut self, event: Event<'a>, extent: Extent, depth: usize) -> Result<String> {
        let typed = event.scalar().map(|(text, style)| (text.to_owned(), style == ScalarStyle::Plain));
        let is_resolved = self.dialect == Dialect::Kubectl && event.tag().is_none();
        let (node, _) = self.node(event, extent.clone(), depth)?;
        match (typed, &node.content) {
            (_, Content::List(_) | Content::Map(_)) => Err((extent, BadYaml::Key)),
            (Some((text, true)), _) if is_resolved => kubectl::key(&text).map_err(|error| (extent, error)),
            (Some((text, _)), _) => Ok(text),
            (None, _) => Ok(plain::text(&node.value()).unwrap_or_default().into()),
        }
    }
}

fn last_of_each_key(entries: Vec<Entry>) -> Vec<Entry> {
    let last: BTreeMap<_, _> = entries.iter().enumerate().map(|(index, entry)| (entry.key.clone(), index)).collect();
    entries
        .into_iter()
        .enumerate()
        .filter(|(index, entry)| last[&entry.key] == *index)
        .map(|(_, entry)| entry)
        .collect()
}

fn entries_to_merge(value: &Node) -> Option<Vec<Entry>> {
    let of_map = |node: &Node| if let Content::Map(entries) = &node.content { Some(entries.to_vec()) } else { None };
    match &value.content {
        Content::List(maps) => Some(maps.iter().map(of_map).collect::<Option<Vec<_>>>()?.concat()),
        _ => of_map(value),
    }
}

fn scalar(
    text: &str,
    style: ScalarStyle,
    tag: Option<&Tag>,
    dialect: Dialect,
) -> std::result::Result<Content, BadYaml> {
    let is_plain = style == ScalarStyle::Plain && tag.is_none();
    let name = tag.and_then(|tag| tag.suffix_in_namespace(CORE_TAGS));
    let is_typed = is_plain || matches!(name.as_deref(), Some("null" | "bool" | "int" | "float"));
    Ok(match dialect {
        _ if text.starts_with(plain::MARK) => return Err(BadYaml::Mark),
        Dialect::Kubectl => Content::Scalar(kubectl::value(text, is_plain, name.as_deref())?),
        Dialect::Scenario if is_typed && plain::is_disputed(text) => Content::Disputed(text.into()),
        Dialect::Scenario if is_typed => Content::Scalar(plain::value(text)),
        Dialect::Scenario => Content::Scalar(text.into()),
    })
}

fn syntax(error: &ScanError) -> (Extent, BadYaml) {
    let at = error.marker().index();
    // The scanner looks ahead, and may come to its own limit first.
    let is_too_deep = matches!(error.kind(), ErrorKind::RecursionLimitExceeded);
    (at..at + 1, if is_too_deep { BadYaml::TooDeep } else { BadYaml::Syntax(error.kind().to_string()) })
}
