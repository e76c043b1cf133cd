use super::*;

const JSON: &str = "application/json";
const YAML: &str = "application/yaml";
const PROTOBUF: &str = "application/vnd.kubernetes.protobuf";

const PLAIN: Options = Options { is_dry_run: false, orphans: false, is_forced: false };
const DRY: Options = Options { is_dry_run: true, ..PLAIN };
const ORPHANS: Options = Options { orphans: true, ..PLAIN };
const FORCED: Options = Options { is_forced: true, ..PLAIN };

fn head(method: &str, uri: &str, media_type: &str) -> Parts {
    http::Request::builder().method(method).uri(uri).header("content-type", media_type).body(()).unwrap().into_parts().0
}

fn call(method: &str, uri: &str, body: &str) -> Call {
    Call::parse(&head(method, uri, JSON), body.as_bytes(), &ScenarioContext::default())
}

/// `path` is within a namespace.
fn typed(method: &str, path: &str, media_type: &str, body: &[u8]) -> Call {
    Call::parse(&head(method, &format!("/api/v1/namespaces/a/{path}"), media_type), body, &ScenarioContext::default())
}

#[track_caller]
fn options(method: &str, path: &str, media_type: &str, body: &[u8]) -> Options {
    let call = typed(method, path, media_type, body);
    assert!(call.unreadable.is_none(), "{call:?}");
    call.options
}

fn field(number: u8, content: &[u8]) -> Vec<u8> {
    [&[number << 3 | 2, content.len().try_into().unwrap()], content].concat()
}

fn protobuf(api_version: &str, kind: &str, content: &[u8]) -> Vec<u8> {
    let type_meta = [field(1, api_version.as_bytes()), field(2, kind.as_bytes())].concat();
    [b"k8s\0".to_vec(), field(1, &type_meta), field(2, content)].concat()
}

#[test]
fn requests_are_named_as_rbac_names_them() {
    let cases = [
        ("GET", "/api/v1/nodes?", "", "list Node"),
        ("GET", "/api/v1/namespaces/a", "", "get Namespace/a"),
        ("GET", "/api/v1/namespaces/a/pods?&watch=true", "", "watch Pod"),
        ("GET", "/api/v1/namespaces/a/pods?watch=True", "", "watch Pod"),
        ("GET", "/api/v1/namespaces/a/pods?watch=False&watch=1", "", "list Pod"),
        ("GET", "/api/v1/namespaces/a/pods/b%2D0?watch=1", "", "get Pod/b-0"),
        ("PUT", "/apis/apps/v1/namespaces/a/statefulsets/b/scale?", "", "update StatefulSet/b/scale"),
        ("POST", "/api/v1/namespaces/a/secrets?", r#"{"metadata":{"name":"b"}}"#, "create Secret/b"),
        ("POST", "/api/v1/namespaces/a/secrets?", r#"{"metadata":{"name":""}}"#, "create Secret"),
        ("DELETE", "/api/v1/namespaces/a/pods?", "", "deletecollection Pod"),
        ("GET", "/version", "", "list /version"),
    ];
    for (method, uri, body, expected) in cases {
        assert_eq!(call(method, uri, body).to_string(), expected);
    }
}

#[test]
fn an_eviction_deletes_and_a_dry_run_does_not() {
    let disrupted = |method, path, body| call(method, &format!("/api/v1/namespaces/a/{path}"), body).disrupted();
    let pod = Some(Target::Object { kind: ObjectKind::POD, name: "b".into() });
    assert_eq!(disrupted("DELETE", "pods/b", "{}"), pod);
    assert_eq!(disrupted("POST", "pods/b/eviction", "{}"), pod);
    assert_eq!(disrupted("DELETE", "pods/b", r#"{"dryRun":["All"]}"#), None);
    assert_eq!(disrupted("POST", "pods/b/eviction?dryRun=All", "{}"), None);
    assert_eq!(disrupted("DELETE", "secrets/b", "{}"), None);
    let set = |body| call("DELETE", "/apis/apps/v1/namespaces/a/statefulsets/b", body).disrupted().is_some();
    assert!(set("{}") && !set(r#"{"orphanDependents":true}"#));
}

#[test]
fn options_read_alike_in_every_format_and_for_every_way_to_delete() {
    let cases = [
        (r#"{"gracePeriodSeconds": 0}"#, vec![8, 0], FORCED),
        (r#"{"gracePeriodSeconds": 30}"#, vec![8, 30], PLAIN),
        (r#"{"dryRun": ["All"]}"#, field(5, b"All"), DRY),
        (r#"{"orphanDependents": true}"#, vec![24, 1], ORPHANS),
        (r#"{"propagationPolicy": "Orphan"}"#, field(4, b"Orphan"), ORPHANS),
        (r#"{"preconditions": {"uid": "All"}}"#, field(2, &field(1, b"All")), PLAIN),
    ];
    for (json, fields, expected) in cases {
        let yaml = serde_yaml::to_string(&serde_json::from_str::<serde_json::Value>(json).unwrap()).unwrap();
        for path in ["pods/b", "pods"] {
            assert_eq!(options("DELETE", path, "Application/JSON; charset=utf-8", json.as_bytes()), expected);
            assert_eq!(options("DELETE", path, YAML, yaml.as_bytes()), expected);
            assert_eq!(options("DELETE", path, PROTOBUF, &protobuf("v1", "DeleteOptions", &fields)), expected);
        }
        let evict = |media_type, body: &[u8]| options("POST", "pods/b/eviction", media_type, body);
        assert_eq!(evict(JSON, format!(r#"{{"deleteOptions": {json}}}"#).as_bytes()), expected);
        for version in ["policy/v1", "policy/v1beta1"] {
            assert_eq!(evict(PROTOBUF, &protobuf(version, "Eviction", &field(2, &fields))), expected);
        }
    }
}

#[test]
fn a_deletion_s_query_counts_only_without_a_body() {
    let cases = [
        ("gracePeriodSeconds=00", FORCED),
        ("gracePeriodSeconds=5&gracePeriodSeconds=0", PLAIN),
        ("dryRun=All", DRY),
        ("orphanDependents=1", ORPHANS),
        ("orphanDependents=False", PLAIN),
        ("propagationPolicy=Orphan", ORPHANS),
    ];
    for (query, expected) in cases {
        assert_eq!(options("DELETE", &format!("pods/b?{query}"), JSON, b""), expected, "{query}");
        assert_eq!(options("DELETE", &format!("pods/b?{query}"), JSON, b"{}"), PLAIN, "{query}");
    }
    assert_eq!(options("POST", "pods/b/eviction?gracePeriodSeconds=0", JSON, br#"{"dryRun": ["All"]}"#), PLAIN);
}

#[test]
fn a_create_has_its_name_even_if_the_simulator_lacks_its_kind() {
    let named = field(1, &field(1, b"b"));
    assert_eq!(typed("POST", "secrets", PROTOBUF, &protobuf("v1", "Secret", &named)).to_string(), "create Secret/b");
    assert_eq!(typed("POST", "secrets", YAML, b"metadata:\n  name: b").to_string(), "create Secret/b");
    let unknown = protobuf("v1", "PodTemplate", &[named, field(2, b"\xff")].concat());
    assert_eq!(typed("POST", "podtemplates", PROTOBUF, &unknown).to_string(), "create podtemplates/b");
}

#[test]
fn a_body_that_matters_and_cannot_be_read_says_why() {
    let why = |method, path, media_type, body: &[u8]| {
        typed(method, path, media_type, body).unreadable.map(|error| error.to_string()).unwrap_or_default()
    };
    assert_eq!(why("DELETE", "pods/b", "application/cbor", b"\xa0"), r#"its media type is "application/cbor""#);
    assert_eq!(why("DELETE", "pods/b", PROTOBUF, &protobuf("", "", &[])), r#"it is of the kind "", not DeleteOptions"#);
    assert!(why("DELETE", "pods/b", YAML, b"orphanDependents: yes").starts_with("bad options"));
    assert!(why("POST", "pods", PROTOBUF, b"k8s\0\x0a\x09").starts_with("bad protobuf"));
    assert_eq!(why("POST", "pods/b/proxy", "text/plain", b"for the pod"), "");
}

#[test]
fn the_log_shows_protobuf_as_json_and_loses_no_bytes() {
    let show = |media_type, body: &[u8]| body::show(&head("POST", "/", media_type), body);
    assert!(show(PROTOBUF, &protobuf("v1", "DeleteOptions", &[8, 0])).contains(r#""gracePeriodSeconds":0"#));
    let unknown = |byte| show(PROTOBUF, &protobuf("v1", "PodTemplate", &field(2, &[byte])));
    assert_ne!(unknown(0xfe), unknown(0xff));
    assert_eq!([show(JSON, "{\"é\":1}".as_bytes()), show(JSON, b"\xff")], ["{\"é\":1}", r"\xff"]);
}
