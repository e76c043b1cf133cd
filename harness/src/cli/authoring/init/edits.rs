//! Edits to try on a sample, and what each was seen to change.

use serde_json::{Value, json};

use super::observation::{Objects, at_path, leaves};

/// Each costs a run.
const MOST: usize = 12;
const COUNTS: [&str; 6] = ["replicas", "size", "instances", "members", "nodes", "count"];

/// One field of the resource, and another value for it.
pub struct Edit {
    /// It starts with `spec`.
    pub path: Vec<String>,
    pub from: Value,
    pub to: Value,
}

/// What differs between a cluster before an edit and after it.
#[derive(Default)]
pub struct Effect {
    /// By so many pods.
    pub added: usize,
    pub grows_volumes: bool,
    /// Every member that there was has been replaced.
    pub restarts: bool,
    pub config_maps: Vec<String>,
    /// The objects that hold the field's value both before and after, each with where.
    pub copies: Vec<(String, String)>,
}

impl Edit {
    /// A merge patch replaces a list whole, so the fields within one are left out.
    pub fn candidates(resource: &Value) -> Vec<Self> {
        let plain = leaves(&resource["spec"])
            .into_iter()
            .filter(|(path, _)| path.iter().all(|key| key.parse::<usize>().is_err()));
        let mut edits: Vec<_> = plain
            .filter_map(|(path, from)| {
                Some(Self { to: another(&path, from)?, from: from.clone(), path: [vec!["spec".into()], path].concat() })
            })
            .collect();
        edits.sort_by_key(|edit| edit.path.len());
        edits.truncate(MOST);
        edits
    }

    pub fn field(&self) -> String {
        self.path.join(".")
    }

    pub fn action(&self, object: &str, value: &Value) -> Value {
        json!({"patch": {"object": object, "merge": self.path.iter().rfold(value.clone(), |inner, key| json!({key: inner}))}})
    }

    pub fn effect(&self, before: &Objects, after: &Objects) -> Effect {
        let changed = |kind, part: &'static str| {
            let differs = move |(name, old): &(&str, &Value)| {
                after.0.get(&format!("{kind}/{name}")).is_some_and(|new| new.pointer(part) != old.pointer(part))
            };
            before.of(kind).filter(differs).map(|(name, _)| name.to_owned())
        };
        let is_member = |pod: &str| {
            before.members().is_some_and(|(set, _)| pod.rsplit_once('-').is_some_and(|(stem, _)| stem == set))
        };
        let replaced = changed("Pod", "/metadata/uid").filter(|pod| is_member(pod)).count() as u64;
        let holders =
            before.0.iter().filter(|(name, _)| name.starts_with("StatefulSet/") || name.starts_with("ConfigMap/"));
        let copies = holders.flat_map(|(name, old)| {
            let follows = move |(path, value): &(Vec<String>, &Value)| {
                let is_plain = ["spec", "data"].contains(&&*path[0]) && path.iter().all(|key| !key.contains('.'));
                is_plain && **value == self.from && after.0.get(name).is_some_and(|new| *at_path(new, path) == self.to)
            };
            leaves(old).into_iter().filter(follows).map(|(path, _)| (name.clone(), path.join("."))).take(1)
        });
        Effect {
            added: after.of("Pod").count().saturating_sub(before.of("Pod").count()),
            grows_volumes: changed("PersistentVolumeClaim", "/spec/resources").next().is_some(),
            restarts: before.members().is_some_and(|(_, size)| replaced >= size),
            config_maps: changed("ConfigMap", "/data").collect(),
            copies: copies.collect(),
        }
    }
}

impl Effect {
    /// `None` if nothing was seen.
    pub fn in_words(&self) -> Option<String> {
        let parts = [
            (self.added > 0).then(|| format!("adds {} pods", self.added)),
            self.grows_volumes.then(|| "grows the volumes".into()),
            self.config_maps.first().map(|name| format!("changes the ConfigMap {name}")),
            self.restarts.then(|| "restarts the members".into()),
        ];
        let copied = || self.copies.first().map(|(object, _)| format!("changes {object}"));
        parts.into_iter().flatten().reduce(|all, part| format!("{all} and {part}")).or_else(copied)
    }
}

/// A value that a user might well give the field next.
fn another(path: &[String], value: &Value) -> Option<Value> {
    let (name, whole) = (path.last()?.to_lowercase(), path.join(".").to_lowercase());
    if let Some(count) = value.as_u64() {
        return (COUNTS.iter().any(|word| name.ends_with(word)) && count < 10).then(|| (count + 2).into());
    }
    let text = value.as_str()?;
    if let Some((amount, unit)) = ["Mi", "Gi", "Ti"].into_iter().find_map(|unit| Some((text.strip_suffix(unit)?, unit)))
    {
        return Some(format!("{}{unit}", amount.parse::<u32>().ok()?.checked_mul(2)?).into());
    }
    if ["image", "version", "tag"].iter().any(|word| name.ends_with(word)) {
        return next_release(text).map(Into::into);
    }
    whole
        .contains("config")
        .then(|| text.ends_with('\n').then(|| format!("{text}# changed\n")))
        .flatten()
        .or_else(|| name.ends_with("config").then(|| format!("{text}2")))
        .map(Into::into)
}

/// With one added to the last number of its tag.
fn next_release(text: &str) -> Option<String> {
    let tag = text.rfind([':', '/']).map_or(Some(0), |at| (text.as_bytes()[at] == b':').then_some(at + 1))?;
    let end = tag + text[tag..].rfind(|c: char| c.is_ascii_digit()).filter(|_| !text.contains('@'))? + 1;
    let start = text[..end].trim_end_matches(|c: char| c.is_ascii_digit()).len();
    Some(format!("{}{}{}", &text[..start], text[start..end].parse::<u32>().ok()?.checked_add(1)?, &text[end..]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_field_with_a_likely_next_value_is_edited() {
        let spec = json!({
            "clusterSize": 3, "port": 5, "disk": {"storage": "10Gi"}, "image": "host:5000/db:1.9-slim", "version": "v3.5.21",
            "sidecar": {"image": "host:5000/side"}, "extraConfig": "a = 1\n", "name": "db", "pools": [{"replicas": 1}],
        });
        let edits = Edit::candidates(&json!({"spec": spec}));
        let found: serde_json::Map<_, _> = edits.into_iter().map(|edit| (edit.field(), edit.to)).collect();
        let wanted = json!({
            "spec.clusterSize": 5, "spec.disk.storage": "20Gi", "spec.image": "host:5000/db:1.10-slim",
            "spec.version": "v3.5.22", "spec.extraConfig": "a = 1\n# changed\n",
        });
        assert_eq!(Value::from(found), wanted);
    }
}
