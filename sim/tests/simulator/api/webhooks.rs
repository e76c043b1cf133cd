//! What a webhook is told, and what its answers do.

use std::{pin::Pin, sync::Arc};

use k8s_openapi::ByteString;
use parking_lot::Mutex;
use serde_json::{Value, json};
use shakedown_sim::{WebhookRequest, WebhookServer};
use tokio::time::Instant;

use crate::support::{manifests::*, *};

/// Its path says what it does. It keeps each request.
#[derive(Default)]
struct Server(Mutex<Vec<(String, Value)>>);

impl WebhookServer for Server {
    fn post<'a, 'b, 'c>(
        &'a self,
        asked: WebhookRequest<'b>,
    ) -> Pin<Box<dyn Future<Output = Result<Vec<u8>, String>> + Send + 'c>>
    where
        'a: 'c,
        'b: 'c,
    {
        let (path, request) = (asked.path.split('?').next().unwrap(), &asked.review["request"]);
        self.0.lock().push((path.into(), request.clone()));
        let label = json!([{"op": "add", "path": format!("/metadata/labels{path}"), "value": "yes"}]);
        let response = match path {
            "/slow" => return Box::pin(std::future::pending()),
            "/deny" => json!({"allowed": false, "status": {"code": 403, "reason": "Forbidden", "message": "no"}}),
            "/stranger" => json!({"allowed": true, "uid": "another"}),
            "/look" => json!({"allowed": true}),
            _ => json!({"allowed": true, "patchType": "JSONPatch", "patch": ByteString(label.to_string().into())}),
        };
        let review = with(asked.review.clone(), json!({"response": with(json!({"uid": request["uid"]}), response)}));
        Box::pin(async move { Ok(review.to_string().into()) })
    }

    fn note_failure(&self, _: &str, _: &Value, _: &str) {}
}

async fn serving() -> (Cluster, Arc<Server>) {
    let (cluster, server) = (Cluster::new(1), Arc::<Server>::default());
    cluster.sim.set_webhook_server(server.clone());
    cluster.run(pod("hook")).await;
    cluster.create(SERVICES, service("hook", "hook")).await;
    pass(5).await;
    (cluster, server)
}

/// Each is a path, with more of the webhook's fields.
async fn register(cluster: &Cluster, sort: &str, hooks: &[(&str, Value)]) {
    let hook = |(path, fields): &(&str, Value)| {
        let least = json!({
            "name": format!("{path}.example.com"), "sideEffects": "None", "admissionReviewVersions": ["v1"],
            "clientConfig": {"service": {"namespace": "default", "name": "hook", "port": 80, "path": format!("/{path}")}},
            "rules": [{"operations": ["CREATE"], "apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"]}],
        });
        with(least, fields.clone())
    };
    let configuration = with(named("hooks"), json!({"webhooks": hooks.iter().map(hook).collect::<Vec<_>>()}));
    cluster.create(&format!("/apis/admissionregistration.k8s.io/v1/{sort}webhookconfigurations"), configuration).await;
}

#[tokio::test(start_paused = true)]
async fn each_pod_of_a_controller_is_mutated_in_turn_and_then_validated() {
    let (cluster, server) = serving().await;
    register(&cluster, "mutating", &[("first", json!({"reinvocationPolicy": "IfNeeded"})), ("second", json!({}))])
        .await;
    register(&cluster, "validating", &[("look", json!({}))]).await;
    cluster.create(DEPLOYMENTS, workload("a", 3, json!({}))).await;
    cluster.until_ready_pods(4).await;
    assert_eq!(items(&cluster.read(&format!("{PODS}?labelSelector=first,second")).await.unwrap()["items"]).len(), 3);
    let asked = server.0.lock();
    assert_eq!(
        Vec::from_iter(asked.iter().map(|(path, _)| &**path)),
        ["/first", "/second", "/first", "/look"].repeat(3)
    );
    let (first, last) = (&asked[0].1, &asked[3].1);
    assert_eq!(first["userInfo"]["username"], "system:serviceaccount:kube-system:replicaset-controller");
    assert!(first["name"].is_null() && first["object"]["spec"]["restartPolicy"] == "Always", "{first}");
    assert!(last["name"].is_string() && last["object"]["metadata"]["labels"]["second"] == "yes", "{last}");
}

#[tokio::test(start_paused = true)]
async fn a_denial_a_wrong_answer_and_a_timeout_each_stop_a_write() {
    let cases = [
        ("deny", 403, r#"admission webhook "deny.example.com" denied the request: no"#, 0),
        ("stranger", 500, "received invalid webhook response: expected response.uid", 0),
        ("slow", 500, "context deadline exceeded", 3),
    ];
    for (path, code, words, seconds) in cases {
        let (cluster, _) = serving().await;
        register(&cluster, "validating", &[(path, json!({"timeoutSeconds": 3}))]).await;
        let (began, status) = (Instant::now(), refusal(cluster.try_create(PODS, pod("a")).await));
        assert!(status.code == code && status.message.contains(words), "{}", status.message);
        assert_eq!((began.elapsed().as_secs(), cluster.find(PODS, "a").await), (seconds, None));
    }
}

#[tokio::test(start_paused = true)]
async fn a_network_policy_keeps_the_api_server_from_a_webhook_unless_it_opens_the_port() {
    for (ingress, is_heard) in [
        (json!([]), false),
        (json!([{"from": [{"namespaceSelector": {}}]}]), false),
        (json!([{"ports": [{"port": 80}]}]), false),
        (json!([{"ports": [{"port": 9000}]}]), true),
        (json!([{"from": [{"ipBlock": {"cidr": "0.0.0.0/0"}}]}]), true),
    ] {
        let (cluster, _) = serving().await;
        register(&cluster, "validating", &[("look", json!({}))]).await;
        let policy = with(named("a"), json!({"spec": {"podSelector": {}, "ingress": ingress}}));
        cluster.create("/apis/networking.k8s.io/v1/namespaces/default/networkpolicies", policy).await;
        assert_eq!(cluster.try_create(PODS, pod("a")).await.is_ok(), is_heard, "{ingress}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_webhook_behind_a_partition_delays_a_write_that_it_may_not_stop() {
    let (cluster, server) = serving().await;
    register(&cluster, "mutating", &[("first", json!({"failurePolicy": "Ignore"}))]).await;
    cluster.cut(&[("api", "node-1")]);
    cluster.create(STATEFUL_SETS, workload("db", 1, json!({}))).await;
    assert_took(cluster.until_object(PODS, "db-0", |_| true).await, 10.0, 11.0);
    assert!(server.0.lock().is_empty());
}
