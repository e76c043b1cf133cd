//! What a StatefulSet's retention policy does to its claims.

use super::prelude::*;

fn policy(fields: Value) -> Value {
    json!({"persistentVolumeClaimRetentionPolicy": fields})
}

async fn start(k: &Kubernetes, fields: Value) -> Value {
    let claims = json!({"volumeClaimTemplates": [k.claim("data")]});
    let fields = [idle_template(), parallel(), claims, policy(fields)].into_iter().fold(json!({}), with);
    let set = k.create(STATEFUL_SETS, workload("db", 2, fields)).await;
    k.until("two pods", async || k.list(PODS).await.len() == 2).await;
    set
}

#[apply(behaviour)]
async fn when_deleted_the_claims_go_with_the_set(k: &Kubernetes) {
    let set = start(k, json!({"whenDeleted": "Delete"})).await;
    for claim in ["data-db-0", "data-db-1"] {
        k.until_object(CLAIMS, claim, |claim| owners(claim) == [uid(&set)]).await;
    }
    k.merge(STATEFUL_SETS, "db", replicas(1)).await;
    k.until_gone(PODS, "db-1").await;
    assert!(!is_terminating(&k.get(CLAIMS, "data-db-1").await));
    k.delete(STATEFUL_SETS, "db").await;
    k.until("no claims", async || k.list(CLAIMS).await.is_empty()).await;
}

#[apply(behaviour)]
async fn when_scaled_only_the_claims_of_surplus_pods_go(k: &Kubernetes) {
    start(k, json!({"whenScaled": "Delete"})).await;
    k.merge(STATEFUL_SETS, "db", replicas(1)).await;
    k.until_gone(CLAIMS, "data-db-1").await;
    k.delete(STATEFUL_SETS, "db").await;
    k.rest().await;
    assert_eq!(k.names(CLAIMS).await, ["data-db-0"]);
}

#[apply(behaviour)]
async fn going_back_to_retain_frees_the_claims(k: &Kubernetes) {
    start(k, json!({"whenDeleted": "Delete"})).await;
    k.until_object(CLAIMS, "data-db-0", |claim| owners(claim).len() == 1).await;
    k.merge(STATEFUL_SETS, "db", spec(policy(json!({"whenDeleted": "Retain"})))).await;
    k.until_object(CLAIMS, "data-db-0", |claim| owners(claim).is_empty()).await;
}
