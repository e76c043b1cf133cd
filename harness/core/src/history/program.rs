//! What was noticed of a user's operator, be it a program or a function.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::AccessNotes;
use crate::moment::Moment;

/// So that a program that scans a network fills no report.
const MOST_UNANSWERED: usize = 50;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ProgramNotes {
    /// What it dialled with nobody listening, and the names that it looked up in vain.
    unanswered: BTreeSet<String>,
    pub unhandled_calls: BTreeSet<String>,
    pub was_preempted: bool,
    /// What shows that the seed does not decide a function's run.
    pub leaks: BTreeSet<String>,
    /// A function's `SystemTime` could not be made to follow the cluster's clock.
    pub has_real_date: bool,
    pub access: AccessNotes,
}

impl ProgramNotes {
    pub fn add_unanswered(&mut self, what: String) {
        self.unanswered.insert(what);
        // The same ones stay whatever order they came in.
        if self.unanswered.len() > MOST_UNANSWERED {
            self.unanswered.pop_last();
        }
    }

    pub fn unanswered(&self) -> impl Iterator<Item = &String> {
        // A short name that fails has been tried in full too.
        let is_short = |what: &String| self.unanswered.iter().any(|other| other.starts_with(&format!("{what}.")));
        self.unanswered.iter().filter(move |what| !is_short(what))
    }

    /// Takes in those of another run.
    pub fn add(&mut self, other: &Self) {
        other.unanswered.iter().for_each(|what| self.add_unanswered(what.clone()));
        self.unhandled_calls.extend(other.unhandled_calls.iter().cloned());
        self.was_preempted |= other.was_preempted;
        self.leaks.extend(other.leaks.iter().cloned());
        self.has_real_date |= other.has_real_date;
        self.access.add(&other.access);
    }
}

/// The operator ended by itself.
#[derive(Clone, Debug)]
pub struct Stop {
    pub at: Moment,
    pub how: OperatorExit,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum OperatorExit {
    /// `how` goes on from "the operator". `words` are what it returned, or the last that it printed.
    Ended { how: String, words: String },
    /// With this message.
    Panicked(String),
    /// It went on without ever waiting for anything, which stops the simulated clock and ends the run.
    Hung,
}
