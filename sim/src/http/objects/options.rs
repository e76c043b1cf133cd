//! The options of a write: who makes it, and what becomes of unknown fields.

use http::Method;
use serde_json::Value;

use crate::{
    api::{
        Object, Problems, Result, Validation,
        apply::{self, Authorship, Layout, Writer},
        kinds::custom,
        patch,
    },
    http::call::Call,
};

const MOST_MANAGER_BYTES: usize = 128;

pub fn check(call: &Call) -> Result<()> {
    let kind = match call.method {
        Method::POST => "CreateOptions",
        Method::PUT => "UpdateOptions",
        Method::PATCH => "PatchOptions",
        _ => return Ok(()),
    };
    let mut problems = Problems::default();
    let is_apply = call.method == Method::PATCH && call.media_type == patch::APPLY;
    match call.text("fieldManager") {
        None if is_apply => problems.required_because("fieldManager", "is required for apply patch"),
        Some(name) if name.len() > MOST_MANAGER_BYTES => problems.too_long("fieldManager", MOST_MANAGER_BYTES),
        _ => {}
    }
    if call.method == Method::PATCH && !is_apply && call.text("force").is_some() {
        problems.forbidden("force", "may not be specified for non-apply patch");
    }
    problems.one_of("fieldValidation", call.text("fieldValidation"), &["", "Ignore", "Strict", "Warn"]);
    problems.into_result_for_options(kind)
}

/// A caller that names no manager goes by the product in its user agent.
pub fn writer(call: &Call) -> Writer<'_> {
    let product = || call.user_agent.split('/').next().filter(|product| !product.is_empty());
    let manager = call.text("fieldManager").or_else(product).unwrap_or("unknown");
    Writer { manager, subresource: call.subresource.as_deref() }
}

pub fn updater(call: &Call) -> Authorship<'_> {
    Authorship::Update(writer(call))
}

/// A real server warns by default. Looking costs as much as the write itself, so a caller with no user agent must
/// ask: that is a client in this process, and kube reads no warnings.
pub fn validation(call: &Call) -> Validation {
    match call.text("fieldValidation") {
        Some("Strict") => Validation::Strict,
        Some("Warn") => Validation::Warn,
        None if !call.user_agent.is_empty() => Validation::Warn,
        _ => Validation::Ignore,
    }
}

/// The fields of `given` that were lost when it was decoded as `object`, or will be when that is pruned.
pub fn unknown_fields(call: &Call, given: &Value, object: &dyn Object, layout: Layout<'_>) -> Vec<String> {
    let mut kept = object.duplicate();
    custom::shape(&call.resource, kept.as_mut());
    apply::unknown_fields(given, &call.resource.present(kept.to_value()), layout)
}

/// Warns of the unknown fields in the `json` that was decoded as `object`, or says why they are refused.
pub fn validate_fields(call: &Call, json: &[u8], object: &dyn Object) -> Option<String> {
    let given = (validation(call) != Validation::Ignore).then(|| serde_json::from_slice(json))?.ok()?;
    let paths = unknown_fields(call, &given, object, Layout::Unknown);
    let list: Vec<_> = paths.iter().map(|path| format!("unknown field {:?}", path.trim_start_matches('.'))).collect();
    if validation(call) == Validation::Warn {
        list.into_iter().for_each(|warning| call.warn(warning));
        return None;
    }
    (!list.is_empty()).then(|| format!("strict decoding error: {}", list.join(", ")))
}
