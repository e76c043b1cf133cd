//! How one scenario ended, in the terms that runs, searches and comparisons share. JUnit, Markdown and the index of the
//! HTML page are made from these and nothing else.

use std::path::{Path, PathBuf};

use crate::{
    checks::{Reason, Violation},
    scenario::Scenario,
    status::Status,
};

/// Its texts are raw. Each format escapes them in its own way.
#[derive(Clone, Debug)]
pub struct Entry {
    pub name: String,
    /// Empty if it has no file.
    pub path: PathBuf,
    pub standing: Standing,
    /// What came of it, in a sentence.
    pub statement: String,
    pub reasons: Vec<Cause>,
    /// Whatever else a reader should know, such as where it ran.
    pub notes: Vec<String>,
    pub replay: Option<String>,
}

/// In the order in which a reader should meet them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    Unexpected,
    NoVerdict,
    Inconclusive,
    /// It failed only in ways that a baseline accepts.
    Accepted,
    AsExpected,
}

/// A violation or a finding. Without a `reason` it is a doubt or an error.
#[derive(Clone, Debug)]
pub struct Cause {
    pub reason: Option<Reason>,
    pub message: String,
    pub reproducer: Option<Recipe>,
}

/// A saved reproducer.
#[derive(Clone, Debug)]
pub struct Recipe {
    pub yaml: String,
    pub replay: String,
}

impl Entry {
    pub fn new(name: &str, path: &Path, standing: Standing, statement: impl Into<String>) -> Self {
        let (name, path, statement) = (name.into(), path.into(), statement.into());
        Self { name, path, standing, statement, reasons: Vec::new(), notes: Vec::new(), replay: None }
    }

    /// `error` is what stopped its run. Without one, it was interrupted or never begun.
    pub fn without_verdict(path: &Path, scenario: &Scenario, error: Option<String>) -> Self {
        let statement = if error.is_some() { "An error stopped the run." } else { STOPPED_BEFORE };
        let reasons = error.into_iter().map(Cause::from).collect();
        Self { reasons, ..Self::new(&scenario.name, path, Standing::NoVerdict, statement) }
    }
}

pub const STOPPED_BEFORE: &str = "The command was stopped before this scenario had a verdict.";

impl Standing {
    pub fn is_green(self) -> bool {
        self >= Self::Accepted
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::Unexpected => "not as expected",
            Self::NoVerdict => "without a verdict",
            Self::Inconclusive => "inconclusive",
            Self::Accepted => "accepted",
            Self::AsExpected => "as expected",
        }
    }

    /// So that colour is never the only sign.
    pub fn symbol(self) -> char {
        match self {
            Self::Unexpected => '✗',
            Self::NoVerdict => '!',
            Self::Inconclusive => '?',
            Self::Accepted => '~',
            Self::AsExpected => '✓',
        }
    }
}

impl From<Status> for Standing {
    fn from(status: Status) -> Self {
        match status {
            Status::AsExpected => Self::AsExpected,
            Status::Inconclusive => Self::Inconclusive,
            Status::Unexpected => Self::Unexpected,
            Status::Broken | Status::BadInput | Status::Interrupted => Self::NoVerdict,
        }
    }
}

impl Cause {
    /// As in `no-data-loss (write-missing)`.
    pub fn title(&self) -> Option<String> {
        self.reason.map(|reason| format!("{} ({})", reason.check, reason.code))
    }

    pub fn line(&self) -> String {
        self.title().map_or_else(|| self.message.clone(), |title| format!("{title}: {}", self.message))
    }
}

impl From<String> for Cause {
    fn from(message: String) -> Self {
        Self { reason: None, message, reproducer: None }
    }
}

impl From<&Violation> for Cause {
    fn from(violation: &Violation) -> Self {
        Self { reason: Some(violation.reason), ..Self::from(violation.message.clone()) }
    }
}

/// Surprises first, each with its place among the entries.
pub fn by_standing(entries: &[Entry]) -> Vec<(usize, &Entry)> {
    let mut ordered: Vec<_> = entries.iter().enumerate().collect();
    ordered.sort_by_key(|(_, entry)| entry.standing);
    ordered
}

/// As in `1 not as expected, 4 as expected`.
pub fn tally(entries: &[Entry]) -> String {
    let ordered = by_standing(entries);
    let groups = ordered.chunk_by(|(_, one), (_, other)| one.standing == other.standing);
    groups.map(|group| format!("{} {}", group.len(), group[0].1.standing.label())).collect::<Vec<_>>().join(", ")
}
