//! Disruption budgets, and pods for them to count.

use serde_json::{Value, json};

use super::objects::*;
use crate::support::*;

/// A budget for the pods labelled `app=db`.
pub fn budget(name: &str, fields: Value) -> Value {
    with(named(name), spec(with(json!({"selector": {"matchLabels": {"app": "db"}}}), fields)))
}

impl Kubernetes {
    /// Creates the budget `db`, and gives its status once it counts so many healthy pods.
    pub async fn add_budget(&self, fields: Value, healthy: i32) -> Value {
        self.create(BUDGETS, budget("db", fields)).await;
        self.until_healthy(healthy).await
    }

    pub async fn until_healthy(&self, healthy: i32) -> Value {
        self.observed(BUDGETS, "db").await;
        self.until_object(BUDGETS, "db", |budget| budget["status"]["currentHealthy"] == healthy).await;
        self.get(BUDGETS, "db").await["status"].take()
    }

    /// Creates `db-0` and up, without an owner, and reports them ready.
    pub async fn add_bare_pods(&self, count: i32) {
        for name in (0..count).map(|ordinal| format!("db-{ordinal}")) {
            self.create(PODS, labelled(idle_pod(&name), json!({"app": "db"}))).await;
            self.report_ready(&name, true).await;
        }
    }

    /// Creates the StatefulSet `db`, and reports its pods ready.
    pub async fn add_managed_pods(&self, count: i32) {
        self.create(STATEFUL_SETS, manifests::workload("db", count, with(idle_template(), parallel()))).await;
        for name in (0..count).map(|ordinal| format!("db-{ordinal}")) {
            self.until_object(PODS, &name, |_| true).await;
            self.report_ready(&name, true).await;
        }
    }

    /// Speaks for the kubelet of an idle pod, so that the behaviour decides when its readiness changes.
    pub async fn report_ready(&self, pod: &str, ready: bool) {
        let ready = json!({"type": "Ready", "status": if ready { "True" } else { "False" }});
        self.set_status(PODS, pod, json!({"phase": "Running", "conditions": [ready]})).await.unwrap();
    }
}
