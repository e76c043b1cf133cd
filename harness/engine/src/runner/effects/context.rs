//! Takes note of what steps do that the API does not show, so that it is not put down to the operator.

use std::{collections::BTreeSet, sync::Arc};

use async_trait::async_trait;
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod};
use kube::ResourceExt;
use shakedown_core::{
    error::Result,
    fault::{FaultContext, Intent, OperatorControl},
    history::{Author, Cause, Lane, Request, Way},
    kubernetes::{ObjectKind, PodUid, node_of},
    state::Target,
};
use shakedown_ports::NodeName;

use super::provenance::caller;
use crate::{
    runner::RunContext,
    sim::{Objects, pod_target, target},
};

#[async_trait]
impl FaultContext for RunContext {
    fn operator(&self) -> &dyn OperatorControl {
        &self.operator
    }

    fn declare(&self, intent: Intent) {
        let Author::Step(step) = caller() else { return };
        if let Intent::Keys(system, keys) = &intent {
            self.readings.note_activity();
            self.recorder.with(|history| history.requests.push(Request::of_keys(step, system, keys)));
        }
        self.provenance.0.lock().intents.insert(step, intent);
    }

    async fn note_kill(&self, pod: &Pod, way: Way) {
        self.provenance.note_kill(pod);
        self.tell_loss(&pod.namespace().unwrap_or_default(), &pod_target(pod), way).await;
    }

    async fn note_node_loss(&self, node: &NodeName, takes_disks: bool) -> Result<()> {
        let (running, way) = (self.backend.running_pods().await?, Way::NodeLoss(node.to_string()));
        for namespace in self.namespaces().collect::<BTreeSet<_>>() {
            let objects = Objects::within(namespace, &self.backend);
            let is_there = |pod: &&Arc<Pod>| node_of(pod).as_ref() == Some(node) && running.contains(&PodUid::of(pod));
            for pod in objects.all::<Pod>().await?.iter().filter(is_there) {
                self.note_kill(pod, way.clone()).await;
            }
            let pvcs = if takes_disks { objects.all::<PersistentVolumeClaim>().await? } else { Vec::new() };
            for pvc in pvcs.iter().filter(|pvc| self.backend.host_of_disk(pvc).as_ref() == Some(node)) {
                self.tell_loss(namespace, &target(ObjectKind::PVC, &**pvc), way.clone()).await;
            }
        }
        Ok(())
    }
}

impl RunContext {
    async fn tell_loss(&self, namespace: &str, target: &Target, way: Way) {
        if self.owner_of(Some(namespace), target).await.is_some() {
            self.recorder.tell(Lane::Cluster, Cause { author: caller(), way }.tell(target));
        }
    }
}
