//! What a ServiceAccount may do, and may let others do.

use std::collections::BTreeSet;

use super::prelude::*;

const STOCK: &str = include_str!("../../../src/api/rbac/stock.txt");
const RBAC: &str = "rbac.authorization.k8s.io";

fn user(k: &Kubernetes) -> String {
    format!("system:serviceaccount:{}:op", k.namespace)
}

fn rule(group: &str, resources: &str, verbs: &str) -> Value {
    json!({"apiGroups": [group], "resources": Vec::from_iter(resources.split(' ')), "verbs": Vec::from_iter(verbs.split(' '))})
}

fn role(name: &str, rules: Value) -> Value {
    with(named(name), json!({"rules": rules}))
}

fn binding(name: &str, kind: &str, role: &str, account: &str) -> Value {
    let subjects = json!([{"kind": "ServiceAccount", "name": account}]);
    with(named(name), json!({"roleRef": {"apiGroup": RBAC, "kind": kind, "name": role}, "subjects": subjects}))
}

async fn call(k: &Kubernetes, method: &str, path: &str, body: Value) -> kube::Result<Value> {
    k.call_as(Some(&user(k)), method, path, body).await
}

async fn may(k: &Kubernetes, attributes: Value) -> bool {
    let review = spec(json!({"resourceAttributes": with(json!({"namespace": k.namespace}), attributes)}));
    call(k, "POST", "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", review).await.unwrap()["status"]["allowed"]
        == true
}

/// A real server's authorizer reads from a cache, so this waits for a right that comes with the others.
async fn grant(k: &Kubernetes, mut rules: Vec<Value>) {
    rules.push(rule("example.com", "signs", "get"));
    k.create(ROLES, role("op", rules.into())).await;
    k.create(ROLE_BINDINGS, binding("op", "Role", "op", "op")).await;
    k.until("it is granted", async || {
        may(k, json!({"group": "example.com", "resource": "signs", "verb": "get"})).await
    })
    .await;
}

#[apply(behaviour)]
async fn an_account_with_no_role_may_discover_and_no_more(k: &Kubernetes) {
    call(k, "GET", "/apis/apps/v1", Value::Null).await.unwrap();
    let (who, here) = (format!("User {:?}", user(k)), format!("in the namespace {:?}", k.namespace));
    let refusals = [
        (
            "GET",
            PDBS.into(),
            format!(
                r#"poddisruptionbudgets.policy is forbidden: {who} cannot list resource "poddisruptionbudgets" in API group "policy" {here}"#
            ),
        ),
        (
            "GET",
            "/api/v1/nodes?watch=1".into(),
            format!(r#"nodes is forbidden: {who} cannot watch resource "nodes" in API group "" at the cluster scope"#),
        ),
        (
            "POST",
            format!("{PODS}/a/eviction"),
            format!(r#"pods "a" is forbidden: {who} cannot create resource "pods/eviction" in API group "" {here}"#),
        ),
        (
            "DELETE",
            PODS.into(),
            format!(r#"pods is forbidden: {who} cannot deletecollection resource "pods" in API group "" {here}"#),
        ),
        (
            "GET",
            "/apis/no.such/v1/things".into(),
            format!(
                r#"things.no.such is forbidden: {who} cannot list resource "things" in API group "no.such" at the cluster scope"#
            ),
        ),
        ("GET", "/metrics".into(), format!(r#"forbidden: {who} cannot get path "/metrics""#)),
    ];
    for (method, path, message) in refusals {
        assert_told(call(k, method, &path, Value::Null).await, 403, "Forbidden", &message);
    }
}

#[apply(behaviour)]
async fn a_rule_grants_only_its_verbs_names_subresources_and_namespace(k: &Kubernetes) {
    let only_mine = with(rule("", "configmaps", "get list"), json!({"resourceNames": ["mine"]}));
    grant(k, vec![only_mine, rule("", "pods", "*"), rule("apps", "*/scale", "get")]).await;
    let codes = [
        (format!("{CONFIG_MAPS}/mine"), 404),
        (format!("{CONFIG_MAPS}/other"), 403),
        (format!("{CONFIG_MAPS}?fieldSelector=metadata.name%3Dmine"), 200),
        (CONFIG_MAPS.into(), 403),
        (PODS.into(), 200),
        (format!("{PODS}/a/status"), 403),
        ("/api/v1/pods".into(), 403),
        ("/api/v1/namespaces/kube-system/pods".into(), 403),
        (format!("{DEPLOYMENTS}/a/scale"), 404),
        (format!("{DEPLOYMENTS}/a"), 403),
    ];
    for (path, code) in codes {
        let outcome = call(k, "GET", &path, Value::Null).await;
        assert_eq!(if outcome.is_ok() { 200 } else { refusal(outcome).code }, code, "{path}");
    }
}

#[apply(behaviour)]
async fn an_update_that_creates_needs_the_right_to_create(k: &Kubernetes) {
    grant(k, vec![rule("coordination.k8s.io", "leases", "update")]).await;
    let status = refusal(call(k, "PUT", &format!("{LEASES}/a"), named("a")).await);
    assert!(status.code == 403 && status.message.contains(r#"cannot create resource "leases""#), "{}", status.message);
}

#[apply(behaviour)]
async fn nobody_grants_what_they_do_not_hold_unless_they_may_bind_it(k: &Kubernetes) {
    let binds_view = with(rule(RBAC, "clusterroles", "bind"), json!({"resourceNames": ["view"]}));
    grant(k, vec![rule(RBAC, "roles rolebindings", "create"), rule("", "pods", "get"), binds_view]).await;
    call(k, "POST", ROLES, role("held", json!([rule("", "pods", "get")]))).await.unwrap();
    let status = refusal(call(k, "POST", ROLES, role("more", json!([rule("", "pods", "get list watch")]))).await);
    let lacking = "not currently held:\n{APIGroups:[\"\"], Resources:[\"pods\"], Verbs:[\"list\" \"watch\"]}";
    assert!(status.code == 403 && status.message.ends_with(lacking), "{}", status.message);

    call(k, "POST", ROLE_BINDINGS, binding("view", "ClusterRole", "view", "other")).await.unwrap();
    assert_refused(
        call(k, "POST", ROLE_BINDINGS, binding("edit", "ClusterRole", "edit", "other")).await,
        403,
        "Forbidden",
    );
    assert_refused(call(k, "POST", ROLE_BINDINGS, binding("none", "Role", "none", "other")).await, 404, "NotFound");
}

#[apply(behaviour)]
async fn an_aggregated_role_follows_those_that_it_selects(k: &Kubernetes) {
    let (whole, part, labels) = (&k.namespace, &format!("{}-part", k.namespace), json!({"part-of": k.namespace}));
    let selectors = json!({"aggregationRule": {"clusterRoleSelectors": [{"matchLabels": labels}]}});
    k.create(CLUSTER_ROLES, with(named(whole), selectors)).await;
    k.create(ROLE_BINDINGS, binding("op", "ClusterRole", whole, "op")).await;
    k.create(CLUSTER_ROLES, labelled(role(part, json!([rule("", "secrets", "get")])), labels)).await;
    let reads_secrets = async || may(k, json!({"resource": "secrets", "verb": "get"})).await;
    k.until("it is granted", reads_secrets).await;
    k.merge(CLUSTER_ROLES, part, json!({"rules": [rule("", "pods", "get")]})).await;
    k.until("it is taken away", async || !reads_secrets().await).await;
}

#[apply(behaviour)]
async fn the_stock_roles_are_those_of_a_real_cluster(k: &Kubernetes) {
    let joined = |list: &Value| {
        Vec::from_iter(items(list).iter().map(|word| if word == "" { "-" } else { text(word) })).join(",")
    };
    let lines = async |name: &str| -> BTreeSet<String> {
        let line = |rule: &Value| {
            let parts = ["verbs", "apiGroups", "resources", "nonResourceURLs"].map(|field| joined(&rule[field]));
            parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" ")
        };
        items(&k.get(CLUSTER_ROLES, name).await["rules"]).iter().map(line).collect()
    };
    let (mut name, mut compared) = ("", 0);
    for line in STOCK.lines().filter(|line| !line.starts_with('#')) {
        match line.strip_prefix("  ") {
            Some(rule) => {
                assert!(lines(name).await.contains(rule), "{name} lacks {rule}");
                compared += 1;
            }
            None => name = line.split(' ').next().unwrap(),
        }
    }
    let parts = ["view", "edit", "admin"].map(|name| format!("system:aggregate-to-{name}"));
    let all = [lines(&parts[0]).await, lines(&parts[1]).await, lines(&parts[2]).await];
    assert_eq!(lines("admin").await, all.into_iter().flatten().collect());
    assert!(compared > 30);
}

#[apply(behaviour)]
async fn a_pod_needs_its_account(k: &Kubernetes) {
    let pod = pod_with("a", json!({"serviceAccountName": "op", "schedulerName": "nobody"}));
    let why = format!(
        r#"pods "a" is forbidden: error looking up service account {}/op: serviceaccount "op" not found"#,
        k.namespace
    );
    assert_told(k.try_create(PODS, pod.clone()).await, 403, "Forbidden", &why);
    k.create(ACCOUNTS, named("op")).await;
    k.create(PODS, pod).await;
}
