//! Whole runs of MariaDB.

use shakedown_core::ledger::Outcome;

use super::*;

const GROW: &str = "{at: 5s, change: {mariadb: {size: 2Gi}}}";
const UPSTREAM: &str = "operator: {policy: upstream}";
const DONE: &str = "mark the resize as done";
const TWO_CRASH: &str = "{at: 7s, killPod: {pod: mariadb-0}}, {at: 7s, killPod: {pod: mariadb-1}}";

fn play_with(system: &str, steps: &str, keys: &str) -> Run {
    play(steps, &format!("duration: 40s, settle: 90s, systems: {{mariadb: {{{system}}}}}, {keys}"))
}

/// The run passes, and without the guard it fails for this reason.
#[track_caller]
fn needs(guard: &str, system: &str, steps: &str, reason: &str) {
    play_with(system, steps, "").passes();
    let unguarded = play_with(system, steps, &format!("operator: {{without: [{guard}]}}"));
    assert!(unguarded.reasons().contains(&reason), "{:#?}", unguarded.findings);
}

fn seconds_of(run: &Run, outcome: Outcome) -> Vec<u64> {
    let writes = run.history.ledgers.values().flat_map(|ledger| ledger.writes.values().flatten());
    writes.filter(|write| write.outcome == outcome).map(|write| write.at.0.as_secs()).collect()
}

/// What each does under `upstream` is in its file, which the library's test holds it to.
#[test]
fn each_hazard_passes_hardened_and_fails_without_its_guards() {
    for (guards, text) in [
        ("verify-capacity resume-resize", include_str!("../../../../scenarios/mariadb/hazards/done-too-early.yaml")),
        ("skip-ephemeral", include_str!("../../../../scenarios/mariadb/hazards/ephemeral-storage.yaml")),
        ("run-later-phases", include_str!("../../../../scenarios/mariadb/hazards/no-statefulset.yaml")),
        ("recover-during-resize", include_str!("../../../../scenarios/mariadb/hazards/refused-claim.yaml")),
        ("resume-resize", include_str!("../../../../scenarios/mariadb/hazards/stuck-resizing.yaml")),
    ] {
        let mut scenario = parse_one(text).unwrap();
        scenario.policy = Default::default();
        simulate(&scenario).passes();
        scenario.policy.without = guards.split(' ').map(|guard| crate::registry().guard(guard).unwrap()).collect();
        assert_eq!(simulate(&scenario).findings.verdict(), Verdict::Fail, "without {guards}");
    }
}

#[test]
fn a_resize_disturbs_no_pod_and_no_write_and_a_seed_decides_it() {
    let run = play_with("", GROW, "");
    run.passes();
    assert_eq!((run.history.operator_actions(), run.times(Lane::Api, "delete StatefulSet").len()), (0, 1));
    assert!(seconds_of(&run, Outcome::Refused).is_empty() && seconds_of(&run, Outcome::Unknown).is_empty());
    assert_eq!(run.trace, play_with("", GROW, "").trace);
}

#[test]
fn the_flags_skip_the_pvcs_or_the_wait_for_them() {
    let unasked = play_with("resizeInUseVolumes: false", GROW, "");
    unasked.passes();
    assert!(unasked.times(Lane::Api, "patch PersistentVolumeClaim").is_empty());
    let failing = format!("{{at: 1s, failExpansion: {{pod: mariadb-0, for: 30s}}}}, {GROW}");
    let (hasty, patient) = (play_with("waitForVolumeResize: false", &failing, ""), play_with("", &failing, ""));
    hasty.passes();
    patient.passes();
    assert!(hasty.times(Lane::Operator, DONE)[0] < 10 && patient.times(Lane::Operator, DONE)[0] > 31);
}

#[test]
fn a_lagging_watch_hides_a_change_for_just_that_long() {
    let run = play_with("", &format!("{{at: 1s, lagWatch: {{kind: MariaDB, by: 12s, for: 10s}}}}, {GROW}"), "");
    assert_eq!(run.times(Lane::Api, "delete StatefulSet"), [17]);
    run.passes();
}

#[test]
fn a_lagging_stateful_set_watch_makes_upstream_take_the_old_one_for_the_new() {
    let lag = "{at: 1s, lagWatch: {kind: StatefulSet, by: 25s}}";
    let steps = format!("{lag}, {GROW}, {{when: {{operator: delete, kind: StatefulSet}}, pauseOperator: {{for: 1s}}}}");
    assert_eq!(play_with("", &steps, UPSTREAM).reasons(), ["resize-unfinished"]);
    play_with("", &steps, "").passes();
}

#[test]
fn a_full_disk_refuses_writes_until_it_heals_or_grows() {
    for cure in ["for: 10s}}", "}}, {at: 12s, change: {mariadb: {size: 2Gi}}}"] {
        let run = play_with("", &format!("{{at: 5s, fillDisk: {{pod: mariadb-1, {cure}"), "");
        let (refused, acknowledged) = (seconds_of(&run, Outcome::Refused), seconds_of(&run, Outcome::Acknowledged));
        assert!(!refused.is_empty() && refused.iter().all(|at| (5..32).contains(at)), "{refused:?}");
        assert!(acknowledged.iter().all(|at| !(6..15).contains(at)) && acknowledged.iter().any(|at| *at > 32));
        run.passes();
    }
    play_with("", "{at: 9s, fillDisk: {pod: mariadb-1}}", "").is_inconclusive("is full and will not grow");
    play_with("ephemeral: true", "{at: 9s, fillDisk: {pod: mariadb-1}}", "").is_inconclusive("no volume to fill");
}

#[test]
fn a_failing_back_end_that_is_never_asked_is_inconclusive() {
    play_with("", "{at: 1s, failExpansion: {pod: mariadb-0, for: 9s}}", "").is_inconclusive("never seen");
}

#[test]
fn a_refused_resize_is_finished_once_the_class_allows_it() {
    let run =
        play_with("expandable: false", &format!("{GROW}, {{at: 20s, change: {{mariadb: {{expandable: true}}}}}}"), "");
    assert!(run.times(Lane::Operator, DONE)[0] > 20);
    run.passes();
}

#[test]
fn a_size_may_rise_during_a_resize_but_never_fall() {
    let then = |size| format!("{GROW}, {{at: 7s, change: {{mariadb: {{size: {size}}}}}}}");
    play_with("", &then("3Gi"), "").passes();
    play_with("", &then("1500Mi"), "").is_inconclusive("refused to lower the size");
}

#[test]
fn a_report_that_hides_a_failed_expansion_counts_although_it_comes_true() {
    let failing_for = |seconds: u32, keys: &str| {
        let fail = format!("{{at: 1s, failExpansion: {{pod: mariadb-1, for: {seconds}s}}}}");
        let steps = format!("{fail}, {{at: 1s, lagWatch: {{kind: PersistentVolumeClaim, by: 2s, for: 10s}}}}, {GROW}");
        play(&steps, &format!("systems: {{mariadb: {{}}}}, {keys}"))
    };
    let hidden = failing_for(50, UPSTREAM);
    assert_eq!(hidden.reasons(), ["status-untrue"]);
    assert!(hidden.findings.violations[0].message.contains("30 s later the volume of mariadb-1"));
    failing_for(50, "").passes();
    failing_for(10, UPSTREAM).passes();
}

#[test]
fn a_report_is_not_held_to_a_size_that_was_asked_for_later() {
    let then = "{at: 40s, crashOperator: {for: 50s}}, {at: 41s, change: {mariadb: {size: 3Gi}}}";
    let run = play(&format!("{GROW}, {then}"), "duration: 90s, systems: {mariadb: {}}");
    assert!(matches!(run.times(Lane::Operator, DONE)[..], [12..40, 90..150]), "{:#?}", run.history.timeline);
    run.passes();
}

#[test]
fn a_member_that_a_scale_up_adds_gets_every_write() {
    let lose_first = "{at: 30s, loseNode: {node: {hosting: mariadb-0}, disk: destroyed, for: 5s}}";
    let run = play_with("replicas: 1", &format!("{{at: 5s, change: {{mariadb: {{replicas: 3}}}}}}, {lose_first}"), "");
    assert!(seconds_of(&run, Outcome::Acknowledged).iter().any(|at| *at < 5));
    run.passes();
}

#[test]
fn a_scale_up_is_owed_its_members() {
    let up = "{at: 5s, change: {mariadb: {replicas: 4}}}";
    play_with("", &format!("{up}, {{at: 20s, addNode: {{}}}}"), "").passes();
    // Upstream never gets past a refused resize to the StatefulSet.
    let steps = format!("{GROW}, {{at: 10s, change: {{mariadb: {{replicas: 4}}}}}}");
    let stuck = play_with("expandable: false", &steps, &format!("nodes: 4, {UPSTREAM}"));
    assert!(stuck.findings.violations[0].message.contains("mariadb-3 has no pod"), "{:#?}", stuck.findings);
    play_with("expandable: false", &steps, "nodes: 4").passes();
}

#[test]
fn a_step_may_name_only_the_pods_that_some_step_adds() {
    let killing = |pod: &str| {
        let steps = format!("{{at: 30s, killPod: {{pod: {pod}}}}}, {{at: 1s, change: {{mariadb: {{replicas: 4}}}}}}");
        parse_one(&format!("{{version: 1, name: test, nodes: 5, systems: {{mariadb: {{}}}}, steps: [{steps}]}}"))
    };
    assert!(killing("mariadb-3").is_ok());
    assert!(killing("mariadb-4").unwrap_err().to_string().contains("no system has a pod"));
}

#[test]
fn a_scale_down_during_an_outage_waits_for_the_recovery() {
    let steps = format!("{TWO_CRASH}, {{at: 15s, change: {{mariadb: {{replicas: 1}}}}}}");
    needs("keep-needed-members", "", &steps, "member-down");
}

#[test]
fn retired_members_are_called_back_if_the_one_that_stayed_is_behind() {
    let steps = "{at: 5s, change: {mariadb: {replicas: 1}}},
        {when: {object: Pod/mariadb-2, condition: terminating}, loseNode: {node: {hosting: mariadb-0}, for: 20s}}";
    needs("keep-needed-members", "", steps, "member-down");
}

#[test]
fn a_retired_pod_on_a_lost_node_is_seen_off() {
    let steps = "{at: 5s, loseNode: {node: {hosting: mariadb-2}}}, {at: 6s, change: {mariadb: {replicas: 2}}}";
    let run = play(steps, "systems: {mariadb: {}}");
    assert_eq!(run.history.operator_actions(), 1);
    run.passes();
}

#[test]
fn a_resize_goes_on_during_a_backup() {
    let run = play_with("", &format!("{{at: 1s, backup: {{system: mariadb, for: 35s}}}}, {GROW}"), "");
    assert!(run.history.faults_injected() == 1 && run.times(Lane::Operator, DONE)[0] < 36);
    run.passes();
}

#[test]
fn quorum_that_is_lost_during_a_resize_is_recovered() {
    needs("run-later-phases", "", &format!("{GROW}, {TWO_CRASH}"), "member-down");
}

#[test]
fn a_member_on_a_lost_node_moves_only_if_there_is_a_spare() {
    let loss = "{at: 5s, loseNode: {node: {hosting: mariadb-1}}}";
    let moved = play(loss, "nodes: 4, settle: 4m, systems: {mariadb: {}}");
    moved.passes();
    assert_eq!(moved.history.operator_actions(), 2);
    let stranded = play(loss, "systems: {mariadb: {}}");
    stranded.is_inconclusive("only 2 nodes");
    assert_eq!(stranded.history.operator_actions(), 0);
}

#[test]
fn a_pvc_that_is_deleted_just_as_its_pod_returns_is_seen_off() {
    let steps = "{at: 1s, drain: {node: {hosting: mariadb-0}, for: 72s}},
        {when: {operator: delete, kind: PersistentVolumeClaim, phase: before},
         partition: {isolate: [operator], from: [api], for: 25s}}";
    let run = play(steps, "nodes: 4, duration: 2m, systems: {mariadb: {}}");
    assert_eq!(run.times(Lane::Operator, "its PVC is deleted").len(), 1, "{:#?}", run.history.timeline);
    run.passes();
}

#[test]
fn one_disk_of_three_is_enough_and_the_loss_of_all_is_the_faults_doing() {
    let destroy = |count| {
        let step = |node| format!("{{at: 20s, loseNode: {{node: node-{node}, disk: destroyed, for: 5s}}}}");
        play_with("", &(1..=count).map(step).collect::<Vec<_>>().join(", "), "")
    };
    destroy(2).passes();
    destroy(3).is_inconclusive("destroyed by the faults alone");
}

#[test]
fn bad_keys_are_refused() {
    for (system, change, complaint) in [
        ("replicas: 0", "size: 2Gi", "replicas"),
        ("size: big", "size: 2Gi", "is not a size"),
        ("ephemeral: true", "size: 2Gi", "ephemeral storage has none"),
        ("size: 2Gi", "size: 1Gi", "cannot go below 2Gi"),
        ("", "replicas: 10", "from 1 to 9"),
        ("", "replicas: 4", "each member needs a node, and there are 3"),
        ("", "ephemeral: true", "cannot be changed"),
    ] {
        let step = format!("{{at: 1s, change: {{mariadb: {{{change}}}}}}}");
        let text = format!("{{version: 1, name: test, systems: {{mariadb: {{{system}}}}}, steps: [{step}]}}");
        let error = parse_one(&text).unwrap_err().to_string();
        assert!(error.contains(complaint), "{error}");
    }
}

#[test]
fn a_new_member_that_takes_the_node_of_the_only_one_with_data_is_moved_on() {
    let steps = "{at: 10s, unschedulable: {pod: mariadb-0, for: 10s}}, {at: 14s, change: {mariadb: {replicas: 3}}}";
    let runs = (0..4).map(|seed| play(steps, &format!("seed: {seed}, systems: {{mariadb: {{replicas: 1}}}}")));
    let moved = runs.inspect(Run::passes).filter(|run| !run.times(Lane::Operator, "it is blank").is_empty());
    assert!(moved.count() > 0);
}
