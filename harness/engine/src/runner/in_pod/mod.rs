//! What a real program finds around it in a simulated pod, be it the operator or a server.

mod dns;
pub mod environment;
mod grpc;
pub mod http;
mod lock_step;
pub mod network;
pub mod probe;
mod process_group;
pub mod volumes;

use std::{net::IpAddr, time::Duration};

pub use lock_step::LockStep;
pub use process_group::ProcessGroup;
use shakedown_core::error::Error;
use shakedown_sim::{CLUSTER_DOMAIN, DNS_ADDRESS};

/// Processor time without rest. A JVM can take a good part of it to start.
pub const PATIENCE: Duration = Duration::from_secs(20);
/// It covers the host's own, which may lead to daemons that the sandbox does not have.
pub const NAME_SERVICES: (&str, &str) = ("etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files dns\n");

/// The files that a kubelet writes, each with its path from the root. `names` are those of the pod's own address.
pub fn host_files(namespace: &str, address: IpAddr, host_name: &str, names: &str) -> [(&'static str, String); 3] {
    let search = format!("{namespace}.svc.{CLUSTER_DOMAIN} svc.{CLUSTER_DOMAIN} {CLUSTER_DOMAIN}");
    [
        ("etc/resolv.conf", format!("search {search}\nnameserver {DNS_ADDRESS}\noptions ndots:5\n")),
        ("etc/hosts", format!("127.0.0.1 localhost\n::1 localhost\n{address} {names}\n")),
        ("etc/hostname", format!("{host_name}\n")),
    ]
}

pub fn of_sandbox(cause: shakedown_sandbox::Error) -> Error {
    Error::Part { part: "the sandbox", cause: cause.into() }
}
