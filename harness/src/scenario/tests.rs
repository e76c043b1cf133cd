use std::time::Duration;

use proptest::prelude::*;
use shakedown_operator::PolicyName;

use super::{yaml::parse, *};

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

fn refusal(rest: &str) -> String {
    parse_one(&format!("{HEAD}{rest}")).expect_err(rest).to_string()
}

fn meaning(bytes: &[u8]) -> String {
    format!("{:?}", parse(bytes).unwrap())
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
fn a_file_means_the_same_however_it_was_saved() {
    let utf16 = |unit: fn(u16) -> [u8; 2]| format!("\u{feff}{FULL}").encode_utf16().flat_map(unit).collect::<Vec<_>>();
    let saved = [
        format!("\u{feff}{FULL}").into_bytes(),
        FULL.replace('\n', "\r\n").into_bytes(),
        format!("# a comment\n---\n{FULL}---\n").into_bytes(),
        FULL.replace("start: distributed", "<<: {<<: {start: distributed}}").into_bytes(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
    ];
    for bytes in saved {
        assert_eq!(meaning(&bytes), meaning(FULL.as_bytes()));
    }
}

#[test]
fn each_document_is_a_scenario() {
    assert_eq!(parse(format!("{HEAD}---\n{FULL}").as_bytes()).unwrap().len(), 2);
}

#[test]
fn a_mistake_is_refused_with_its_cause() {
    let cases = [
        ("nodse: 3", "unknown field `nodse`"),
        ("name: y", "duplicate entry"),
        ("nodes: 0", "at least 1"),
        ("nodes: -1", "nodes: invalid type"),
        ("duration: 30", "\"30\" is not a duration"),
        ("duration: 9999999999999999999999h", "longer than the limit"),
        ("timings: fast", "unknown variant `fast`"),
        ("workload: {writesPerSecond: .nan}", "from 0 to 1000"),
        ("workload: {writesPerSecond: 1000}\nduration: 2d", "more than 5000000 writes"),
        ("operator: {without: [copy-twice]}", "no guard \"copy-twice\""),
        ("expect: fail", "not an expectation"),
        ("expect: {violation: no-loss}", "no check \"no-loss\""),
        ("expect: {violation: converges, reason: panicked}", "converges has no reason \"panicked\""),
        ("systems: {redis: {}}", "no type of system \"redis\""),
        ("systems: {My_Store: {type: minio}}", "cannot name a system"),
        ("systems: {kube-system: {type: minio}}", "reserves that namespace"),
        ("systems: {minio: {release: latest}}", "release: \"latest\" is not a MinIO release"),
        ("systems: {minio: {objects: many}}", "objects: invalid type"),
    ];
    for (text, cause) in cases {
        assert!(refusal(text).contains(cause), "{text}: {}", refusal(text));
    }
}

#[test]
fn a_mistake_in_a_step_is_refused_with_its_cause() {
    let cases = [
        ("{at: 1s}", "exactly one action, and this has 0"),
        ("{addNode: {}}", "exactly one trigger"),
        ("{at: 1s, addNode: {}, crashOperator: {}}", "exactly one action, and this has 2"),
        ("{at: 1s, loseNod: {}}", "unknown key `loseNod`"),
        ("{at: 31m, addNode: {}}", "31m is after the end"),
        ("{at: 30m, crashOperator: {for: 1s}}", "it must begin sooner"),
        ("{when: {object: Pod/a, condition: Pending}, addNode: {}}", "phase=Pending"),
        ("{at: 1s, addNode: {count: 0}}", "nonzero"),
        ("{at: 1s, addNode: {count: 4294967295}}", "at most 1000"),
        ("{at: 1s, cordon: {node: node-4}}", "no node \"node-4\"; the nodes are node-1 to node-3"),
        ("{at: 1s, cordon: {node: control-plane}}", "no node \"control-plane\""),
        ("{at: 1s, drain: {node: node-1, for: 0s}}", "longer than 0s"),
        ("{at: 1s, killPod: {pod: ha-minio-6}}", "no system has a pod \"ha-minio-6\""),
        ("{at: 1s, killPod: {pod: ha-minio-0}}", "write SYSTEM/ha-minio-0"),
        ("{at: 1s, killPod: {pod: b/minio, for: 1s}}", "unknown field `for`"),
        ("{at: 1s, partition: {isolate: []}}", "at least one end"),
        ("{at: 1s, partition: {isolate: [operator], oneWay: true}}", "cuts nothing"),
        ("{after: {step: a}, addNode: {}}", "no step has the id \"a\""),
        ("{id: a, after: {step: a}, addNode: {}}", "never starts"),
        ("{id: a, at: 1s, addNode: {}}, {id: a, at: 1s, addNode: {}}", "steps[1]: an earlier step has the id"),
        ("{when: {kind: Pod}, addNode: {}}", "needs `operator`"),
        ("{when: {operator: get, condition: Ready}, addNode: {}}", "not both"),
        ("{when: {operator: get, kind: Servce}, addNode: {}}", "no kind \"Servce\""),
        ("{when: {object: minio, condition: Ready}, addNode: {}}", "not an object"),
        ("{when: {object: 'Pod/a,b=c', condition: Ready}, addNode: {}}", "not the name of a Kubernetes object"),
        ("{when: {object: Pod/a, condition: Ready=no}, addNode: {}}", "not a condition"),
    ];
    for (steps, cause) in cases {
        let refusal = refusal(&format!("systems: {{minio: , b: {{type: minio}}}}\nsteps: [{steps}]"));
        assert!(refusal.contains(cause), "{steps}: {refusal}");
    }
}

#[test]
fn an_error_gives_its_line() {
    assert!(refusal("steps:\n  - at: 1s\n    cordon:\n      node: node-1\n      for: soon\n").contains("line 7"));
}

#[test]
fn a_later_version_is_refused_as_such_whatever_its_keys() {
    assert!(parse_one("version: 2\nnovelty: true").unwrap_err().to_string().contains("format version 2"));
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_damaged_file_is_read_or_refused_in_words(cut in 0..FULL.len(), length in 0..12usize, filler in "[-:{}\\[\\],&*!<#0-9a-z \n]{0,4}") {
        let mut bytes = FULL.as_bytes().to_vec();
        bytes.splice(cut..(cut + length).min(FULL.len()), filler.bytes());
        match parse(&bytes) {
            Ok(scenarios) => prop_assert!(scenarios.iter().all(|scenario| scenario.validate().is_ok())),
            Err(error) => prop_assert!(error.to_string().contains(' ')),
        }
    }
}

#[test]
fn what_is_left_to_the_seed_is_checked_before_anything_runs() {
    let cases = [
        ("chaos: {faults: [loseNod]}", "there is no fault \"loseNod\""),
        ("chaos: {faults: [change]}", "put it under chaos.users.actions"),
        ("chaos: {faults: []}", "chaos.faults: it is empty"),
        ("chaos: {count: 101}", "chaos.count: the limit is 100"),
        ("chaos: {users: {actions: []}}", "chaos.users.actions: it is empty"),
        ("chaos: {users: {actions: [{at: 1s, addNode: }]}}", "users.actions[0]: it must be one action"),
        ("chaos: {users: {actions: [{addNode: {count: {draw: [1, 0]}}}]}}", "users.actions[0]: invalid value"),
        ("chaos: {users: {actions: [{addNode: }, {change: {db: {size: 1}}}]}}", "[1]: there is no system db"),
        ("chaos: {users: {actions: [{addNode: {count: 1000}}]}}", "at most 1000"),
        ("chaos: {}\nduration: 0s", "duration is 0s"),
        ("nodes: {draw: []}", "draw: it has no options"),
        ("nodes: {draw: [3, 3, 3, 3, 0]}", "nodes: there must be at least 1"),
        ("systems: {minio: {start: {draw: [single, {draw: [single, dual]}]}}}", "unknown variant `dual`"),
        ("nodes: {draw: [2, 3]}\nsystems: {mysql: {}}", "mysql needs at least 3"),
        (&format!("nodes: {{draw: {:?}}}", [3; 201]), "more than 200 options"),
    ];
    for (keys, cause) in cases {
        let refusal = parse(format!("{HEAD}{keys}").as_bytes()).expect_err(keys).to_string();
        assert!(refusal.contains(cause), "{keys}: {refusal}");
    }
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
