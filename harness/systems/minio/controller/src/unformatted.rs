//! Finds the server that keeps a new set from being formatted.

use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod};

use crate::{
    Controller, PATIENCE,
    error::Result,
    nodes::takes_pods,
    objects::{NEW, address_of, is_stranded, pins_to_a_node, pvc_of},
    port::{Credentials, ErasureSet},
};

impl Controller {
    /// A pod that its PVC has long kept from every node, while all the others say that they have no set yet.
    pub(super) async fn blocker_of_format(&self) -> Result<Option<Pod>> {
        let (pods, patience) = (self.pods_of(NEW).await?, self.timings.controller_wait(PATIENCE));
        let (stranded, others): (Vec<_>, Vec<_>) =
            pods.iter().partition(|pod| is_stranded(pod, self.env.clock.now(), patience));
        let are_enough = others.len() >= ErasureSet { drives: pods.len() }.read_quorum();
        if stranded.is_empty() || !are_enough || !self.nodes().await?.iter().any(|node| takes_pods(node)) {
            return Ok(None);
        }
        let credentials = self.credentials().await?;
        for pod in others {
            if !self.awaits_format(pod, &credentials).await {
                return Ok(None);
            }
        }
        for pod in stranded {
            let Some(pvc) = pvc_of(pod) else { continue };
            if self.find::<PersistentVolumeClaim>(pvc).await?.is_some_and(|pvc| pins_to_a_node(&pvc)) {
                return Ok(Some(Pod::clone(pod)));
            }
        }
        Ok(None)
    }

    async fn awaits_format(&self, pod: &Pod, credentials: &Credentials) -> bool {
        let Some(address) = address_of(pod) else { return false };
        let answer = async { self.minio.connect(&address, Some(credentials)).await?.list_buckets().await }.await;
        answer.is_err_and(|error| error.is_not_initialised())
    }
}
