//! Events, in both of their API groups.

use k8s_openapi::api::core::v1::ObjectReference;
use kube::runtime::events::{Event, EventType, Recorder};

use super::prelude::*;

fn event(k: &Kubernetes, name: &str) -> Value {
    json!({
        "metadata": {"name": name}, "eventTime": "2025-01-01T00:00:00.000000Z", "type": "Normal", "note": "hello",
        "reason": "Seen", "action": "Look", "reportingController": "example.com/operator", "reportingInstance": "one",
        "regarding": {"kind": "Secret", "namespace": k.namespace, "name": name},
    })
}

#[apply(behaviour)]
async fn a_recorder_makes_an_event_and_then_counts_its_repeats(k: &Kubernetes) {
    let about: ObjectReference = serde_json::from_value(event(k, "a")["regarding"].take()).unwrap();
    let (reason, action, note) = ("Seen".into(), "Look".into(), Some("hello".into()));
    let (event, recorder) = (
        Event { type_: EventType::Normal, reason, action, note, secondary: None },
        Recorder::new(k.client.clone(), "op".into()),
    );
    for _ in 0..3 {
        recorder.publish(&event, &about).await.unwrap();
    }
    let [only] = &k.list(EVENTS).await[..] else { panic!("there is not just one event") };
    assert_eq!(json!([only["series"]["count"], only["note"], only["regarding"]["name"]]), json!([3, "hello", "a"]));
}

#[apply(behaviour)]
async fn each_group_shows_the_others_events_under_its_own_names(k: &Kubernetes) {
    let mut watch = Watch::from_now(k, EVENTS).await;
    assert_eq!(k.create(EVENTS, event(k, "a")).await["apiVersion"], "events.k8s.io/v1");
    let old = k.get(CORE_EVENTS, "a").await;
    let told = json!([old["apiVersion"], old["message"], old["involvedObject"]["name"], old["reportingComponent"]]);
    assert_eq!(told, json!(["v1", "hello", "a", "example.com/operator"]));
    let about = event(k, "b")["regarding"].take();
    k.create(CORE_EVENTS, with(named("b"), json!({"involvedObject": about, "message": "old", "count": 2}))).await;
    assert_eq!(watch.event().await.1["note"], "hello");
    let (_, new) = watch.event().await;
    assert_eq!(json!([new["note"], new["deprecatedCount"], new["regarding"]]), json!(["old", 2, about]));
}

#[apply(behaviour)]
async fn events_are_selected_by_what_they_are_about(k: &Kubernetes) {
    for name in ["a", "b"] {
        k.create(EVENTS, event(k, name)).await;
    }
    for (kind, field) in [(CORE_EVENTS, "involvedObject"), (EVENTS, "regarding")] {
        let selector = format!("{field}.name%3Db,{field}.kind%3DSecret,{field}.namespace%3D{}", k.namespace);
        let list = k.read(&format!("{kind}?fieldSelector={selector}")).await.unwrap();
        assert_eq!(each(&list["items"], "/metadata/name"), ["b"]);
    }
}

#[apply(behaviour)]
async fn a_new_event_must_be_complete_and_short_and_cannot_be_reworded(k: &Kubernetes) {
    let cases = [
        (json!({"eventTime": null}), "eventTime: Required value"),
        (json!({"action": null}), "action: Required value"),
        (json!({"type": "Odd"}), r#"type: Invalid value: "": has invalid value: Odd"#),
        (json!({"note": "x".repeat(1025)}), r#"message: Invalid value: "": can have at most 1024 characters"#),
    ];
    for (change, cause) in cases {
        assert_invalid(k.try_create(EVENTS, with(event(k, "a"), change)).await, cause);
    }
    k.create(EVENTS, event(k, "a")).await;
    assert_immutable(k.try_merge(EVENTS, "a", json!({"note": "other"})).await, "message");
}
