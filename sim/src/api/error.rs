//! Failures, as the `Status` objects that a real server sends.

use std::fmt::Display;

use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use kube::core::{
    Status,
    response::{StatusCause, StatusDetails},
};
use serde::Serialize;
use serde_json::json;
pub use shakedown_ports::NOT_MODELLED;

use super::{Resource, to_json};

pub type Result<T> = std::result::Result<T, ApiError>;

#[derive(Debug, thiserror::Error)]
#[error("{}", .0.message)]
pub struct ApiError(pub Box<Status>);

impl ApiError {
    pub fn new(code: u16, reason: &str, message: impl Display) -> Self {
        Self(Status::failure(&message.to_string(), reason).with_code(code).boxed())
    }

    pub fn with_details(mut self, details: StatusDetails) -> Self {
        self.0.details = Some(details);
        self
    }

    fn about(self, resource: &Resource, name: &str) -> Self {
        self.with_details(details(&resource.group, &resource.plural, name))
    }

    pub fn not_modelled(what: impl Display) -> Self {
        Self::new(501, NOT_MODELLED, format_args!("the simulator does not model {what}"))
    }

    pub fn bad_request(message: impl Display) -> Self {
        Self::new(400, "BadRequest", message)
    }

    pub fn unreadable(resource: &Resource, why: impl Display) -> Self {
        let (kind, version) = (&resource.kind, &resource.version);
        Self::bad_request(format_args!("{kind} in version {version:?} cannot be handled as a {kind}: {why}"))
    }

    pub fn no_such_path() -> Self {
        Self::new(404, "NotFound", "the server could not find the requested resource")
    }

    pub fn method_not_allowed() -> Self {
        Self::new(405, "MethodNotAllowed", "the server does not allow this method on the requested resource")
    }

    pub fn unknown_format(accepted: &[&str]) -> Self {
        let accepted = accepted.join(", ");
        let message =
            format_args!("the body of the request was in an unknown format - accepted media types include: {accepted}");
        Self::new(415, "UnsupportedMediaType", message)
    }

    pub fn expired(asked: u64, oldest: u64) -> Self {
        Self::new(410, "Expired", format_args!("too old resource version: {asked} ({oldest})"))
    }

    pub fn not_found(resource: &Resource, name: &str) -> Self {
        Self::new(404, "NotFound", format_args!("{resource} {name:?} not found")).about(resource, name)
    }

    pub fn already_exists(resource: &Resource, name: &str, terminating: bool) -> Self {
        let prefix = if terminating { "object is being deleted: " } else { "" };
        Self::new(409, "AlreadyExists", format_args!("{prefix}{resource} {name:?} already exists"))
            .about(resource, name)
    }

    /// A refusal by an admission plugin.
    pub fn forbidden(resource: &Resource, name: &str, why: impl Display) -> Self {
        Self::new(403, "Forbidden", format_args!("{resource} {name:?} is forbidden: {why}")).about(resource, name)
    }

    /// A delete whose precondition on this `field` does not hold. It names the kind, unlike other conflicts.
    pub fn unmet(resource: &Resource, name: &str, field: &str, expected: &str, actual: &str) -> Self {
        let kind = qualified(&resource.kind, &resource.group);
        let guess = if field == "UID" { "deleted and then recreated" } else { "modified" };
        let message = format_args!(
            "Operation cannot be fulfilled on {kind} {name:?}: the {field} in the precondition ({expected}) does not \
             match the {field} in record ({actual}). The object might have been {guess}"
        );
        Self::new(409, "Conflict", message).with_details(details(&resource.group, &resource.kind, name))
    }

    pub fn conflict(resource: &Resource, name: &str, why: impl Display) -> Self {
        Self::new(409, "Conflict", format_args!("Operation cannot be fulfilled on {resource} {name:?}: {why}"))
            .about(resource, name)
    }
}

fn invalid(group: &str, kind: &str, name: &str, causes: Vec<StatusCause>) -> ApiError {
    let list: Vec<_> = causes.iter().map(|cause| format!("{}: {}", cause.field, cause.message)).collect();
    let list = if list.len() == 1 { list.join("") } else { format!("[{}]", list.join(", ")) };
    ApiError::new(422, "Invalid", format_args!("{} {name:?} is invalid: {list}", qualified(kind, group)))
        .with_details(StatusDetails { causes, ..details(group, kind, name) })
}

/// `word` with the group after it, as messages have it.
pub fn qualified(word: &str, group: &str) -> String {
    if group.is_empty() { word.into() } else { format!("{word}.{group}") }
}

pub fn details(group: &str, kind: &str, name: &str) -> StatusDetails {
    let [group, kind, name] = [group, kind, name].map(String::from);
    StatusDetails { name, group, kind, uid: String::new(), causes: Vec::new(), retry_after_seconds: 0 }
}

/// Everything that is wrong with one object, or beyond the model.
#[derive(Default)]
pub struct Problems {
    causes: Vec<StatusCause>,
    not_modelled: Vec<String>,
    unreadable: Option<String>,
}

impl Problems {
    fn add(&mut self, reason: &str, field: &str, message: String) {
        self.causes.push(StatusCause { reason: reason.into(), message, field: field.into() });
    }

    pub fn is_empty(&self) -> bool {
        self.causes.is_empty() && self.not_modelled.is_empty() && self.unreadable.is_none()
    }

    pub fn len(&self) -> usize {
        self.causes.len()
    }

    pub fn extend(&mut self, other: Self) {
        self.causes.extend(other.causes);
    }

    /// Whether a value is missing, too large or of the wrong sort, so that no CEL rule can be trusted with it.
    pub fn has_malformed_value(&self) -> bool {
        let reasons = ["NotSupported", "Required", "TooLong", "TooMany", "TypeInvalid"];
        self.causes.iter().any(|cause| reasons.contains(&cause.reason.trim_start_matches("FieldValue")))
    }

    pub fn required(&mut self, field: &str) {
        self.add("FieldValueRequired", field, "Required value".into());
    }

    pub fn required_because(&mut self, field: &str, why: &str) {
        self.add("FieldValueRequired", field, format!("Required value: {why}"));
    }

    pub fn invalid(&mut self, field: &str, value: impl Serialize, why: impl Display) {
        self.add("FieldValueInvalid", field, format!("Invalid value: {}: {why}", json!(value)));
    }

    /// Shows the value as Go does: its fields in their order, and HTML's marks escaped.
    pub fn invalid_struct(&mut self, field: &str, value: impl Serialize, why: impl Display) {
        let shown = String::from_utf8_lossy(&to_json(&value)).into_owned();
        let shown = shown.replace('&', r"\u0026").replace('<', r"\u003c").replace('>', r"\u003e");
        self.add("FieldValueInvalid", field, format!("Invalid value: {shown}: {why}"));
    }

    pub fn wrong_type(&mut self, field: &str, value: impl Serialize) {
        self.add("FieldValueTypeInvalid", field, format!("Invalid value: {}: has the wrong type", json!(value)));
    }

    pub fn too_many(&mut self, field: &str, count: usize, most: &f64) {
        let items = if *most == 1.0 { "item" } else { "items" };
        self.add("FieldValueTooMany", field, format!("Too many: {count}: must have at most {most} {items}"));
    }

    pub fn duplicate(&mut self, field: &str, value: impl Serialize) {
        self.add("FieldValueDuplicate", field, format!("Duplicate value: {}", json!(value)));
    }

    pub fn not_found(&mut self, field: &str, value: &str) {
        self.add("FieldValueNotFound", field, format!("Not found: {value:?}"));
    }

    pub fn too_long(&mut self, field: &str, most: impl Display) {
        self.add("FieldValueTooLong", field, format!("Too long: may not be more than {most} bytes"));
    }

    /// A negative quantity is invalid. A real server cannot even decode a malformed one.
    pub fn bad_quantity(&mut self, field: &str, amount: &Quantity) {
        if amount.0.starts_with('-') {
            self.invalid(field, amount, "must be greater than or equal to 0");
        } else {
            self.unreadable = Some(format!("{field}: {:?} is not a quantity", amount.0));
        }
    }

    pub fn unsupported<T: Serialize>(&mut self, field: &str, value: impl Serialize, allowed: &[T]) {
        let allowed = allowed.iter().map(|value| json!(value).to_string()).collect::<Vec<_>>().join(", ");
        let message = format!("Unsupported value: {}: supported values: {allowed}", json!(value));
        self.add("FieldValueNotSupported", field, message);
    }

    pub fn forbidden(&mut self, field: &str, why: &str) {
        self.add("FieldValueForbidden", field, format!("Forbidden: {why}"));
    }

    pub fn immutable<T: PartialEq + Serialize>(&mut self, field: &str, new: &T, old: &T) {
        if new != old {
            self.invalid(field, new, "field is immutable");
        }
    }

    pub fn one_of(&mut self, field: &str, value: Option<&str>, allowed: &[&str]) {
        if let Some(value) = value.filter(|value| !allowed.contains(value)) {
            self.unsupported(field, value, allowed);
        }
    }

    pub fn not_negative(&mut self, field: &str, value: Option<i32>) {
        if let Some(value) = value.filter(|value| *value < 0) {
            self.invalid(field, value, "must be greater than or equal to 0");
        }
    }

    /// Refuses a feature that would change what happens, since ignoring it would be a silent lie.
    pub fn not_modelled_if(&mut self, used: bool, feature: &str) {
        if used {
            self.not_modelled.push(feature.into());
        }
    }

    /// The verdict on a patch or a review, which a real server gives with no name, and no kind or only a group.
    pub fn into_unnamed_result(self, group: &str, kind: &str) -> Result<()> {
        if self.causes.is_empty() { Ok(()) } else { Err(invalid(group, kind, "", self.causes)) }
    }

    /// The verdict on the options of a call, which are of this `kind`.
    pub fn into_result_for_options(self, kind: &str) -> Result<()> {
        self.into_unnamed_result("meta.k8s.io", kind)
    }

    pub fn into_result(self, resource: &Resource, name: &str) -> Result<()> {
        if let Some(why) = self.unreadable {
            return Err(ApiError::unreadable(resource, why));
        }
        if !self.causes.is_empty() {
            return Err(invalid(&resource.group, &resource.kind, name, self.causes));
        }
        if self.not_modelled.is_empty() {
            return Ok(());
        }
        Err(ApiError::not_modelled(format_args!("{}, in {} {name:?}", self.not_modelled.join(" or "), resource.kind)))
    }
}
