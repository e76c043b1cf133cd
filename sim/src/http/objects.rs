//! The verbs on whole objects, and the choice among them.

mod apply;
mod options;
mod subresources;
mod versions;

use std::sync::Arc;

use http::Method;
use k8s_openapi::api::core::v1::Service;
use options::updater;
use serde_json::Value;

use super::{Reply, call::Call, discovery::stock, list, watch};
use crate::{
    api::{
        Api, ApiError, Deletion, Entry, Key, Object, Part, Problems, Resource, ResourceId, Result, Stored, Write,
        apply::{Authorship, read_config},
        patch,
        rbac::Access,
        to_json,
    },
    engine::World,
};

pub fn handle(world: &mut World, call: &Call) -> Result<Reply> {
    options::check(call)?;
    let reply = dispatch(world, call)?;
    Ok(if call.resource.held_as.is_some() { versions::convert(reply, &call.resource) } else { reply })
}

fn dispatch(world: &mut World, call: &Call) -> Result<Reply> {
    let resource = &call.resource;
    let api = &mut world.api;
    match (&call.method, call.name.is_some(), call.subresource.as_deref()) {
        (&Method::GET, false, _) if call.flag("watch") => watch::subscribe(world, call).map(Reply::Watch),
        (&Method::GET, false, _) => list::list(api, call),
        (&Method::POST, false, _) if resource.namespaced == call.namespace.is_some() => {
            let created = create(api, call, decode(call)?)?;
            Ok(Reply::object(201, api, resource, &created))
        }
        (&Method::DELETE, false, _) if resource.namespaced == call.namespace.is_some() => delete_collection(api, call),
        (&Method::DELETE, true, None) => {
            let deleted = api.delete_object(resource, &call.key(), &Deletion::try_from(call.delete_options()?)?)?;
            Ok(deleted.receipt(resource).map_or_else(
                || Reply::object(200, api, resource, &deleted.object),
                |status| Reply::status(200, &status),
            ))
        }
        (_, false, _) => Err(ApiError::method_not_allowed()),
        (_, true, None) => read_or_write(api, call, Part::Main),
        (_, true, Some("status")) if resource.has_status => read_or_write(api, call, Part::Status),
        (_, true, Some("scale")) if resource.scale.is_some() => subresources::scale(api, call),
        (_, true, Some("eviction")) if resource.id == ResourceId::Pod => subresources::evict(api, call),
        (_, true, Some(other)) => Err(stock::refuse_subresource(resource, other)),
    }
}

fn read_or_write(api: &mut Api, call: &Call, part: Part) -> Result<Reply> {
    let before = api.store.entry(call.resource.id, &call.key()).cloned();
    // A webhook or a policy may answer otherwise this time.
    let is_idle = |entry: &Entry| entry.is_unmoved_by(&write_of(call, part)) && !api.has_dynamic_admission();
    if let Some(entry) = before.as_ref().filter(|entry| call.method == Method::GET || is_idle(entry)) {
        return Ok(Reply::Json { code: 200, body: entry.json().clone() });
    }
    let object = match call.method {
        Method::GET => api.fetch(&call.resource, &call.key())?,
        Method::PUT if before.is_none() && call.resource.is_created_by_update() => {
            return create_by_update(api, call, part);
        }
        Method::PUT => api.update_object(&call.resource, decode(call)?, part, updater(call), call.commit())?,
        Method::PATCH if call.media_type == patch::APPLY => {
            let config = read_config(&call.body)?;
            if before.is_none() && part == Part::Main {
                authorize_creation(api, call)?;
                let created = apply::create(api, call, &config)?;
                return Ok(Reply::object(201, api, &call.resource, &created));
            }
            apply::update(api, call, &config, part)?
        }
        Method::PATCH => {
            patch::check_media_type(&call.resource, &call.media_type)?;
            let current = api.read(&call.resource, &call.key())?;
            let mut document = call.resource.present(current.to_value());
            patch::apply(&call.resource, &mut document, &call.media_type, &call.body)?;
            write_document(api, call, &document, current.as_ref(), part)?
        }
        _ => return Err(ApiError::method_not_allowed()),
    };
    if let Some(entry) = before.filter(|entry| Arc::ptr_eq(&entry.object, &object)) {
        entry.note_unmoved_by(write_of(call, part));
    }
    Ok(Reply::object(200, api, &call.resource, &object))
}

/// Owners are tracked only from the first apply, so any that a copied object names are dropped.
fn create(api: &mut Api, call: &Call, mut object: Box<dyn Object>) -> Result<Stored> {
    object.meta_mut().managed_fields = None;
    api.create_object(&call.resource, object, call.commit())
}

/// An update or an apply that makes its object needs the right to create it as well.
fn authorize_creation(api: &Api, call: &Call) -> Result<()> {
    let (Key { namespace, name }, Resource { group, plural, .. }) = (&call.key(), &*call.resource);
    let access = Access { verb: "create", group, resource: plural, namespace, name, path: None };
    api.caller.user().map_or(Ok(()), |user| api.authorize(user, &access))
}

fn create_by_update(api: &mut Api, call: &Call, part: Part) -> Result<Reply> {
    authorize_creation(api, call)?;
    let mut object = decode(call)?;
    if let Some(uid) = object.meta().uid.as_deref().filter(|uid| !uid.is_empty()) {
        let why = format_args!("Precondition failed: UID in precondition: {uid}, UID in object meta: ");
        return Err(ApiError::conflict(&call.resource, object.name(), why));
    }
    // By way of the status, a real server skips the step that lists a Service's address, and so finds it not headless.
    let spec = object.downcast::<Service>().and_then(|service| service.spec.as_ref()).filter(|_| part == Part::Status);
    if let Some(spec) = spec.filter(|spec| spec.cluster_ip.is_some() && spec.cluster_ips.is_none()) {
        let mut problems = Problems::default();
        problems.required("spec.clusterIPs");
        if spec.ports.is_none() {
            problems.required("spec.ports");
        }
        problems.into_result(&call.resource, object.name())?;
    }
    object.meta_mut().resource_version = None;
    let created = create(api, call, object)?;
    Ok(Reply::object(201, api, &call.resource, &created))
}

fn write_of(call: &Call, part: Part) -> Write {
    let (method, media_type, body) = (call.method.clone(), call.media_type.clone(), call.body.clone());
    let applier = (media_type == patch::APPLY).then(|| options::writer(call).manager.into());
    let (resource, validation) = (call.resource.clone(), options::validation(call));
    Write { resource, part, method, media_type, body, applier, validation }
}

/// Stores `document`, an edited copy of `current`.
fn write_document(api: &mut Api, call: &Call, document: &Value, current: &dyn Object, part: Part) -> Result<Stored> {
    let mut problems = Problems::default();
    let json = to_json(document);
    let object = call.resource.decode(&json).unwrap_or_else(|error| {
        problems.invalid("patch", "", error);
        current.duplicate()
    });
    problems.into_result(&call.resource, current.name())?;
    if let Some(why) = options::validate_fields(call, &json, object.as_ref()) {
        let mut problems = Problems::default();
        problems.invalid("patch", document.to_string(), why);
        problems.into_unnamed_result("", "")?;
    }
    write_patched(api, call, object, current, part, updater(call))
}

fn write_patched(
    api: &mut Api,
    call: &Call,
    mut object: Box<dyn Object>,
    current: &dyn Object,
    part: Part,
    authorship: Authorship<'_>,
) -> Result<Stored> {
    let mut problems = Problems::default();
    if object.meta().uid.is_some() {
        problems.immutable("metadata.uid", &object.uid(), &current.uid());
    }
    problems.into_result(&call.resource, current.name())?;
    place(call, object.as_mut())?;
    let meta = object.meta_mut();
    meta.resource_version = meta.resource_version.take().or_else(|| current.meta().resource_version.clone());
    api.update_object(&call.resource, object, part, authorship, call.commit())
}

fn decode(call: &Call) -> Result<Box<dyn Object>> {
    let mut object = call.resource.decode(&call.body)?;
    if let Some(why) = options::validate_fields(call, &call.body, object.as_ref()) {
        return Err(ApiError::unreadable(&call.resource, why));
    }
    place(call, object.as_mut())?;
    Ok(object)
}

/// Holds the object to the name and the namespace of the path.
fn place(call: &Call, object: &mut dyn Object) -> Result<()> {
    call.require_name(object.name())?;
    call.place(object.meta_mut())
}

fn delete_collection(api: &mut Api, call: &Call) -> Result<Reply> {
    let (filter, options) = (call.filter()?, Deletion::try_from(call.delete_options()?)?);
    let all = api.store.entries(call.resource.id, call.namespace.as_deref()).map(|(_, entry)| entry);
    let doomed: Vec<_> = all.filter(|entry| filter.passes(entry.object.as_ref())).cloned().collect();
    let version = api.store.version();
    for entry in &doomed {
        api.delete_object(&call.resource, &entry.object.key(), &options)?;
    }
    Ok(list::reply(&call.resource, version, None, &doomed))
}
