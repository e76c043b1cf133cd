//! RBAC for the operator's account, webhooks that nobody answers, and the stand-in for cert-manager.

use super::*;

const RBAC: &str = "apiVersion: rbac.authorization.k8s.io/v1";

fn under(rules: &str, keys: &str) -> Source {
    scenario(&format!(
        "manifests: [{MAP}, {}, {{apiVersion: v1, kind: ServiceAccount, metadata: {{name: op}}}},
          {{{RBAC}, kind: Role, metadata: {{name: op}}, rules: [{{apiGroups: [''], resources: [configmaps], verbs: [get]}}, {rules}]}},
          {{{RBAC}, kind: RoleBinding, metadata: {{name: op}}, roleRef: {{kind: Role, name: op}},
            subjects: [{{kind: ServiceAccount, name: op}}]}}],
         operator: {{serviceAccount: op}}, {keys}",
        set(PROBE)
    ))
}

#[test]
fn a_refused_call_does_nothing_and_the_report_names_its_rule() {
    let sweeping = || {
        once(async |env| {
            seconds(30).await;
            call(&env, "DELETE", &format!("{CORE}/pods"), Value::Null).await;
            call(&env, "GET", &format!("{CORE}/pods/db-0/exec?command=ls&stdout=1"), Value::Null).await;
        })
    };
    let store = "systems: {store: {statefulSet: db}}";
    let outcome = sweeping().run(under("{apiGroups: [''], resources: [pods], verbs: [list, delete]}", store)).unwrap();
    let lacks = |resource, verb| {
        format!(
            r#"the account default/op lacks the rule {{apiGroups: [""], resources: ["{resource}"], verbs: ["{verb}"]}} in the namespace "default""#
        )
    };
    assert_eq!(
        outcome.json()["runs"][0]["missingRules"],
        json!([lacks("pods", "deletecollection"), lacks("pods/exec", "get")])
    );
    let allowed = under("{apiGroups: [''], resources: [pods], verbs: [deletecollection]}", store);
    assert_eq!(violates(sweeping().run(allowed))[0], "quorum-lost");
}

#[test]
fn a_search_lists_the_rights_that_no_run_used() {
    let granting = Harness::new(|env| async move {
        let role = json!({"metadata": {"name": "pods"}, "rules": [{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}]});
        loop {
            call(&env, "GET", &format!("{CORE}/configmaps/map"), Value::Null).await;
            call(&env, "POST", "/apis/rbac.authorization.k8s.io/v1/namespaces/default/roles", role.clone()).await;
            seconds(60).await;
        }
    });
    let rules = "{apiGroups: [''], resources: [pods], verbs: [get, delete]},
        {apiGroups: [rbac.authorization.k8s.io], resources: [roles], verbs: ['*']}";
    let keys = "assert: [{object: Role/pods, condition: exists}], chaos: {count: 1, faults: [killPod]}";
    let outcome = granting.out(tempfile::tempdir().unwrap().path()).explore(under(rules, keys), 2).unwrap();
    assert!(outcome.to_string().contains("rights that no run used: pods: delete\n"), "{outcome}");
}

#[test]
fn an_account_or_a_deployment_that_the_manifests_lack_is_refused() {
    let cases = [
        ("{serviceAccount: op}", r#"`manifests` has no ServiceAccount "op""#),
        ("{command: [sh], deployment: {name: op}}", r#"`manifests` has no Deployment "op""#),
        ("{env: {A: b}}", "it is for an operator that is a program"),
        ("{command: [sh], deployment: {name: op}, serviceAccount: default}", "it runs as its pods' account"),
    ];
    for (keys, words) in cases {
        fails(once(async |_| ()).run(scenario(&format!("operator: {keys}"))), FailureKind::BadInput, words);
    }
}

fn webhook(resource: &str, metadata: &str) -> String {
    format!(
        "{{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {{name: op, {metadata}}},
          webhooks: [{{name: op.example.com, sideEffects: None, admissionReviewVersions: [v1],
            clientConfig: {{service: {{name: op, namespace: default}}}},
            rules: [{{operations: ['*'], apiGroups: [''], apiVersions: [v1], resources: [{resource}]}}]}}]}}"
    )
}

#[test]
fn what_a_webhook_keeps_out_leaves_the_run_in_doubt() {
    let late = scenario(&format!("manifests: [{}, {MAP}], assert: [{{disruptions: 0}}]", webhook("configmaps", "")));
    fails(Harness::default().run(late), FailureKind::Inconclusive, "ConfigMap/map was never applied: Internal error");
    let steps = format!("[{{at: 20s, apply: {}}}, {{at: 30s, deletePod: {{pod: db-0}}}}]", webhook("pods", ""));
    let blocked = scenario(&format!("manifests: [{}], steps: {steps}, assert: [{{disruptions: 0}}]", set(PROBE)));
    fails(Harness::default().run(blocked), FailureKind::Inconclusive, "did not take hold: Internal error");
}

#[test]
fn a_certificate_gets_its_secret_and_a_webhook_its_authority() {
    let of = |kind, name, spec| {
        format!("{{apiVersion: cert-manager.io/v1, kind: {kind}, metadata: {{name: {name}}}, spec: {{{spec}}}}}")
    };
    let objects = [
        of("Issuer", "own", "selfSigned: {}"),
        of("Certificate", "root", "isCA: true, secretName: root, issuerRef: {name: own}"),
        of("Issuer", "ca", "ca: {secretName: root}"),
        of("Certificate", "leaf", "dnsNames: [op.default.svc], secretName: leaf, issuerRef: {name: ca}"),
        webhook("limitranges", "annotations: {cert-manager.io/inject-ca-from: default/leaf}"),
    ];
    let comparing = once(async |env| {
        seconds(5).await;
        let read = async |path: &str| call(&env, "GET", path, Value::Null).await;
        let (root, leaf) = (read(&format!("{CORE}/secrets/root")).await, read(&format!("{CORE}/secrets/leaf")).await);
        let hooks = read("/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/op").await;
        let authority = &root["data"]["tls.crt"];
        assert!(authority.is_string() && leaf["data"]["tls.crt"] != *authority);
        assert_eq!([&leaf["data"]["ca.crt"], &hooks["webhooks"][0]["clientConfig"]["caBundle"]], [authority; 2]);
    });
    comparing.run(scenario(&format!("manifests: [{MAP}, {}]", objects.join(", ")))).unwrap();
}
