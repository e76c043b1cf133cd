//! Turns a file's bytes into scenarios, and back. serde_yaml is archived, so no other module names it.

mod write;

use std::sync::Arc;

use serde::Deserialize;
use serde_yaml::{Deserializer, Value};
pub use write::{flow, write};

use super::{Document, FORMAT_VERSION, Invalid, Scenario, Setting, manifests::BadManifest};

#[derive(Debug, thiserror::Error)]
pub enum BadFile {
    #[error("it is neither UTF-8 text nor UTF-16 with a byte-order mark")]
    Encoding,
    #[error("{0}")]
    Yaml(String),
    #[error("it holds no scenario")]
    Empty,
    #[error("it has format version {0}, and this release reads only version {FORMAT_VERSION}")]
    Version(u64),
    #[error("manifests: {0}")]
    Manifest(#[from] BadManifest),
    #[error(transparent)]
    Invalid(#[from] Invalid),
}

impl From<serde_yaml::Error> for BadFile {
    fn from(error: serde_yaml::Error) -> Self {
        Self::Yaml(error.to_string())
    }
}

impl BadFile {
    /// For an error in rewritten text, whose positions are not those of the user's file.
    pub(super) fn without_position(self) -> Self {
        let Self::Yaml(message) = self else { return self };
        Self::Yaml(message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause).into())
    }
}

/// One scenario for each document.
pub fn parse(bytes: &[u8]) -> Result<Vec<Scenario>, BadFile> {
    let scenarios = documents(&decode(bytes).ok_or(BadFile::Encoding)?)?;
    scenarios.iter().try_for_each(Scenario::validate_draws)?;
    Ok(scenarios)
}

fn documents(text: &str) -> Result<Vec<Scenario>, BadFile> {
    let (mut scenarios, setting) = (Vec::new(), Setting::current());
    // Each document is read twice: loosely, and then strictly from its text, which knows positions.
    for (loose, strict) in Deserializer::from_str(text).zip(Deserializer::from_str(text)) {
        let value = Value::deserialize(loose)?;
        if value.is_null() {
            continue;
        }
        if let Some(version) = value.get("version").and_then(Value::as_u64).filter(|found| *found != FORMAT_VERSION) {
            return Err(BadFile::Version(version));
        }
        let merged = merge(value.clone())?;
        let source = serde_json::to_value(&merged).and_then(serde_json::from_value).map(|keys| Document(keys, setting.clone()));
        source.iter().filter_map(|it| it.0.get("manifests")).try_for_each(|value| setting.learn_kinds(value))?;
        let mut scenario = match &source {
            Ok(source) if source.has_choices() => source.first_choice()?,
            _ if merged == value => Scenario::deserialize(strict)?,
            _ => from_merged(merged)?,
        };
        scenario.policy = scenario.operator.policy();
        scenario.validate()?;
        let mut source = source.map_err(|error| BadFile::Yaml(error.to_string()))?;
        // Read loosely, a name such as 1.10 has become a number.
        source.set("name", scenario.name.clone());
        scenario.source = Arc::new(source);
        scenarios.push(scenario);
    }
    if scenarios.is_empty() { Err(BadFile::Empty) } else { Ok(scenarios) }
}

/// The text's first scenario. What it leaves to the seed is not checked.
pub fn parse_one(text: &str) -> Result<Scenario, BadFile> {
    documents(text)?.into_iter().next().ok_or(BadFile::Empty)
}

/// Each document of a file that is no scenario.
pub fn values(bytes: &[u8]) -> Result<Vec<serde_json::Value>, BadFile> {
    let (text, mut values) = (decode(bytes).ok_or(BadFile::Encoding)?, Vec::new());
    for document in Deserializer::from_str(&text) {
        let value = serde_json::to_value(merge(Value::deserialize(document)?)?);
        values.push(value.map_err(|error| BadFile::Yaml(error.to_string()))?);
    }
    values.retain(|value| !value.is_null());
    Ok(values)
}

/// Resolves merge keys. One pass leaves those that a merged map itself has.
fn merge(mut value: Value) -> Result<Value, BadFile> {
    loop {
        let before = value.clone();
        value.apply_merge()?;
        if value == before {
            return Ok(value);
        }
    }
}

fn from_merged(mut value: Value) -> Result<Scenario, BadFile> {
    // A key with no value would be written as `null`, which no longer reads as an empty list or map.
    value.as_mapping_mut().into_iter().for_each(|keys| keys.retain(|_, value| !value.is_null()));
    serde_yaml::from_str(&serde_yaml::to_string(&value)?).map_err(|error| BadFile::from(error).without_position())
}

fn decode(bytes: &[u8]) -> Option<String> {
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| match bytes.as_chunks() {
        (pairs, []) => char::decode_utf16(pairs.iter().copied().map(unit)).collect::<Result<_, _>>().ok(),
        _ => None,
    };
    match bytes {
        [0xFF, 0xFE, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xFE, 0xFF, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [0xEF, 0xBB, 0xBF, rest @ ..] | rest => String::from_utf8(rest.into()).ok(),
    }
}
