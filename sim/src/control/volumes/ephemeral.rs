//! Makes the PVC of each ephemeral volume. The pod owns it, so the garbage collector does the rest.

use k8s_openapi::{
    api::core::v1::{PersistentVolumeClaim, Pod},
    apimachinery::pkg::apis::meta::v1::ObjectMeta,
};

use crate::{
    api::{
        Change, Object, Ref, ResourceId, Result,
        kinds::pod::{ephemeral_pvc, ephemeral_volumes},
    },
    control::{Controller, ownership::controller_reference, refs},
    engine::Context,
};

pub struct EphemeralVolumes;

fn has_any(pod: &Pod) -> bool {
    ephemeral_volumes(pod).next().is_some()
}

impl Controller for EphemeralVolumes {
    const NAME: &'static str = "ephemeral-volume-controller";

    fn on_change(&mut self, change: &Change, cx: &mut Context<'_>) {
        if change.old::<Pod>().is_none() && change.new_state().is_some_and(has_any) {
            cx.soon(change.at.clone());
        } else if change.at.resource == ResourceId::Pvc && change.new.is_none() {
            cx.soon_each(refs(cx.api.within::<Pod>(&change.at.key.namespace).filter(|pod| has_any(pod))));
        }
    }

    fn reconcile(&mut self, subject: &Ref, cx: &mut Context<'_>) -> Result<()> {
        let Some(pod) = cx.api.get::<Pod>(&subject.key).filter(|pod| !pod.is_terminating()) else { return Ok(()) };
        for volume in ephemeral_volumes(&pod) {
            let Some(template) = volume.ephemeral.as_ref().and_then(|source| source.volume_claim_template.clone())
            else {
                continue;
            };
            let key = subject.key.sibling(&ephemeral_pvc(&pod, volume));
            if cx.api.get::<PersistentVolumeClaim>(&key).is_none() {
                let ObjectMeta { labels, annotations, .. } = template.metadata.unwrap_or_default();
                let metadata = ObjectMeta {
                    name: Some(key.name),
                    namespace: Some(key.namespace),
                    owner_references: Some(vec![controller_reference(&*pod)]),
                    labels,
                    annotations,
                    ..Default::default()
                };
                cx.api.create(PersistentVolumeClaim { metadata, spec: Some(template.spec), status: None })?;
            }
        }
        Ok(())
    }
}
