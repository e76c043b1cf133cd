//! What a server does for kubectl, so that an object can move between client-side and server-side apply.

use serde_json::Value;

use super::{Layout, set::FieldSet, walk};

pub const MANAGER: &str = "kubectl";
const RECORD: &str = "/metadata/annotations/kubectl.kubernetes.io~1last-applied-configuration";

/// The fields of the last client-side apply that nobody has changed since. They are kubectl's to change.
pub fn own_fields(live: &Value, layout: Layout<'_>) -> FieldSet {
    let record = live.pointer(RECORD).and_then(|text| serde_json::from_str::<Value>(text.as_str()?).ok());
    let Some(record) = record else { return FieldSet::default() };
    let (mut fields, since) = (walk::fields_of(&record, layout), walk::compare(Some(&record), Some(live), layout));
    fields.subtract(&since.changed);
    fields.subtract(&since.removed);
    fields
}

/// Keeps the record of the last apply true, if the object has one.
pub fn update_record(object: &mut Value, config: &Value) {
    if let Some(record) = object.pointer_mut(RECORD).filter(|_| config.pointer(RECORD).is_none()) {
        *record = format!("{config}\n").into();
    }
}
