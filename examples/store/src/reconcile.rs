//! One pass over one store.

use std::{sync::Arc, time::Duration};

use k8s_openapi::api::{
    apps::v1::StatefulSet,
    core::v1::{ConfigMap, PersistentVolumeClaim, Pod},
};
use kube::{
    ResourceExt,
    api::{DeleteParams, Patch, PatchParams},
    runtime::{
        controller::Action,
        finalizer::{self, Event, finalizer},
    },
};
use serde_json::{Value, json};

use crate::{
    Context, Error, Flaw, NAME, Result, Store,
    children::{self, named_after, owned_by},
    claims,
    rollout::{self, Members},
};

const FINALIZER: &str = "example.com/claims";
const PASS_INTERVAL: Duration = Duration::from_secs(10);

pub async fn reconcile(cached: Arc<Store>, context: Arc<Context>) -> std::result::Result<Action, finalizer::Error<Error>> {
    finalizer(&context.api(&cached), FINALIZER, cached, |event| async {
        match event {
            Event::Apply(cached) => bring_about(&cached, &context).await,
            Event::Cleanup(store) => remove(&store, &context).await,
        }
        .map(|()| Action::requeue(PASS_INTERVAL))
    })
    .await
}

async fn bring_about(cached: &Store, context: &Context) -> Result<()> {
    let (name, sets) = (cached.name_any(), context.api::<StatefulSet>(cached));
    let store = &context.api::<Store>(cached).get(&name).await?;
    if store.uid() != cached.uid() || store.metadata.deletion_timestamp.is_some() {
        return Ok(());
    }
    let set = sets.get_opt(&name).await?;
    if context.flaw == Some(Flaw::WaitsForReady) && Members::of(store, context).await?.has_unready() {
        return Ok(());
    }
    let config_version = write_config(store, context).await?;
    if claims::resize(store, set.as_ref(), context).await? {
        return Ok(());
    }
    let wanted = Patch::Apply(children::stateful_set(store, &config_version));
    let set = sets.patch(&name, &PatchParams::apply(NAME).force(), &wanted).await?;

    let members = Members::of(store, context).await?;
    rollout::advance(store, &set, &members, context).await?;
    claims::remove_surplus(cached, store, &set, &members, context).await?;
    if members.are_whole(&set) {
        write_status(store, json!({"members": store.spec.replicas}), context).await?;
    }
    Ok(())
}

/// Gives the version that the members must be restarted for.
async fn write_config(store: &Store, context: &Context) -> Result<String> {
    let (name, maps) = (store.name_any(), context.api::<ConfigMap>(store));
    let wanted = Patch::Apply(children::config_map(store));
    let write = async || Result::Ok(maps.patch(&name, &PatchParams::apply(NAME).force(), &wanted).await?.resource_version());
    if context.flaw != Some(Flaw::RestartOnce) {
        return Ok(write().await?.unwrap_or_default());
    }
    let (before, after) = (maps.get_opt(&name).await?.and_then(|map| map.resource_version()), write().await?);
    if before == after {
        return Ok(store.status.as_ref().and_then(|status| status.config_version.clone()).unwrap_or_default());
    }
    write_status(store, json!({"configVersion": after}), context).await?;
    Ok(after.unwrap_or_default())
}

async fn write_status(store: &Store, status: Value, context: &Context) -> Result<()> {
    let patch = Patch::Merge(json!({"status": status}));
    context.api::<Store>(store).patch_status(&store.name_any(), &PatchParams::default(), &patch).await?;
    Ok(())
}

/// Each sort must have gone before the next goes, or the StatefulSet would make more.
async fn remove(store: &Store, context: &Context) -> Result<()> {
    let (own, now) = (owned_by(store), DeleteParams::default());
    let claims = if context.flaw == Some(Flaw::ClaimsByName) { named_after(store) } else { owned_by(store) };
    let none = |count| if count == 0 { Ok(()) } else { Err(Error::NotYetGone) };
    none(context.api::<StatefulSet>(store).delete_collection(&now, &own).await?.left().iter().flatten().count())?;
    none(context.api::<Pod>(store).delete_collection(&now, &own).await?.left().iter().flatten().count())?;
    let deleted = context.api::<PersistentVolumeClaim>(store).delete_collection(&now, &claims).await?;
    none(deleted.left().iter().flatten().count())?;
    // The finalizer is taken off by name, so it must not be a successor's.
    match context.api::<Store>(store).get(&store.name_any()).await?.uid() == store.uid() {
        true => Ok(()),
        false => Err(Error::Replaced),
    }
}
