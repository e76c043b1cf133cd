mod errors;
mod forms;
pub(super) mod fuzz;
mod json_schema;
mod limits;
mod wire;

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use proptest::{prelude::ProptestConfig, test_runner::RngSeed};
use shakedown_core::{
    parse::{Diagnostic, Span, yaml},
    scenario::{Document, Expectation, Scenario, ScenarioContext, entries_of, load_text},
};
use shakedown_ports::{PolicyName, Seed, Timings};

const HEAD: &str = "version: 1\nname: x\n";
const FULL: &str = "version: 1
name: naïve 名前
systems:
  store: {type: minio, start: distributed, release: 2023-06-02}
operator: {policy: upstream, without: [copy-once]}
steps:
  - {id: one, at: 1m30s, loseNode: {node: {hosting: ha-minio-0}, disk: destroyed, for: 5s}}
  - {after: {step: one}, partition: {isolate: [api, node-4], from: [operator], oneWay: true}}
  - {when: {object: {kind: Pod, name: ha-minio-1}, condition: Ready=False}, addNode: {}}
  - when: {operator: patch, kind: Service, occurrence: 2, phase: before}
    crashOperator:
expect: {violation: converges, reason: unbalanced, only: true}
";

/// The scenarios of a text, or the first thing that is wrong with it.
fn parse(bytes: &[u8]) -> Result<Vec<Scenario>, Diagnostic> {
    let found = load_text(bytes, &crate::registry()).map_err(|mut errors| errors.remove(0))?;
    Ok(found.into_iter().map(|(_, scenario)| scenario).collect())
}

pub fn parse_one(text: &str) -> Result<Scenario, Diagnostic> {
    Ok(parse(text.as_bytes())?.remove(0))
}

/// `PROPTEST_CASES` makes a longer run.
pub(super) fn seeded() -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() }
}

/// The files of every folder of scenarios in the repository, and the starters.
pub(super) fn stock() -> Vec<PathBuf> {
    fn files(path: PathBuf) -> Vec<PathBuf> {
        if path.is_dir() { entries_of(&path).unwrap().into_iter().flat_map(files).collect() } else { vec![path] }
    }

    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let folders = "scenarios reports/findings examples/store/scenarios examples/store/findings harness/src/cli/authoring/init/starters";
    folders.split(' ').flat_map(|folder| files(root.join(folder))).collect()
}

/// The documents of [`stock`].
pub(super) fn stock_documents() -> Vec<(PathBuf, Document)> {
    let documents = |path: PathBuf| {
        let context = ScenarioContext::new(crate::registry(), path.parent().unwrap().into(), None);
        let file = yaml::File::parse(&path, &std::fs::read(&path).unwrap()).unwrap();
        file.documents.iter().map(|node| (path.clone(), Document::of(node, &context).unwrap())).collect::<Vec<_>>()
    };
    stock().into_iter().flat_map(documents).collect()
}

#[test]
fn only_version_and_name_are_required() {
    let scenario = parse_one(HEAD).unwrap();
    let half_an_hour = Span(Duration::from_secs(1800));
    assert_eq!((scenario.seed, scenario.nodes, scenario.timings), (Seed(0), 3, Timings::Real));
    assert_eq!((scenario.duration, scenario.settle), (half_an_hour, half_an_hour));
    assert_eq!((scenario.policy, scenario.expect), (PolicyName::Hardened.into(), Expectation::Pass));
    assert_eq!(scenario.workload.writes_per_second, 1.0);
}

#[test]
fn every_trigger_is_read() {
    let triggers: Vec<_> = parse_one(FULL).unwrap().steps.iter().map(|step| step.trigger.to_string()).collect();
    let expected = [
        "at 1m30s",
        "0s after step \"one\"",
        "when Pod/ha-minio-1 has Ready=False",
        "on the operator's call number 2 to patch Service",
    ];
    assert_eq!(triggers, expected);
}

#[test]
fn each_document_is_a_scenario() {
    assert_eq!(parse(format!("{HEAD}---\n{FULL}").as_bytes()).unwrap().len(), 2);
}

#[test]
fn a_scenario_that_is_written_out_reads_back_the_same() {
    let scenario = parse_one(FULL).unwrap();
    let again = scenario.document().read().unwrap();
    assert_eq!(
        format!("{:?}", (&again.name, &again.systems, &again.steps)),
        format!("{:?}", (&scenario.name, &scenario.systems, &scenario.steps))
    );
    assert_eq!((again.expect, again.policy.name), (scenario.expect, scenario.policy.name));
}
