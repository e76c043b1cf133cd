//! The baseline's file. Users commit it, so every later release must read it.

use std::{
    collections::BTreeMap,
    fmt, fs, io,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use super::{Section, Showing, rise::AllowedRise};
use crate::{backend::BackendName, checks::Reason, report};

const VERSION: u64 = 1;

#[derive(Debug, thiserror::Error)]
pub enum BadBaseline {
    #[error("{}: there is no such baseline; --update-baseline makes it", .0.display())]
    Missing(PathBuf),
    #[error("{file}: cannot read the baseline: {1}", file = .0.display())]
    Unreadable(PathBuf, io::Error),
    #[error("{}:{}:{}: this is no baseline: {}", .0.display(), .1.line(), .1.column(), cause(.1))]
    Malformed(PathBuf, serde_json::Error),
    #[error("{file}: the baseline has format version {1}, and this release reads only version {VERSION}", file = .0.display())]
    Version(PathBuf, u64),
    #[error("a baseline knows a scenario by its name, and both {} and {} have {name:?}", first.display(), second.display())]
    SharedName { name: String, first: PathBuf, second: PathBuf },
}

fn cause(error: &serde_json::Error) -> String {
    let text = error.to_string();
    text.rsplit_once(" at line ").map_or(&*text, |(cause, _)| cause).into()
}

/// By the scenarios' names.
pub type Entries = BTreeMap<String, Entry>;

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Baseline {
    version: u64,
    #[serde(default)]
    pub allowed_rise: AllowedRise,
    #[serde(default, skip_serializing_if = "Entries::is_empty")]
    runs: Entries,
    #[serde(default, skip_serializing_if = "Entries::is_empty")]
    runs_on_kind: Entries,
    #[serde(default, skip_serializing_if = "Entries::is_empty")]
    searches: Entries,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Entry {
    /// The scenario's file, from the baseline's folder.
    pub path: String,
    /// Each with a note, which is the user's to rewrite.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub accepted: BTreeMap<Code, String>,
    /// The run that failed had doubts as well.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub in_doubt: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seed: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub disruptions: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seconds_to_converge: Option<f64>,
    /// In place of the baseline's own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub allowed_rise: Option<AllowedRise>,
}

/// `CHECK/REASON`. It is text, since it may name a check that is no longer there.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Code(String);

impl From<Reason> for Code {
    fn from(Reason { check, code }: Reason) -> Self {
        Self(format!("{check}/{code}"))
    }
}

impl TryFrom<String> for Code {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match text.split_once('/') {
            Some((check, reason)) if !check.is_empty() && !reason.is_empty() => Ok(Self(text)),
            _ => Err(format!("{text:?} is not CHECK/REASON, such as no-data-loss/write-missing")),
        }
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl Entry {
    /// What the user has written into the old one stays.
    pub fn of(showing: &Showing, path: String, old: Option<Self>) -> Self {
        let (mut notes, allowed_rise) = old.map(|old| (old.accepted, old.allowed_rise)).unwrap_or_default();
        let accepted = showing.found.iter().map(|(reason, message)| {
            notes.remove_entry(&Code::from(*reason)).unwrap_or_else(|| (Code::from(*reason), message.clone()))
        });
        let figures = showing.figures;
        Self {
            path,
            accepted: accepted.collect(),
            in_doubt: showing.has_doubts && !showing.found.is_empty(),
            seed: figures.map(|it| it.seed.0),
            disruptions: figures.map(|it| it.disruptions),
            seconds_to_converge: figures.and_then(|it| it.seconds_to_converge),
            allowed_rise,
        }
    }
}

impl Default for Baseline {
    fn default() -> Self {
        let [runs, runs_on_kind, searches] = Default::default();
        Self { version: VERSION, allowed_rise: AllowedRise::default(), runs, runs_on_kind, searches }
    }
}

impl Baseline {
    pub fn read(file: &Path) -> Result<Self, BadBaseline> {
        /// Read first, since another version may have other keys.
        #[derive(Deserialize)]
        #[serde(expecting = "an object with a version")]
        struct Head {
            version: u64,
        }

        let text = fs::read_to_string(file).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => BadBaseline::Missing(file.into()),
            _ => BadBaseline::Unreadable(file.into(), error),
        })?;
        let (text, malformed) = (text.trim_start_matches('\u{feff}'), |it| BadBaseline::Malformed(file.into(), it));
        match serde_json::from_str(text).map_err(malformed)? {
            Head { version: VERSION } => serde_json::from_str(text).map_err(malformed),
            Head { version } => Err(BadBaseline::Version(file.into(), version)),
        }
    }

    pub fn write(&self, file: &Path) -> io::Result<()> {
        // Through a link, so that the link stays one.
        report::replace(&super::resolved(file), &serde_json::to_string_pretty(self)?)
    }

    pub fn section(&self, section: Section) -> &Entries {
        match section {
            Section::Runs(BackendName::Sim) => &self.runs,
            Section::Runs(BackendName::Kind) => &self.runs_on_kind,
            Section::Searches => &self.searches,
        }
    }

    pub fn section_mut(&mut self, section: Section) -> &mut Entries {
        match section {
            Section::Runs(BackendName::Sim) => &mut self.runs,
            Section::Runs(BackendName::Kind) => &mut self.runs_on_kind,
            Section::Searches => &mut self.searches,
        }
    }
}
