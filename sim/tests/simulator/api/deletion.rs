//! Deleting: preconditions, finalizers, and the three ways in which it spreads to dependents.

use kube::api::{DeleteParams, Preconditions};
use serde_json::{Value, json};

use crate::support::{manifests::*, *};

fn held(name: &str) -> Value {
    with(named(name), json!({"metadata": {"finalizers": ["example.com/hold"]}}))
}

async fn release(cluster: &Cluster, name: &str) {
    cluster.merge(CONFIG_MAPS, name, json!({"metadata": {"finalizers": null}})).await;
}

fn owned(object: Value, owners: &[&Value], blocking: bool) -> Value {
    let reference = |owner: &&Value| {
        let (name, uid) = (name(owner), uid(owner));
        json!({"apiVersion": "v1", "kind": "ConfigMap", "name": name, "uid": uid, "blockOwnerDeletion": blocking})
    };
    with(object, json!({"metadata": {"ownerReferences": owners.iter().map(reference).collect::<Vec<_>>()}}))
}

#[tokio::test(start_paused = true)]
async fn a_delete_happens_only_if_its_preconditions_hold() {
    let cluster = Cluster::new(0);
    let object = cluster.create(CONFIG_MAPS, named("a")).await;
    let delete = async |uid: &str, version: u64| {
        let expected = Preconditions { uid: Some(uid.into()), resource_version: Some(version.to_string()) };
        cluster.delete_with(CONFIG_MAPS, "a", &DeleteParams::default().preconditions(expected)).await
    };
    assert_refused(delete("other", version(&object)).await, 409, "Conflict");
    assert_refused(delete(uid(&object), version(&object) - 1).await, 409, "Conflict");
    let receipt = delete(uid(&object), version(&object)).await.unwrap();
    assert_eq!((text(&receipt["status"]), text(&receipt["details"]["uid"])), ("Success", uid(&object)));
    assert_refused(delete(uid(&object), version(&object)).await, 404, "NotFound");
}

#[tokio::test(start_paused = true)]
async fn a_finalizer_keeps_a_deleted_object_until_it_is_removed() {
    let cluster = Cluster::new(0);
    cluster.create(CONFIG_MAPS, held("a")).await;
    cluster.force_delete(CONFIG_MAPS, "a").await;
    pass(600).await;
    assert!(is_terminating(&cluster.merge(CONFIG_MAPS, "a", json!({"metadata": {"deletionTimestamp": null}})).await));
    assert_refused(cluster.try_create(CONFIG_MAPS, named("a")).await, 409, "AlreadyExists");
    let another = json!({"metadata": {"finalizers": ["example.com/late"]}});
    assert_refused(cluster.try_merge(CONFIG_MAPS, "a", another).await, 422, "Invalid");

    release(&cluster, "a").await;
    assert_eq!(cluster.find(CONFIG_MAPS, "a").await, None);
}

#[tokio::test(start_paused = true)]
async fn a_second_delete_can_shorten_a_grace_period_but_not_lengthen_it() {
    let cluster = Cluster::new(1);
    cluster.run(pod("a")).await;
    for (asked, left) in [(60, 60), (90, 60), (10, 10)] {
        let pod = cluster.delete_with(PODS, "a", &DeleteParams::default().grace_period(asked)).await.unwrap();
        assert_eq!(pod["metadata"]["deletionGracePeriodSeconds"], left);
    }
}

#[tokio::test(start_paused = true)]
async fn a_pod_without_a_node_goes_at_once() {
    let cluster = Cluster::new(0);
    cluster.create(PODS, pod("a")).await;
    cluster.delete(PODS, "a").await;
    assert_eq!(cluster.find(PODS, "a").await, None);
}

#[tokio::test(start_paused = true)]
async fn deleting_a_collection_spares_what_the_selector_does_not_pick() {
    let cluster = Cluster::new(0);
    for name in ["a", "b", "c"] {
        cluster.create(PODS, pod(name)).await;
    }
    cluster.call("DELETE", &format!("{PODS}?labelSelector=app!%3Db"), Value::Null).await.unwrap();
    assert_eq!(cluster.names(PODS).await, ["b"]);
}

#[tokio::test(start_paused = true)]
async fn in_the_background_the_owner_goes_first_and_its_descendants_follow() {
    let cluster = Cluster::new(0);
    let owner = cluster.create(CONFIG_MAPS, named("owner")).await;
    let child = cluster.create(CONFIG_MAPS, owned(named("child"), &[&owner], true)).await;
    cluster.create(SECRETS, owned(named("grandchild"), &[&child], true)).await;
    cluster.delete_with(CONFIG_MAPS, "owner", &DeleteParams::background()).await.unwrap();
    assert_eq!(cluster.names(CONFIG_MAPS).await, ["child"]);
    cluster.until_gone(SECRETS, "grandchild").await;
}

#[tokio::test(start_paused = true)]
async fn in_the_foreground_the_owner_waits_for_the_descendants_that_block_it() {
    let cluster = Cluster::new(0);
    let owner = cluster.create(CONFIG_MAPS, named("owner")).await;
    let child = cluster.create(CONFIG_MAPS, owned(named("child"), &[&owner], true)).await;
    cluster.create(CONFIG_MAPS, owned(held("grandchild"), &[&child], true)).await;
    cluster.create(CONFIG_MAPS, owned(held("loose"), &[&owner], false)).await;
    cluster.delete_with(CONFIG_MAPS, "owner", &DeleteParams::foreground()).await.unwrap();
    pass(60).await;
    assert_eq!(cluster.list(CONFIG_MAPS).await.into_iter().filter(is_terminating).count(), 4);

    release(&cluster, "grandchild").await;
    cluster.until_gone(CONFIG_MAPS, "owner").await;
    assert_eq!(cluster.names(CONFIG_MAPS).await, ["loose"]);
}

#[tokio::test(start_paused = true)]
async fn orphaning_keeps_the_dependents_and_takes_their_references() {
    let cluster = Cluster::new(0);
    let owner = cluster.create(CONFIG_MAPS, named("owner")).await;
    cluster.create(CONFIG_MAPS, owned(named("child"), &[&owner], true)).await;
    cluster.delete_with(CONFIG_MAPS, "owner", &DeleteParams::orphan()).await.unwrap();
    pass(60).await;
    assert_eq!(cluster.names(CONFIG_MAPS).await, ["child"]);
    assert_eq!(cluster.get(CONFIG_MAPS, "child").await["metadata"]["ownerReferences"], Value::Null);
}

#[tokio::test(start_paused = true)]
async fn a_dependent_lives_until_its_last_owner_goes_and_a_namesake_is_no_owner() {
    let cluster = Cluster::new(0);
    let (first, second) =
        (cluster.create(CONFIG_MAPS, named("a")).await, cluster.create(CONFIG_MAPS, named("b")).await);
    cluster.create(SECRETS, owned(named("child"), &[&first, &second], true)).await;
    cluster.delete(CONFIG_MAPS, "a").await;
    pass(60).await;
    assert_eq!(each(&cluster.get(SECRETS, "child").await["metadata"]["ownerReferences"], "/name"), ["b"]);

    cluster.delete(CONFIG_MAPS, "b").await;
    cluster.create(CONFIG_MAPS, named("b")).await;
    cluster.until_gone(SECRETS, "child").await;
}

#[tokio::test(start_paused = true)]
async fn objects_that_own_each_other_can_still_be_deleted_in_the_foreground() {
    let cluster = Cluster::new(0);
    let first = cluster.create(CONFIG_MAPS, named("a")).await;
    let second = cluster.create(CONFIG_MAPS, owned(named("b"), &[&first], true)).await;
    cluster.merge(CONFIG_MAPS, "a", owned(json!({}), &[&second], true)).await;
    cluster.delete_with(CONFIG_MAPS, "a", &DeleteParams::foreground()).await.unwrap();
    cluster.until("both are gone", async || cluster.list(CONFIG_MAPS).await.is_empty()).await;
}
