//! Decodes an object as Go does where serde is stricter, and names each field that does not fit.
//!
//! serde stops at the first such field, and tells only its column. So the field is found by that, mended or left out,
//! and the object is decoded again. An object that fits pays nothing for this.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde_json::{Value, json};

use super::{ApiError, Object, Resource};

/// After so many, the rest of the object is not looked at.
const MOST_ERRORS: usize = 20;
/// Of a built-in kind, the fields that hold base64, and the maps whose values do.
const BASE64: [&str; 3] = ["/data", "/binaryData", "/spec/conversion/webhook/clientConfig/caBundle"];

/// The way to a field.
#[derive(Default)]
struct Path {
    pointer: String,
    /// As an API server spells it.
    text: String,
}

impl Resource {
    pub fn decode(&self, json: &[u8]) -> Result<Box<dyn Object>, ApiError> {
        let (object, errors) = self.decode_what_fits(json);
        object.filter(|_| errors.is_empty()).ok_or_else(|| ApiError::unreadable(self, errors.join(", ")))
    }

    /// The object without the fields that do not fit, if that leaves one, and what is wrong with each of those.
    pub fn decode_what_fits(&self, json: &[u8]) -> (Option<Box<dyn Object>>, Vec<String>) {
        let first = match (self.decoder)(self, json) {
            Ok(object) => return (Some(object), Vec::new()),
            Err(error) => error,
        };
        let Ok(mut document) = serde_json::from_slice::<Value>(json) else { return (None, vec![first.to_string()]) };
        self.join_base64(&mut document);
        let mut errors = Vec::new();
        while errors.len() < MOST_ERRORS {
            let error = match (self.decoder)(self, document.to_string().as_bytes()) {
                Ok(object) => return (Some(object), errors),
                Err(error) => error,
            };
            let (path, words) = (locate(&document, &error), error.to_string());
            let words = words.rsplit_once(" at line ").map_or(&*words, |(words, _)| words);
            let Some(value) = document.pointer_mut(&path.pointer).filter(|_| !path.text.is_empty()) else {
                errors.push(words.into());
                break;
            };
            // Go takes null for the zero value.
            if value.is_null() && (words.ends_with("a string") || words.contains("base64")) {
                *value = json!("");
                continue;
            }
            errors.push(format!("{}: {words}", path.text));
            if !leave_out(&mut document, &path) {
                break;
            }
        }
        (None, errors)
    }

    /// Go's decoder skips line breaks, such as the `base64` command puts in.
    fn join_base64(&self, document: &mut Value) {
        let holds_base64 = |field: &&str| !self.is_custom() && (*field != "/data" || self.kind == "Secret");
        let hooks = document["webhooks"].as_array().map_or(0, Vec::len);
        let bundles: Vec<_> = (0..hooks).map(|at| format!("/webhooks/{at}/clientConfig/caBundle")).collect();
        for field in BASE64.into_iter().chain(bundles.iter().map(String::as_str)).filter(holds_base64) {
            let values = match document.pointer_mut(field) {
                Some(Value::Object(map)) => map.values_mut().collect(),
                other => Vec::from_iter(other),
            };
            for value in values {
                if let Value::String(text) = value {
                    text.retain(|c| c != '\n' && c != '\r');
                }
            }
        }
    }
}

/// The field that an error in decoding the document's compact JSON is about.
fn locate(document: &Value, error: &serde_json::Error) -> Path {
    if error.line() > 0 {
        return path_at(document, error.column(), Path::default());
    }
    // The metadata of a custom resource is decoded apart, and from no text.
    let metadata = &document["metadata"];
    match serde_json::from_str::<Option<ObjectMeta>>(&metadata.to_string()) {
        Err(error) => path_at(metadata, error.column(), Path { pointer: "/metadata".into(), text: ".metadata".into() }),
        Ok(_) => Path::default(),
    }
}

/// `column` counts the bytes of `value` that were read: all of a scalar, and at most the bracket of a list or a map.
fn path_at(value: &Value, column: usize, path: Path) -> Path {
    let parts: Vec<_> = match value {
        Value::Object(map) => map.iter().map(|(key, part)| (Ok(key), part)).collect(),
        Value::Array(items) => items.iter().enumerate().map(|(index, item)| (Err(index), item)).collect(),
        _ => Vec::new(),
    };
    let mut end = 0;
    for (step, part) in parts.into_iter().filter(|_| column > 1) {
        let start = end + 1 + step.map_or(0, |key| json!(key).to_string().len() + 1);
        end = start + part.to_string().len();
        if column <= end {
            let (token, text) = match step {
                Ok(key) => (key.replace('~', "~0").replace('/', "~1"), format!(".{key}")),
                Err(index) => (index.to_string(), format!("[{index}]")),
            };
            let path = Path { pointer: format!("{}/{token}", path.pointer), text: path.text + &text };
            return path_at(part, column.saturating_sub(start), path);
        }
    }
    path
}

/// False if that cannot be done without moving other fields.
fn leave_out(document: &mut Value, path: &Path) -> bool {
    let Some((parent, token)) = path.pointer.rsplit_once('/') else { return false };
    match document.pointer_mut(parent) {
        Some(Value::Object(map)) => map.remove(&token.replace("~1", "/").replace("~0", "~")).is_some(),
        // Most lists of scalars are lists of text.
        Some(Value::Array(items)) => (token.parse().ok().and_then(|index: usize| items.get_mut(index)))
            .filter(|item| item.is_number() || item.is_boolean())
            .map(|item| *item = json!(""))
            .is_some(),
        _ => false,
    }
}
