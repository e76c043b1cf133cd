//! What one run leaves in the cluster.

use std::{cmp::Reverse, collections::BTreeMap, time::Duration};

use serde_json::Value;
use shakedown_core::{history::History, moment::Moment};

/// By `Kind/name`.
pub struct Objects(pub BTreeMap<String, Value>);

impl Objects {
    /// Those of one namespace, and those of none.
    pub fn at(history: &History, time: Moment, namespace: &str) -> Self {
        let all = history.objects_at(time).into_iter();
        let own = all.filter(|((_, own, _), _)| own.is_empty() || *own == namespace);
        Self(own.map(|((kind, _, name), change)| (format!("{kind}/{name}"), change.object.clone())).collect())
    }

    pub fn at_the_end(history: &History, namespace: &str) -> Self {
        Self::at(history, Moment(Duration::MAX), namespace)
    }

    /// Each with its name.
    pub fn of<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = (&'a str, &'a Value)> {
        self.0.iter().filter_map(move |(name, object)| Some((name.strip_prefix(kind)?.strip_prefix('/')?, object)))
    }

    /// The name and size of the largest StatefulSet that some object owns, of those with volumes if there are any.
    pub fn members(&self) -> Option<(&str, u64)> {
        let owned = self.of("StatefulSet").filter(|(_, set)| set["metadata"]["ownerReferences"].is_array());
        let sizes = owned.filter_map(|(name, set)| {
            let size = set["spec"]["replicas"].as_u64().filter(|size| *size > 0)?;
            Some((set["spec"]["volumeClaimTemplates"][0].is_null(), Reverse(size), name))
        });
        sizes.min().map(|(_, Reverse(size), name)| (name, size))
    }

    /// Those that the resource has as members with no StatefulSet, by the labels that hold its name.
    pub fn member_labels(&self, resource: &Value) -> Option<Value> {
        let is_member = |pod: &&Value| {
            pod["metadata"]["ownerReferences"][0]["kind"] == resource["kind"]
                && pod["spec"]["restartPolicy"] == "Always"
        };
        let labels = self.of("Pod").map(|(_, pod)| pod).find(is_member)?["metadata"]["labels"].as_object()?;
        let naming = labels.iter().filter(|(_, value)| **value == resource["metadata"]["name"]);
        let naming: Value = naming.map(|(key, value)| (key, value.clone())).collect();
        naming.as_object().is_some_and(|labels| !labels.is_empty()).then_some(naming)
    }

    /// The image of the members' first container.
    pub fn image(&self) -> Option<&str> {
        self.0.get(&format!("StatefulSet/{}", self.members()?.0))?["spec"]["template"]["spec"]["containers"][0]["image"]
            .as_str()
    }

    /// The one with an address of its own that leads to all of the StatefulSet's pods, if there is just one.
    pub fn service_of(&self, set: &str) -> Option<&str> {
        let labels = &self.0.get(&format!("StatefulSet/{set}"))?["spec"]["template"]["metadata"]["labels"];
        let selects = |spec: &Value| {
            spec["selector"].as_object().is_some_and(|all| all.iter().all(|(key, value)| labels[key] == *value))
        };
        let fitting = self
            .of("Service")
            .filter(|(_, service)| service["spec"]["clusterIP"] != "None" && selects(&service["spec"]));
        itertools::Itertools::exactly_one(fitting).ok().map(|(name, _)| name)
    }
}

/// Every text, number and truth value within `value`, each with its path.
pub fn leaves(value: &Value) -> Vec<(Vec<String>, &Value)> {
    let children: Vec<_> = match value {
        Value::Object(keys) => keys.iter().map(|(key, child)| (key.clone(), child)).collect(),
        Value::Array(items) => items.iter().enumerate().map(|(index, child)| (index.to_string(), child)).collect(),
        leaf => return vec![(Vec::new(), leaf)],
    };
    let within = |(key, child): (String, _)| {
        leaves(child).into_iter().map(move |(path, leaf)| ([vec![key.clone()], path].concat(), leaf))
    };
    children.into_iter().flat_map(within).collect()
}

pub fn at_path<'a>(value: &'a Value, path: &[String]) -> &'a Value {
    path.iter()
        .fold(value, |value, key| key.parse::<usize>().ok().and_then(|index| value.get(index)).unwrap_or(&value[key]))
}
