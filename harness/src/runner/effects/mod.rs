//! Makes an event, with its cause, of every stop of a member and every loss of a disk.
//!
//! The API proxy records what the operator deletes by name. All else that takes a pod, a PVC or a system's resource is
//! seen here, in the cluster itself, whichever call led to it.

mod attribution;
mod provenance;
mod readings;
mod tracer;

use std::{future::pending, sync::Arc};

pub use attribution::departure_of;
use futures::future::try_join_all;
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod};
use kube::ResourceExt;
pub use provenance::{Announcement, Provenance, STEP};
pub use readings::Readings;
use shakedown_ports::NodeName;

use super::Stage;
use crate::{
    error::{Error, Result},
    history::{Cause, Lane, Target, Way},
    kubernetes::{PodUid, node_of, selected_node},
    scenario::ObjectKind,
    systems::Objects,
};

/// Returns only if the harness fails.
pub async fn follow(stage: &Stage) -> Error {
    let tracers = try_join_all(stage.systems.keys().map(|name| tracer::follow(stage, name)));
    match futures::try_join!(tracers, readings::keep_taking(stage)) {
        Err(error) => error,
        Ok(_) => pending().await,
    }
}

fn target(kind: ObjectKind, object: &impl ResourceExt) -> Target {
    Target::Object { kind, name: object.name_any() }
}

impl Stage {
    /// The step that is being taken has ended the pod's processes, which the API does not show.
    pub async fn note_kill(&self, pod: &Pod, way: Way) {
        self.provenance.note_kill(pod);
        self.tell_loss(&pod.namespace().unwrap_or_default(), &target(ObjectKind::POD, pod), way).await;
    }

    /// The step that is being taken is about to cut the node's power, and perhaps to take its disks.
    pub async fn note_node_loss(&self, node: &NodeName, takes_disks: bool) -> Result<()> {
        let (running, way) = (self.backend.running_pods().await?, Way::NodeLoss(node.to_string()));
        for namespace in self.namespaces().collect::<std::collections::BTreeSet<_>>() {
            let objects = Objects::within(namespace, &self.backend);
            let is_there = |pod: &&Arc<Pod>| node_of(pod).as_ref() == Some(node) && running.contains(&PodUid::of(pod));
            for pod in objects.all::<Pod>().await?.iter().filter(is_there) {
                self.note_kill(pod, way.clone()).await;
            }
            let pvcs = if takes_disks { objects.all::<PersistentVolumeClaim>().await? } else { Vec::new() };
            for pvc in pvcs.iter().filter(|pvc| selected_node(pvc).as_ref() == Some(node)) {
                self.tell_loss(namespace, &target(ObjectKind::CLAIM, &**pvc), way.clone()).await;
            }
        }
        Ok(())
    }

    async fn tell_loss(&self, namespace: &str, target: &Target, way: Way) {
        if self.owner_of(Some(namespace), target).await.is_some() {
            self.recorder.tell(Lane::Cluster, Cause { author: provenance::caller(), way }.tell(target));
        }
    }
}
