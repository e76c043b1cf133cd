//! The retention policy. It only gives PVCs an owner, and the garbage collector does the rest.

use k8s_openapi::{
    api::{
        apps::v1::{StatefulSet, StatefulSetSpec},
        core::v1::PersistentVolumeClaim,
    },
    apimachinery::pkg::apis::meta::v1::OwnerReference,
};

use super::members::{Member, pvc_name, wanted_ordinals};
use crate::{
    api::{Api, Object, Part, Result},
    control::ownership::controller_reference,
};

/// Makes the PVCs of a member belong to its pod if scaling has doomed them, else to the set if they go with it.
pub fn assign_pvcs<'a>(
    api: &mut Api,
    set: &StatefulSet,
    spec: &StatefulSetSpec,
    mut members: impl Iterator<Item = &'a Member>,
) -> Result<()> {
    let Some(policy) = &spec.persistent_volume_claim_retention_policy else { return Ok(()) };
    let [when_scaled, when_deleted] =
        [&policy.when_scaled, &policy.when_deleted].map(|policy| policy.as_deref() == Some("Delete"));
    // Under `Retain` there is only something to undo, and only after a change.
    let is_seen = set.status.as_ref().is_some_and(|status| status.observed_generation == set.metadata.generation);
    if !when_scaled && !when_deleted && is_seen {
        return Ok(());
    }
    members.try_for_each(|member| {
        let owner = if when_scaled && !wanted_ordinals(spec).contains(&member.ordinal) {
            Some(controller_reference(&*member.pod))
        } else {
            when_deleted.then(|| controller_reference(set))
        };
        hand_over(api, set, spec, member, owner)
    })
}

fn hand_over(
    api: &mut Api,
    set: &StatefulSet,
    spec: &StatefulSetSpec,
    Member { pod, ordinal, .. }: &Member,
    owner: Option<OwnerReference>,
) -> Result<()> {
    spec.volume_claim_templates.iter().flatten().try_for_each(|template| {
        let key = set.key().sibling(&pvc_name(set, template, *ordinal));
        api.edit(&key, Part::Main, |pvc: &mut PersistentVolumeClaim| {
            let mut owners = pvc.metadata.owner_references.take().unwrap_or_default();
            let is_wanted = |uid: &str| owner.as_ref().is_some_and(|owner| owner.uid == uid);
            owners.retain(|known| is_wanted(&known.uid) || (known.uid != set.uid() && known.uid != pod.uid()));
            // A PVC that already has a controller is left to it.
            if !owners.iter().any(|known| known.controller == Some(true) || is_wanted(&known.uid)) {
                owners.extend(owner.clone());
            }
            pvc.metadata.owner_references = (!owners.is_empty()).then_some(owners);
        })
    })
}
