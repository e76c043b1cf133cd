//! Keeps a deleted PVC while a scheduled pod uses it, and a deleted volume while it is bound.

use k8s_openapi::api::core::v1::{PersistentVolume, PersistentVolumeClaim, Pod};

use crate::control::Controller;
use crate::{
    api::{
        Change, Object, PodExt, Ref, ResourceId, Result,
        kinds::{
            pod::ephemeral_volumes,
            storage::{PVC_PROTECTION, VOLUME_PROTECTION, protect},
        },
    },
    engine::Context,
};

pub struct StorageProtection;

fn finalizer_of(subject: &Ref) -> &'static str {
    if subject.resource == ResourceId::Pvc { PVC_PROTECTION } else { VOLUME_PROTECTION }
}

/// A pod that has stopped for good does not hold its ephemeral PVCs, for which a foreground deletion would wait.
fn has_let_go(pod: &Pod) -> bool {
    pod.meta().deletion_grace_period_seconds == Some(0) && ephemeral_volumes(pod).next().is_some()
}

impl Controller for StorageProtection {
    const NAME: &'static str = "storage-protection-controller";

    fn on_change(&mut self, change: &Change, cx: &mut Context<'_>) {
        if matches!(change.at.resource, ResourceId::Pvc | ResourceId::Volume)
            && (change.states().any(Object::is_terminating)
                || change.new.as_ref().is_some_and(|new| !new.has_finalizer(finalizer_of(&change.at))))
        {
            cx.soon(change.at.clone());
        } else if let Some(pod) = change.old::<Pod>().filter(|_| change.new_state().is_none_or(has_let_go)) {
            pod.pvcs().for_each(|name| cx.soon(Ref::to::<PersistentVolumeClaim>(change.at.key.sibling(&name))));
        }
    }

    fn reconcile(&mut self, subject: &Ref, cx: &mut Context<'_>) -> Result<()> {
        let finalizer = finalizer_of(subject);
        if !cx.api.store.get(subject.resource, &subject.key).is_some_and(|object| object.is_terminating()) {
            return cx.api.edit_meta(subject, |meta| protect(meta, finalizer));
        }
        let in_use = if subject.resource == ResourceId::Pvc {
            let mut pods = cx.api.within::<Pod>(&subject.key.namespace);
            let is_its_own = |pod: &Pod| cx.api.store.index.dependents(pod.uid()).contains(subject);
            pods.any(|pod| {
                pod.node().is_some()
                    && pod.pvcs().any(|name| name == subject.key.name)
                    && !(has_let_go(&pod) && is_its_own(&pod))
            })
        } else {
            let phase =
                cx.api.get::<PersistentVolume>(&subject.key).and_then(|volume| volume.status.as_ref()?.phase.clone());
            phase.as_deref() == Some("Bound")
        };
        if in_use { Ok(()) } else { cx.api.remove_finalizer(subject, finalizer) }
    }
}
