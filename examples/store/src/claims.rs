//! The members' volumes.

use k8s_openapi::api::{
    apps::v1::StatefulSet,
    core::v1::{PersistentVolumeClaim, PersistentVolumeClaimSpec},
};
use kube::{
    ResourceExt,
    api::{DeleteParams, Patch, PatchParams},
};
use serde_json::json;

use crate::{
    Context, Flaw, Result, Store,
    children::{ordinal, owned_by},
    rollout::Members,
};

fn size_of(claim: Option<&PersistentVolumeClaimSpec>) -> Option<&String> {
    Some(&claim?.resources.as_ref()?.requests.as_ref()?.get("storage")?.0)
}

/// A StatefulSet's claim template cannot be changed, so the set is deleted without its pods and made again. Gives true
/// while it is on its way out.
pub async fn resize(store: &Store, set: Option<&StatefulSet>, context: &Context) -> Result<bool> {
    let template = set.and_then(|set| set.spec.as_ref()?.volume_claim_templates.as_ref()?.first());
    let is_outdated = template.is_some_and(|template| size_of(template.spec.as_ref()) != Some(&store.spec.size));
    let is_leaving = set.is_some_and(|set| set.metadata.deletion_timestamp.is_some());
    if is_outdated && !is_leaving {
        context.api::<StatefulSet>(store).delete(&store.name_any(), &DeleteParams::orphan()).await?;
    }
    if is_outdated || context.flaw != Some(Flaw::ResizeOnce) {
        grow(store, context).await?;
    }
    Ok(is_outdated || is_leaving)
}

async fn grow(store: &Store, context: &Context) -> Result<()> {
    let claims = context.api::<PersistentVolumeClaim>(store);
    let patch = Patch::Merge(json!({"spec": {"resources": {"requests": {"storage": store.spec.size}}}}));
    for claim in claims.list(&owned_by(store)).await? {
        let is_bound = claim.status.as_ref().is_some_and(|status| status.phase.as_deref() == Some("Bound"));
        if is_bound && size_of(claim.spec.as_ref()) != Some(&store.spec.size) {
            match claims.patch(&claim.name_any(), &PatchParams::default(), &patch).await {
                // The API server lets no volume shrink, and a larger one serves as well.
                Err(kube::Error::Api(status)) if status.code == 422 => {}
                outcome => drop(outcome?),
            }
        }
    }
    Ok(())
}

/// A member that was scaled away must not come back on its old data.
pub async fn remove_surplus(
    cached: &Store,
    store: &Store,
    set: &StatefulSet,
    members: &Members,
    context: &Context,
) -> Result<()> {
    let is_surplus = |ordinal: u16| match context.flaw {
        Some(Flaw::TrustsCache) => {
            ordinal >= cached.spec.replicas
                && cached.status.as_ref().is_some_and(|it| it.members == Some(cached.spec.replicas))
        }
        Some(Flaw::MustSeeLeaving) => ordinal >= store.spec.replicas && members.is_leaving(ordinal),
        _ => ordinal >= store.spec.replicas && members.are_whole(set),
    };
    let claims = context.api::<PersistentVolumeClaim>(store);
    for claim in claims.list(&owned_by(store)).await? {
        if claim.metadata.deletion_timestamp.is_none() && is_surplus(ordinal(&claim)) {
            claims.delete(&claim.name_any(), &DeleteParams::default()).await?;
        }
    }
    Ok(())
}
