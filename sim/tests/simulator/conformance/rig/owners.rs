//! Applying, and reading who owns what.

use serde_json::{Value, json};

use crate::support::{manifests::*, *};

pub fn typed(api_version: &str, kind: &str, object: Value) -> Value {
    with(object, json!({"apiVersion": api_version, "kind": kind}))
}

/// The ConfigMap `a`, fit to be applied.
pub fn config(data: Value) -> Value {
    typed("v1", "ConfigMap", with(named("a"), json!({"data": data})))
}

/// The StatefulSet `a`, whose pods no scheduler takes.
pub fn set_config(spec: Value) -> Value {
    let idle = workload("a", 0, super::objects::idle_template());
    typed("apps/v1", "StatefulSet", with(idle, json!({"spec": spec})))
}

/// The object's managers, as `name/operation` or `name/operation/subresource`, sorted.
pub fn managers(object: &Value) -> Vec<String> {
    let mut all: Vec<_> = items(&object["metadata"]["managedFields"]).iter().map(title).collect();
    all.sort();
    all
}

pub fn fields_of<'a>(object: &'a Value, manager: &str) -> &'a Value {
    let entry = items(&object["metadata"]["managedFields"]).iter().find(|entry| title(entry) == manager);
    entry.map_or(&Value::Null, |entry| &entry["fieldsV1"])
}

fn title(entry: &Value) -> String {
    ["manager", "operation", "subresource"].iter().filter_map(|part| entry[part].as_str()).collect::<Vec<_>>().join("/")
}

impl Kubernetes {
    pub async fn apply_text(&self, path: &str, body: &str) -> kube::Result<Value> {
        let request = http::Request::patch(self.path(path)).header("content-type", "application/apply-patch+yaml");
        self.client.request(request.body(body.into()).unwrap()).await
    }

    /// Applies to the object `a`. More of the query may follow the `manager`.
    pub async fn try_apply(&self, kind: &str, manager: &str, config: Value) -> kube::Result<Value> {
        self.apply_text(&format!("{kind}/a?fieldManager={manager}"), &config.to_string()).await
    }

    pub async fn apply(&self, kind: &str, manager: &str, config: Value) -> Value {
        self.try_apply(kind, manager, config).await.unwrap()
    }

    pub async fn apply_to(&self, kind: &str, subresource: &str, manager: &str, config: Value) -> kube::Result<Value> {
        self.apply_text(&format!("{kind}/a/{subresource}?fieldManager={manager}"), &config.to_string()).await
    }

    /// A merge patch of the object `a`.
    pub async fn merge_as(&self, kind: &str, manager: &str, change: Value) -> Value {
        self.call("PATCH", &format!("{kind}/a?fieldManager={manager}"), change).await.unwrap()
    }
}
