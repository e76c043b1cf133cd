//! The fields of an object that are compared. Labels, selectors and most of a status rightly follow who is primary.

use std::{collections::BTreeMap, fmt};

use serde_json::Value;
use shakedown_ports::quantity::amount;
use xxhash_rust::xxh3::xxh3_64;

use crate::history::ObjectChange;

/// A field of a status that is named so tells of some past event, which another run need not have had.
const COMPLAINTS: [&str; 7] = ["error", "fail", "last", "message", "reason", "time", "warn"];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, derive_more::Display)]
#[display("{name}")]
pub struct Field {
    pub role: Role,
    name: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// What is asked for, such as an image or a count.
    Spec,
    /// It may hold addresses and times, so it is compared only where users' edits decide it.
    Content,
    /// A StatefulSet's cannot be changed, so many operators leave it and grow the PVCs.
    VolumeTemplate,
    /// It is compared only where both runs report it.
    Status,
    /// A text in a status, such as the primary's name. It may differ, but must not be lost.
    Report,
}

/// Content may be secret, so only its digest is kept.
#[derive(Clone, Debug)]
pub enum Shown {
    Text(String),
    Amount(String),
    Digest(u64),
}

impl PartialEq for Shown {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Text(one), Self::Text(other)) => one == other,
            (Self::Amount(one), Self::Amount(other)) => amount(one, 3) == amount(other, 3),
            (Self::Digest(one), Self::Digest(other)) => one == other,
            _ => false,
        }
    }
}

impl fmt::Display for Shown {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) | Self::Amount(text) => f.write_str(text),
            Self::Digest(_) => f.write_str("set"),
        }
    }
}

pub fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn entries(map: &Value) -> impl Iterator<Item = (&String, &Value)> {
    map.as_object().into_iter().flatten()
}

pub fn containers(pod: &Value) -> impl Iterator<Item = &Value> {
    items(&pod["initContainers"]).chain(items(&pod["containers"]))
}

/// Those of a ConfigMap or a Secret.
pub fn content(object: &Value) -> impl Iterator<Item = (&str, u64)> {
    entries(&object["data"]).chain(entries(&object["binaryData"])).map(|(key, value)| (&**key, digest(value)))
}

fn digest(value: &Value) -> u64 {
    value.as_str().map_or_else(|| xxh3_64(value.to_string().as_bytes()), |text| xxh3_64(text.as_bytes()))
}

/// The groups of Kubernetes' own kinds have no dot, or end so.
pub fn is_custom_resource(change: &ObjectChange) -> bool {
    let group = change.object["apiVersion"].as_str().and_then(|version| version.split_once('/'));
    group.is_some_and(|(group, _)| group.contains('.') && group != "coordination.k8s.io" && group != "discovery.k8s.io")
}

#[derive(Default)]
struct Fields(BTreeMap<Field, Shown>);

impl Fields {
    fn add(&mut self, role: Role, name: impl Into<String>, value: &Value, show: fn(String) -> Shown) {
        let shown = match value {
            Value::Null => return,
            _ if role == Role::Content => Shown::Digest(digest(value)),
            Value::String(text) => show(text.clone()),
            other => show(other.to_string()),
        };
        self.0.insert(Field { role, name: name.into() }, shown);
    }

    fn add_pod(&mut self, pod: &Value) {
        for container in containers(pod) {
            let name = container["name"].as_str().unwrap_or_default();
            self.add(Role::Spec, format!("image of {name}"), &container["image"], Shown::Text);
            for (part, amounts) in entries(&container["resources"]) {
                for (resource, amount) in entries(amounts) {
                    self.add(Role::Spec, format!("{part}.{resource} of {name}"), amount, Shown::Amount);
                }
            }
            for key in ["command", "args"] {
                self.add(Role::Content, format!("{key} of {name}"), &container[key], Shown::Text);
            }
            for variable in items(&container["env"]) {
                let key = variable["name"].as_str().unwrap_or_default();
                self.add(Role::Content, format!("variable {key} of {name}"), variable, Shown::Text);
            }
        }
        for key in ["affinity", "nodeSelector", "priorityClassName", "securityContext"] {
            self.add(Role::Content, key, &pod[key], Shown::Text);
        }
    }

    fn add_conditions(&mut self, status: &Value, is_wanted: impl Fn(&str) -> bool) {
        for condition in items(&status["conditions"]) {
            if let Some(name) = condition["type"].as_str().filter(|name| is_wanted(name)) {
                self.add(Role::Status, format!("condition {name}"), &condition["status"], Shown::Text);
            }
        }
    }
}

pub fn of(change: &ObjectChange) -> BTreeMap<Field, Shown> {
    let (mut fields, spec, status) = (Fields::default(), &change.object["spec"], &change.object["status"]);
    match change.kind {
        _ if is_custom_resource(change) && !super::KINDS.contains(&change.kind) => {
            fields.add_conditions(status, |_| true);
            for key in ["phase", "state"].into_iter().filter(|key| status[key].is_string()) {
                fields.add(Role::Status, format!("status.{key}"), &status[key], Shown::Text);
            }
            let is_complaint = |key: &str| COMPLAINTS.iter().any(|word| key.to_lowercase().contains(word));
            let texts = entries(status).filter(|(_, value)| value.as_str().is_some_and(|text| !text.is_empty()));
            for (key, _) in texts.filter(|(key, _)| !is_complaint(key)) {
                fields.add(Role::Report, format!("status.{key}"), &"set".into(), Shown::Text);
            }
        }
        "StatefulSet" | "Deployment" | "DaemonSet" => {
            fields.add(Role::Spec, "replicas", &spec["replicas"], Shown::Text);
            fields.add_pod(&spec["template"]["spec"]);
            for template in items(&spec["volumeClaimTemplates"]) {
                let name =
                    format!("size of the template {}", template["metadata"]["name"].as_str().unwrap_or_default());
                fields.add(
                    Role::VolumeTemplate,
                    name,
                    &template["spec"]["resources"]["requests"]["storage"],
                    Shown::Amount,
                );
            }
        }
        "Pod" => {
            fields.add_pod(spec);
            fields.add_conditions(status, |name| name == "Ready");
        }
        super::PVC => fields.add(Role::Spec, "size", &spec["resources"]["requests"]["storage"], Shown::Amount),
        "Service" => {
            fields.add(Role::Spec, "type", &spec["type"], Shown::Text);
            let ports =
                items(&spec["ports"]).map(|port| port["port"].to_string()).collect::<std::collections::BTreeSet<_>>();
            fields.add(Role::Spec, "ports", &Vec::from_iter(ports).join(", ").into(), Shown::Text);
        }
        "PodDisruptionBudget" => {
            ["minAvailable", "maxUnavailable"]
                .into_iter()
                .for_each(|key| fields.add(Role::Spec, key, &spec[key], Shown::Text));
        }
        "CronJob" => fields.add(Role::Spec, "schedule", &spec["schedule"], Shown::Text),
        "ConfigMap" | "Secret" => {
            let keys = content(&change.object);
            fields.0.extend(keys.map(|(key, digest)| {
                (Field { role: Role::Content, name: format!("key {key}") }, Shown::Digest(digest))
            }));
        }
        _ => {}
    }
    fields.0
}
