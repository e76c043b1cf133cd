//! Real servers, which `.ci/real-servers` puts on the PATH.

use super::*;

const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples");
const VALKEY: &str = include_str!("../../../../../examples/servers/valkey.yaml");

fn folder_with(scenario: &str) -> Folder {
    let folder = Folder::new();
    folder.write("scenarios/own.yaml", scenario);
    folder
}

/// The example's servers, with these settings in place of its own, for a minute and a half.
fn valkey(settings: &str, keys: &str) -> Folder {
    let servers = VALKEY.split_once("steps:").unwrap().0.replace("--appendonly yes --appendfsync always", settings);
    folder_with(&format!("{servers}timings: quick\nduration: 90s\nsettle: 1m\n{keys}"))
}

#[test]
#[ignore = "needs real servers"]
fn the_examples_lose_nothing_and_repeat() {
    for example in fs::read_dir(format!("{EXAMPLES}/servers")).unwrap() {
        let folder = folder_with(&fs::read_to_string(example.unwrap().path()).unwrap());
        let (first, second) = (folder.report(0), folder.report(0));
        assert!(first["writes"]["acknowledged"].as_u64() > Some(100) && first["faultsInjected"] == 3, "{first}");
        assert!(first["deterministic"] == true && first["traceHash"] == second["traceHash"], "{first}");
    }
}

#[test]
#[ignore = "needs real servers"]
fn valkey_loses_what_its_settings_allow_and_no_operator_is_blamed() {
    let (cut, kill) = ("loseNode: {node: {hosting: valkey-0}, for: 5s}", "killPod: {pod: valkey-0}");
    let cases = [
        ("--appendonly no", kill, 50..1000),
        ("--appendonly yes --appendfsync everysec", kill, 0..1),
        ("--appendonly yes --appendfsync everysec", cut, 1..30),
        ("--appendonly yes --appendfsync always", cut, 0..1),
    ];
    for (settings, fault, losses) in cases {
        let keys = format!("workload: {{writesPerSecond: 20}}\nsteps: [{{at: 1m, {fault}}}]");
        let report = valkey(settings, &keys).report(if losses.start == 0 { 0 } else { 3 });
        assert!(losses.contains(&report["writes"]["lost"].as_u64().unwrap()), "{settings}, {fault}: {report}");
    }
}

#[test]
#[ignore = "needs real servers"]
fn an_operator_is_blamed_for_two_primaries_and_not_for_a_failover() {
    let example = fs::read_to_string(format!("{EXAMPLES}/failover/chaos.yaml")).unwrap();
    let example = example.split_once("chaos:").unwrap().0.replace("[install", &format!("[{EXAMPLES}/failover/install"));
    let under = |flags: &str, fault: &str| {
        let scenario = example.replace("bin/failover", &format!("{EXAMPLES}/failover/bin/failover{flags}"));
        folder_with(&format!("{scenario}duration: 100s\nsettle: 1m\nsteps: [{{at: 30s, {fault}}}]"))
    };
    let cut = "partition: {isolate: [{hosting: valkey-0}], for: 1m}";
    let report = under("", cut).report(1);
    assert!(report["violations"][0]["check"] == "no-data-loss" && report["lostWrites"][0].is_object(), "{report}");
    let report = under(", -fence", cut).report(3).to_string();
    assert!(report.contains("asynchronous replication does not keep"), "{report}");
    under("", "loseNode: {node: {hosting: valkey-0}, for: 1m}").report(0);
    let wipe = |pod| format!("{{at: 70s, loseNode: {{node: {{hosting: {pod}}}, for: 5s, disk: destroyed}}");
    let faults =
        format!("loseNode: {{node: {{hosting: valkey-0}}, for: 50s}}}}, {}}}, {}", wipe("valkey-1"), wipe("valkey-2"));
    assert!(under(", -fence", &faults).report(3)["writes"]["lost"].as_u64() > Some(0));
}

#[test]
#[ignore = "needs real servers"]
fn a_repeated_migration_loses_writes_on_real_minio_unless_it_is_guarded() {
    let hazard = crate::library("minio/hazards/repeated-migration.yaml");
    let hazard = fs::read_to_string(hazard).unwrap().replace("duration: 3m", "duration: 90s");
    let folder = folder_with(&format!("{hazard}containers: [{{image: 'minio/minio:*', from: host}}]"));
    assert_eq!(folder.report(0)["violations"][0]["check"], "no-data-loss");
    let guarded = folder.run(&["--json", "--policy", "hardened"]).runs().remove(0);
    assert!(guarded["verdict"] == "pass" && guarded["faultsInjected"] == 1, "{guarded}");
}
