//! What a real program finds around it in a simulated pod, be it the operator or a server.

mod dns;
pub mod environment;
pub mod http;
pub mod network;
pub mod probe;
mod process_group;
pub mod volumes;

use std::{net::IpAddr, time::Duration};

pub use process_group::ProcessGroup;
use shakedown_core::error::Error;
use shakedown_sim::{CLUSTER_DOMAIN, DNS_ADDRESS};

/// The files that a kubelet writes, each with its path from the root. `names` are those of the pod's own address.
pub fn host_files(namespace: &str, address: IpAddr, host_name: &str, names: &str) -> [(&'static str, String); 3] {
    let search = format!("{namespace}.svc.{CLUSTER_DOMAIN} svc.{CLUSTER_DOMAIN} {CLUSTER_DOMAIN}");
    [
        ("etc/resolv.conf", format!("search {search}\nnameserver {DNS_ADDRESS}\noptions ndots:5\n")),
        ("etc/hosts", format!("127.0.0.1 localhost\n::1 localhost\n{address} {names}\n")),
        ("etc/hostname", format!("{host_name}\n")),
    ]
}

/// The runtime's timers count no finer, and the sandbox makes up the rest by itself.
pub fn whole_milliseconds(time: Duration) -> Duration {
    Duration::new(time.as_secs(), time.subsec_millis() * 1_000_000)
}

pub fn of_sandbox(cause: shakedown_sandbox::Error) -> Error {
    Error::Part { part: "the sandbox", cause: cause.into() }
}
