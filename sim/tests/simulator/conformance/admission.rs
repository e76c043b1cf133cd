//! Which writes reach a webhook or a policy. No webhook here has a server, so one that is called fails.

use super::prelude::*;

const MUTATING: &str = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations";
const VALIDATING: &str = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations";
const POLICIES: &str = "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies";
const BINDINGS: &str = "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings";

fn rule(operation: &str, group: &str, resource: &str) -> Value {
    json!({"operations": [operation], "apiGroups": [group], "apiVersions": ["v1"], "resources": [resource]})
}

fn only_here(k: &Kubernetes) -> Value {
    json!({"matchLabels": {"kubernetes.io/metadata.name": k.namespace}})
}

fn hook(k: &Kubernetes, name: &str, fields: Value) -> Value {
    let least = json!({
        "name": format!("{name}.example.com"), "sideEffects": "None", "admissionReviewVersions": ["v1"],
        "clientConfig": {"service": {"namespace": k.namespace, "name": "hook", "path": "/ask"}},
        "namespaceSelector": only_here(k),
    });
    with(least, fields)
}

fn configuration(k: &Kubernetes, hooks: Vec<Value>) -> Value {
    with(named(&k.namespace), json!({"webhooks": hooks}))
}

fn is_called<T>(outcome: kube::Result<T>) -> bool {
    outcome.is_err_and(
        |error| matches!(error, kube::Error::Api(status) if status.message.contains("failed calling webhook")),
    )
}

/// A real server reads them from a cache, so this waits for one that comes with the others.
async fn register(k: &Kubernetes, kind: &str, mut hooks: Vec<Value>) {
    hooks.push(hook(k, "sign", json!({"rules": [rule("CREATE", "", "secrets")]})));
    k.create(kind, configuration(k, hooks)).await;
    let tried = async || k.call("POST", &format!("{SECRETS}?dryRun=All"), named("sign")).await;
    k.until("the webhooks are in force", async || is_called(tried().await)).await;
}

#[apply(behaviour)]
async fn a_webhook_has_defaults_and_is_validated(k: &Kubernetes) {
    let given = hook(k, "a", json!({"rules": [rule("CREATE", "example.com", "things")]}));
    let filled = json!({
        "failurePolicy": "Fail", "matchPolicy": "Equivalent", "reinvocationPolicy": "Never", "timeoutSeconds": 10,
        "objectSelector": {}, "clientConfig": {"service": {"port": 443}},
        "rules": [with(rule("CREATE", "example.com", "things"), json!({"scope": "*"}))],
    });
    let stored = k.create(MUTATING, configuration(k, vec![given.clone()])).await;
    assert_eq!(stored["webhooks"][0], with(given.clone(), filled));
    let wrong = [
        (json!({"name": "a.b"}), "webhooks[0].name: Invalid value"),
        (json!({"timeoutSeconds": 31}), "webhooks[0].timeoutSeconds: Invalid value"),
        (json!({"sideEffects": "Some"}), "webhooks[0].sideEffects: Unsupported value"),
        (json!({"clientConfig": {"url": "https://a.invalid"}}), "webhooks[0].clientConfig: Required value"),
    ];
    for (change, cause) in wrong {
        assert_invalid(k.try_create(VALIDATING, configuration(k, vec![with(given.clone(), change)])).await, cause);
    }
}

#[apply(behaviour)]
async fn a_webhook_that_cannot_be_called_stops_a_write_unless_it_may_fail(k: &Kubernetes) {
    let may_fail = json!({"rules": [rule("CREATE", "", "configmaps")], "failurePolicy": "Ignore"});
    register(k, MUTATING, vec![hook(k, "lax", may_fail)]).await;
    k.create(CONFIG_MAPS, named("a")).await;
    let url = format!("https://hook.{}.svc:443/ask?timeout=10s", k.namespace);
    let why = format!(
        r#"Internal error occurred: failed calling webhook "sign.example.com": failed to call webhook: Post "{url}": service "hook" not found"#
    );
    assert_told(k.try_create(SECRETS, named("a")).await, 500, "InternalError", &why);
}

#[apply(behaviour)]
async fn a_webhook_is_called_only_for_what_it_selects(k: &Kubernetes) {
    k.create(CONFIG_MAPS, labelled(named("picked"), json!({"hook": "yes"}))).await;
    k.create(CONFIG_MAPS, named("plain")).await;
    k.create(DEPLOYMENTS, empty_workload("set")).await;
    k.create(PODS, idle_pod("a")).await;
    let by_label = json!({"rules": [rule("*", "", "configmaps")], "objectSelector": {"matchLabels": {"hook": "yes"}}});
    let condition =
        json!([{"name": "named", "expression": "object.metadata.name == 'odd' && request.operation == 'CREATE'"}]);
    let by_condition = json!({"rules": [rule("CREATE", "", "configmaps")], "matchConditions": condition});
    let of_parts = json!({"rules": [rule("UPDATE", "apps", "deployments/scale"), rule("CREATE", "", "pods/eviction")]});
    register(
        k,
        VALIDATING,
        vec![hook(k, "label", by_label), hook(k, "condition", by_condition), hook(k, "parts", of_parts)],
    )
    .await;

    assert!(is_called(k.try_merge(CONFIG_MAPS, "picked", meta(json!({"labels": null}))).await));
    assert!(is_called(k.delete_with(CONFIG_MAPS, "picked", &DeleteParams::default()).await));
    assert!(is_called(k.try_create(CONFIG_MAPS, named("odd")).await));
    assert!(is_called(k.call("PATCH", &format!("{DEPLOYMENTS}/set/scale"), replicas(1)).await));
    assert!(is_called(k.evict("a").await));
    k.create(CONFIG_MAPS, named("even")).await;
    k.delete(CONFIG_MAPS, "plain").await;
    k.merge(DEPLOYMENTS, "set", spec(json!({"minReadySeconds": 1}))).await;
    k.delete(PODS, "a").await;
}

#[apply(behaviour)]
async fn a_controller_makes_no_pod_while_its_webhook_is_down(k: &Kubernetes) {
    register(k, MUTATING, vec![hook(k, "pods", json!({"rules": [rule("CREATE", "", "pods")]}))]).await;
    k.create(DEPLOYMENTS, workload("a", 3, idle_template())).await;
    k.rest().await;
    assert!(k.list(PODS).await.is_empty());
    let lax = json!([{"op": "replace", "path": "/webhooks/0/failurePolicy", "value": "Ignore"}]);
    k.try_patch(MUTATING, &k.namespace, operations(lax)).await.unwrap();
    k.until("the pods are made", async || k.list(PODS).await.len() == 3).await;
}

#[apply(behaviour)]
async fn a_policy_denies_what_its_expressions_do(k: &Kubernetes) {
    k.create(CONFIG_MAPS, with(named("limits"), json!({"data": {"most": "3"}}))).await;
    let policy = json!({
        "paramKind": {"apiVersion": "v1", "kind": "ConfigMap"},
        "matchConstraints": {"resourceRules": [rule("*", "apps", "deployments")]},
        "matchConditions": [{"name": "kept", "expression": "object != null"}],
        "variables": [{"name": "most", "expression": "int(params.data.most)"}],
        "validations": [
            {"expression": "object.spec.replicas <= variables.most", "messageExpression": "'at most ' + string(variables.most)"},
            {"expression": "oldObject == null || object.spec.replicas >= oldObject.spec.replicas", "reason": "Forbidden"},
        ],
    });
    let binding = json!({
        "policyName": k.namespace, "validationActions": ["Deny"], "matchResources": {"namespaceSelector": only_here(k)},
        "paramRef": {"name": "limits", "parameterNotFoundAction": "Allow"},
    });
    k.create(POLICIES, with(named(&k.namespace), spec(policy))).await;
    k.create(BINDINGS, with(named(&k.namespace), spec(binding))).await;
    let tried = async || k.call("POST", &format!("{DEPLOYMENTS}?dryRun=All"), workload("a", 4, idle_template())).await;
    let is_denied = |outcome: kube::Result<Value>| outcome.is_err_and(|error| error.to_string().contains("at most"));
    k.until("the policy is in force", async || is_denied(tried().await)).await;

    let lead = format!(
        r#"deployments.apps "a" is forbidden: ValidatingAdmissionPolicy '{0}' with binding '{0}' denied request"#,
        k.namespace
    );
    assert_told(tried().await, 422, "Invalid", &format!("{lead}: at most 3"));
    k.create(DEPLOYMENTS, workload("a", 2, idle_template())).await;
    let why =
        format!("{lead}: failed expression: oldObject == null || object.spec.replicas >= oldObject.spec.replicas");
    assert_told(k.try_merge(DEPLOYMENTS, "a", replicas(1)).await, 403, "Forbidden", &why);
}

#[apply(behaviour)]
async fn a_crd_in_a_group_of_kubernetes_needs_approval(k: &Kubernetes) {
    let group = format!("{}.k8s.io", k.namespace);
    let crd = with(
        k.crd(json!({}), anything()),
        json!({"metadata": {"name": format!("widgets.{group}")}, "spec": {"group": group}}),
    );
    assert_invalid(
        k.try_create(CRDS, crd.clone()).await,
        "metadata.annotations[api-approved.kubernetes.io]: Required value",
    );
    k.create(CRDS, with(crd, meta(json!({"annotations": {"api-approved.kubernetes.io": "unapproved, a test"}})))).await;
    k.delete(CRDS, &format!("widgets.{group}")).await;
}
