//! Makes a cluster that has the same shape as the simulator's. It outlives each run's runtime, so it holds no client.

use std::{
    net::{Ipv4Addr, SocketAddr},
    path::Path,
    sync::Arc,
};

use k8s_openapi::api::{apps::v1::Deployment, core::v1::Node};
use kube::{
    Api, Client, Config,
    api::{Patch, PatchParams},
    config::{KubeConfigOptions, Kubeconfig},
};
use parking_lot::Mutex;
use serde_json::{Value, json};
use shakedown_ports::{NodeName, Timestamp, Timings, network::DIAL_TIMEOUT};

use super::{
    ImageRole, KindError, Site,
    control_plane::{self, ControlPlane},
    cuts::API_PORT,
    gateway::Gateway,
    machines::Machines,
    pod_cidrs::PodCidrs,
    stock::Stock,
};
use crate::error::Result;

pub struct Rig {
    pub site: Arc<Site>,
    pub machines: Arc<Machines>,
    pub control_plane: ControlPlane,
    pub stock: Stock,
    pod_cidrs: PodCidrs,
    pub operator_gateway: Gateway,
    pub client_gateway: Gateway,
    /// Leads to the API server through the operator's gateway.
    pub operator_door: SocketAddr,
    /// When the last run began, if it may have left objects of a user's own.
    pub bespoke_since: Mutex<Option<Timestamp>>,
}

impl Rig {
    pub async fn build(site: Arc<Site>, workers: u32, timings: Timings) -> Result<Self> {
        let [a, b, c, _] = site.create_network().await?.octets();
        let config = site.file("cluster.json");
        std::fs::write(&config, cluster_config(workers, timings).to_string()).map_err(KindError::from)?;
        let image = site.image(ImageRole::NODE);
        let files =
            ["--config".as_ref(), config.as_path(), "--kubeconfig".as_ref(), &site.kubeconfig()].map(Path::to_owned);
        site.kind(["create", "cluster", "--retain", "--image", image.as_str()]).args(files).run().await?;
        let machines = Arc::new(Machines::find(site.clone(), workers).await?);
        let admin = client(&site, None).await?;
        pin_dns(&admin).await?;
        let pod_cidrs = PodCidrs::pin(machines.clone(), &admin).await?;
        Api::<Node>::all(admin).cordon(NodeName::control_plane().as_str()).await?;

        let operator_gateway = Gateway::start(&site, &machines, "operator", Ipv4Addr::new(a, b, c, 250)).await?;
        let client_gateway = Gateway::start(&site, &machines, "clients", Ipv4Addr::new(a, b, c, 251)).await?;
        let api_server = SocketAddr::new(machines.get(&NodeName::control_plane())?.address.into(), API_PORT);
        Ok(Self {
            operator_door: operator_gateway.reserve_door_to(api_server).await?,
            control_plane: ControlPlane::new(machines.clone(), timings),
            stock: Stock::new(site.clone(), machines.clone()),
            bespoke_since: Mutex::default(),
            site,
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
    let nodes = (1..=workers).map(|number| node("worker", "JoinConfiguration", NodeName::worker(number)));
    let nodes: Vec<_> =
        [node("control-plane", "InitConfiguration", NodeName::control_plane())].into_iter().chain(nodes).collect();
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

/// A client that does not retry, like the simulator's, and that no proxy setting can send elsewhere.
pub async fn client(site: &Site, door: Option<SocketAddr>) -> std::result::Result<Client, KindError> {
    let unusable = |error: &dyn std::error::Error| KindError::Kubeconfig(error.to_string());
    let kubeconfig = Kubeconfig::read_from(site.kubeconfig()).map_err(|error| unusable(&error))?;
    let config = Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await;
    let mut config = config.map_err(|error| unusable(&error))?;
    (config.default_retry, config.proxy_url, config.connect_timeout) = (false, None, Some(DIAL_TIMEOUT));
    if let Some(door) = door {
        config.cluster_url = format!("https://{door}").parse().map_err(|error| unusable(&error))?;
    }
    Client::try_from(config).map_err(|error| unusable(&error))
}

/// The simulator has no DNS to lose, so here no fault may take it either.
async fn pin_dns(admin: &Client) -> Result<()> {
    let placement = json!({
        "nodeSelector": {"kubernetes.io/hostname": NodeName::control_plane().as_str()},
        "tolerations": [{"operator": "Exists"}],
    });
    let patch = Patch::Merge(json!({"spec": {"replicas": 1, "template": {"spec": placement}}}));
    Api::<Deployment>::namespaced(admin.clone(), "kube-system")
        .patch("coredns", &PatchParams::default(), &patch)
        .await?;
    Ok(())
}
