//! The Deployment and ReplicaSet controllers.

use kube::api::DeleteParams;
use serde_json::{Value, json};

use crate::support::{manifests::*, *};

async fn running(count: i32, spec: Value) -> Cluster {
    let cluster = Cluster::new(3);
    cluster.create(DEPLOYMENTS, workload("web", count, spec)).await;
    cluster.until_object(DEPLOYMENTS, "web", |deployment| deployment["status"]["availableReplicas"] == count).await;
    cluster
}

fn steps(history: &[String]) -> Vec<&str> {
    history.iter().filter_map(|line| line.split(' ').nth(1)).collect()
}

#[tokio::test(start_paused = true)]
async fn a_deployment_follows_its_replica_count_up_and_down() {
    let cluster = running(2, json!({})).await;
    for count in [5, 1, 0] {
        cluster.pod_history(cluster.merge(DEPLOYMENTS, "web", replicas(count))).await;
        assert_eq!(cluster.list(PODS).await.len(), count as usize);
        let status = cluster.get(DEPLOYMENTS, "web").await["status"].take();
        assert_eq!(status["readyReplicas"].as_i64().unwrap_or(0), i64::from(count));
    }
    assert_eq!(cluster.list(REPLICA_SETS).await.len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_terminating_pod_is_replaced_before_it_has_gone() {
    let cluster = running(1, json!({})).await;
    let old = cluster.names(PODS).await.remove(0);
    let node = cluster.node_of(&old).await;
    let history = cluster.pod_history(async { cluster.kill_node(&node) }).await;
    assert_eq!(steps(&history), ["deleted", "created", "ready"]);
}

#[tokio::test(start_paused = true)]
async fn a_rolling_update_uses_its_surge_and_its_unavailability_and_no_more() {
    for (surge, unavailable, bounds) in
        [(json!("25%"), json!("25%"), (3, 5)), (json!(0), json!(2), (2, 4)), (json!(2), json!(0), (4, 6))]
    {
        let limits = json!({"maxSurge": surge, "maxUnavailable": unavailable});
        let cluster = running(4, json!({"strategy": {"rollingUpdate": limits}})).await;
        cluster.merge(DEPLOYMENTS, "web", image("app:2")).await;
        // The surge limits what the ReplicaSets ask for. Their pods can lag behind that.
        let (mut fewest_ready, mut most_asked) = (4, 4);
        let done = async || {
            let (pods, sets) = (cluster.list(PODS).await, cluster.list(REPLICA_SETS).await);
            let ready = pods.iter().filter(|pod| is_ready(pod) && !is_terminating(pod)).count();
            let asked = sets.iter().filter_map(|set| set["spec"]["replicas"].as_i64()).sum();
            (fewest_ready, most_asked) = (fewest_ready.min(ready), most_asked.max(asked));
            ready == 4 && cluster.images().await == ["app:2"; 4]
        };
        cluster.until("the end of the rollout", done).await;
        assert_eq!((fewest_ready, most_asked), bounds);
    }
}

#[tokio::test(start_paused = true)]
async fn recreate_waits_until_every_old_pod_has_gone() {
    let cluster = running(2, json!({"strategy": {"type": "Recreate"}})).await;
    let history = cluster.pod_history(cluster.merge(DEPLOYMENTS, "web", image("app:2"))).await;
    assert_eq!(steps(&history), ["deleted", "deleted", "gone", "gone", "created", "created", "ready", "ready"]);
}

#[tokio::test(start_paused = true)]
async fn a_broken_rollout_keeps_the_old_pod_and_a_rollback_reuses_its_replica_set() {
    let cluster = running(1, json!({})).await;
    let before = cluster.list(PODS).await;
    let history = cluster.pod_history(cluster.merge(DEPLOYMENTS, "web", broken_template())).await;
    assert_eq!(steps(&history), ["created"]);
    cluster.pod_history(cluster.merge(DEPLOYMENTS, "web", image("app:1"))).await;
    assert_eq!(cluster.list(PODS).await, before);
    assert_eq!(cluster.list(REPLICA_SETS).await.len(), 2);
}

#[tokio::test(start_paused = true)]
async fn a_deployment_deleted_in_the_foreground_outlasts_its_pods() {
    let cluster = running(2, json!({})).await;
    cluster.delete_with(DEPLOYMENTS, "web", &DeleteParams::foreground()).await.unwrap();
    cluster.until_gone(DEPLOYMENTS, "web").await;
    assert!(cluster.list(PODS).await.is_empty());
    assert!(cluster.list(REPLICA_SETS).await.is_empty());
    assert!(cluster.sim.running_pods().is_empty());
}
