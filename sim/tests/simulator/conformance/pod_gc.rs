//! The end of pods that no kubelet will finish. A Node made through the API has none, and is never ready.

use super::prelude::*;

fn out_of_service() -> Value {
    let taint = json!({"key": "node.kubernetes.io/out-of-service", "value": "nodeshutdown", "effect": "NoExecute"});
    spec(json!({"taints": [taint]}))
}

async fn last_state(pods: &mut Watch) -> Value {
    loop {
        let (event, pod) = pods.event().await;
        if event == "DELETED" {
            return pod;
        }
    }
}

#[apply(exclusive_behaviour)]
async fn the_out_of_service_taint_frees_the_pods_of_a_node_that_is_not_ready(k: &Kubernetes) {
    k.create(NODES, named(&k.namespace)).await;
    k.create(PODS, k.stranded_pod("a")).await;
    let mut pods = Watch::from_now(k, PODS).await;
    k.merge(NODES, &k.namespace, out_of_service()).await;
    let last = last_state(&mut pods).await;
    k.delete(NODES, &k.namespace).await;
    assert_eq!(last["status"]["phase"], "Failed");
    assert_eq!(condition(&last, "DisruptionTarget")["reason"], "DeletionByTaintManager");
}

#[apply(exclusive_behaviour)]
async fn the_out_of_service_taint_cuts_no_grace_period_short_on_a_ready_node(k: &Kubernetes) {
    let slow = container(json!({"lifecycle": {"preStop": {"sleep": {"seconds": 28}}}}));
    k.run(pod_with("a", with(on("node-2"), slow))).await;
    k.merge(NODES, "node-2", out_of_service()).await;
    k.until_object(PODS, "a", is_terminating).await;
    assert_took(k.until_gone(PODS, "a").await, 25.0, 120.0);
}

#[apply(exclusive_behaviour)]
async fn the_pods_of_a_deleted_node_fail_as_disrupted_before_they_go(k: &Kubernetes) {
    k.create(NODES, named(&k.namespace)).await;
    k.create(PODS, k.stranded_pod("a")).await;
    let mut pods = Watch::from_now(k, PODS).await;
    k.delete(NODES, &k.namespace).await;
    let last = last_state(&mut pods).await;
    assert_eq!(last["status"]["phase"], "Failed");
    let disruption = condition(&last, "DisruptionTarget");
    assert_eq!(
        [&disruption["status"], &disruption["reason"], &disruption["message"]],
        ["True", "DeletionByPodGC", "PodGC: node no longer exists"]
    );
}

#[apply(behaviour)]
async fn a_terminating_pod_that_was_never_scheduled_fails(k: &Kubernetes) {
    k.create(PODS, held(idle_pod("a"))).await;
    k.delete(PODS, "a").await;
    k.until_object(PODS, "a", |pod| pod["status"]["phase"] == "Failed").await;
    assert!(condition(&k.merge(PODS, "a", release()).await, "DisruptionTarget").is_null());
}
