//! Jobs.

use super::prelude::*;

/// The Job `a`, whose pods succeed.
fn job(fields: Value) -> Value {
    let template = spec(with_brief_program(with(container(brief()), json!({"restartPolicy": "Never"}))));
    with(named("a"), spec(with(json!({"template": template}), fields)))
}

/// The same with pods that never start, so that the behaviour decides how they end.
fn idle_job(fields: Value) -> Value {
    job(with(idle_template(), fields))
}

async fn until_active(k: &Kubernetes, count: usize) -> Vec<String> {
    let active = async || {
        let pods =
            k.list(PODS).await.into_iter().filter(|pod| pod["status"]["phase"] == "Pending" && !is_terminating(pod));
        pods.map(|pod| name(&pod).to_owned()).collect::<Vec<_>>()
    };
    k.until(&format!("{count} active pods"), async || active().await.len() == count).await;
    active().await
}

async fn until_holds(k: &Kubernetes, name: &str) -> Value {
    k.until_object(JOBS, "a", |job| condition(job, name)["status"] == "True").await;
    k.get(JOBS, "a").await
}

async fn end(k: &Kubernetes, pod: &str, phase: &str) {
    k.set_status(PODS, pod, json!({"phase": phase})).await.unwrap();
}

#[apply(behaviour)]
async fn a_job_gets_its_defaults_a_selector_and_labels(k: &Kubernetes) {
    let created = k.create(JOBS, idle_job(json!({}))).await;
    let expected = json!({
        "parallelism": 1, "completions": 1, "backoffLimit": 6, "completionMode": "NonIndexed", "suspend": false,
        "manualSelector": false, "podReplacementPolicy": "TerminatingOrFailed",
        "selector": {"matchLabels": {"batch.kubernetes.io/controller-uid": uid(&created)}},
    });
    assert_eq!(with(created["spec"].clone(), json!({"template": null})), expected);
    let labels = json!({
        "job-name": "a", "batch.kubernetes.io/job-name": "a",
        "controller-uid": uid(&created), "batch.kubernetes.io/controller-uid": uid(&created),
    });
    assert_eq!([&created["metadata"]["labels"], &created["spec"]["template"]["metadata"]["labels"]], [&labels; 2]);
}

#[apply(behaviour)]
async fn a_job_needs_pods_that_can_end_and_keeps_its_template(k: &Kubernetes) {
    let endless = job(json!({"template": {"spec": {"restartPolicy": null}}}));
    assert_invalid(k.try_create(JOBS, endless).await, "spec.template.spec.restartPolicy: Required value");
    let config = typed("batch/v1", "Job", idle_job(json!({})));
    k.apply(JOBS, "one", config.clone()).await;
    assert_eq!(k.apply(JOBS, "one", config).await["metadata"]["generation"], 1);
    assert_immutable(k.try_merge(JOBS, "a", image("app:2")).await, "spec.template");
}

#[apply(behaviour)]
async fn a_job_runs_its_pods_to_completion_and_keeps_them(k: &Kubernetes) {
    k.create(JOBS, job(json!({"completions": 3, "parallelism": 2}))).await;
    let status = until_holds(k, "Complete").await["status"].take();
    assert_eq!(each(&status["conditions"], "/type"), ["SuccessCriteriaMet", "Complete"]);
    let counts = with(status.clone(), json!({"conditions": null, "startTime": null, "completionTime": null}));
    assert_eq!(counts, json!({"succeeded": 3, "ready": 0, "terminating": 0, "uncountedTerminatedPods": {}}));
    assert!(status["startTime"].is_string() && status["completionTime"].is_string());
    let pods = json!(k.list(PODS).await);
    assert_eq!(each(&pods, "/status/phase"), ["Succeeded"; 3]);
    assert_eq!(each(&pods, "/status/containerStatuses/0/state/terminated/reason"), ["Completed"; 3]);
}

#[apply(behaviour)]
async fn a_failed_pod_is_replaced_after_a_pause_until_the_limit_is_passed(k: &Kubernetes) {
    k.create(JOBS, idle_job(json!({"backoffLimit": 1}))).await;
    end(k, &until_active(k, 1).await[0], "Failed").await;
    assert_took(k.until("a second pod", async || k.list(PODS).await.len() == 2).await, 5.0, 30.0);
    end(k, &until_active(k, 1).await[0], "Failed").await;
    let failed = until_holds(k, "Failed").await;
    assert_eq!(each(&failed["status"]["conditions"], "/reason"), ["BackoffLimitExceeded"; 2]);
    assert_eq!(json!([failed["status"]["failed"], failed["status"]["completionTime"]]), json!([2, null]));
}

#[apply(behaviour)]
async fn a_deleted_pod_counts_as_a_failure(k: &Kubernetes) {
    k.create(JOBS, idle_job(json!({"backoffLimit": 0}))).await;
    let pod = until_active(k, 1).await.remove(0);
    k.delete(PODS, &pod).await;
    assert_eq!(until_holds(k, "Failed").await["status"]["failed"], 1);
    k.until_gone(PODS, &pod).await;
}

#[apply(behaviour)]
async fn a_suspended_job_has_no_pods_and_is_not_charged_for_them(k: &Kubernetes) {
    k.create(JOBS, idle_job(json!({"suspend": true, "backoffLimit": 0}))).await;
    assert!(until_holds(k, "Suspended").await["status"]["startTime"].is_null());
    k.merge(JOBS, "a", spec(json!({"suspend": false}))).await;
    let pod = until_active(k, 1).await.remove(0);
    k.until_object(JOBS, "a", |job| condition(job, "Suspended")["reason"] == "JobResumed").await;
    k.merge(JOBS, "a", spec(json!({"suspend": true}))).await;
    k.until_gone(PODS, &pod).await;
    assert!(until_holds(k, "Suspended").await["status"]["failed"].is_null());
}

#[apply(behaviour)]
async fn a_job_fails_at_its_deadline(k: &Kubernetes) {
    k.create(JOBS, idle_job(json!({"activeDeadlineSeconds": 3}))).await;
    assert_eq!(condition(&until_holds(k, "Failed").await, "Failed")["reason"], "DeadlineExceeded");
    until_active(k, 0).await;
}

#[apply(behaviour)]
async fn an_indexed_job_has_a_pod_for_each_index(k: &Kubernetes) {
    k.create(JOBS, idle_job(json!({"completionMode": "Indexed", "completions": 4, "parallelism": 4}))).await;
    let pods = until_active(k, 4).await;
    assert_eq!(each(&json!(k.list(PODS).await), "/spec/hostname"), ["a-0", "a-1", "a-2", "a-3"]);
    for (index, completed) in [(0, "0"), (1, "0,1"), (3, "0,1,3"), (2, "0-3")] {
        end(k, &pods[index], "Succeeded").await;
        k.until_object(JOBS, "a", |job| job["status"]["completedIndexes"] == completed).await;
    }
    assert_eq!(until_holds(k, "Complete").await["status"]["succeeded"], 4);
}

#[apply(behaviour)]
async fn a_finished_job_goes_with_its_pods_when_its_time_is_up(k: &Kubernetes) {
    k.create(JOBS, idle_job(json!({"ttlSecondsAfterFinished": 2}))).await;
    end(k, &until_active(k, 1).await[0], "Succeeded").await;
    k.until_gone(JOBS, "a").await;
    assert!(k.list(PODS).await.is_empty());
}

#[apply(behaviour)]
async fn a_deleted_job_leaves_its_pods_unless_the_call_says_otherwise(k: &Kubernetes) {
    k.create(JOBS, idle_job(json!({}))).await;
    let first = until_active(k, 1).await;
    k.delete(JOBS, "a").await;
    k.until_gone(JOBS, "a").await;
    k.until_object(PODS, &first[0], |pod| owners(pod).is_empty() && pod["metadata"]["finalizers"].is_null()).await;

    k.create(JOBS, idle_job(json!({}))).await;
    until_active(k, 2).await;
    k.delete_with(JOBS, "a", &DeleteParams::background()).await.unwrap();
    k.until("only the orphan is left", async || k.names(PODS).await == first).await;
}

#[apply(behaviour)]
async fn a_job_that_goes_with_its_owner_takes_its_pods(k: &Kubernetes) {
    let uid = k.create(CONFIG_MAPS, named("owner")).await["metadata"]["uid"].take();
    let owner = json!({"apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "uid": uid});
    k.create(JOBS, with(idle_job(json!({})), json!({"metadata": {"ownerReferences": [owner]}}))).await;
    until_active(k, 1).await;
    k.delete(CONFIG_MAPS, "owner").await;
    k.until("its pod has gone", async || k.names(PODS).await.is_empty()).await;
}
