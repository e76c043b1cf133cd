//! One pod: `fdbmonitor`, the servers that it keeps running, and what it has staged for them.

use std::{
    net::{IpAddr, SocketAddr},
    ops::Range,
    sync::Arc,
};

use k8s_openapi::api::core::v1::{ConfigMap, Pod};
use shakedown_ports::{
    NodeName, Timestamp,
    foundationdb::{CONF_ENTRY, GroupId, MonitorConf, ProcessAddress, Version},
};

use super::Disk;
use crate::{
    api::{Key, Object},
    engine::{Context, Process, later},
};

pub const FIRST_PORT: u16 = 4501;
const START_MILLIS: Range<u64> = 150..1100;
/// A server that exits twice within this time is left down for as long.
const RESTART_DELAY_SECONDS: i64 = 60;

pub struct Monitor {
    pub pod: Arc<Pod>,
    pub group: GroupId,
    pub class: String,
    pub node: NodeName,
    pub ip: IpAddr,
    pub disk: Option<Disk>,
    pub staged: MonitorConf,
    pub servers: Vec<Server>,
    config_map: Key,
}

pub struct Server {
    pub address: ProcessAddress,
    pub life: Life,
    /// When a kill was last sent to it, whether or not that arrived.
    pub asked_to_die: Option<Timestamp>,
    last_exit: Option<Timestamp>,
}

pub enum Life {
    StartsAt(Timestamp),
    Up(Run),
}

pub struct Run {
    pub since: Timestamp,
    pub version: Version,
    pub command_line: String,
}

impl Monitor {
    pub fn recognise(process: &Process, cx: &mut Context<'_>) -> Option<Self> {
        let container = process.pod.spec.as_ref()?.containers.first()?;
        let words: Vec<&str> = container.command.iter().flatten().map(String::as_str).collect();
        let ["fdbmonitor", class, servers, config_map] = words[..] else { return None };
        let (group, config_map) = (GroupId(process.pod.name().into()), process.pod.key().sibling(config_map));
        // A new pod has only its image's binary, so recreating a pod undoes its staging.
        let version = container.image.as_deref()?.rsplit_once(':')?.1.parse().ok()?;
        let staged = MonitorConf { version, ..read_conf(&config_map, cx)? };
        let server = |index: u8| Server {
            address: ProcessAddress(SocketAddr::new(process.address, FIRST_PORT + 2 * u16::from(index)).to_string()),
            life: Life::StartsAt(cx.after_millis(START_MILLIS)),
            asked_to_die: None,
            last_exit: None,
        };
        let node = process.node.clone();
        Some(Self {
            servers: (0..servers.parse().ok()?).map(server).collect(),
            disk: process.volumes.first().map(|it| Disk {
                volume: it.0.clone(),
                group: group.clone(),
                node: node.clone(),
            }),
            pod: process.pod.clone(),
            class: class.into(),
            ip: process.address,
            group,
            node,
            staged,
            config_map,
        })
    }

    pub fn is_tester(&self) -> bool {
        self.class == "test"
    }

    /// A kubelet that is cut from the API server cannot refresh the mounted ConfigMap.
    pub fn stage(&mut self, cx: &Context<'_>) {
        if let Some(conf) = read_conf(&self.config_map, cx).filter(|_| cx.machines.is_online(&self.node)) {
            self.staged = conf;
        }
    }

    /// Starts the servers that are due, and gives the time at which the next is.
    pub fn start_due(&mut self, now: Timestamp) -> Option<Timestamp> {
        let waiting = self.servers.iter_mut().filter_map(|server| match server.life {
            Life::StartsAt(due) if due > now => Some(due),
            Life::StartsAt(_) => {
                let command_line = self.staged.command_line(&self.class, &self.group);
                server.life = Life::Up(Run { since: now, version: self.staged.version, command_line });
                None
            }
            Life::Up(_) => None,
        });
        waiting.min()
    }
}

impl Server {
    pub fn run(&self) -> Option<&Run> {
        match &self.life {
            Life::Up(run) => Some(run),
            Life::StartsAt(_) => None,
        }
    }

    pub fn exit(&mut self, cx: &mut Context<'_>) {
        let is_flapping = self.last_exit.is_some_and(|exit| cx.now < later(exit, RESTART_DELAY_SECONDS));
        let delay = if is_flapping { RESTART_DELAY_SECONDS } else { 0 };
        (self.life, self.last_exit) = (Life::StartsAt(later(cx.after_millis(START_MILLIS), delay)), Some(cx.now));
    }
}

fn read_conf(key: &Key, cx: &Context<'_>) -> Option<MonitorConf> {
    serde_json::from_str(cx.api.get::<ConfigMap>(key)?.data.as_ref()?.get(CONF_ENTRY)?).ok()
}
