//! Turns a file's bytes into scenarios. serde_yaml is archived, so no other module names it.

use serde::Deserialize;
use serde_yaml::{Deserializer, Value};

use super::{FORMAT_VERSION, Invalid, Scenario};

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
    #[error(transparent)]
    Invalid(#[from] Invalid),
}

impl From<serde_yaml::Error> for BadFile {
    fn from(error: serde_yaml::Error) -> Self {
        Self::Yaml(error.to_string())
    }
}

/// One scenario for each document.
pub fn parse(bytes: &[u8]) -> Result<Vec<Scenario>, BadFile> {
    let text = decode(bytes).ok_or(BadFile::Encoding)?;
    let mut scenarios = Vec::new();
    // Each document is read twice: loosely, and then strictly from its text, which knows positions.
    for (loose, strict) in Deserializer::from_str(&text).zip(Deserializer::from_str(&text)) {
        let value = Value::deserialize(loose)?;
        if value.is_null() {
            continue;
        }
        if let Some(version) = value.get("version").and_then(Value::as_u64).filter(|found| *found != FORMAT_VERSION) {
            return Err(BadFile::Version(version));
        }
        let merged = merge(value.clone())?;
        let scenario = if merged == value { Scenario::deserialize(strict)? } else { from_merged(merged)? };
        scenario.validate()?;
        scenarios.push(scenario);
    }
    if scenarios.is_empty() { Err(BadFile::Empty) } else { Ok(scenarios) }
}

#[cfg(test)]
pub fn parse_one(text: &str) -> Result<Scenario, BadFile> {
    Ok(parse(text.as_bytes())?.remove(0))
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

/// Positions would be those of the rewritten text, so errors keep only their path.
fn from_merged(mut value: Value) -> Result<Scenario, BadFile> {
    // A key with no value would be written as `null`, which no longer reads as an empty list or map.
    value.as_mapping_mut().into_iter().for_each(|keys| keys.retain(|_, value| !value.is_null()));
    serde_yaml::from_str(&serde_yaml::to_string(&value)?).map_err(|error| {
        let message = error.to_string();
        BadFile::Yaml(message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause).into())
    })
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
