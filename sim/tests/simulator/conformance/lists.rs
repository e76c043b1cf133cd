//! Lists: selectors and pages. They are of Secrets, since a real namespace starts with a ConfigMap.

use super::prelude::*;

async fn page(k: &Kubernetes, kind: &str, query: &[(&str, &str)]) -> kube::Result<Value> {
    k.read(&format!("{kind}?{}", form_urlencoded::Serializer::new(String::new()).extend_pairs(query).finish())).await
}

fn names(page: &Value) -> String {
    each(&page["items"], "/metadata/name").join(" ")
}

fn token(page: &Value) -> &str {
    text(&page["metadata"]["continue"])
}

async fn fill(k: &Kubernetes) {
    let tier = |tier| json!({"tier": tier});
    for (name, labels) in
        [("d", tier("db")), ("c", json!({})), ("b", tier("db")), ("a", json!({"tier": "web", "hot": ""}))]
    {
        k.create(SECRETS, labelled(named(name), labels)).await;
    }
}

#[apply(behaviour)]
async fn a_list_is_in_order_of_name_and_keeps_to_its_namespace(k: &Kubernetes) {
    fill(k).await;
    let list = k.read(SECRETS).await.unwrap();
    assert_eq!((text(&list["kind"]), &*names(&list)), ("SecretList", "a b c d"));
    assert!(items(&list["items"]).iter().all(|item| version(item) <= version(&list)));
    assert_eq!(k.within("kube-system").find(SECRETS, "a").await, None);
    let own = format!("metadata.namespace={}", k.namespace);
    assert_eq!(names(&page(k, "/api/v1/secrets", &[("fieldSelector", &own)]).await.unwrap()), "a b c d");
}

#[apply(behaviour)]
async fn label_selectors_pick_by_equality_sets_and_existence(k: &Kubernetes) {
    fill(k).await;
    let cases = [
        ("", "a b c d"),
        ("tier=db", "b d"),
        ("tier==db", "b d"),
        ("tier!=db", "a c"),
        ("tier in (db, web)", "a b d"),
        ("tier notin (web)", "b c d"),
        ("hot", "a"),
        ("hot=", "a"),
        ("tier in (db,web),!hot", "b d"),
    ];
    for (selector, expected) in cases {
        assert_eq!(names(&page(k, SECRETS, &[("labelSelector", selector)]).await.unwrap()), expected, "{selector}");
    }
}

#[apply(behaviour)]
async fn a_malformed_label_selector_is_a_bad_request(k: &Kubernetes) {
    for selector in ["tier in (db", "a b", "=db", "tier=d b", "tier=db,"] {
        assert_refused(page(k, SECRETS, &[("labelSelector", selector)]).await, 400, "BadRequest");
    }
}

#[apply(behaviour)]
async fn field_selectors_know_only_some_fields(k: &Kubernetes) {
    k.create(PODS, idle_pod("idle")).await;
    k.run(pod_with("running", on("node-1"))).await;
    let cases = [
        (PODS, "spec.nodeName=node-1", "running"),
        (PODS, "spec.nodeName=", "idle"),
        (PODS, "status.phase!=Running", "idle"),
        (PODS, "metadata.name=idle,status.phase=Running", ""),
        (NODES, "spec.unschedulable=true", "control-plane"),
    ];
    for (kind, selector, expected) in cases {
        assert_eq!(names(&page(k, kind, &[("fieldSelector", selector)]).await.unwrap()), expected, "{selector}");
    }
    let unknown = page(k, PODS, &[("fieldSelector", "spec.hostname=a")]).await;
    assert_told(unknown, 400, "BadRequest", "field label not supported: spec.hostname");
}

#[apply(behaviour)]
async fn all_pages_show_the_instant_of_the_first(k: &Kubernetes) {
    fill(k).await;
    let first = page(k, SECRETS, &[("limit", "2")]).await.unwrap();
    k.delete(SECRETS, "c").await;
    k.create(SECRETS, named("e")).await;
    let second = page(k, SECRETS, &[("limit", "2"), ("continue", token(&first))]).await.unwrap();
    assert_eq!([names(&first), names(&second)], ["a b", "c d"]);
    assert_eq!((version(&second), &second["metadata"]["continue"]), (version(&first), &Value::Null));
}

#[apply(behaviour)]
async fn a_page_counts_what_remains_unless_it_is_filtered(k: &Kubernetes) {
    fill(k).await;
    assert_eq!(page(k, SECRETS, &[("limit", "1")]).await.unwrap()["metadata"]["remainingItemCount"], 3);
    let filtered = page(k, SECRETS, &[("limit", "1"), ("labelSelector", "tier=db")]).await.unwrap();
    assert_eq!((&*names(&filtered), &filtered["metadata"]["remainingItemCount"]), ("b", &Value::Null));
    let rest = page(k, SECRETS, &[("labelSelector", "tier=db"), ("continue", token(&filtered))]).await.unwrap();
    assert_eq!(names(&rest), "d");
}

#[apply(behaviour)]
async fn a_list_at_any_version_is_not_paged(k: &Kubernetes) {
    fill(k).await;
    k.rest().await;
    assert_eq!(names(&page(k, SECRETS, &[("limit", "1"), ("resourceVersion", "0")]).await.unwrap()), "a b c d");
}

#[apply(behaviour)]
async fn a_continue_token_must_be_genuine_and_come_without_a_version(k: &Kubernetes) {
    fill(k).await;
    assert_refused(page(k, SECRETS, &[("continue", "junk")]).await, 400, "BadRequest");
    let first = page(k, SECRETS, &[("limit", "1")]).await.unwrap();
    let both = [("continue", token(&first)), ("resourceVersion", text(&first["metadata"]["resourceVersion"]))];
    let message = "specifying resource version is not allowed when using continue";
    assert_told(page(k, SECRETS, &both).await, 400, "BadRequest", message);
}

#[apply(behaviour)]
async fn a_continue_token_expires(k: &Kubernetes) {
    fill(k).await;
    let first = page(k, SECRETS, &[("limit", "1")]).await.unwrap();
    let next = async || page(k, SECRETS, &[("limit", "1"), ("continue", token(&first))]).await;
    k.write_until("the token's expiry", async || next().await.is_err()).await;
    assert_refused(next().await, 410, "Expired");
}

#[apply(behaviour)]
async fn a_list_can_ask_for_exactly_a_past_version(k: &Kubernetes) {
    let then = version(&k.create(SECRETS, named("a")).await).to_string();
    k.create(SECRETS, named("b")).await;
    let past = page(k, SECRETS, &[("resourceVersion", &then), ("resourceVersionMatch", "Exact")]).await.unwrap();
    assert_eq!((&*names(&past), version(&past).to_string()), ("a", then));
    assert_refused(page(k, SECRETS, &[("resourceVersionMatch", "Exact")]).await, 422, "Invalid");
}

#[apply(behaviour)]
async fn a_list_from_the_future_times_out(k: &Kubernetes) {
    let status = refusal(page(k, SECRETS, &[("resourceVersion", "99999999999")]).await);
    assert_eq!((status.code, &*status.reason), (504, "Timeout"));
    assert!(status.message.contains("Too large resource version"), "{}", status.message);
}
