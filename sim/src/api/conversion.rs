//! Custom objects in another version than the one in which they are stored, by way of their CRD's webhook.
//!
//! A conversion waits for its answer as [admission](super::admit) does.

use std::{collections::BTreeMap, time::Duration};

use serde_json::{Value, json};
use xxhash_rust::xxh3::xxh3_128;

use super::{
    Api, ApiError, Key, Object, Resource, Result, Stored,
    admit::{WebhookAnswer, WebhookCall, WriteId},
    to_json,
};

const TIMEOUT: Duration = Duration::from_secs(30);

/// By `apiVersion` and uid, each object as a list or a watch last had it. A real server's watch cache holds those.
#[derive(Default)]
pub struct Converted(BTreeMap<(String, String), Value>);

fn is_foreign(resource: &Resource, object: &Value) -> bool {
    resource.is_converted && object["kind"] == *resource.kind && object["apiVersion"] != resource.api_version()
}

impl Api {
    /// The stored object, in the resource's version.
    pub fn read(&mut self, resource: &Resource, key: &Key) -> Result<Stored> {
        let stored = self.fetch(resource, key)?;
        Ok(self.in_version(resource, stored.as_ref())?.map_or(stored, Into::into))
    }

    /// `None` if it is in that version already.
    pub(super) fn in_version(&mut self, resource: &Resource, object: &dyn Object) -> Result<Option<Box<dyn Object>>> {
        let document = resource.is_converted.then(|| object.to_value());
        let Some(mut document) = document.filter(|document| is_foreign(resource, document)) else { return Ok(None) };
        self.convert(resource, vec![&mut document])?;
        resource.decode(&to_json(&document)).map(Some)
    }

    /// For a list or a watch, which need the webhook only for what has changed.
    pub fn convert_cached(&mut self, resource: &Resource, mut objects: Vec<&mut Value>) -> Result<()> {
        let key = |object: &Value| (resource.api_version(), object["metadata"]["uid"].to_string());
        let version = |object: &Value| object["metadata"]["resourceVersion"].clone();
        for object in objects.iter_mut().filter(|object| is_foreign(resource, object)) {
            if let Some(known) = self.converted.0.get(&key(object)).filter(|known| version(known) == version(object)) {
                object.clone_from(known);
            }
        }
        objects.retain(|object| is_foreign(resource, object));
        self.convert(resource, objects.iter_mut().map(|object| &mut **object).collect())?;
        self.converted.0.extend(objects.into_iter().map(|object| (key(object), object.clone())));
        Ok(())
    }

    /// Brings those that are of the resource into its version, with one call.
    pub fn convert(&mut self, resource: &Resource, mut objects: Vec<&mut Value>) -> Result<()> {
        objects.retain(|object| is_foreign(resource, object));
        let Some(first) = objects.first() else { return Ok(()) };
        let (from, wanted) = (first["apiVersion"].as_str().unwrap_or("").to_owned(), resource.api_version());
        let failed = |why: String| {
            ApiError::new(500, "", format_args!("conversion webhook for {from}, Kind={} failed: {why}", resource.kind))
        };
        if let Some(answer) = self.ask_for_conversion(resource, &objects)? {
            let converted = objects_in(answer, objects.len()).map_err(failed)?;
            for (object, converted) in objects.iter_mut().zip(converted) {
                take_over(object, converted, &wanted).map_err(failed)?;
            }
        }
        for fields in objects.into_iter().filter_map(Value::as_object_mut) {
            resource.schema.prune_root(fields);
            fields.insert("apiVersion".into(), wanted.clone().into());
        }
        Ok(())
    }

    /// `None` if the CRD no longer has a webhook.
    fn ask_for_conversion(&mut self, resource: &Resource, objects: &[&mut Value]) -> Result<Option<WebhookAnswer>> {
        let crd =
            self.store.get(super::ResourceId::Crd, &Key::global(&resource.to_string())).map(|_| self.crd_of(resource));
        let webhook = crd.as_ref().and_then(|crd| crd.spec.conversion.as_ref()?.webhook.as_ref());
        let Some((webhook, client)) = webhook.and_then(|webhook| Some((webhook, webhook.client_config.as_ref()?)))
        else {
            return Ok(None);
        };
        let spoken = webhook.conversion_review_versions.iter().find(|one| ["v1", "v1beta1"].contains(&one.as_str()));
        let lasting: Vec<_> = objects.iter().map(|object| without_what_is_drawn(object)).collect();
        let what = format!("convert to {} {}", resource.api_version(), xxh3_128(&to_json(&lasting)));
        let (id, now) = (WriteId { client: self.caller.client(), what }, self.admission.clock.now());
        let request = json!({"uid": self.webhook_calls.next_uid(), "desiredAPIVersion": resource.api_version(), "objects": objects});
        let api_version = format!("apiextensions.k8s.io/{}", spoken.map_or("v1", String::as_str));
        let client = serde_json::from_value(json!(client)).map_err(ApiError::bad_request)?;
        // A real server sends this too, and a webhook may fill it in.
        let response = json!({"uid": "", "convertedObjects": null, "result": {"metadata": {}}});
        let review =
            json!({"apiVersion": api_version, "kind": "ConversionReview", "request": request, "response": response});
        let call = |ticket| WebhookCall { ticket, webhook: resource.to_string(), client, timeout: TIMEOUT, review };
        self.webhook_calls.ask(&id, 0, now, call).map(Some)
    }
}

/// A write that is made again gets another uid and another time, and perhaps another name.
fn without_what_is_drawn(object: &Value) -> Value {
    let (mut lasting, meta) = (object.clone(), &object["metadata"]);
    let name = meta.get("generateName").unwrap_or(&meta["name"]);
    lasting["metadata"] = json!([name, meta["namespace"], meta["labels"], meta["annotations"]]);
    lasting
}

fn objects_in(answer: WebhookAnswer, count: usize) -> std::result::Result<Vec<Value>, String> {
    let mut response = answer.map_err(|why| why.replace("failed to call webhook: ", ""))?;
    if response["result"]["status"] != "Success" {
        let message = response["result"]["message"].as_str().filter(|message| !message.is_empty());
        return Err(message.unwrap_or("response.result.status was not 'Success'").into());
    }
    match response["convertedObjects"].take() {
        Value::Array(objects) if objects.len() == count && objects.iter().all(Value::is_object) => Ok(objects),
        other => Err(format!("returned {} objects, expected {count}", other.as_array().map_or(0, Vec::len))),
    }
}

/// Of its metadata, a webhook may change only the labels and the annotations.
fn take_over(object: &mut Value, mut converted: Value, version: &str) -> std::result::Result<(), String> {
    if converted["apiVersion"] != version || converted["kind"] != object["kind"] {
        return Err(format!("invalid groupVersion or kind (expected {version}, received {})", converted["apiVersion"]));
    }
    let (mut meta, given) = (object["metadata"].take(), converted["metadata"].take());
    for field in ["labels", "annotations"] {
        json_patch::merge(&mut meta, &json!({field: null}));
        json_patch::merge(&mut meta, &json!({field: given[field]}));
    }
    converted["metadata"] = meta;
    *object = converted;
    Ok(())
}
