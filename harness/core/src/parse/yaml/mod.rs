//! Turns a file's bytes into trees of values, and values into text. No other module names a YAML library.

mod kubectl;
mod parse;
pub mod plain;
mod tree;
mod write;

use std::path::{Path, PathBuf};

use encoding_rs::UTF_8;
use tree::Extent;
pub use tree::Node;
pub use write::{flow, write};

use super::{Diagnostic, ParseError};

/// Whose rules a text is read by.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Dialect {
    /// YAML 1.2, strictly.
    Scenario,
    Kubectl,
}

/// A file of well-formed YAML.
#[derive(derive_more::Debug)]
#[debug("File {{ .. }}")]
pub struct File {
    path: PathBuf,
    text: String,
    /// Those that are not empty.
    pub documents: Vec<Node>,
}

impl File {
    pub fn parse(path: &Path, bytes: &[u8]) -> Result<Self, Diagnostic> {
        Self::parse_in(Dialect::Scenario, path, bytes)
    }

    /// YAML or JSON, with the values that kubectl finds in it.
    pub fn parse_as_kubectl(path: &Path, bytes: &[u8]) -> Result<Self, Diagnostic> {
        Self::parse_in(Dialect::Kubectl, path, bytes)
    }

    fn parse_in(dialect: Dialect, path: &Path, bytes: &[u8]) -> Result<Self, Diagnostic> {
        // A byte-order mark overrides the encoding.
        let (text, _, is_malformed) = UTF_8.decode(bytes);
        let diagnose = |(extent, error): (Extent, ParseError)| error.in_file(path).at(&text, extent);
        // UTF-16 with no mark, and UTF-32, pass for text that is full of NULs.
        if let Some(at) = text.chars().position(|c| c == '\0' || (is_malformed && c == char::REPLACEMENT_CHARACTER)) {
            let error = ParseError::new("it is neither UTF-8 text nor UTF-16 with a byte-order mark");
            return Err(diagnose((at..at + 1, error.help("save it as UTF-8"))));
        }
        let documents = parse::documents(&text, dialect).map_err(diagnose)?;
        Ok(Self { path: path.into(), text: text.into(), documents })
    }

    /// For an error in the value of this document.
    pub(crate) fn diagnose(&self, document: &Node, error: &ParseError) -> Diagnostic {
        self.diagnose_at(document, error, error)
    }

    /// Tells of `error` at the part of `node` that `place` leads to.
    pub(crate) fn diagnose_at(&self, node: &Node, place: &ParseError, error: &ParseError) -> Diagnostic {
        error.0.elsewhere.clone().unwrap_or_else(|| error.in_file(&self.path).at(&self.text, node.extent_of(place)))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}
