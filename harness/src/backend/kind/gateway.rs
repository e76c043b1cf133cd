//! A container through which the harness reaches Services and pods from outside the cluster.
//!
//! It forwards each of a few published loopback ports, its doors, to one address in the cluster. All
//! its traffic goes by way of the control plane, which no fault takes away. The operator and the
//! clients have a gateway each, so that one can be cut off without the other.

use std::{
    collections::VecDeque,
    net::{Ipv4Addr, SocketAddr},
    ops::RangeInclusive,
};

use shakedown_ports::NodeName;
use tokio::sync::Mutex;

use super::{
    ImageRole, KindError, Site,
    machines::Machines,
    tool::{docker, shell},
};

const PORTS: RangeInclusive<u16> = 20000..=20047;

pub struct Gateway {
    pub container: String,
    pub address: Ipv4Addr,
    /// The one that was used longest ago is first, and is the next to be pointed elsewhere.
    doors: Mutex<VecDeque<Door>>,
}

#[derive(Clone, Copy)]
struct Door {
    port: u16,
    outside: SocketAddr,
    target: Option<SocketAddr>,
}

impl Gateway {
    pub async fn start(site: &Site, machines: &Machines, role: &str, address: Ipv4Addr) -> Result<Self, KindError> {
        let container = format!("{}-{role}", site.name);
        (docker([
            "run",
            "--detach",
            "--name",
            &container,
            &site.label(),
            "--network",
            &site.name,
            "--cap-add=NET_ADMIN",
        ]))
        .args([format!("--ip={address}"), format!("--publish=127.0.0.1::{}-{}", PORTS.start(), PORTS.end())])
        // A redirect would teach it a short cut around the control plane, and so around the cuts.
        .args(["--sysctl=net.ipv4.ip_forward=1", "--sysctl=net.ipv4.conf.all.accept_redirects=0"])
        .args(["--entrypoint=sleep", site.image(ImageRole::NODE).as_str(), "infinity"])
        .run()
        .await?;
        let hub = machines.get(&NodeName::control_plane())?;
        let workers = machines.all().into_values().filter(|machine| machine.address != hub.address);
        let destinations = workers.map(|machine| format!("{}/32", machine.address)).chain(["10.0.0.0/8".into()]);
        let routes: String = destinations.map(|to| format!("ip route add {to} via {}\n", hub.address)).collect();
        let forwarding = "nft 'add table ip doors
            add map ip doors to { type inet_service : ipv4_addr . inet_service; }
            add chain ip doors in { type nat hook prerouting priority -100; }
            add rule ip doors in dnat ip to tcp dport map @to
            add chain ip doors out { type nat hook postrouting priority 100; }
            add rule ip doors out masquerade'";
        shell(&container, &(routes + forwarding)).run().await?;
        // Replies must come back the same way. A Service with no pods must refuse, and it does so by
        // ICMP, whose allowance the hub would otherwise spend on redirects.
        let relay = format!(
            "cd /proc/sys/net/ipv4; echo 0 | tee conf/all/send_redirects conf/eth0/send_redirects icmp_ratelimit
            nft 'add table ip gateways
            add chain ip gateways out {{ type nat hook postrouting priority 90; }}
            add rule ip gateways out ip saddr {address} masquerade'"
        );
        shell(&hub.container, &relay).run().await?;

        let listing = docker(["port", &container]).run().await?;
        let doors: VecDeque<_> = listing.lines().filter_map(door).collect();
        if doors.len() != PORTS.len() {
            return Err(KindError::Unreadable { what: format!("the ports of {container}"), output: listing });
        }
        Ok(Self { container, address, doors: Mutex::new(doors) })
    }

    /// A door that leads there for good.
    pub async fn reserve_door_to(&self, target: SocketAddr) -> Result<SocketAddr, KindError> {
        let door = self.door_to(target).await?;
        self.doors.lock().await.pop_back();
        Ok(door)
    }

    /// Connections that are open stay where they are when their door is pointed elsewhere.
    pub async fn door_to(&self, target: SocketAddr) -> Result<SocketAddr, KindError> {
        let mut doors = self.doors.lock().await;
        let index = doors.iter().position(|door| door.target == Some(target)).unwrap_or(0);
        let Door { port, outside, target: former } = doors[index];
        if former != Some(target) {
            doors[index].target = None;
            let point = format!(
                "nft delete element ip doors to {{ {port} }} 2>/dev/null || true
                nft add element ip doors to {{ {port} : {} . {} }}",
                target.ip(),
                target.port(),
            );
            shell(&self.container, &point).run().await?;
        }
        doors.remove(index);
        doors.push_back(Door { port, outside, target: Some(target) });
        Ok(outside)
    }
}

/// Reads `20000/tcp -> 127.0.0.1:32768`.
fn door(line: &str) -> Option<Door> {
    let (port, outside) = line.split_once("/tcp -> ")?;
    Some(Door { port: port.parse().ok()?, outside: outside.parse().ok()?, target: None })
}
