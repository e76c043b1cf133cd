//! Server-side apply as a call.

use serde_json::Value;

use super::{options, place, write_patched};
use crate::{
    api::{
        Api, ApiError, Object, Part, Result, Stored,
        apply::{self, Authorship, Layout, ManagedFields, typed_patch_error},
        to_json,
    },
    http::call::Call,
};

pub fn create(api: &mut Api, call: &Call, config: &Value) -> Result<Stored> {
    let (mut object, managed_fields) = merge(api, call, None, config)?;
    place(call, object.as_mut())?;
    if !object.uid().is_empty() {
        let uid = object.uid();
        let why =
            format_args!("uid mismatch: the provided object specified UID {uid}, and no existing object was found");
        return Err(ApiError::conflict(&call.resource, object.name(), why));
    }
    let meta = object.meta_mut();
    (meta.resource_version, meta.managed_fields) = (None, managed_fields.write());
    api.create_object(&call.resource, object, call.commit())
}

pub fn update(api: &mut Api, call: &Call, config: &Value, part: Part) -> Result<Stored> {
    let current = api.read(&call.resource, &call.key())?;
    let (object, managed_fields) = merge(api, call, Some(current.as_ref()), config)?;
    write_patched(api, call, object, current.as_ref(), part, Authorship::Apply(managed_fields))
}

/// An unknown field is refused whatever validation the call asks for.
fn merge(
    api: &Api,
    call: &Call,
    current: Option<&dyn Object>,
    config: &Value,
) -> Result<(Box<dyn Object>, ManagedFields)> {
    let resource = &*call.resource;
    apply::check_envelope(config, &resource.api_version(), &resource.kind)?;
    let (document, managed_fields) =
        apply::apply(resource, current, config, options::writer(call), call.flag("force"), &api.stamp())?;
    let refuse = |errors: &[String]| match errors {
        [only] => typed_patch_error(resource, config, only),
        _ => typed_patch_error(resource, config, &format!("errors:\n  {}", errors.join("\n  "))),
    };
    let (object, mut errors) = resource.decode_what_fits(&to_json(&document));
    let Some(object) = object else { return Err(refuse(&errors)) };
    let unknown = options::unknown_fields(call, &document, object.as_ref(), Layout::of(resource));
    // A field of the wrong type was left out, and so looks unknown too.
    let unknown = unknown.iter().filter(|path| !is_among(path, &errors));
    errors.extend(unknown.map(|path| format!("{path}: field not declared in schema")).collect::<Vec<_>>());
    if errors.is_empty() { Ok((object, managed_fields)) } else { Err(refuse(&errors)) }
}

/// The two spell an item of a list differently, so items are not compared.
fn is_among(path: &str, errors: &[String]) -> bool {
    let keys = |path: &str| path.split(['[', ']']).step_by(2).collect::<String>();
    errors.iter().filter_map(|error| error.split_once(": ")).any(|(other, _)| keys(other) == keys(path))
}
