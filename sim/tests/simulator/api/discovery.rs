//! Discovery, as kube reads it. `.ci/kubectl` holds its content to a real server's.

use kube::{
    Discovery,
    core::GroupVersionKind,
    discovery::{ApiGroup, Scope},
};
use serde_json::{Value, json};
use shakedown_sim::NOT_MODELLED;

use crate::support::*;

const NOT_MODELLED_RESOURCES: &str = "apiservices bindings certificatesigningrequests componentstatuses csinodes
    flowschemas ipaddresses prioritylevelconfigurations servicecidrs";

fn group_of(cluster: &Cluster) -> String {
    text(&cluster.crd(json!({}), json!({}))["spec"]["group"]).into()
}

async fn both_kinds(cluster: &Cluster) -> [Discovery; 2] {
    let start = || Discovery::new(cluster.client.clone());
    [start().run().await.unwrap(), start().run_aggregated().await.unwrap()]
}

#[tokio::test(start_paused = true)]
async fn both_kinds_of_discovery_name_the_same_resources_and_each_can_be_listed_or_is_not_modelled() {
    let cluster = Cluster::new(0);
    cluster.define(json!({}), json!({"type": "object"})).await;
    let [legacy, aggregated] = both_kinds(&cluster).await.map(|found| {
        let resources = found.groups_alphabetical().into_iter().flat_map(ApiGroup::recommended_resources);
        resources
            .map(|(resource, can)| (resource, can.scope, can.operations, can.subresources.len()))
            .collect::<Vec<_>>()
    });
    assert_eq!(legacy, aggregated);
    assert!(legacy.iter().any(|(resource, ..)| resource.kind == "Widget"));
    let mut not_modelled = Vec::new();
    for (resource, ..) in legacy.into_iter().filter(|(resource, ..)| !resource.kind.ends_with("Review")) {
        let root = if resource.group.is_empty() { "api" } else { "apis" };
        match cluster.read(&format!("/{root}/{}/{}", resource.api_version, resource.plural)).await {
            Ok(list) => assert_eq!(list["kind"], resource.kind + "List"),
            refused => {
                assert_refused(refused, 501, NOT_MODELLED);
                not_modelled.push(resource.plural);
            }
        }
    }
    not_modelled.sort();
    assert_eq!(not_modelled, NOT_MODELLED_RESOURCES.split_whitespace().collect::<Vec<_>>());
}

#[tokio::test(start_paused = true)]
async fn a_custom_resource_is_discovered_with_its_scope_and_subresources_once_it_is_defined() {
    let cluster = Cluster::new(0);
    let widget = GroupVersionKind::gvk(&group_of(&cluster), "v1", "Widget");
    assert!(both_kinds(&cluster).await.iter().all(|found| found.resolve_gvk(&widget).is_none()));
    cluster.define(json!({"status": {}}), json!({"type": "object"})).await;
    for found in both_kinds(&cluster).await {
        let (resource, can) = found.resolve_gvk(&widget).unwrap();
        assert_eq!((resource.plural.as_str(), can.scope), ("widgets", Scope::Namespaced));
        assert_eq!(can.subresources.iter().map(|(part, _)| part.plural.as_str()).collect::<Vec<_>>(), ["status"]);
    }
}

#[tokio::test(start_paused = true)]
async fn the_most_stable_version_of_a_group_is_preferred() {
    let cluster = Cluster::new(0);
    for (plural, version) in [("as", "v1alpha1"), ("bs", "v1"), ("cs", "v2beta1")] {
        let mut crd = cluster.crd(json!({}), json!({"type": "object"}));
        crd["metadata"]["name"] = format!("{plural}.{}", group_of(&cluster)).into();
        crd["spec"]["names"] = json!({"plural": plural, "kind": plural.to_uppercase()});
        crd["spec"]["versions"][0]["name"] = version.into();
        cluster.create(CRDS, crd).await;
    }
    let group = cluster.read(&format!("/apis/{}", group_of(&cluster))).await.unwrap();
    assert_eq!(each(&group["versions"], "/version"), ["v1", "v2beta1", "v1alpha1"]);
    assert_eq!(group["preferredVersion"]["version"], "v1");
}

#[tokio::test(start_paused = true)]
async fn a_group_is_absent_only_if_a_real_cluster_would_lack_it_too() {
    let cluster = Cluster::new(0);
    assert_refused(cluster.read("/apis/gateway.networking.k8s.io/v1").await, 404, "NotFound");
    assert_refused(cluster.read("/apis/apps/v1beta1").await, 404, "NotFound");
    assert_eq!(cluster.read("/apis/autoscaling/v2").await.unwrap()["resources"][0]["kind"], "HorizontalPodAutoscaler");
    assert_eq!(cluster.read("/apis/autoscaling/v1/horizontalpodautoscalers").await.unwrap()["items"], json!([]));
    assert_refused(cluster.read("/apis/node.k8s.io/v1/runtimeclasses/absent").await, 404, "NotFound");
    assert_refused(cluster.read("/apis/storage.k8s.io/v1/csinodes").await, 501, NOT_MODELLED);
    assert_refused(cluster.read("/metrics").await, 501, NOT_MODELLED);
    assert_refused(cluster.call("POST", "/apis", Value::Null).await, 405, "MethodNotAllowed");
}

#[tokio::test(start_paused = true)]
async fn the_category_all_holds_only_what_can_be_listed() {
    let apps = Cluster::new(0).read("/apis/apps/v1").await.unwrap();
    let all = items(&apps["resources"]).iter().filter(|resource| resource["categories"] == json!(["all"]));
    assert_eq!(
        all.map(|resource| &resource["name"]).collect::<Vec<_>>(),
        ["daemonsets", "deployments", "replicasets", "statefulsets"]
    );
}

#[tokio::test(start_paused = true)]
async fn kube_reads_the_version() {
    let version = Cluster::new(0).client.apiserver_version().await.unwrap();
    assert_eq!((version.major.as_str(), version.minor.as_str()), ("1", "34"));
}
