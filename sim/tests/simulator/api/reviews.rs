//! The answers to reviews where a real cluster would say no.

use serde_json::json;

use crate::support::*;

#[tokio::test(start_paused = true)]
async fn any_token_is_the_administrators_and_a_stranger_may_do_nothing() {
    let cluster = Cluster::new(0);
    let me = cluster.create("/apis/authentication.k8s.io/v1/selfsubjectreviews", json!({})).await;
    let token = json!({"spec": {"token": "anything", "audiences": ["metrics"]}});
    let bearer = cluster.create("/apis/authentication.k8s.io/v1/tokenreviews", token).await;
    let user = &me["status"]["userInfo"];
    assert_eq!(bearer["status"], json!({"authenticated": true, "user": user, "audiences": ["metrics"]}));

    let question = json!({"spec": {"user": "nobody", "resourceAttributes": {"verb": "delete", "resource": "nodes"}}});
    let answer = cluster.create("/apis/authorization.k8s.io/v1/subjectaccessreviews", question).await;
    assert_eq!(answer["status"], json!({"allowed": false}));
}
