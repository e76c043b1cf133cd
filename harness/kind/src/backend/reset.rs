//! Clears away what a run left in the cluster, and gives the next its nodes, timings and images.

use std::{collections::BTreeSet, time::Duration};

use futures::future::try_join_all;
use k8s_openapi::{
    api::{
        admissionregistration::v1::{
            MutatingWebhookConfiguration, ValidatingAdmissionPolicyBinding, ValidatingWebhookConfiguration,
        },
        apps::v1::Deployment,
        core::v1::{Namespace, Node, PersistentVolume, Pod},
        storage::v1::StorageClass,
    },
    apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition,
};
use kube::{
    Api, Client, ResourceExt,
    api::{DeleteParams, ListParams, Patch, PatchParams},
};
use serde_json::json;
use shakedown_core::{
    backend::ImageRole,
    error::Result,
    history::Recorder,
    kubernetes::{PodUid, SYSTEM_LABEL, open_nodes, unless_gone, wait_for},
    scenario::Scenario,
};
use shakedown_ports::{NodeName, ZONE_LABEL, network::Cuts};

use super::{VOLUME_ROOT, api_client, cluster::KindCluster, cuts, processes, sweep};

const TIMEOUT: Duration = Duration::from_secs(300);

impl KindCluster {
    pub async fn clear(&self) -> Result<()> {
        self.control_plane.release().await?;
        self.machines.operator_pods.lock().clear();
        self.machines
            .shell(&NodeName::control_plane(), "nft 'add table ip webhooks; delete table ip webhooks'")
            .await?;
        cuts::apply(&self.machines, &self.operator_gateway, &Cuts::default()).await?;
        let (admin, all, now) = (api_client::admin(&self.host).await?, ListParams::default(), DeleteParams::default());
        // Nobody is behind the webhooks any more, and they or a policy could refuse what follows.
        Api::<MutatingWebhookConfiguration>::all(admin.clone()).delete_collection(&now, &all).await?;
        Api::<ValidatingWebhookConfiguration>::all(admin.clone()).delete_collection(&now, &all).await?;
        Api::<ValidatingAdmissionPolicyBinding>::all(admin.clone()).delete_collection(&now, &all).await?;
        let (nodes, no_zone) =
            (Api::<Node>::all(admin.clone()), Patch::Merge(json!({"metadata": {"labels": {ZONE_LABEL: null}}})));
        for node in nodes.list(&ListParams::default().labels(ZONE_LABEL)).await? {
            unless_gone(nodes.patch(&node.name_any(), &PatchParams::default(), &no_zone).await)?;
        }
        if let Some(since) = { self.sweep_since.lock().take() } {
            sweep::sweep(&admin, since).await?;
        }
        let (namespaces, own) = (Api::<Namespace>::all(admin.clone()), ListParams::default().labels(SYSTEM_LABEL));
        for namespace in namespaces.list(&own).await? {
            unless_gone(namespaces.delete(&namespace.name_any(), &now).await)?;
        }
        // Nobody needs the pods to end well, and those of a lost node would never end at all.
        wait_for("the last run's namespaces to go", TIMEOUT, || async {
            let left = namespaces.list(&own).await?;
            for namespace in &left {
                let pods = Api::<Pod>::namespaced(admin.clone(), &namespace.name_any());
                unless_gone(pods.delete_collection(&now.clone().grace_period(0), &all).await)?;
            }
            Ok(left.items.is_empty())
        })
        .await?;
        let (volumes, crds) =
            (Api::<PersistentVolume>::all(admin.clone()), Api::<CustomResourceDefinition>::all(admin.clone()));
        Api::<StorageClass>::all(admin.clone()).delete_collection(&now, &all).await?;
        volumes.delete_collection(&now, &all).await?;
        crds.delete_collection(&now, &all).await?;
        wait_for("the last run's PVs and CRDs to go", TIMEOUT, || async {
            Ok(volumes.list(&all).await?.items.is_empty() && crds.list(&all).await?.items.is_empty())
        })
        .await
    }

    /// The nodes that steps will add are left off, and out of the API.
    pub async fn arrange(&self, scenario: &Scenario, recorder: &Recorder) -> Result<()> {
        let present: BTreeSet<_> = (1..=scenario.nodes).map(NodeName::worker).collect();
        let used: Vec<_> = (1..=scenario.most_nodes()).map(NodeName::worker).collect();
        let admin = api_client::admin(&self.host).await?;
        let off = used.iter().filter(|node| !self.machines.is_on(node));
        try_join_all(off.map(|node| self.power_on(node, &admin))).await?;
        try_join_all(used.iter().map(|node| self.machines.set_network_ready(node, true))).await?;
        self.control_plane.set_timings(scenario.timings).await?;
        let nodes = Api::<Node>::all(admin.clone());
        wait_for("the nodes to be ready", TIMEOUT, || async {
            // The API server may be starting.
            let Ok(open) = open_nodes(admin.clone()).await else { return Ok(false) };
            let closed: Vec<_> = used.iter().filter(|node| !open.contains(node)).collect();
            for node in &closed {
                _ = nodes.uncordon(node.as_str()).await;
            }
            Ok(closed.is_empty())
        })
        .await?;
        try_join_all(used.iter().map(|node| self.clean_node(node, &admin))).await?;
        for spare in self.machines.workers().iter().filter(|node| !used.contains(node)) {
            self.remove_from_cluster(spare, &nodes).await?;
        }
        recorder.phase("loading the images");
        for role in scenario.image_roles() {
            self.node_images.load(role, &used).await?;
        }
        for path in scenario.programs_in_pods().iter().filter_map(|program| program.find().ok()) {
            self.node_images.load(ImageRole::of_user(&self.host.build_program_image(&path).await?), &used).await?;
        }
        for image in &scenario.images {
            self.node_images.alias(ImageRole::of_user(image), image.clone()).await?;
        }
        for spare in used.iter().filter(|node| !present.contains(node)) {
            self.remove_from_cluster(spare, &nodes).await?;
        }
        wait_for("the cluster's DNS and nodes to be ready", TIMEOUT, || async {
            let dns = Api::<Deployment>::namespaced(admin.clone(), "kube-system").get("coredns").await?;
            let status = dns.status.unwrap_or_default();
            let counts = [status.replicas, status.updated_replicas, status.ready_replicas];
            let is_current = status.observed_generation == dns.metadata.generation && counts == [Some(1); 3];
            Ok(is_current && open_nodes(admin.clone()).await? == present)
        })
        .await
    }

    /// A process of the last run could answer at an address that the next one asks.
    async fn clean_node(&self, node: &NodeName, admin: &Client) -> Result<()> {
        wait_for(&format!("the last run's processes on {node} to end"), TIMEOUT, || async {
            let pods = Api::<Pod>::all(admin.clone()).list(&ListParams::default()).await?;
            let known: BTreeSet<_> = pods.iter().map(PodUid::of).collect();
            Ok(processes::list(&self.machines, node).await?.iter().all(|process| known.contains(&process.pod)))
        })
        .await?;
        self.machines.shell(node, &format!("rm -rf {VOLUME_ROOT}/*")).await?;
        Ok(())
    }

    async fn remove_from_cluster(&self, node: &NodeName, nodes: &Api<Node>) -> Result<()> {
        self.machines.power_off(node).await?;
        unless_gone(nodes.delete(node.as_str(), &DeleteParams::default()).await).map(drop)
    }
}
