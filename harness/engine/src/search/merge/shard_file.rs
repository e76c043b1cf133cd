//! What a shard hands to the merge.

use std::{
    collections::{BTreeMap, BTreeSet},
    io,
    path::Path,
};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use shakedown_core::{
    checks::Verdict,
    history::{ProgramNotes, TraceHash},
    paths,
    scenario::Scenario,
};
use shakedown_ports::{PolicyName, Seed};
use tokio_util::sync::CancellationToken;
use xxhash_rust::xxh3::xxh3_64;

use super::stored::{StoredEntry, StoredFailure};
use crate::{
    chaos::ScenarioGenerator,
    runner::Launch,
    search::{Exploration, Plan, Shard, Systematic, case_run::CaseRun, coverage::Uses, exploration::Entry},
};

/// A seed's trace is promised only within one version, so no other can merge a shard.
pub(super) const RELEASE: &str = env!("CARGO_PKG_VERSION");

/// A shard's file.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ShardFile {
    pub(super) shakedown: String,
    pub(super) shard: Shard,
    /// A budget may end a search before its last seed.
    pub(super) has_budget: bool,
    pub(super) was_interrupted: bool,
    pub(super) scenarios: Vec<ShardLog>,
}

impl ShardFile {
    pub fn new(shard: Shard, has_budget: bool, was_interrupted: bool, scenarios: Vec<ShardLog>) -> Self {
        Self { shakedown: RELEASE.into(), shard, has_budget, was_interrupted, scenarios }
    }

    pub fn save(&self, folder: &Path) -> io::Result<()> {
        paths::replace(&folder.join(self.shard.file_name()), &serde_json::to_string(self)?)
    }
}

/// One scenario's part of it.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ShardLog {
    pub(in crate::search) shard: Shard,
    #[serde(rename = "terms")]
    pub(super) params: SearchParams,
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
pub(super) struct SearchParams {
    pub name: String,
    /// Of the scenario as the flags left it, with the files that it names.
    pub content: u64,
    pub first_seed: u64,
    pub seeds: Option<u64>,
    pub systematic: Systematic,
    /// The trace of one run that every shard makes, which tells builds of an operator apart.
    #[serde(rename = "witness")]
    pub first_trace: Option<TraceHash>,
}

impl SearchParams {
    pub fn of(scenario: &Scenario, plan: Plan, stop: &CancellationToken) -> Self {
        let Plan { first_seed, seeds, systematic } = plan;
        let run = || {
            let generated = ScenarioGenerator::new(scenario, stop).deal(first_seed, stop).ok()?;
            Some(Launch::unwatched(stop).run(&generated).outcome?.ok()?.trace)
        };
        Self {
            name: scenario.name.clone(),
            content: xxh3_64(scenario.document().with_objects().to_yaml().as_bytes()),
            first_seed: first_seed.0,
            seeds,
            systematic,
            first_trace: scenario.is_deterministic().then(run).flatten(),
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
            (
                self.first_trace == other.first_trace,
                "the run of the first seed: the builds differ, or it is not deterministic",
            ),
        ]
        .into_iter()
        .find_map(|(is_same, what)| (!is_same).then_some(what))
    }
}

impl ShardLog {
    pub fn new(shard: Shard, path: &Path, scenario: &Scenario, plan: Plan, stop: &CancellationToken) -> Self {
        Self {
            shard,
            params: SearchParams::of(scenario, plan, stop),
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

    pub(in crate::search) fn note(&mut self, entry: Entry, case: Option<&CaseRun>) {
        let failure =
            case.filter(|_| entry.verdict == Verdict::Fail).map(|failed| Box::new(StoredFailure::from(failed)));
        self.cases.push(StoredEntry { entry, failure });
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
