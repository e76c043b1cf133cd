//! An operator that runs in the pods of a real cluster. Its calls to the API server still pass through Shakedown.

mod copy;
mod egress;
mod gate;
mod log;
mod pod_patch;
mod runs;

use std::{collections::BTreeMap, convert::Infallible, sync::Arc};

use copy::OperatorCopy;
use futures::{FutureExt, StreamExt, stream, stream::FuturesUnordered};
pub use gate::{OpenGate, open_gate};
use k8s_openapi::api::core::v1::Pod;
use kube::{Api, runtime::watcher::Config};
use shakedown_core::{
    error::{Error, Result},
    kubernetes::{PodUid, node_of},
    scenario::Scenario,
};
use tokio::sync::watch;

use crate::runner::{RunContext, watch::versions};

/// Returns only if the harness fails.
pub async fn supervise(cx: &Arc<RunContext>, scenario: &Scenario) -> Error {
    let Err(error) = follow(cx, scenario).await;
    error
}

async fn follow(cx: &Arc<RunContext>, scenario: &Scenario) -> Result<Infallible> {
    let (cluster, gate) = cx.backend.real().zip(cx.operator.gate.get()).ok_or(Error::Bug("no gate is open".into()))?;
    let (deployments, may_exit) = (&scenario.operator_deployments(), scenario.operator.may_exit);
    let mut changes = stream::select_all(deployments.iter().enumerate().map(|(at, deployment)| {
        let pods = versions(Api::<Pod>::namespaced(cx.backend.admin(), &deployment.namespace), Config::default());
        pods.map(move |version| (at, version)).boxed()
    }));
    // To drop a pod's sender is to end its copy.
    let (mut pods, mut copies) = (BTreeMap::<PodUid, watch::Sender<Arc<Pod>>>::new(), FuturesUnordered::new());
    loop {
        let (at, version) = tokio::select! {
            biased;
            Some((at, version)) = changes.next() => (at, version?),
            Some(ended) = copies.next() => {
                ended?;
                continue;
            }
        };
        let (pod, uid) = (version.object.clone(), PodUid::of(&version.object));
        let Some(node) = node_of(&pod).filter(|_| deployments[at].has(&pod)) else { continue };
        if version.is_gone {
            pods.remove(&uid);
            cx.operator.replicas.lock().remove(&uid);
        } else if let Some(known) = pods.get(&uid) {
            known.send_replace(pod);
        } else {
            egress::open_to_gate(cx, &pod, gate.address).await?;
            let replica = cx.operator.replica_of(&pod, &node, at == 0);
            #[allow(clippy::disallowed_methods, reason = "no seed decides a run on a real cluster")]
            let (sender, pod) = watch::channel(pod);
            pods.insert(uid, sender);
            let (container, stops) = (&deployments[at].container, Default::default());
            copies
                .push(OperatorCopy { cx, cluster, gate, replica, container, may_exit, pod, stops }.run().boxed_local());
        }
        let place = |pod: &Pod| Some((pod.status.as_ref()?.pod_ip.as_ref()?.parse().ok()?, node_of(pod)?));
        cluster.set_operator_pods(pods.values().filter_map(|pod| place(&pod.borrow())).collect()).await?;
    }
}
