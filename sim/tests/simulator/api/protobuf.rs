//! Bodies in protobuf. `.ci/kubectl` sends those of a real Go client.

use serde_json::json;
use shakedown_sim::NOT_MODELLED;

use crate::support::{manifests::*, *};

const PROTOBUF: &str = "application/vnd.kubernetes.protobuf";

fn varint(value: usize) -> Vec<u8> {
    if value < 128 { vec![value as u8] } else { [vec![value as u8 | 128], varint(value >> 7)].concat() }
}

fn int(number: usize, value: usize) -> Vec<u8> {
    [varint(number << 3), varint(value)].concat()
}

fn message(number: usize, fields: &[Vec<u8>]) -> Vec<u8> {
    [varint(number << 3 | 2), varint(fields.concat().len()), fields.concat()].concat()
}

fn string(number: usize, text: &str) -> Vec<u8> {
    message(number, &[text.into()])
}

fn body(api_version: &str, kind: &str, fields: &[Vec<u8>]) -> Vec<u8> {
    [b"k8s\0".to_vec(), message(1, &[string(1, api_version), string(2, kind)]), message(2, fields)].concat()
}

fn a_pod() -> Vec<u8> {
    let probe =
        message(11, &[message(1, &[message(3, &[message(1, &[int(1, 1), int(2, 0), string(3, "web")])])]), int(4, 0)]);
    let limits = message(8, &[message(1, &[string(1, "cpu"), message(2, &[string(1, "500m")])])]);
    let container = message(2, &[string(1, "main"), string(2, "app:1"), string(4, "x"), string(4, ""), probe, limits]);
    let metadata = message(1, &[string(1, "a"), string(2, ""), message(8, &[])]);
    body("v1", "Pod", &[metadata, message(2, &[container, string(3, ""), int(4, 0), int(999, 1)])])
}

#[tokio::test(start_paused = true)]
async fn an_object_is_stored_as_if_it_had_come_in_json() {
    let cluster = Cluster::new(0);
    let fields = json!({
        "args": ["x", ""], "readinessProbe": {"tcpSocket": {"port": "web"}}, "resources": {"limits": {"cpu": "500m"}},
    });
    let twin = pod_with("b", with(container(fields), json!({"terminationGracePeriodSeconds": 0})));
    let stored = cluster.send("POST", PODS, PROTOBUF, a_pod()).await.unwrap();
    assert_eq!(stored["spec"], cluster.create(PODS, twin).await["spec"]);
}

#[tokio::test(start_paused = true)]
async fn the_options_of_a_delete_are_obeyed() {
    let (cluster, path) = (Cluster::new(0), format!("{DEPLOYMENTS}/a"));
    let created = cluster.create(DEPLOYMENTS, workload("a", 0, json!({}))).await;
    let only = |uid: &str| body("apps/v1", "DeleteOptions", &[message(2, &[string(1, uid)])]);
    assert_refused(cluster.send("DELETE", &path, PROTOBUF, only("another")).await, 409, "Conflict");
    cluster.send("DELETE", &path, PROTOBUF, only(uid(&created))).await.unwrap();
    assert_eq!(cluster.find(DEPLOYMENTS, "a").await, None);
}

#[tokio::test(start_paused = true)]
async fn a_custom_resource_takes_the_options_of_a_delete() {
    let cluster = Cluster::new(0);
    let widgets = cluster.define(json!({}), json!({"type": "object"})).await;
    let (path, options) = (format!("{widgets}/absent"), body("v1", "DeleteOptions", &[]));
    assert_refused(cluster.send("DELETE", &path, PROTOBUF, options).await, 404, "NotFound");
}

#[tokio::test(start_paused = true)]
async fn a_review_is_read_with_its_map_of_lists() {
    let extra = message(5, &[string(1, "scopes"), message(2, &[string(1, "a"), string(1, "b")])]);
    let spec = message(2, &[message(2, &[string(1, "/metrics"), string(2, "get")]), string(3, "ann"), extra]);
    let review = body("authorization.k8s.io/v1", "SubjectAccessReview", &[message(1, &[string(1, "")]), spec]);
    let path = "/apis/authorization.k8s.io/v1/subjectaccessreviews";
    let answer = Cluster::new(0).send("POST", path, PROTOBUF, review).await.unwrap();
    let asked = json!({"path": "/metrics", "verb": "get"});
    assert_eq!(answer["spec"], json!({"nonResourceAttributes": asked, "user": "ann", "extra": {"scopes": ["a", "b"]}}));
    assert_eq!(answer["status"]["allowed"], false);
}

#[tokio::test(start_paused = true)]
async fn a_damaged_body_is_refused_and_nothing_is_stored() {
    let (cluster, whole) = (Cluster::new(0), a_pod());
    for length in 1..whole.len() {
        let status = refusal(cluster.send("POST", PODS, PROTOBUF, whole[..length].to_vec()).await);
        assert!([400, 422, 501].contains(&status.code), "{}", status.message);
    }
    let far_future = message(1, &[message(8, &[int(1, usize::MAX >> 1)])]);
    for field in [int(1, 1), vec![0xff; 11], message(1, &[message(1, &[vec![0xff]])]), far_future] {
        assert_refused(cluster.send("POST", PODS, PROTOBUF, body("v1", "Pod", &[field])).await, 400, "BadRequest");
    }
    assert!(cluster.list(PODS).await.is_empty());
}

#[tokio::test(start_paused = true)]
async fn other_kinds_and_formats_are_refused() {
    let cluster = Cluster::new(0);
    let crd = body("apiextensions.k8s.io/v1beta1", "CustomResourceDefinition", &[]);
    assert_refused(cluster.send("POST", CRDS, PROTOBUF, crd).await, 501, NOT_MODELLED);
    assert_refused(cluster.send("POST", PODS, "application/yaml", "kind: Pod".into()).await, 501, NOT_MODELLED);
    assert_refused(cluster.send("POST", PODS, "text/plain", "{}".into()).await, 415, "UnsupportedMediaType");
    let widgets = cluster.define(json!({}), json!({"type": "object"})).await;
    assert_refused(cluster.send("POST", &widgets, PROTOBUF, a_pod()).await, 415, "UnsupportedMediaType");
}

fn a_definition(schema: &[Vec<u8>]) -> Vec<u8> {
    let names = message(3, &[string(1, "gauges"), string(4, "Gauge")]);
    let status = message(5, &[message(1, &[])]);
    let version = message(7, &[string(1, "v1"), int(2, 1), int(3, 1), message(4, &[message(1, schema)]), status]);
    let spec = message(2, &[string(1, "example.com"), names, string(4, "Namespaced"), version, int(10, 0)]);
    let metadata = message(1, &[string(1, "gauges.example.com")]);
    body("apiextensions.k8s.io/v1", "CustomResourceDefinition", &[metadata, spec])
}

#[tokio::test(start_paused = true)]
async fn a_crd_keeps_its_schema() {
    let property = |name: &str, schema: &[Vec<u8>]| message(29, &[string(1, name), message(2, schema)]);
    let float = |number: usize, value: f64| [varint(number << 3 | 1), value.to_le_bytes().into()].concat();
    let schema = [
        string(5, "object"),
        property("level", &[string(5, "number"), message(8, &[string(1, "1")]), float(9, 2.5), float(11, 0.5)]),
        property("marks", &[string(5, "array"), message(24, &[message(1, &[string(5, "string")])])]),
        property("named", &[string(5, "object"), message(30, &[int(1, 1), message(2, &[string(5, "string")])])]),
        property("open", &[string(5, "object"), string(4, ""), message(30, &[int(1, 1)])]),
    ];
    let stored = Cluster::new(0).send("POST", CRDS, PROTOBUF, a_definition(&schema)).await.unwrap();
    let properties = json!({
        "level": {"type": "number", "default": 1, "maximum": 2.5, "minimum": 0.5},
        "marks": {"type": "array", "items": {"type": "string"}},
        "named": {"type": "object", "additionalProperties": {"type": "string"}},
        "open": {"type": "object", "additionalProperties": true},
    });
    let version = &stored["spec"]["versions"][0];
    assert_eq!(version["schema"]["openAPIV3Schema"], json!({"type": "object", "properties": properties}));
    assert_eq!(version["subresources"], json!({"status": {}}));
}

#[tokio::test(start_paused = true)]
async fn a_schema_that_is_nested_without_end_is_refused() {
    let nested = (0..5_000).fold(Vec::new(), |inner, _| message(28, &[inner]));
    assert_refused(Cluster::new(0).send("POST", CRDS, PROTOBUF, a_definition(&[nested])).await, 400, "BadRequest");
}
