//! FoundationDB: each hazard needs its own guard, and the upkeep brings a database back to rest.

use super::*;

macro_rules! needs {
    ($($test:ident: $hazard:literal, $guard:literal, $reason:literal;)*) => {$(
        #[test]
        fn $test() {
            let text = include_str!(concat!("../../../../scenarios/foundationdb/", $hazard, ".yaml"));
            let text = text.replace("policy: hardened", "policy: upstream");
            let under = |policy: &str| simulate(&parse_one(&text.replace("policy: upstream", policy)).unwrap());
            under("policy: hardened").passes();
            let unguarded = under(concat!("without: [", $guard, "]"));
            assert!(unguarded.reasons().contains(&$reason), "{:#?}", unguarded.findings);
        }
    )*};
}

needs! {
    honour_lock_is_needed: "hazards/refused-lock-ignored", "honour-lock", "lock-not-held";
    fresh_report_is_needed: "hazards/report-older-than-lock", "fresh-report", "database-too-young";
    full_fault_tolerance_is_needed: "hazards/no-fault-tolerance-check", "full-fault-tolerance", "coordinator-killed-while-degraded";
    kill_once_is_needed: "hazards/double-kill", "kill-once", "killed-twice";
    mend_split_is_needed: "hazards/partial-kill", "mend-split", "database-unavailable";
    withdraw_registration_is_needed: "hazards/stale-registration", "withdraw-registration", "versions-split";
    process_uptime_is_needed: "hazards/storage-bounce-loop", "process-uptime", "process-too-young";
    ignore_testers_is_needed: "hazards/tester-blocks-upgrade", "ignore-testers", "wrong-version";
    timed_lease_is_needed: "lease-cut-short", "timed-lease", "lock-not-held";
    keep_watch_is_needed: "coordinator-lost-at-the-gate", "keep-watch", "command-line-outdated";
    careful_ignore_is_needed: "upgrade-leaves-coordinators", "careful-ignore", "versions-split";
    await_leaving_is_needed: "pod-still-leaving", "await-leaving", "database-stopped";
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
fn a_replacement_node_takes_over_from_one_of_three_that_is_gone_for_good() {
    let steps = "{at: 5s, loseNode: {node: {hosting: fdb-storage-1}, disk: destroyed}}, {at: 200s, addNode: {}}";
    let run = play(steps, "duration: 4m, systems: {foundationdb: {}}");
    run.passes();
    assert_eq!(run.times(Lane::Operator, "it shares a node").len(), 1);
}

#[test]
fn a_holder_keeps_the_lock_only_while_it_is_not_denied() {
    let steps = "{at: 30s, holdLock: {system: foundationdb, for: 60s}}, \
        {at: 35s, change: {foundationdb: {operator: 1, revision: second}}}";
    for (first, then, takes_over) in
        [("", "", false), ("", "elsewhere", true), ("elsewhere", "", false), ("", "elsewhere, fdb", false)]
    {
        let steps = format!("{steps}, {{at: 10s, change: {{foundationdb: {{denyList: [{then}]}}}}}}");
        let run =
            play(&steps, &format!("duration: 90s, systems: {{foundationdb: {{operators: 2, denyList: [{first}]}}}}"));
        run.passes();
        assert_eq!(run.times(Lane::Api, "kill")[0] < 90, takes_over, "[{first}], then [{then}]");
    }
}

#[test]
fn ignored_pods_are_not_bounced_even_when_they_outnumber_the_targets() {
    let keys = "systems: {foundationdb: {ignoreDuringRestart: [fdb-storage-1, fdb-log-1, fdb-log-2, fdb-log-3]}}";
    let steps = "{at: 5s, change: {foundationdb: {storageRevision: second}}}";
    let run = play(steps, keys);
    run.passes();
    assert_eq!(run.history.operator_actions(), 2);
    let upstream = play(steps, &format!("{keys}, operator: {{policy: upstream}}"));
    assert_eq!(upstream.reasons(), ["command-line-outdated"]);
}

#[test]
fn the_controller_is_restarted_once_for_a_dead_tester() {
    let run = simulate(&parse_one(include_str!("../../../../scenarios/foundationdb/dead-tester.yaml")).unwrap());
    run.passes();
    assert!(matches!(run.times(Lane::Api, "kill")[..], [350..=375]), "{:?}", run.times(Lane::Api, "kill"));
}

#[test]
fn a_downgrade_is_refused_and_the_database_is_still_looked_after() {
    let steps = "{at: 5s, change: {foundationdb: {version: 7.3.43}}}, {at: 200s, change: {foundationdb: {version: 7.1.57}}}, \
        {at: 210s, loseNode: {node: {hosting: fdb-storage-1}}}";
    let run = play(steps, "nodes: 4, duration: 4m, systems: {foundationdb: {}}");
    run.passes();
    assert_eq!(run.times(Lane::Api, "kill").len(), 1);
    assert!(!run.times(Lane::Operator, "cannot be downgraded").is_empty());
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
        ("{denyList: [fdb]}", "", "no locks"),
        ("{operators: 2, denyList: [fdb3]}", "", "did you mean one of fdb, fdb2?"),
        ("{operators: 2}", "change: {foundationdb: {operator: 2, denyList: [fdb]}}", "one alone"),
        ("{}", "change: {foundationdb: {ignoreDuringRestart: [fdb-log-9]}}", "fdb-log-9"),
        ("{}", "holdLock: {system: foundationdb, for: 1s}", "no locks"),
        ("{}", "loseKills: {system: foundationdb, pods: [fdb-log-9]}", "pods"),
    ];
    for (keys, action, complaint) in cases {
        let step = if action.is_empty() { String::new() } else { format!("{{at: 1s, {action}}}") };
        let error = parse_one(&format!("{{version: 1, name: a, systems: {{foundationdb: {keys}}}, steps: [{step}]}}"));
        assert!(error.as_ref().is_err_and(|error| error.to_string().contains(complaint)), "{complaint}: {error:?}");
    }
}
