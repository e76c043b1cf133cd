//! The node containers: their addresses, their power, and shells on them.

use std::{
    collections::BTreeMap,
    net::{IpAddr, Ipv4Addr},
    sync::Arc,
};

use futures::future::try_join_all;
use parking_lot::Mutex;
use shakedown_core::backend::ImageRole;
use shakedown_ports::{NodeName, network::Cuts};

use super::{DockerHost, KindError, docker, tool::shell};

type Result<T> = std::result::Result<T, KindError>;

pub struct Machines {
    host: Arc<DockerHost>,
    all: Mutex<BTreeMap<NodeName, Machine>>,
    cuts: Mutex<Cuts>,
    /// Held while the nodes' rules are replaced.
    pub cutting: tokio::sync::Mutex<()>,
    /// The address of each pod that the operator runs in.
    pub operator_pods: Mutex<BTreeMap<IpAddr, NodeName>>,
}

#[derive(Clone, Debug)]
pub struct Machine {
    pub container: String,
    pub address: Ipv4Addr,
    /// Whatever a node sends bears this, from whichever pod and through whichever Service.
    pub hardware_address: String,
    pub on: bool,
    pub boots: u32,
}

impl Machines {
    pub async fn find(host: Arc<DockerHost>, workers: u32) -> Result<Self> {
        let suffix = |number| if number == 1 { "worker".into() } else { format!("worker{number}") };
        let nodes = (1..=workers).map(|number| (NodeName::worker(number), suffix(number)));
        let nodes = nodes.chain([(NodeName::control_plane(), "control-plane".into())]);
        let all = try_join_all(nodes.map(|(node, suffix)| {
            let container = format!("{}-{suffix}", host.name);
            async move { Ok::<_, KindError>((node, inspect(container, 1).await?)) }
        }));
        let (cuts, cutting, operator_pods) = Default::default();
        Ok(Self { all: Mutex::new(all.await?.into_iter().collect()), host, cuts, cutting, operator_pods })
    }

    pub fn get(&self, node: &NodeName) -> Result<Machine> {
        let found = self.all.lock().get(node).cloned();
        found.ok_or_else(|| KindError::Unreadable { what: format!("node {node}"), output: "no such container".into() })
    }

    pub fn all(&self) -> BTreeMap<NodeName, Machine> {
        self.all.lock().clone()
    }

    pub fn workers(&self) -> Vec<NodeName> {
        self.all.lock().keys().filter(|node| **node != NodeName::control_plane()).cloned().collect()
    }

    pub fn is_on(&self, node: &NodeName) -> bool {
        self.get(node).is_ok_and(|machine| machine.on)
    }

    pub fn cuts(&self) -> Cuts {
        self.cuts.lock().clone()
    }

    /// Gives those that were in force before.
    pub fn note_cuts(&self, cuts: &Cuts) -> Cuts {
        std::mem::replace(&mut self.cuts.lock(), cuts.clone())
    }

    /// Asks Docker.
    pub async fn is_running(&self, node: &NodeName) -> Result<bool> {
        Ok(docker(["inspect", "--format={{.State.Running}}", &self.get(node)?.container]).run().await?.trim() == "true")
    }

    pub async fn power_off(&self, node: &NodeName) -> Result<()> {
        let machine = self.get(node)?;
        if !machine.on {
            return Ok(());
        }
        let (container, network) = (&*machine.container, &*self.host.name);
        self.all.lock().insert(node.clone(), Machine { on: false, ..machine.clone() });
        docker(["kill", container]).run().await?;
        // Docker would give it the lowest free address when it starts, which may be another dead node's.
        docker(["network", "disconnect", network, container]).run().await?;
        docker(["network", "connect", &format!("--ip={}", machine.address), network, container]).run().await.map(drop)
    }

    pub async fn power_on(&self, node: &NodeName) -> Result<()> {
        let Machine { container, boots, .. } = self.get(node)?;
        docker(["start", &container]).run().await?;
        let machine = inspect(container, boots + 1).await?;
        self.all.lock().insert(node.clone(), machine);
        Ok(())
    }

    /// The script's output, or `None` if the node is off or was lost while it ran.
    pub async fn shell(&self, node: &NodeName, script: &str) -> Result<Option<String>> {
        let before = self.get(node)?;
        if !before.on {
            return Ok(None);
        }
        let outcome = shell(&before.container, script).run().await;
        let after = self.get(node)?;
        if after.on && after.boots == before.boots { outcome.map(Some) } else { Ok(None) }
    }

    /// The runtime reads the first file of its network's settings. If it cannot, the kubelet says that it is not ready.
    pub async fn set_network_ready(&self, node: &NodeName, is_ready: bool) -> Result<()> {
        let command = if is_ready { "rm -f" } else { "echo broken >" };
        self.shell(node, &format!("{command} /etc/cni/net.d/00-not-ready.conflist")).await.map(drop)
    }

    /// A node's `/var` is a Docker volume, which another container can mount while the node is off.
    pub async fn on_disks_of(&self, node: &NodeName, script: &str) -> Result<String> {
        if let Some(output) = self.shell(node, script).await? {
            return Ok(output);
        }
        let (disks, image) =
            (format!("--volumes-from={}", self.get(node)?.container), self.host.image(ImageRole::NODE));
        self.host.throwaway().args([&disks, "--entrypoint=sh", image.as_str(), "-ec", script]).run().await
    }
}

async fn inspect(container: String, boots: u32) -> Result<Machine> {
    let format = "--format={{range .NetworkSettings.Networks}}{{.IPAddress}} {{.MacAddress}}{{end}}";
    let output = docker(["inspect", format, &container]).run().await?;
    match output.trim().split_once(' ').map(|(address, hardware)| (address.parse(), hardware)) {
        Some((Ok(address), hardware)) => {
            Ok(Machine { container, address, hardware_address: hardware.into(), on: true, boots })
        }
        _ => Err(KindError::Unreadable { what: container, output }),
    }
}
