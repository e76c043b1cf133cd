//! The three ways in which a deletion spreads to dependents.

use super::prelude::*;

#[apply(behaviour)]
async fn in_the_background_the_owner_goes_at_once_and_its_descendants_follow(k: &Kubernetes) {
    let owner = k.create(SECRETS, named("owner")).await;
    let child = k.create(SECRETS, owned(named("child"), &[&owner], true)).await;
    k.create(CONFIG_MAPS, owned(named("grandchild"), &[&child], true)).await;
    k.delete(SECRETS, "owner").await;
    assert_eq!(k.find(SECRETS, "owner").await, None);
    k.until_gone(CONFIG_MAPS, "grandchild").await;
    assert!(k.list(SECRETS).await.is_empty());
}

#[apply(behaviour)]
async fn in_the_foreground_the_owner_waits_for_the_descendants_that_block_it(k: &Kubernetes) {
    let owner = k.create(SECRETS, named("owner")).await;
    let child = k.create(SECRETS, owned(named("child"), &[&owner], true)).await;
    k.create(SECRETS, owned(held(named("grandchild")), &[&child], true)).await;
    k.create(SECRETS, owned(held(named("loose")), &[&owner], false)).await;
    let marked = k.delete_with(SECRETS, "owner", &DeleteParams::foreground()).await.unwrap();
    assert_eq!(marked["metadata"]["finalizers"], json!(["foregroundDeletion"]));
    k.until_object(SECRETS, "grandchild", is_terminating).await;
    k.rest().await;
    assert_eq!(k.list(SECRETS).await.into_iter().filter(is_terminating).count(), 4);

    k.merge(SECRETS, "grandchild", release()).await;
    k.until_gone(SECRETS, "owner").await;
    assert_eq!(k.names(SECRETS).await, ["loose"]);
}

#[apply(behaviour)]
async fn orphaning_keeps_the_dependents_and_takes_their_references(k: &Kubernetes) {
    let owner = k.create(SECRETS, named("owner")).await;
    k.create(SECRETS, owned(named("child"), &[&owner], true)).await;
    k.delete_with(SECRETS, "owner", &DeleteParams::orphan()).await.unwrap();
    k.until_gone(SECRETS, "owner").await;
    k.rest().await;
    assert!(owners(&k.get(SECRETS, "child").await).is_empty());
}

#[apply(behaviour)]
async fn a_dependent_lives_until_its_last_owner_goes(k: &Kubernetes) {
    let (first, second) = (k.create(SECRETS, named("a")).await, k.create(SECRETS, named("b")).await);
    k.create(SECRETS, owned(named("child"), &[&first, &second], true)).await;
    k.delete(SECRETS, "a").await;
    k.until_object(SECRETS, "child", |child| owners(child) == [uid(&second)]).await;
    k.delete(SECRETS, "b").await;
    k.until_gone(SECRETS, "child").await;
}

#[apply(behaviour)]
async fn a_namesake_is_no_owner(k: &Kubernetes) {
    let old = k.create(SECRETS, named("owner")).await;
    k.delete(SECRETS, "owner").await;
    k.create(SECRETS, named("owner")).await;
    k.create(SECRETS, owned(named("child"), &[&old], false)).await;
    k.until_gone(SECRETS, "child").await;
}

#[apply(behaviour)]
async fn dependents_stay_while_a_finalizer_holds_their_owner(k: &Kubernetes) {
    let owner = k.create(SECRETS, held(named("owner"))).await;
    let child = k.create(SECRETS, owned(named("child"), &[&owner], true)).await;
    k.delete(SECRETS, "owner").await;
    k.rest().await;
    assert_eq!(k.get(SECRETS, "child").await, child);
    k.merge(SECRETS, "owner", release()).await;
    k.until_gone(SECRETS, "child").await;
}

#[apply(behaviour)]
async fn an_owner_of_an_unknown_kind_cannot_be_shown_to_be_gone(k: &Kubernetes) {
    let owner = json!({"apiVersion": "unknown.example.com/v1", "kind": "Ghost", "metadata": {"name": "a", "uid": "1"}});
    let child = k.create(SECRETS, owned(named("child"), &[&owner], false)).await;
    k.rest().await;
    assert_eq!(k.get(SECRETS, "child").await, child);
}

#[apply(behaviour)]
async fn objects_that_own_each_other_can_still_be_deleted_in_the_foreground(k: &Kubernetes) {
    let first = k.create(SECRETS, named("a")).await;
    let second = k.create(SECRETS, owned(named("b"), &[&first], true)).await;
    k.merge(SECRETS, "a", owned(json!({}), &[&second], true)).await;
    k.delete_with(SECRETS, "a", &DeleteParams::foreground()).await.unwrap();
    k.until("both are gone", async || k.list(SECRETS).await.is_empty()).await;
}
