//! What a shard hands to the merge.

use std::{
    collections::{BTreeMap, BTreeSet},
    io,
    path::Path,
};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use shakedown_operator::PolicyName;
use shakedown_ports::Seed;
use tokio_util::sync::CancellationToken;
use xxhash_rust::xxh3::xxh3_64;

use super::{
    Shard,
    stored::{StoredEntry, StoredSuspect},
};
use crate::{
    chaos::Deck,
    checks::Verdict,
    history::{ProgramNotes, TraceHash},
    report,
    runner::Launch,
    scenario::Scenario,
    search::{Entry, Exploration, Plan, Suspect, Systematic, coverage::Uses},
};

/// A seed's trace is promised only within one version, so no other can merge a shard.
pub(super) const RELEASE: &str = env!("CARGO_PKG_VERSION");

/// A shard's file.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Logbooks {
    pub(super) shakedown: String,
    pub(super) shard: Shard,
    /// A budget may end a search before its last seed.
    pub(super) has_budget: bool,
    pub(super) was_interrupted: bool,
    pub(super) scenarios: Vec<Logbook>,
}

impl Logbooks {
    pub fn new(shard: Shard, has_budget: bool, was_interrupted: bool, scenarios: Vec<Logbook>) -> Self {
        Self { shakedown: RELEASE.into(), shard, has_budget, was_interrupted, scenarios }
    }

    pub fn save(&self, folder: &Path) -> io::Result<()> {
        report::replace(&folder.join(self.shard.file_name()), &serde_json::to_string(self)?)
    }
}

/// One scenario's part of it.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Logbook {
    shard: Shard,
    pub(super) terms: Terms,
    pub(super) path: String,
    pub(super) scenario: Map<String, Value>,
    /// The scenario's keys hold no policy where it would make no difference, but its report does.
    pub(super) is_upstream: bool,
    pub(super) without: BTreeSet<String>,
    pub(super) systematic_cases: u64,
    pub(super) actions: BTreeMap<String, Uses>,
    pub(super) guards_at_hand: BTreeSet<String>,
    pub(super) guards_that_acted: BTreeSet<String>,
    pub(super) outcomes: BTreeSet<String>,
    pub(super) program: ProgramNotes,
    pub(super) cases: Vec<StoredEntry>,
}

/// What the shards of one search have in common.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Terms {
    pub name: String,
    /// Of the scenario as the flags left it, with the files that it names.
    pub content: u64,
    pub first_seed: u64,
    pub seeds: Option<u64>,
    pub systematic: Systematic,
    /// The trace of one run that every shard makes, which tells builds of an operator apart.
    pub witness: Option<TraceHash>,
}

impl Terms {
    pub fn of(scenario: &Scenario, plan: Plan, stop: &CancellationToken) -> Self {
        let Plan { first_seed, seeds, systematic } = plan;
        let run = || {
            let dealt = Deck::new(scenario, stop).deal(first_seed, stop).ok()?;
            Some(Launch::unwatched(stop).run(&dealt).outcome?.ok()?.trace)
        };
        Self {
            name: scenario.name.clone(),
            content: xxh3_64(scenario.document().portable().to_yaml().as_bytes()),
            first_seed: first_seed.0,
            seeds,
            systematic,
            witness: scenario.is_deterministic().then(run).flatten(),
        }
    }

    pub fn plan(&self) -> Plan {
        Plan { first_seed: Seed(self.first_seed), seeds: self.seeds, systematic: self.systematic }
    }

    /// The first thing in which they differ.
    pub fn difference(&self, other: &Self) -> Option<&'static str> {
        [
            (self.name == other.name, "the scenarios or their order"),
            (self.content == other.content, "its file, the files that it names, --policy, --without or --expect"),
            (self.first_seed == other.first_seed, "--first-seed"),
            (self.seeds == other.seeds, "--seeds"),
            (self.systematic == other.systematic, "--systematic"),
            (self.witness == other.witness, "the run of the first seed: the builds differ, or it is not deterministic"),
        ]
        .into_iter()
        .find_map(|(is_same, what)| (!is_same).then_some(what))
    }
}

impl Logbook {
    pub fn new(shard: Shard, path: &Path, scenario: &Scenario, plan: Plan, stop: &CancellationToken) -> Self {
        Self {
            shard,
            terms: Terms::of(scenario, plan, stop),
            path: path.to_string_lossy().into(),
            scenario: scenario.document().0,
            is_upstream: scenario.policy.name == PolicyName::Upstream,
            without: scenario.policy.without.iter().map(ToString::to_string).collect(),
            systematic_cases: 0,
            actions: BTreeMap::new(),
            guards_at_hand: BTreeSet::new(),
            guards_that_acted: BTreeSet::new(),
            outcomes: BTreeSet::new(),
            program: ProgramNotes::default(),
            cases: Vec::new(),
        }
    }

    pub(in crate::search) fn shard(&self) -> Shard {
        self.shard
    }

    pub(in crate::search) fn note(&mut self, entry: Entry, suspect: Option<&Suspect>) {
        let failure = suspect.filter(|_| entry.verdict == Verdict::Fail).map(StoredSuspect::from);
        self.cases.push(StoredEntry::new(entry, failure));
    }

    pub(in crate::search) fn close(&mut self, Exploration { coverage, systematic_cases, program, .. }: &Exploration) {
        self.program.clone_from(program);
        self.systematic_cases = *systematic_cases;
        self.actions = coverage.actions.iter().map(|(key, uses)| ((*key).into(), *uses)).collect();
        self.guards_at_hand = coverage.marks.at_hand.iter().map(ToString::to_string).collect();
        self.guards_that_acted = coverage.marks.acted.iter().map(ToString::to_string).collect();
        self.outcomes = coverage.marks.outcomes.iter().map(ToString::to_string).collect();
    }
}
