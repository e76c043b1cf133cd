//! A dry run answers as the write would, and stores nothing.

use super::prelude::*;

fn dry(path: &str) -> String {
    format!("{path}?dryRun=All")
}

#[apply(behaviour)]
async fn a_dry_create_gives_defaults_and_a_uid_but_no_version(k: &Kubernetes) {
    let answer = k.call("POST", &dry(STATEFUL_SETS), empty_workload("db")).await.unwrap();
    assert_eq!((uid(&answer).len(), text(&answer["spec"]["podManagementPolicy"])), (36, "OrderedReady"));
    assert_eq!(answer["metadata"]["resourceVersion"], Value::Null);
    assert!(k.list(STATEFUL_SETS).await.is_empty());
}

#[apply(behaviour)]
async fn a_dry_update_shows_the_change_under_the_old_version(k: &Kubernetes) {
    let kept = k.create(CONFIG_MAPS, named("a")).await;
    for method in ["PUT", "PATCH"] {
        let change = with(named("a"), json!({"data": {"k": "v"}}));
        let answer = k.call(method, &dry(&format!("{CONFIG_MAPS}/a")), change).await.unwrap();
        assert_eq!((text(&answer["data"]["k"]), version(&answer)), ("v", version(&kept)));
    }
    assert_eq!(k.get(CONFIG_MAPS, "a").await, kept);
}

#[apply(behaviour)]
async fn a_dry_delete_neither_removes_nor_marks(k: &Kubernetes) {
    let kept = [k.create(SECRETS, named("a")).await, k.create(SECRETS, held(named("b"))).await];
    assert_eq!(k.call("DELETE", &dry(&format!("{SECRETS}/a")), Value::Null).await.unwrap()["status"], "Success");
    assert!(is_terminating(&k.delete_with(SECRETS, "b", &DeleteParams::default().dry_run()).await.unwrap()));
    k.call("DELETE", &dry(SECRETS), Value::Null).await.unwrap();
    assert_eq!([k.get(SECRETS, "a").await, k.get(SECRETS, "b").await], kept);
}

#[apply(behaviour)]
async fn a_dry_run_is_refused_as_the_write_would_be(k: &Kubernetes) {
    let first = k.create(CONFIG_MAPS, named("a")).await;
    k.merge(CONFIG_MAPS, "a", json!({"data": {"k": "v"}})).await;
    assert_refused(k.call("POST", &dry(CONFIG_MAPS), named("a")).await, 409, "AlreadyExists");
    assert_refused(k.call("POST", &dry(CONFIG_MAPS), named("Upper")).await, 422, "Invalid");
    assert_refused(k.call("PUT", &dry(&format!("{CONFIG_MAPS}/a")), first).await, 409, "Conflict");
}

#[apply(behaviour)]
async fn the_only_stage_of_a_dry_run_is_all(k: &Kubernetes) {
    let outcome = k.call("POST", &format!("{CONFIG_MAPS}?dryRun=true"), named("a")).await;
    assert_invalid(outcome, "dryRun: Unsupported value: ");
}
