//! The limits of a rolling update, checked after every event.

use serde_json::{Value, json};

use crate::support::{manifests::*, *};

async fn running(count: i32, spec: Value) -> Cluster {
    let cluster = Cluster::new(3);
    cluster.create(DEPLOYMENTS, workload("web", count, spec)).await;
    cluster.until_object(DEPLOYMENTS, "web", |deployment| deployment["status"]["availableReplicas"] == count).await;
    cluster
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
