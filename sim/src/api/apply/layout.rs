//! Which parts of an object have owners of their own: how lists are keyed, and what is atomic.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::api::{
    Resource,
    schema::{ListType, Schema},
};

/// What is known of the value at one place in an object.
#[derive(Clone, Copy)]
pub enum Layout<'a> {
    /// The field `name` of the field `parent`, in a built-in kind. An item of a list goes by the list's name.
    BuiltIn {
        kind: &'a str,
        parent: &'a str,
        name: &'a str,
    },
    /// A custom object as a whole.
    Root(&'a Schema),
    Custom(&'a Schema),
    /// Beyond the schema, each key of a map has its owner and lists are atomic.
    Unknown,
}

/// A field of a map or an item of a list, which can be owned apart from the rest.
pub struct Piece<'a> {
    pub step: String,
    pub value: &'a Value,
    pub layout: Layout<'a>,
    /// A field that the schema names is owned through what is in it. Keys and items are owned themselves.
    pub is_declared: bool,
}

/// The keys of a list in a built-in kind. A set has none, and an atomic list gives `None`.
pub fn built_in_keys(kind: &str, parent: &str, name: &str) -> Option<&'static [&'static str]> {
    Some(match (parent, name) {
        ("metadata", "finalizers") | ("spec", "podCIDRs") => &[],
        ("metadata", "ownerReferences") => &["uid"],
        ("status", "conditions") if kind != "Job" => &["type"],
        ("status", "addresses") => &["type"],
        ("status", "podIPs") | ("spec", "hostAliases") => &["ip"],
        ("spec", "ports") => &["port", "protocol"],
        ("spec", "topologySpreadConstraints") => &["topologyKey", "whenUnsatisfiable"],
        ("spec", "containers" | "initContainers" | "ephemeralContainers" | "volumes")
        | ("spec", "imagePullSecrets" | "schedulingGates" | "resourceClaims")
        | ("containers" | "initContainers", "env")
        | ("resources", "claims")
        | ("", "secrets" | "webhooks")
        | ("webhooks" | "spec", "matchConditions")
        | ("spec", "variables") => &["name"],
        ("containers" | "initContainers", "ports") => &["containerPort", "protocol"],
        ("containers" | "initContainers", "volumeMounts") => &["mountPath"],
        ("containers" | "initContainers", "volumeDevices") => &["devicePath"],
        _ => return None,
    })
}

fn is_built_in_atom(kind: &str, parent: &str, name: &str) -> bool {
    match name {
        "selector" | "nodeSelector" | "labelSelector" | "podSelector" | "scopeSelector" => true,
        "requiredDuringSchedulingIgnoredDuringExecution" | "required" => true,
        "ownerReferences" | "imagePullSecrets" | "secrets" | "secretRef" | "roleRef" | "dataSource" => true,
        "namespaceSelector" | "objectSelector" | "matchConstraints" | "matchResources" => true,
        "involvedObject" | "regarding" | "related" => true,
        "port" | "resource" => kind == "Ingress",
        "data" => kind == "ControllerRevision",
        _ => parent == "valueFrom",
    }
}

fn key_step<'a>(item: &Value, keys: impl Iterator<Item = (&'a str, Option<&'a Value>)>) -> String {
    let given = |name: &str| item.get(name).filter(|value| !value.is_null());
    let key: BTreeMap<_, _> = keys.filter_map(|(name, default)| Some((name, given(name).or(default)?))).collect();
    format!("k:{}", json!(key))
}

impl<'a> Layout<'a> {
    pub fn of(resource: &'a Resource) -> Self {
        if resource.is_custom() {
            Self::Root(&resource.schema)
        } else {
            Self::BuiltIn { kind: &resource.kind, parent: "", name: "" }
        }
    }

    pub fn field(self, field: &'a str) -> Self {
        match self {
            Self::BuiltIn { kind, name, .. } => Self::BuiltIn { kind, parent: name, name: field },
            Self::Root(_) if field == "metadata" => Self::BuiltIn { kind: "", parent: "", name: field },
            Self::Root(schema) | Self::Custom(schema) => schema.field(field).map_or(Self::Unknown, Self::Custom),
            Self::Unknown => self,
        }
    }

    pub fn item(self) -> Self {
        match self {
            Self::Custom(schema) => schema.items().map_or(Self::Unknown, Self::Custom),
            _ => self,
        }
    }

    pub fn declares(self, field: &str) -> bool {
        match self {
            Self::BuiltIn { .. } => true,
            Self::Root(schema) => field == "metadata" || schema.declares(field),
            Self::Custom(schema) => schema.declares(field),
            Self::Unknown => false,
        }
    }

    /// Whether the value is only ever replaced, and owned, as a whole.
    pub fn is_atomic(self, value: &Value) -> bool {
        match (self, value) {
            (Self::BuiltIn { kind, parent, name }, Value::Object(_)) => is_built_in_atom(kind, parent, name),
            (Self::BuiltIn { kind, parent, name }, Value::Array(_)) => built_in_keys(kind, parent, name).is_none(),
            (Self::Custom(schema), Value::Object(_)) => schema.is_atomic,
            (Self::Custom(schema), Value::Array(_)) => schema.list_type == ListType::Atomic,
            _ => !value.is_object(),
        }
    }

    /// What tells an item of this list from the others. `None` if the list is atomic.
    pub fn step_to(self, item: &Value) -> Option<String> {
        match self {
            Self::BuiltIn { kind, parent, name } => {
                let (keys, tcp) = (built_in_keys(kind, parent, name)?, json!("TCP"));
                let defaults = keys.iter().map(|key| (*key, (*key == "protocol").then_some(&tcp)));
                Some(if keys.is_empty() { format!("v:{item}") } else { key_step(item, defaults) })
            }
            Self::Custom(schema) => match &schema.list_type {
                ListType::Atomic => None,
                ListType::Set => Some(format!("v:{item}")),
                ListType::Map(keys) => {
                    let default = |key: &str| schema.items()?.field(key)?.default.as_ref();
                    Some(key_step(item, keys.iter().map(|key| (key.as_str(), default(key)))))
                }
            },
            Self::Root(_) | Self::Unknown => None,
        }
    }

    /// What can be owned within the value, which is nothing if it is atomic.
    pub fn pieces(self, value: &'a Value) -> Vec<Piece<'a>> {
        let field = |(name, value): (&'a String, _)| Piece {
            step: format!("f:{name}"),
            value,
            layout: self.field(name),
            is_declared: self.declares(name),
        };
        let item = |value| Some(Piece { step: self.step_to(value)?, value, layout: self.item(), is_declared: false });
        match value {
            Value::Object(fields) if !self.is_atomic(value) => fields.iter().map(field).collect(),
            Value::Array(items) => items.iter().filter_map(item).collect(),
            _ => Vec::new(),
        }
    }
}
