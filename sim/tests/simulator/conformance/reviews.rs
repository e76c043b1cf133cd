//! Access and token reviews, by and about an administrator.

use super::prelude::*;

async fn ask(k: &Kubernetes, kind: &str, spec: Value) -> kube::Result<Value> {
    let group = if ["TokenReview", "SelfSubjectReview"].contains(&kind) { "authentication" } else { "authorization" };
    let (version, plural) = (format!("{group}.k8s.io/v1"), kind.to_lowercase() + "s");
    let scope = if kind.starts_with("Local") { "namespaces/default/" } else { "" };
    let review = json!({"apiVersion": version, "kind": kind, "spec": spec});
    k.call("POST", &format!("/apis/{version}/{scope}{plural}"), review).await
}

#[apply(behaviour)]
async fn an_administrator_is_allowed_in_each_kind_of_access_review(k: &Kubernetes) {
    let pods = json!({"resourceAttributes": {"namespace": k.namespace, "verb": "delete", "resource": "pods"}});
    let metrics = json!({"nonResourceAttributes": {"path": "/metrics", "verb": "get"}});
    let master = json!({"user": "ann", "groups": ["system:masters"], "extra": {"scopes": ["a"]}});
    let cases = [
        ("SelfSubjectAccessReview", pods.clone()),
        ("SubjectAccessReview", with(metrics, master.clone())),
        ("LocalSubjectAccessReview", with(pods, master)),
    ];
    for (kind, spec) in cases {
        let answer = ask(k, kind, spec.clone()).await.unwrap();
        assert_eq!(json!([answer["kind"], answer["spec"], answer["status"]["allowed"]]), json!([kind, spec, true]));
    }
}

#[apply(behaviour)]
async fn an_administrator_learns_who_they_are_and_that_they_may_do_anything(k: &Kubernetes) {
    let status = ask(k, "SelfSubjectRulesReview", json!({"namespace": k.namespace})).await.unwrap()["status"].take();
    assert!(items(&status["resourceRules"]).contains(&json!({"verbs": ["*"], "apiGroups": ["*"], "resources": ["*"]})));
    assert!(items(&status["nonResourceRules"]).contains(&json!({"verbs": ["*"], "nonResourceURLs": ["*"]})));
    let user = ask(k, "SelfSubjectReview", Value::Null).await.unwrap()["status"]["userInfo"].take();
    assert!(!text(&user["username"]).is_empty() && items(&user["groups"]).contains(&json!("system:authenticated")));
}

#[apply(behaviour)]
async fn a_review_that_asks_no_clear_question_is_refused(k: &Kubernetes) {
    let (pods, path) = (json!({"resourceAttributes": {"resource": "pods"}}), json!({"nonResourceAttributes": {}}));
    let ann = json!({"user": "ann"});
    let cases = [
        ("SelfSubjectAccessReview", json!({}), "spec.resourceAttributes: Invalid value: null: exactly one of"),
        ("SelfSubjectAccessReview", with(pods.clone(), path.clone()), "spec.nonResourceAttributes: Invalid value"),
        ("SubjectAccessReview", pods.clone(), r#"spec.user: Invalid value: "": at least one of user or group"#),
        ("LocalSubjectAccessReview", with(pods, ann.clone()), "spec.resourceAttributes.namespace: Invalid value"),
        ("LocalSubjectAccessReview", with(path, ann), "spec.nonResourceAttributes: Invalid value"),
    ];
    for (kind, spec, cause) in cases {
        assert_invalid(ask(k, kind, spec).await, cause);
    }
    assert_told(ask(k, "SelfSubjectRulesReview", json!({})).await, 400, "BadRequest", "no namespace on request");
    let why = "token is required for TokenReview in authentication";
    assert_told(ask(k, "TokenReview", json!({})).await, 400, "BadRequest", why);
}

#[apply(behaviour)]
async fn reviews_are_discovered_and_can_only_be_created(k: &Kubernetes) {
    let groups = [
        ("authentication", "selfsubjectreviews tokenreviews"),
        (
            "authorization",
            "localsubjectaccessreviews selfsubjectaccessreviews selfsubjectrulesreviews subjectaccessreviews",
        ),
    ];
    for (group, names) in groups {
        let listed = k.read(&format!("/apis/{group}.k8s.io/v1")).await.unwrap()["resources"].take();
        assert_eq!(each(&listed, "/name").join(" "), names);
        for resource in items(&listed) {
            assert_eq!(resource["verbs"], json!(["create"]));
            assert_eq!(resource["namespaced"], text(&resource["name"]).starts_with("local"));
        }
    }
    assert_refused(k.read("/apis/authentication.k8s.io/v1/tokenreviews").await, 405, "MethodNotAllowed");
    assert_refused(k.read("/apis/authentication.k8s.io/v1/tokenreviews/a").await, 404, "NotFound");
}
