//! A control plane that is slow to react.

use std::time::Duration;

use serde_json::json;

use crate::support::{manifests::*, *};

const SLOW: Duration = Duration::from_secs(60);

#[tokio::test(start_paused = true)]
async fn controllers_react_late_until_the_delay_is_taken_away() {
    let cluster = Cluster::new(1);
    pass(10).await;
    let first_pod = async |name: &str| {
        let before = cluster.list(PODS).await.len();
        cluster.create(DEPLOYMENTS, workload(name, 1, json!({}))).await;
        cluster.until("a new pod", async || cluster.list(PODS).await.len() > before).await
    };
    cluster.sim.set_control_delay(SLOW);
    // Two controllers stand between a Deployment and its pod.
    assert_took(first_pod("late").await, 2.0, 121.0);
    let delayed = cluster.sim.delayed_reactions();
    assert!(delayed >= 2, "{delayed}");

    cluster.sim.set_control_delay(Duration::ZERO);
    assert_took(first_pod("prompt").await, 0.0, 1.0);
    assert_eq!(cluster.sim.delayed_reactions(), delayed);
}

#[tokio::test(start_paused = true)]
async fn kubelets_are_no_part_of_it() {
    let cluster = Cluster::new(1);
    cluster.sim.set_control_delay(SLOW * 1000);
    cluster.create(PODS, pod_with("placed", json!({"nodeName": "node-1"}))).await;
    assert_took(cluster.until_object(PODS, "placed", is_ready).await, 0.0, 15.0);
}
