//! Custom objects.

use std::borrow::Cow;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde::{Deserialize, Serialize, de::Error as _};
use serde_json::{Map, Value, json};

use crate::api::{Admission, Object, OrBug, Part, Problems, Resource, schema::ENVELOPE, to_json};

/// Prunes and defaults the object, if it is a custom one.
pub fn shape(resource: &Resource, object: &mut dyn Object) {
    if let Some(custom) = object.downcast_mut::<Custom>() {
        resource.schema.shape(&mut custom.content);
        // These are held apart, and a default must not bring in a second copy.
        custom.content.retain(|name, _| !ENVELOPE.contains(&name.as_str()));
    }
}

/// Holds the object to its schema, if it is a custom one. `old` is what an update replaces.
pub fn check(resource: &Resource, object: &mut dyn Object, old: Option<&dyn Object>, problems: &mut Problems) {
    let Some(custom) = object.downcast_mut::<Custom>() else { return };
    // The content is lent to the document, since a copy would cost more than the check.
    let mut fields = std::mem::take(&mut custom.content);
    let envelope = [json!(resource.api_version()), json!(custom.kind), json!(custom.metadata)];
    fields.extend(ENVELOPE.map(String::from).into_iter().zip(envelope));
    let mut document = Value::Object(fields);
    check_document(resource, &document, old, problems);
    resource
        .scale
        .iter()
        .flat_map(|paths| [&paths.desired, &paths.actual])
        .for_each(|at| check_count(&document, at, problems));
    store_numbers(&mut document);
    if let Value::Object(mut fields) = document {
        ENVELOPE.into_iter().for_each(|name| drop(fields.remove(name)));
        custom.content = fields;
    }
}

/// The scale subresource must be able to show it, whatever the schema allows.
fn check_count(document: &Value, pointer: &str, problems: &mut Problems) {
    let mut found = document;
    for step in pointer.split('/').skip(1) {
        match found.as_object().map(|fields| fields.get(step)) {
            Some(Some(inner)) => found = inner,
            None if !found.is_null() => {
                return problems.invalid(&pointer.replace('/', "."), 0, "its parent is no object");
            }
            _ => return,
        }
    }
    if !found.as_i64().is_some_and(|count| (0..=i32::MAX.into()).contains(&count)) {
        problems.invalid(
            &pointer.replace('/', "."),
            found,
            format_args!("should be an integer from 0 to {}", i32::MAX),
        );
    }
}

/// Go writes 2.0 as 2.
fn store_numbers(value: &mut Value) {
    match value {
        Value::Object(fields) => fields.values_mut().for_each(store_numbers),
        Value::Array(items) => items.iter_mut().for_each(store_numbers),
        Value::Number(number) if number.is_f64() => {
            let whole = number.as_f64().filter(|real| real.fract() == 0.0 && real.abs() < i64::MAX as f64);
            whole.into_iter().for_each(|whole| *value = (whole as i64).into());
        }
        _ => {}
    }
}

fn check_document(resource: &Resource, document: &Value, old: Option<&dyn Object>, problems: &mut Problems) {
    let (schema, mut found) = (&resource.schema, Problems::default());
    schema.check(document, None, &mut found);
    // Most writes are valid and have no rules, and so need no copy of the old object.
    if found.is_empty() && !schema.has_rules {
        return;
    }
    let old = old.map(|old| as_read(resource, old.to_value()));
    // An update takes its status, or all but that, from the old object.
    let document = if old.is_some() { &as_read(resource, document.clone()) } else { document };
    if !found.is_empty() {
        schema.check(document, old.as_ref(), problems);
    }
    schema.enforce_rules(document, old.as_ref(), problems);
}

/// A real server prunes and defaults what it reads from storage, so a default that is new to the CRD is no change.
fn as_read(resource: &Resource, mut object: Value) -> Value {
    if let Some(fields) = object.as_object_mut() {
        resource.schema.shape_root(fields);
    }
    resource.present(object)
}

#[derive(Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
struct Custom {
    api_version: String,
    kind: String,
    metadata: ObjectMeta,
    #[serde(flatten)]
    content: Map<String, Value>,
    /// Whether `status` is written only through its subresource.
    #[serde(skip)]
    separate_status: bool,
}

pub(super) fn decode(resource: &Resource, json: &[u8]) -> serde_json::Result<Box<dyn Object>> {
    let mut content: Map<String, Value> = serde_json::from_slice(json)?;
    let mut text =
        |name| String::deserialize(content.remove(name).ok_or_else(|| serde_json::Error::missing_field(name))?);
    let (api_version, kind) = (text("apiVersion")?, text("kind")?);
    let metadata = content.remove("metadata").map(ObjectMeta::deserialize).transpose()?.unwrap_or_default();
    let mut object = Custom { api_version, kind, metadata, content, separate_status: resource.has_status };
    if object.kind != resource.kind || object.api_version != resource.api_version() {
        return Err(serde_json::Error::custom(format_args!("the body is a {} of {}", object.kind, object.api_version)));
    }
    if let Some(held_as) = &resource.held_as {
        object.api_version.clone_from(held_as);
    }
    Ok(Box::new(object))
}

impl Custom {
    fn set_status(&mut self, status: Option<Value>) {
        self.content.remove("status");
        self.content.extend(status.filter(|status| !status.is_null()).map(|status| ("status".into(), status)));
    }
}

impl Object for Custom {
    fn meta(&self) -> &ObjectMeta {
        &self.metadata
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.metadata
    }

    fn to_json(&self) -> Vec<u8> {
        to_json(self)
    }

    fn to_value(&self) -> Value {
        json!(self)
    }

    fn selectable(&self, path: &str) -> Option<Cow<'_, str>> {
        let mut steps = path.split('.');
        let top = self.content.get(steps.next()?)?;
        let value = steps.try_fold(top, |value, step| value.get(step)).filter(|value| !value.is_null())?;
        Some(value.as_str().map_or_else(|| value.to_string().into(), Cow::Borrowed))
    }

    fn duplicate(&self) -> Box<dyn Object> {
        Box::new(self.clone())
    }

    fn same_as(&self, other: &dyn Object) -> bool {
        other.downcast() == Some(self)
    }

    fn prepare_create(&mut self, _: &mut Admission, _: &mut Problems) {
        self.metadata.generation = Some(1);
        if self.separate_status {
            self.set_status(None);
        }
    }

    fn prepare_update(&mut self, old: &dyn Object, part: Part, _: &mut Problems) -> bool {
        let old = old.downcast::<Self>().or_bug("an object keeps its kind");
        if part == Part::Status {
            let status = self.content.remove("status");
            self.clone_from(old);
            self.set_status(status);
            return false;
        }
        if self.separate_status {
            self.set_status(old.content.get("status").cloned());
        }
        self.content != old.content
    }
}
