//! Makes a cluster that has the same shape as the simulator's. It outlives each run's runtime, so it holds no client.

use std::{
    fs,
    net::{Ipv4Addr, SocketAddr},
    sync::Arc,
};

use itertools::{Itertools, chain};
use k8s_openapi::{
    api::{apps::v1::Deployment, core::v1::Node},
    jiff::Timestamp,
};
use kube::{
    Api, Client,
    api::{Patch, PatchParams},
};
use parking_lot::Mutex;
use serde_json::{Value, json};
use shakedown_core::{backend::ImageRole, error::Result};
use shakedown_ports::{NodeName, Timings};

use super::{
    DockerHost, KindError, api_client,
    control_plane::{self, ControlPlane},
    cuts::API_PORT,
    gateway::Gateway,
    machines::Machines,
    node_images::NodeImages,
    pod_cidrs::PodCidrs,
};

pub struct KindCluster {
    pub host: Arc<DockerHost>,
    pub machines: Arc<Machines>,
    pub control_plane: ControlPlane,
    pub node_images: NodeImages,
    pod_cidrs: PodCidrs,
    pub operator_gateway: Gateway,
    pub client_gateway: Gateway,
    /// Leads to the API server through the operator's gateway.
    pub operator_api_address: SocketAddr,
    /// When the last run began, if it may have left objects of a user's own.
    pub sweep_since: Mutex<Option<Timestamp>>,
}

impl KindCluster {
    pub async fn build(host: Arc<DockerHost>, workers: u32, timings: Timings) -> Result<Self> {
        let [a, b, c, _] = host.create_network().await?.octets();
        let config = host.file("cluster.json");
        fs::write(&config, cluster_config(workers, timings).to_string()).map_err(KindError::from)?;
        let image = host.image(ImageRole::NODE);
        let create = host.kind(["create", "cluster", "--retain", "--image", image.as_str()]);
        create.args(["--config"]).args([config]).args(["--kubeconfig"]).args([host.kubeconfig()]).run().await?;
        let machines = Arc::new(Machines::find(host.clone(), workers).await?);
        let admin = api_client::admin(&host).await?;
        pin_dns(&admin).await?;
        let pod_cidrs = PodCidrs::pin(machines.clone(), &admin).await?;
        Api::<Node>::all(admin).cordon(NodeName::control_plane().as_str()).await?;

        let operator_gateway = Gateway::start(&host, &machines, "operator", Ipv4Addr::new(a, b, c, 250)).await?;
        let client_gateway = Gateway::start(&host, &machines, "clients", Ipv4Addr::new(a, b, c, 251)).await?;
        let api_server = SocketAddr::new(machines.get(&NodeName::control_plane())?.address.into(), API_PORT);
        Ok(Self {
            operator_api_address: operator_gateway.reserve_port_to(api_server).await?,
            control_plane: ControlPlane::new(machines.clone(), timings),
            node_images: NodeImages::new(host.clone(), machines.clone()),
            sweep_since: Mutex::default(),
            host,
            machines,
            operator_gateway,
            client_gateway,
            pod_cidrs,
        })
    }

    /// It returns with the pod CIDR that it had, even if its Node was deleted.
    pub async fn power_on(&self, node: &NodeName, admin: &Client) -> Result<()> {
        self.pod_cidrs.restore(node, admin).await?;
        self.machines.power_on(node).await?;
        self.pod_cidrs.route_from(node).await
    }
}

/// JSON is YAML, so kind reads it. etcd is kept in memory, since loading images can stall it on disk.
fn cluster_config(workers: u32, timings: Timings) -> Value {
    let node = |role, joining, name: NodeName| {
        let patch = json!({"kind": joining, "nodeRegistration": {"name": name.as_str()}});
        json!({"role": role, "kubeadmConfigPatches": [patch.to_string()]})
    };
    let workers = (1..=workers).map(|number| node("worker", "JoinConfiguration", NodeName::worker(number)));
    let nodes = chain!([node("control-plane", "InitConfiguration", NodeName::control_plane())], workers).collect_vec();
    let mut cluster = control_plane::configuration(timings);
    (cluster["kind"], cluster["etcd"]) = (json!("ClusterConfiguration"), json!({"local": {"dataDir": "/tmp/etcd"}}));
    // Often enough for either timings. The last is how soon a mounted ConfigMap or a grown volume is noticed.
    let kubelet = json!({
        "kind": "KubeletConfiguration",
        "nodeLeaseDurationSeconds": 12,
        "nodeStatusUpdateFrequency": "3s",
        "nodeStatusReportFrequency": "1m",
        "syncFrequency": "5s",
    });
    let patches = [cluster.to_string(), kubelet.to_string()];
    json!({"kind": "Cluster", "apiVersion": "kind.x-k8s.io/v1alpha4", "kubeadmConfigPatches": patches, "nodes": nodes})
}

/// The simulator has no DNS to lose, so here no fault may take it either.
async fn pin_dns(admin: &Client) -> Result<()> {
    let placement = json!({
        "nodeSelector": {"kubernetes.io/hostname": NodeName::control_plane().as_str()},
        "tolerations": [{"operator": "Exists"}],
    });
    let patch = Patch::Merge(json!({"spec": {"replicas": 1, "template": {"spec": placement}}}));
    let deployments = Api::<Deployment>::namespaced(admin.clone(), "kube-system");
    deployments.patch("coredns", &PatchParams::default(), &patch).await?;
    Ok(())
}
