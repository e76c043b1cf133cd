//! FoundationDB: each hazard needs its own guard, and the upkeep brings a database back to rest.

use super::*;

macro_rules! needs {
    ($($test:ident: $hazard:literal, $guard:literal, $reason:literal;)*) => {$(
        #[test]
        fn $test() {
            let text = include_str!(concat!("../../../../scenarios/foundationdb/hazards/", $hazard, ".yaml"));
            let under = |policy: &str| simulate(&parse_one(&text.replace("policy: upstream", policy)).unwrap());
            under("policy: hardened").passes();
            let unguarded = under(concat!("without: [", $guard, "]"));
            assert!(unguarded.reasons().contains(&$reason), "{:#?}", unguarded.findings);
        }
    )*};
}

needs! {
    honour_lock_is_needed: "refused-lock-ignored", "honour-lock", "lock-not-held";
    fresh_report_is_needed: "report-older-than-lock", "fresh-report", "database-too-young";
    full_fault_tolerance_is_needed: "no-fault-tolerance-check", "full-fault-tolerance", "coordinator-killed-while-degraded";
    kill_once_is_needed: "double-kill", "kill-once", "killed-twice";
    mend_split_is_needed: "partial-kill", "mend-split", "database-unavailable";
    withdraw_registration_is_needed: "stale-registration", "withdraw-registration", "versions-split";
    process_uptime_is_needed: "storage-bounce-loop", "process-uptime", "process-too-young";
    ignore_testers_is_needed: "tester-blocks-upgrade", "ignore-testers", "wrong-version";
}

const BOUNCE: &str = "{at: 5s, change: {foundationdb: {revision: second}}}";

#[test]
fn a_coordinator_whose_node_is_gone_for_good_is_replaced() {
    let steps = "{at: 5s, loseNode: {node: {hosting: fdb-storage-1}, disk: destroyed}}";
    let run = play(steps, "nodes: 4, systems: {foundationdb: {}}");
    run.passes();
    for act in ["the coordinators", "replace fdb-storage-1", "remove fdb-storage-1"] {
        assert!(!run.times(Lane::Operator, act).is_empty(), "{act}");
    }
}

#[test]
fn destroying_two_of_three_nodes_loses_records_and_blames_the_faults() {
    let steps =
        "{at: 30s, loseNode: {node: node-1, disk: destroyed}}, {at: 30s, loseNode: {node: node-2, disk: destroyed}}";
    let run = play(steps, "settle: 10s, systems: {foundationdb: {}}");
    run.is_inconclusive("destroyed by the faults alone");
}

#[test]
fn a_kill_fires_triggers_and_the_run_is_the_same_each_time() {
    let steps = format!("{BOUNCE}, {{when: {{operator: kill}}, crashOperator: {{for: 5s}}}}");
    let [first, second] = [(); 2].map(|()| play(&steps, "systems: {foundationdb: {storageServersPerPod: 2}}"));
    first.passes();
    assert_eq!((first.history.operator_actions(), first.trace), (12, second.trace));
}

#[test]
fn an_operator_whose_clock_is_ahead_takes_a_lock_that_has_not_run_out() {
    let steps = format!("{BOUNCE}, {{at: 30s, holdLock: {{system: foundationdb, for: 60s}}}}");
    let skewed = format!("{steps}, {{at: 1s, skewClock: {{system: foundationdb, operator: 2, by: 2m}}}}");
    let first_kill =
        |steps| play(steps, "duration: 90s, systems: {foundationdb: {operators: 2}}").times(Lane::Api, "kill")[0];
    assert!(first_kill(&skewed) < 90 && first_kill(&steps) >= 90);
}

#[test]
fn keys_that_make_no_sense_are_refused() {
    let cases = [
        ("{operators: 0}", "", "operators"),
        ("{version: '7'}", "", "not a version"),
        ("{redundancy: triple}", "", "at least 5"),
        ("{}", "change: {foundationdb: {version: 6.3.25}}", "downgraded"),
        ("{}", "change: {foundationdb: {operator: 2, revision: b}}", "operator"),
        ("{}", "change: {foundationdb: {redundancy: single}}", "redundancy"),
        ("{}", "holdLock: {system: foundationdb, for: 1s}", "no locks"),
        ("{}", "loseKills: {system: foundationdb, pods: [fdb-log-9]}", "pods"),
    ];
    for (keys, action, complaint) in cases {
        let step = if action.is_empty() { String::new() } else { format!("{{at: 1s, {action}}}") };
        let error = parse_one(&format!("{{version: 1, name: a, systems: {{foundationdb: {keys}}}, steps: [{step}]}}"));
        assert!(error.as_ref().is_err_and(|error| error.to_string().contains(complaint)), "{complaint}: {error:?}");
    }
}
