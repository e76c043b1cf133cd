//! The garbage collector, with background, foreground and orphaning deletion.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;

use super::{Controller, ownership::disown};
use crate::{
    api::{Api, Change, Deletion, FOREGROUND_FINALIZER, Key, ORPHAN_FINALIZER, Object, Propagation, Ref, Result},
    engine::Context,
};

pub struct Collector;

#[derive(PartialEq)]
enum Owner {
    Present,
    /// It is being deleted in the foreground.
    Waiting(Ref),
    Gone,
}

fn is_waiting(object: &dyn Object) -> bool {
    object.is_terminating() && object.has_finalizer(FOREGROUND_FINALIZER)
}

fn look_up(api: &Api, dependent: &dyn Object, reference: &OwnerReference) -> Owner {
    // An owner of an unknown kind cannot be shown to be gone.
    let Some(resource) = api.registry.by_kind(&reference.api_version, &reference.kind) else { return Owner::Present };
    let key = Key::new(if resource.namespaced { dependent.namespace() } else { "" }, &reference.name);
    match api.store.get(resource.id, &key).filter(|owner| owner.uid() == reference.uid) {
        Some(owner) if is_waiting(owner.as_ref()) => Owner::Waiting(Ref { resource: resource.id, key }),
        Some(_) => Owner::Present,
        None if resource.namespaced && dependent.namespace().is_empty() => Owner::Present,
        None => Owner::Gone,
    }
}

fn owners<'a>(api: &Api, object: &'a dyn Object) -> Vec<(&'a str, Owner)> {
    object.owners().iter().map(|reference| (reference.uid.as_str(), look_up(api, object, reference))).collect()
}

fn dependents(api: &Api, object: &dyn Object) -> Vec<Ref> {
    api.store.index.dependents(object.uid()).iter().cloned().collect()
}

impl Controller for Collector {
    const NAME: &'static str = "garbage-collector";

    fn on_change(&mut self, change: &Change, cx: &mut Context<'_>) {
        if let Some(old) = change.old.as_deref() {
            for (_, owner) in owners(cx.api, old) {
                if let Owner::Waiting(owner) = owner {
                    cx.soon(owner);
                }
            }
            if change.new.as_deref().is_none_or(|new| new.has_finalizer(FOREGROUND_FINALIZER)) {
                cx.soon_each(dependents(cx.api, old));
            }
        }
        if change.new.as_deref().is_some_and(|new| {
            new.is_terminating() || owners(cx.api, new).iter().any(|(_, owner)| *owner != Owner::Present)
        }) {
            cx.soon(change.at.clone());
        }
    }

    fn reconcile(&mut self, subject: &Ref, cx: &mut Context<'_>) -> Result<()> {
        let Some(object) = cx.api.store.get(subject.resource, &subject.key).cloned() else { return Ok(()) };
        if object.is_terminating() {
            finalize(cx.api, subject, object.as_ref())
        } else {
            collect(cx.api, subject, object.as_ref())
        }
    }
}

fn finalize(api: &mut Api, subject: &Ref, object: &dyn Object) -> Result<()> {
    let dependents = dependents(api, object);
    if object.has_finalizer(ORPHAN_FINALIZER) {
        dependents.iter().try_for_each(|dependent| disown(api, dependent, &[object.uid()]))?;
        return api.remove_finalizer(subject, ORPHAN_FINALIZER);
    }
    if object.has_finalizer(FOREGROUND_FINALIZER) {
        for at in &dependents {
            let Some(dependent) = api.store.get(at.resource, &at.key).cloned() else { continue };
            collect(api, at, dependent.as_ref())?;
        }
        let blocked = (dependents.iter().filter_map(|at| api.store.get(at.resource, &at.key)))
            .flat_map(|dependent| dependent.owners())
            .any(|reference| reference.uid == object.uid() && reference.block_owner_deletion == Some(true));
        if !blocked {
            return api.remove_finalizer(subject, FOREGROUND_FINALIZER);
        }
    }
    Ok(())
}

/// Deletes an object whose every owner is going. One that has another owner only forgets them.
fn collect(api: &mut Api, subject: &Ref, object: &dyn Object) -> Result<()> {
    let owners = owners(api, object);
    let leaving: Vec<&str> = owners.iter().filter(|(_, owner)| *owner != Owner::Present).map(|(uid, _)| *uid).collect();
    if leaving.is_empty() || object.is_terminating() {
        return Ok(());
    }
    if leaving.len() < owners.len() {
        return disown(api, subject, &leaving);
    }
    let awaited = owners.iter().any(|(_, owner)| matches!(owner, Owner::Waiting(_)));
    let dependents = dependents(api, object);
    let mut below = dependents.iter().filter_map(|at| api.store.get(at.resource, &at.key));
    if awaited && below.any(|dependent| is_waiting(dependent.as_ref())) {
        // This may be a cycle, in which each would wait for the next for ever.
        api.edit_meta(subject, |meta| {
            meta.owner_references.iter_mut().flatten().for_each(|owner| owner.block_owner_deletion = Some(false));
        })?;
    }
    // It always names a policy, so a Job's own default of orphaning does not apply.
    let propagation = match () {
        () if awaited && !dependents.is_empty() => Propagation::Foreground,
        () if object.has_finalizer(ORPHAN_FINALIZER) => Propagation::Orphan,
        () if object.has_finalizer(FOREGROUND_FINALIZER) => Propagation::Foreground,
        () => Propagation::Background,
    };
    api.delete(subject, &Deletion { propagation: Some(propagation), ..Default::default() })
}
