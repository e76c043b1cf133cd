//! Faults in the operator's own life and in its dealings with the API server.

use kube::Api;

use super::*;

const SINGLE: &str = "duration: 2m, systems: {minio: {start: single}}";
const SCALE: &str = "verb: update, kind: StatefulSet, subresource: scale";

fn scale_lands_at(run: &Run) -> Vec<u64> {
    let landings = run.history.timeline.iter().filter(|event| event.text == "update StatefulSet/ha-minio/scale");
    landings.map(|event| event.at.0.as_secs()).collect()
}

#[test]
fn failed_calls_do_not_land_until_the_fault_ends() {
    let run = play(&format!("{{at: 0s, failApi: {{{SCALE}, status: 409, for: 15s}}}}"), SINGLE);
    assert_eq!(scale_lands_at(&run), [18]);
    assert_eq!(run.times(Lane::Operator, "reconcile failed"), [0]);
    run.passes();
}

#[test]
fn an_applied_failure_lands_and_the_operator_hears_an_error() {
    let run = play(&format!("{{at: 0s, failApi: {{{SCALE}, applied: true, occurrence: 1}}}}"), SINGLE);
    assert_eq!((scale_lands_at(&run), run.times(Lane::Operator, "reconcile failed")), (vec![0], vec![0]));
    run.passes();
}

#[test]
fn occurrence_fails_only_that_call() {
    let run = play("{at: 1s, failApi: {verb: list, kind: Pod, occurrence: 3}}", "");
    assert_eq!(run.times(Lane::Operator, "failed"), [18]);
}

#[test]
fn a_rule_that_never_strikes_is_inconclusive() {
    play("{at: 1s, failApi: {verb: delete, for: 10s}}", "").is_inconclusive("never seen that a call failed");
    play("{at: 1s, lagWatch: {kind: Secret, by: 5s}}", "").is_inconclusive("never seen that an event was held back");
}

#[test]
fn a_paused_operator_carries_on_where_it_was() {
    let run = play("{when: {operator: patch, kind: Service, occurrence: 2}, pauseOperator: {for: 20s}}", SINGLE);
    assert_eq!(run.times(Lane::Operator, "starts"), [0]);
    assert_eq!(run.times(Lane::Api, "delete Deployment"), run.times(Lane::Step(1), "healed"));
    run.passes();
}

#[test]
fn a_labeller_is_not_blamed_for_time_in_which_its_writes_were_failed() {
    let steps = "{at: 5s, failApi: {verb: patch, kind: Pod, for: 100s}},
        {at: 10s, partition: {isolate: [{primaryOf: mysql}], from: [node-1, node-2, node-3], for: 30s}}";
    play(steps, "duration: 2m, systems: {mysql: {replication: group, roleLabels: true}}").passes();
}

#[test]
fn a_labeller_is_not_excused_by_failures_of_other_calls() {
    let steps = "{at: 5s, failApi: {verb: create, kind: Pod, for: 2m}},
        {at: 10s, partition: {isolate: [{primaryOf: mysql}], from: [node-1, node-2, node-3], for: 100s}}";
    let keys = "duration: 2m, operator: {policy: upstream}, systems: {mysql: {replication: group, roleLabels: true}}";
    assert!(play(steps, keys).reasons().contains(&"stale-label"));
}

#[test]
fn a_merged_watch_reports_only_the_last_of_the_changes_that_it_holds() {
    // Notes each time that it sees a pod that is terminating.
    let controller: operators::Controller = |env| {
        Box::pin(async move {
            let pods = Api::<k8s_openapi::api::core::v1::Pod>::namespaced(env.client, "minio");
            let mut events = std::pin::pin!(kube::runtime::watcher(pods, Default::default()));
            while let Some(Ok(event)) = futures::StreamExt::next(&mut events).await {
                if matches!(event, kube::runtime::watcher::Event::Apply(pod) if pod.metadata.deletion_timestamp.is_some())
                {
                    env.journal.note("watch", shakedown_ports::Decision::Act("terminating".into()));
                }
            }
        })
    };
    let first_failures = |merge| {
        let steps = format!(
            "{{at: 1s, lagWatch: {{kind: Pod, by: 40s, merge: {merge}}}}}, {{at: 5s, deletePod: {{pod: ha-minio-0}}}}"
        );
        simulate(&operators::scenario_under(controller, &steps)).times(Lane::Operator, "terminating")
    };
    assert_eq!((first_failures(false).first(), first_failures(true).first()), (Some(&45), None));
}

#[test]
fn a_slow_control_plane_is_late_to_start_the_pods_of_a_scale_up() {
    let ready_at = |steps: &str| {
        let steps = format!("{{when: {{object: Pod/ha-minio-5, condition: Ready}}, addNode: }}, {steps}");
        play(&steps, "duration: 3m, systems: {minio: {}}").times(Lane::Step(1), "add node")[0]
    };
    assert!(ready_at("{at: 0s, slowControlPlane: {by: 30s, for: 2m}}") > ready_at("") + 10);
}
