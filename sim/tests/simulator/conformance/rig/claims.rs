//! Storage for a behaviour. Classes are cluster-wide, so each is named after the behaviour's namespace.

use serde_json::{Value, json};

use crate::support::{manifests::*, *};

pub fn at_once() -> Value {
    json!({"volumeBindingMode": "Immediate"})
}

pub fn is_bound(claim: &Value) -> bool {
    claim["status"]["phase"] == "Bound"
}

pub fn requesting(size: &str) -> Value {
    json!({"spec": {"resources": {"requests": {"storage": size}}}})
}

impl Kubernetes {
    /// Creates the behaviour's class, with these fields.
    pub async fn add_class(&self, fields: Value) -> Value {
        self.create(CLASSES, with(with(local_class(), named(&self.namespace)), fields)).await
    }

    /// A claim of 10Gi, of the behaviour's class.
    pub fn claim(&self, name: &str) -> Value {
        with(claim(name), json!({"spec": {"storageClassName": self.namespace}}))
    }

    /// Creates a class with these fields and its claim `data`, and gives the name of the volume once it is bound.
    pub async fn bind_claim(&self, class: Value) -> String {
        self.add_class(with(at_once(), class)).await;
        self.create(CLAIMS, self.claim("data")).await;
        self.until_object(CLAIMS, "data", is_bound).await;
        text(&self.get(CLAIMS, "data").await["spec"]["volumeName"]).into()
    }
}
