//! Turns a file's bytes into trees of values, and values into text. No other module names a YAML library.

mod json;
mod kubectl;
mod parse;
pub mod plain;
mod tree;
mod write;

use std::{
    fmt,
    path::{Path, PathBuf},
};

pub use tree::Node;
pub use write::{flow, write};

use super::{Diagnostic, Mistake, diagnostic::Source};

/// Whose rules a text is read by.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Dialect {
    /// YAML 1.2, strictly.
    Scenario,
    Kubectl,
}

/// A file of well-formed YAML.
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
        let (text, is_whole) = decode(bytes);
        let source = Source { path, text: &text };
        // UTF-16 with no mark, and UTF-32, pass for text that is full of NULs.
        if let Some(at) = text.chars().position(|c| c == '\0' || (!is_whole && c == char::REPLACEMENT_CHARACTER)) {
            let mistake = Mistake::new("it is neither UTF-8 text nor UTF-16 with a byte-order mark");
            return Err(source.diagnose(at..at + 1, &mistake.help("save it as UTF-8")));
        }
        let documents = match parse::documents_from(&text, 0, dialect) {
            Err(error @ (_, parse::BadYaml::Syntax(_))) if dialect == Dialect::Kubectl => {
                json::documents(&text).unwrap_or(Err(error))
            }
            outcome => outcome,
        };
        let documents = documents.map_err(|(extent, error)| source.diagnose(extent, &error.into()))?;
        Ok(Self { path: path.into(), text, documents })
    }

    /// For a mistake in the value of this document.
    pub fn diagnose(&self, document: &Node, mistake: &Mistake) -> Diagnostic {
        self.diagnose_at(document, mistake, mistake)
    }

    /// Tells of `mistake` at the part of `node` that `place` leads to.
    pub fn diagnose_at(&self, node: &Node, place: &Mistake, mistake: &Mistake) -> Diagnostic {
        Source { path: &self.path, text: &self.text }.diagnose(node.extent_of(place), mistake)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl fmt::Debug for File {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("File").finish_non_exhaustive()
    }
}

/// The text, and whether none of it had to be replaced.
fn decode(bytes: &[u8]) -> (String, bool) {
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        let (pairs, odd) = bytes.as_chunks();
        // Half a unit stands as half a pair, which is no more valid.
        let units: Vec<_> = pairs.iter().copied().map(unit).chain(odd.iter().map(|_| 0xD800)).collect();
        (String::from_utf16_lossy(&units), String::from_utf16(&units).is_ok())
    };
    match bytes {
        [0xFF, 0xFE, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xFE, 0xFF, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [0xEF, 0xBB, 0xBF, rest @ ..] | rest => (String::from_utf8_lossy(rest).into(), str::from_utf8(rest).is_ok()),
    }
}

/// A second opinion, for tests.
#[cfg(test)]
pub fn by_libyaml(text: &str) -> serde_json::Value {
    let mut value: serde_yaml::Value = serde_yaml::from_str(text).unwrap();
    value.apply_merge().unwrap();
    serde_json::to_value(value).unwrap()
}
