//! Leases, and the other kinds that are only stored.

use super::prelude::*;

#[apply(behaviour)]
async fn only_one_of_two_rivals_takes_a_lease(k: &Kubernetes) {
    let holder = |name: &str| spec(json!({"holderIdentity": name, "renewTime": "2025-01-01T00:00:00.123456Z"}));
    let free = k.create(LEASES, with(named("a"), spec(json!({"leaseDurationSeconds": 15})))).await;
    let taken = k.try_replace(LEASES, with(free.clone(), holder("one"))).await.unwrap();
    assert_eq!(taken["spec"]["renewTime"], "2025-01-01T00:00:00.123456Z");
    assert_refused(k.try_replace(LEASES, with(free, holder("two"))).await, 409, "Conflict");
    let blind = k.try_replace(LEASES, with(named("a"), holder("two"))).await;
    assert_invalid(blind, "metadata.resourceVersion: Invalid value: 0: must be specified for an update");
}

#[apply(behaviour)]
async fn a_lease_is_created_by_an_update_and_must_last(k: &Kubernetes) {
    k.try_replace(LEASES, named("a")).await.unwrap();
    let outcome = k.try_merge(LEASES, "a", spec(json!({"leaseDurationSeconds": 0}))).await;
    assert_invalid(outcome, "spec.leaseDurationSeconds: Invalid value: 0: must be greater than 0");
}

#[apply(behaviour)]
async fn roles_are_stored_and_a_binding_keeps_its_role(k: &Kubernetes) {
    k.create(ACCOUNTS, named("operator")).await;
    let name = format!("{}:reader", k.namespace);
    let rules = json!({"rules": [{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}]});
    let subjects = json!([
        {"kind": "ServiceAccount", "name": "operator", "namespace": k.namespace},
        {"kind": "User", "name": "u"},
    ]);
    for (roles, bindings, kind) in
        [(ROLES, ROLE_BINDINGS, "Role"), (CLUSTER_ROLES, CLUSTER_ROLE_BINDINGS, "ClusterRole")]
    {
        assert_eq!(k.create(roles, with(named(&name), rules.clone())).await["rules"], rules["rules"]);
        let binding = with(named(&name), json!({"roleRef": {"kind": kind, "name": name}, "subjects": subjects}));
        let binding = k.create(bindings, binding).await;
        let groups = json!([
            binding["roleRef"]["apiGroup"],
            binding["subjects"][0]["apiGroup"],
            binding["subjects"][1]["apiGroup"]
        ]);
        assert_eq!(groups, json!(["rbac.authorization.k8s.io", null, "rbac.authorization.k8s.io"]));
        assert_invalid(
            k.try_merge(bindings, &name, json!({"roleRef": {"name": "other"}})).await,
            "roleRef: Invalid value",
        );
    }
}

#[apply(behaviour)]
async fn a_network_policy_and_an_ingress_get_their_defaults(k: &Kubernetes) {
    let rules = json!({"podSelector": {}, "egress": [{"ports": [{"port": 53}]}]});
    let policy = k.create(NETWORK_POLICIES, with(named("a"), spec(rules))).await;
    assert_eq!(policy["spec"]["policyTypes"], json!(["Ingress", "Egress"]));
    assert_eq!(policy["spec"]["egress"][0]["ports"][0]["protocol"], "TCP");
    let backend = json!({"defaultBackend": {"service": {"name": "a", "port": {"number": 80}}}});
    let ingress = k.create(INGRESSES, with(named("a"), spec(backend))).await;
    assert_eq!(json!([ingress["status"], ingress["metadata"]["generation"]]), json!([{"loadBalancer": {}}, 1]));
}
