//! Which groups, versions and kinds there are.

use super::prelude::*;

const STOCK: &str = include_str!("../../../src/http/discovery/stock.txt");

/// A line of [`STOCK`], less the categories: the simulator keeps what it does not model out of them.
fn line(resource: &Value) -> String {
    let list = |field| Some(each(&resource[field], "").join(",")).filter(|list| !list.is_empty()).unwrap_or("-".into());
    let (name, kind, verbs) = (text(&resource["name"]), text(&resource["kind"]), list("verbs"));
    if name.contains('/') {
        let foreign = resource["version"].as_str().map(|version| format!("{}/{version}/", text(&resource["group"])));
        return format!("{name} {}{kind} {verbs}", foreign.unwrap_or_default());
    }
    let scope = if resource["namespaced"] == true { "Namespaced" } else { "Cluster" };
    format!("{name} {kind} {verbs} {scope} {}", list("shortNames"))
}

#[apply(behaviour)]
async fn discovery_lists_every_stock_group_version_and_kind(k: &Kubernetes) {
    let groups = k.read("/apis").await.unwrap();
    let stock = items(&groups["groups"]).iter().filter(|group| !text(&group["name"]).ends_with("example.com"));
    let versions = stock.flat_map(|group| each(&group["versions"], "/groupVersion"));
    let mut lines = Vec::new();
    for path in ["/api/v1".into()].into_iter().chain(versions.map(|version| format!("/apis/{version}"))) {
        let list = k.read(&path).await.unwrap();
        lines.push(text(&list["groupVersion"]).to_owned());
        lines.extend(items(&list["resources"]).iter().map(line));
    }
    let expected = STOCK.lines().filter(|line| !line.starts_with('#'));
    let expected: Vec<_> = expected.map(|line| line.split_whitespace().take(5).collect::<Vec<_>>().join(" ")).collect();
    assert_eq!(lines, expected);
}

#[apply(behaviour)]
async fn what_a_stock_cluster_lacks_is_not_found(k: &Kubernetes) {
    k.create(PODS, idle_pod("a")).await;
    for path in [
        "/apis/snapshot.storage.k8s.io",
        "/apis/snapshot.storage.k8s.io/v1",
        "/apis/snapshot.storage.k8s.io/v1/namespaces/default/volumesnapshots",
        "/apis/metrics.k8s.io/v1beta1/nodes",
        "/apis/extensions/v1beta1/ingresses",
        "/apis/autoscaling/v2beta2",
        "/apis/policy/v1beta1/namespaces/default/poddisruptionbudgets",
        "/apis/policy/v1/podsecuritypolicies",
        "/api/v2/pods",
        "/api/v1/widgets",
        "/api/v1/namespaces/default/pods/a/scale",
        "/api/v1/namespaces/default/pods/a/nothing",
        "/oapi/v1",
    ] {
        assert_eq!(refusal(k.read(path).await).code, 404, "{path}");
    }
}
