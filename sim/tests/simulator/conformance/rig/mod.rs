//! Gives a behaviour a namespace of its own, on either cluster.
//!
//! Both have a cordoned node `control-plane`, the workers `node-1` and `node-2`, no storage class, and the images
//! `app:1` to `app:3`, which do nothing until they are told to stop.

pub mod budgets;
pub mod claims;
pub mod objects;
pub mod owners;
pub mod paths;
pub mod placement;
mod provisioner;
pub mod refusals;
pub mod schemas;
pub mod watch;

use std::{
    ops::Range,
    panic::{AssertUnwindSafe, resume_unwind},
};

use futures::FutureExt;
use kube::{
    Client, Config,
    config::{KubeConfigOptions, Kubeconfig},
};
use parking_lot::RwLock;
use paths::{ACCOUNTS, JOBS};
use serde_json::{Value, json};
use tokio::runtime::Builder;

use crate::support::*;

/// Names the kubeconfig of the real cluster, which must be one that can be thrown away.
const KUBECONFIG: &str = "SHAKEDOWN_CONFORMANCE_KUBECONFIG";
pub const WORKERS: [&str; 2] = ["node-1", "node-2"];
/// A behaviour must hold however the simulator's components race.
pub const SEEDS: Range<u64> = 0..3;

#[derive(Clone, Copy, PartialEq)]
pub enum Sharing {
    Shared,
    Exclusive,
}

pub fn on_simulator<T>(seed: u64, behaviour: impl AsyncFnOnce(&Kubernetes) -> T) -> T {
    let runtime = Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
    runtime.block_on(async { behaviour(&new_namespace(&Cluster::seeded(2, seed)).await).await })
}

pub fn on_real_cluster<T>(sharing: Sharing, behaviour: impl AsyncFnOnce(&Kubernetes) -> T) -> T {
    static CLUSTER: RwLock<()> = RwLock::new(());
    let _turn = match sharing {
        Sharing::Shared => (Some(CLUSTER.read()), None),
        Sharing::Exclusive => (None, Some(CLUSTER.write())),
    };
    Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
        let k = new_namespace(&connect().await).await;
        // The simulator mounts no tokens.
        k.merge(ACCOUNTS, "default", json!({"automountServiceAccountToken": false})).await;
        let outcome = tokio::select! {
            biased;
            outcome = AssertUnwindSafe(behaviour(&k)).catch_unwind() => outcome,
            () = provisioner::serve(&k) => panic!("the provisioner's watch ended"),
        };
        clean_up(&k, sharing).await;
        outcome.unwrap_or_else(|panic| resume_unwind(panic))
    })
}

async fn connect() -> Kubernetes {
    let path = std::env::var_os(KUBECONFIG).unwrap_or_else(|| panic!("{KUBECONFIG} must name a kubeconfig"));
    let kubeconfig = Kubeconfig::read_from(path).unwrap();
    let mut config = Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await.unwrap();
    // A retry would hide the very answers that are under test.
    (config.default_retry, config.proxy_url) = (false, None);
    Kubernetes::real(Client::try_from(config).unwrap())
}

async fn new_namespace(cluster: &Kubernetes) -> Kubernetes {
    let k = cluster.within(name(&cluster.create(NAMESPACES, json!({"metadata": {"generateName": "trial-"}})).await));
    k.until_object(ACCOUNTS, "default", |_| true).await;
    k.until_object(CONFIG_MAPS, ROOT_CA, |_| true).await;
    k
}

async fn clean_up(k: &Kubernetes, sharing: Sharing) {
    if sharing == Sharing::Exclusive {
        let plain = json!({"metadata": {"labels": {"disk": null}}, "spec": {"unschedulable": null, "taints": null}});
        for node in WORKERS {
            k.merge(NODES, node, plain.clone()).await;
        }
    }
    k.call("DELETE", &format!("{CLASSES}?fieldSelector=metadata.name%3D{}", k.namespace), Value::Null).await.unwrap();
    // Deleting the namespace would cost the server more calls than most behaviours make.
    for kind in [DEPLOYMENTS, STATEFUL_SETS, JOBS, PODS] {
        k.call("DELETE", kind, Value::Null).await.unwrap();
    }
}
