//! Makes a cluster that has the same shape as the simulator's.

use std::{
    collections::BTreeSet,
    net::{Ipv4Addr, SocketAddr},
    path::Path,
    sync::Arc,
    time::Duration,
};

use k8s_openapi::api::{apps::v1::Deployment, core::v1::Node};
use kube::{
    Api, Client, Config,
    api::{DeleteParams, Patch, PatchParams},
    config::{KubeConfigOptions, Kubeconfig},
};
use serde_json::{Value, json};
use shakedown_ports::{Clock, NodeName, Timestamp, Timings, network::DIAL_TIMEOUT};
use tokio_util::task::AbortOnDropHandle;

use super::{ImageRole, Kind, KindError, Site, cuts::API_PORT, gateway::Gateway, machines::Machines, volumes};
use crate::{
    error::Result,
    history::Recorder,
    kubernetes::{open_nodes, wait_for},
    scenario::Scenario,
};

/// Far more than one Docker host runs well.
const MOST_WORKERS: u32 = 50;
const PATIENCE: Duration = Duration::from_secs(300);

impl Kind {
    pub async fn create(site: Arc<Site>, scenario: &Scenario, recorder: &Recorder) -> Result<Self> {
        let workers = scenario.nodes + scenario.added_nodes();
        if workers > MOST_WORKERS {
            return Err(KindError::TooManyNodes { wanted: workers, most: MOST_WORKERS }.into());
        }
        recorder.phase("checking Docker, kind and the images");
        let roles: BTreeSet<_> = scenario.systems.iter().filter_map(|(_, blueprint)| blueprint.image()).collect();
        site.check_tools().await?;
        for role in [ImageRole::NODE].iter().chain(&roles) {
            site.fetch_image(*role).await?;
        }
        for (_, blueprint) in scenario.systems.iter() {
            blueprint.vet_image(&site).await?;
        }

        recorder.phase(&format!("creating the cluster {}", site.name));
        let [a, b, c, _] = site.create_network().await?.octets();
        let config = site.file("cluster.json");
        std::fs::write(&config, cluster_config(workers, scenario.timings).to_string()).map_err(KindError::from)?;
        let image = site.images.of(ImageRole::NODE);
        let files =
            ["--config".as_ref(), config.as_path(), "--kubeconfig".as_ref(), &site.kubeconfig()].map(Path::to_owned);
        site.kind(["create", "cluster", "--retain", "--image", image.as_str()]).args(files).run().await?;
        let machines = Arc::new(Machines::find(site.clone(), workers).await?);
        let admin = client(&site, None).await?;
        pin_dns(&admin).await?;

        recorder.phase("loading the images");
        let containers = machines.workers().into_iter().map(|node| Ok(machines.get(&node)?.container));
        let containers = containers.collect::<Result<Vec<_>>>()?.join(",");
        for role in roles {
            site.kind(["load", "docker-image", site.images.of(role).as_str(), "--nodes", &containers]).run().await?;
        }
        let operator_gateway = Gateway::start(&site, &machines, "operator", Ipv4Addr::new(a, b, c, 250)).await?;
        let client_gateway = Gateway::start(&site, &machines, "clients", Ipv4Addr::new(a, b, c, 251)).await?;
        let api_server = SocketAddr::new(machines.get(&NodeName::control_plane())?.address.into(), API_PORT);
        let operator_path = client(&site, Some(operator_gateway.reserve_door_to(api_server).await?)).await?;
        arrange_nodes(&admin, &machines, scenario.nodes, workers).await?;

        #[allow(clippy::disallowed_methods, reason = "a real cluster stamps its objects with the real time")]
        let clock = Clock::starting_at(Timestamp::now());
        let provisioner = tokio::spawn(volumes::provision_for_ever(admin.clone(), machines.clone()));
        Ok(Self {
            site,
            machines,
            admin,
            operator_path,
            clock,
            operator_gateway,
            client_gateway,
            _provisioner: AbortOnDropHandle::new(provisioner),
            failure: Default::default(),
        })
    }
}

/// JSON is YAML, so kind reads it. etcd is kept in memory: on disk, loading images can stall it until
/// the controller manager loses its lease.
fn cluster_config(workers: u32, timings: Timings) -> Value {
    let node = |role, joining, name: NodeName| {
        let patch = json!({"kind": joining, "nodeRegistration": {"name": name.as_str()}});
        json!({"role": role, "kubeadmConfigPatches": [patch.to_string()]})
    };
    let nodes = (1..=workers).map(|number| node("worker", "JoinConfiguration", NodeName::worker(number)));
    let nodes: Vec<_> =
        [node("control-plane", "InitConfiguration", NodeName::control_plane())].into_iter().chain(nodes).collect();
    let (toleration, grace) = (timings.default_toleration().as_secs().to_string(), timings.node_grace().as_secs());
    let mut cluster = json!({
        "kind": "ClusterConfiguration",
        "etcd": {"local": {"dataDir": "/tmp/etcd"}},
        "apiServer": {"extraArgs": {
            "default-not-ready-toleration-seconds": toleration,
            "default-unreachable-toleration-seconds": toleration,
        }},
        "controllerManager": {"extraArgs": {"node-monitor-grace-period": format!("{grace}s")}},
    });
    let mut kubelet = json!({"kind": "KubeletConfiguration"});
    if timings == Timings::Quick {
        cluster["controllerManager"]["extraArgs"]["node-monitor-period"] = "2s".into();
        kubelet["nodeLeaseDurationSeconds"] = 12.into();
        kubelet["nodeStatusUpdateFrequency"] = "3s".into();
        kubelet["nodeStatusReportFrequency"] = "1m".into();
    }
    let patches = [cluster.to_string(), kubelet.to_string()];
    json!({"kind": "Cluster", "apiVersion": "kind.x-k8s.io/v1alpha4", "kubeadmConfigPatches": patches, "nodes": nodes})
}

/// A client that does not retry, like the simulator's, and that no proxy setting can send elsewhere.
async fn client(site: &Site, door: Option<SocketAddr>) -> std::result::Result<Client, KindError> {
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

/// Cordons the control plane, and sets aside the workers that steps will add.
async fn arrange_nodes(admin: &Client, machines: &Machines, present: u32, workers: u32) -> Result<()> {
    let nodes = Api::<Node>::all(admin.clone());
    nodes.cordon(NodeName::control_plane().as_str()).await?;
    wait_for("the nodes to be ready", PATIENCE, || async {
        Ok(open_nodes(admin.clone()).await?.len() == workers as usize)
    })
    .await?;
    for spare in (present + 1..=workers).map(NodeName::worker) {
        machines.power_off(&spare).await?;
        nodes.delete(spare.as_str(), &DeleteParams::default()).await?;
    }
    wait_for("the cluster's DNS to be ready", PATIENCE, || async {
        let dns = Api::<Deployment>::namespaced(admin.clone(), "kube-system").get("coredns").await?;
        let status = dns.status.unwrap_or_default();
        let counts = [status.replicas, status.updated_replicas, status.ready_replicas];
        Ok(status.observed_generation == dns.metadata.generation && counts == [Some(1); 3])
    })
    .await
}
