//! MySQL: coming to rest after faults, and the guards that its hazard scenarios do not single out.

use super::*;

fn mysql(keys: &str, steps: &str, more: &str) -> Run {
    play(steps, &format!("systems: {{mysql: {{{keys}}}}}, {more}"))
}

fn without(guard: &str) -> String {
    format!("operator: {{without: [{guard}]}}")
}

#[test]
fn a_group_is_started_again_after_it_loses_quorum() {
    let steps = "{at: 5s, killPod: {pod: db-mysql-0}}, {at: 5s, killPod: {pod: db-mysql-1}}";
    for keys in ["", "roleLabels: true"] {
        let run = mysql(keys, steps, "");
        assert_eq!(run.times(Lane::Operator, "start the group from").len(), 1, "{:#?}", run.history.timeline);
        run.passes();
    }
}

#[test]
fn a_member_whose_node_is_gone_for_good_is_replaced_if_there_is_room() {
    let steps = "{at: 5s, loseNode: {node: {primaryOf: mysql}}}";
    let run = mysql("", steps, "nodes: 4, settle: 8m, workload: {writesPerSecond: 0.2}");
    assert_eq!(run.times(Lane::Api, "delete PersistentVolumeClaim").len(), 1);
    run.passes();
    mysql("", steps, "settle: 10s").is_inconclusive("too few nodes");
}

#[test]
fn a_broken_revision_takes_one_member_and_no_more() {
    let run = mysql("", "{at: 1s, change: {mysql: {revision: broken}}}", "duration: 2m");
    assert_eq!(run.history.operator_actions(), 1);
    run.passes();
}

#[test]
fn only_semi_sync_keeps_a_cut_off_asynchronous_primary_from_acknowledging() {
    let steps = "{at: 5s, partition: {isolate: [{primaryOf: mysql}], from: [node-1, node-2, node-3], for: 40s}}";
    let busy = "seed: 1, workload: {writesPerSecond: 4}";
    mysql("replication: async", steps, busy).passes();
    let unguarded = mysql("replication: async", steps, &format!("{busy}, {}", without("semi-sync")));
    assert!(unguarded.reasons().contains(&"two-writers"), "{:#?}", unguarded.findings);
    assert!(!unguarded.findings.lost.is_empty());
    assert!(unguarded.findings.lost.iter().all(|lost| lost.reason.code == "faults-exceeded"));
}

#[test]
fn a_switchover_is_enough_for_an_update_over_lagging_replicas() {
    let steps = "{at: 1s, lagReplication: {system: mysql, by: 20s, for: 3m}}, {at: 2s, change: {mysql: {revision: b}}}";
    let run = |guards| mysql("replication: async", steps, &format!("duration: 3m, {}", without(guards)));
    run("semi-sync").passes();
    assert!(run("semi-sync, switchover").reasons().contains(&"primary-ahead-of-replicas"));
}

#[test]
fn a_replica_that_has_stopped_is_ready_and_only_asking_it_shows_that() {
    let steps = "{at: 1s, fillDisk: {pod: db-mysql-1, for: 1m}}, {at: 1s, fillDisk: {pod: db-mysql-2, for: 30s}}, \
        {at: 35s, change: {mysql: {revision: b}}}";
    mysql("replication: async", steps, "").passes();
    let unguarded = mysql("replication: async", steps, &without("members-in-step"));
    assert!(unguarded.reasons().contains(&"member-taken-while-degraded"), "{:#?}", unguarded.findings);
}

#[test]
fn an_agent_that_is_cut_off_does_not_start_a_second_group() {
    let cut = "{at: 1s, partition: {isolate: [{hosting: db-mysql-0}], from: [node-1, node-2, node-3], for: 1m}}";
    let steps = format!("{cut}, {{at: 2s, killPod: {{pod: db-mysql-0}}}}");
    mysql("roleLabels: true", &steps, "").passes();
    let unguarded = mysql("roleLabels: true", &steps, &format!("settle: 10s, {}", without("no-lone-bootstrap")));
    assert_eq!(unguarded.times(Lane::Operator, "finds no group, and starts one").len(), 1);
    assert!(unguarded.reasons().contains(&"member-down"), "{:#?}", unguarded.findings);
}

#[test]
fn a_run_with_agents_is_the_same_every_time() {
    let run = || mysql("roleLabels: true", "{at: 1s, killPod: {pod: {primaryOf: mysql}}}", "duration: 5s").trace;
    assert_eq!(run(), run());
}

#[test]
fn keys_and_actions_that_cannot_work_are_refused() {
    let cases = [
        ("replicas: 4", "", "3, 5, 7 or 9"),
        ("replicas: 5", "", "needs at least 5"),
        ("replication: async, roleLabels: true", "", "needs group replication"),
        ("revision: broken", "", "never serves"),
        ("", "{at: 1s, change: {mysql: {replicas: 5}}}", "only revision"),
        ("", "{at: 1s, lagReplication: {system: mysql, by: 5s}}", "replication: async"),
        ("", "{at: 1s, backup: {system: other}}", "no system other"),
    ];
    for (keys, steps, expected) in cases {
        let error = parse_one(&format!("{{version: 1, name: t, systems: {{mysql: {{{keys}}}}}, steps: [{steps}]}}"));
        let error = error.unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}
