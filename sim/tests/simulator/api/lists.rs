//! Lists: selectors and pages.

use serde_json::{Value, json};

use crate::support::{manifests::*, *};

async fn select(cluster: &Cluster, kind: &str, parameter: &str, selector: &str) -> kube::Result<String> {
    let query = form_urlencoded::Serializer::new(String::new()).append_pair(parameter, selector).finish();
    Ok(each(&cluster.read(&format!("{kind}?{query}")).await?["items"], "/metadata/name").join(" "))
}

#[tokio::test(start_paused = true)]
async fn label_selectors_pick_by_equality_sets_and_existence() {
    let cluster = Cluster::new(0);
    for (name, labels) in [("c", json!({})), ("b", json!({"tier": "db"})), ("a", json!({"tier": "web", "hot": ""}))] {
        cluster.create(CONFIG_MAPS, with(named(name), json!({"metadata": {"labels": labels}}))).await;
    }
    let cases = [
        ("", "a b c"),
        ("tier=db", "b"),
        ("tier==db", "b"),
        ("tier!=db", "a c"),
        ("tier in (db, web)", "a b"),
        ("tier notin (web)", "b c"),
        ("hot", "a"),
        ("hot=", "a"),
        ("tier in (db,web),!hot", "b"),
    ];
    for (selector, expected) in cases {
        assert_eq!(select(&cluster, CONFIG_MAPS, "labelSelector", selector).await.unwrap(), expected, "{selector}");
    }
    for selector in ["tier in (db", "a b", "=db", "tier=d b"] {
        assert_refused(select(&cluster, CONFIG_MAPS, "labelSelector", selector).await, 400, "BadRequest");
    }
}

#[tokio::test(start_paused = true)]
async fn field_selectors_know_only_the_fields_that_a_real_server_knows() {
    let cluster = Cluster::new(1);
    cluster.create(PODS, pod_with("stuck", json!({"nodeSelector": {"no": "where"}}))).await;
    cluster.run(pod("running")).await;
    let cases = [
        (PODS, "spec.nodeName=node-1", "running"),
        (PODS, "spec.nodeName=", "stuck"),
        (PODS, "status.phase!=Running", "stuck"),
        (PODS, "metadata.name=stuck,status.phase=Running", ""),
        (NODES, "spec.unschedulable=true", "control-plane"),
    ];
    for (kind, selector, expected) in cases {
        assert_eq!(select(&cluster, kind, "fieldSelector", selector).await.unwrap(), expected, "{selector}");
    }
    assert_refused(select(&cluster, PODS, "fieldSelector", "spec.hostname=a").await, 400, "BadRequest");
}

#[tokio::test(start_paused = true)]
async fn all_pages_of_a_list_show_the_instant_of_the_first() {
    let cluster = Cluster::new(0);
    for name in ["a", "b", "c", "d"] {
        cluster.create(CONFIG_MAPS, named(name)).await;
    }
    let first = cluster.read(&format!("{CONFIG_MAPS}?limit=2")).await.unwrap();
    assert_eq!(each(&first["items"], "/metadata/name"), ["a", "b"]);
    cluster.delete(CONFIG_MAPS, "c").await;
    cluster.create(CONFIG_MAPS, named("e")).await;

    let token = text(&first["metadata"]["continue"]);
    let second = cluster.read(&format!("{CONFIG_MAPS}?limit=2&continue={token}")).await.unwrap();
    assert_eq!(each(&second["items"], "/metadata/name"), ["c", "d"]);
    assert_eq!((version(&second), &second["metadata"]["continue"]), (version(&first), &Value::Null));
    assert_refused(cluster.read(&format!("{CONFIG_MAPS}?continue=junk")).await, 400, "BadRequest");
}

#[tokio::test(start_paused = true)]
async fn a_list_can_ask_for_a_past_version_but_not_for_a_future_one() {
    let cluster = Cluster::new(0);
    let then = version(&cluster.create(CONFIG_MAPS, named("a")).await);
    cluster.create(CONFIG_MAPS, named("b")).await;
    let past = cluster.read(&format!("{CONFIG_MAPS}?resourceVersion={then}&resourceVersionMatch=Exact")).await.unwrap();
    assert_eq!(each(&past["items"], "/metadata/name"), ["a"]);
    assert_refused(cluster.read(&format!("{CONFIG_MAPS}?resourceVersion=99999")).await, 504, "Timeout");
}
