//! What the cluster does for an operator that runs in its pods.

use std::{
    collections::BTreeMap,
    net::{IpAddr, TcpListener},
    path::Path,
};

use async_trait::async_trait;
use itertools::Itertools;
use k8s_openapi::api::core::v1::Pod;
use shakedown_core::{
    backend::{GATE_PORT, Gate, Image, Output, RealCluster, Signal},
    error::Result,
    kubernetes::{PodUid, node_of},
};
use shakedown_ports::NodeName;

use super::{Kind, KindError, cuts, docker, processes, tool::quoted};

/// kind's range of Services. The first is the API server's own, which the node's agents call.
const TO_SERVICES: &str = "ct original ip daddr 10.96.0.0/16 ct original ip daddr != 10.96.0.1 ct direction original";

impl Kind {
    async fn on_control_plane(&self, script: &str) -> Result<String> {
        Ok(self.cluster.machines.shell(&NodeName::control_plane(), script).await?.unwrap_or_default())
    }
}

#[async_trait]
impl RealCluster for Kind {
    fn image_of(&self, program: &Path) -> Image {
        self.cluster.host.program_image(program)
    }

    /// It listens on the address that this machine has in the cluster's own Docker network.
    async fn open_gate(&self) -> Result<Gate> {
        let hub = self.cluster.machines.get(&NodeName::control_plane())?;
        let format = "--format={{range .NetworkSettings.Networks}}{{.Gateway}}{{end}}";
        let host = docker(["inspect", format, &hub.container]).run().await?.trim().to_owned();
        let closed = |cause: &dyn ToString| KindError::NoWayBack { address: host.clone(), cause: cause.to_string() };
        let listener = TcpListener::bind((&*host, 0)).map_err(|error| closed(&error))?;
        let (port, address) = (listener.local_addr().map_err(|error| closed(&error))?.port(), hub.address);
        let redirect = format!("ip daddr {address} tcp dport {GATE_PORT} dnat to {host}:{port}");
        let script = format!(
            "nft 'add table ip gate
delete table ip gate
add table ip gate
add chain ip gate arriving {{ type nat hook prerouting priority -110; }}
add chain ip gate own {{ type nat hook output priority -100; }}
add chain ip gate leaving {{ type nat hook postrouting priority 90; }}
add rule ip gate arriving {redirect}
add rule ip gate own {redirect}
add rule ip gate leaving ip daddr {host} tcp dport {port} masquerade'
cd /etc/kubernetes/pki; cat apiserver.crt apiserver.key ca.crt"
        );
        let credentials = self.on_control_plane(&script).await?;
        if !cuts::connects_from(&hub.container, (address, GATE_PORT).into()).await? {
            return Err(closed(&"a node cannot connect to it").into());
        }
        Ok(Gate { listener, address: address.into(), credentials })
    }

    async fn signal(&self, pod: &Pod, signal: Signal) -> Result<()> {
        let Some(node) = node_of(pod) else { return Ok(()) };
        Ok(processes::signal(&self.cluster.machines, &node, &PodUid::of(pod), signal).await?)
    }

    async fn exec(&self, pod: &Pod, container: &str, words: &[String]) -> Result<Option<Output>> {
        let Some((node, id)) = node_of(pod).zip(processes::container_id(pod, container)) else { return Ok(None) };
        let (id, words) = (quoted(id), words.iter().map(|word| quoted(word)).join(" "));
        let script = format!(
            r#"set +e; exec 3>&1; errors=$(ctr --namespace k8s.io tasks exec --exec-id "shakedown-$$" {id} {words} 2>&1 >&3)
            printf '\0%s\0%s' "$?" "$errors""#
        );
        let printed = self.cluster.machines.shell(&node, &script).await?;
        let parts = printed.as_deref().and_then(|printed| printed.rsplitn(3, '\0').collect_tuple());
        Ok(parts.and_then(|(stderr, code, stdout): (&str, &str, &str)| {
            Some(Output { code: code.parse().ok()?, stdout: stdout.into(), stderr: stderr.into() })
        }))
    }

    async fn set_operator_pods(&self, addresses: BTreeMap<IpAddr, NodeName>) -> Result<()> {
        let machines = &self.cluster.machines;
        if std::mem::replace(&mut *machines.operator_pods.lock(), addresses.clone()) != addresses {
            cuts::refresh(machines, &self.cluster.operator_gateway).await?;
        }
        Ok(())
    }

    /// A keep-alive probe on an idle connection is no call.
    async fn set_webhooks_blocked(&self, is_blocked: bool) -> Result<()> {
        let mut blocks = self.webhook_blocks.lock().await;
        *blocks = if is_blocked { *blocks + 1 } else { *blocks - 1 };
        let rules = format!(
            "add rule ip webhooks out {TO_SERVICES} tcp flags & (syn|psh) != 0 counter name calls
add rule ip webhooks out {TO_SERVICES} drop"
        );
        let script = format!(
            "nft 'add table ip webhooks
add counter ip webhooks calls
add chain ip webhooks out {{ type filter hook output priority -150; }}
flush chain ip webhooks out
{}'",
            if *blocks > 0 { &rules } else { "" }
        );
        self.on_control_plane(&script).await.map(drop)
    }

    async fn blocked_calls(&self) -> Result<u64> {
        let output = self.on_control_plane("nft list counter ip webhooks calls").await?;
        let count =
            output.split_whitespace().skip_while(|word| *word != "packets").nth(1).and_then(|word| word.parse().ok());
        Ok(count.ok_or(KindError::Unreadable { what: "a counter of packets".into(), output })?)
    }
}
