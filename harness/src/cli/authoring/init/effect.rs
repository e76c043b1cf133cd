//! What an edit was seen to change.

use super::observation::Objects;

/// What differs between a cluster before an edit and after it, in words. `None` if nothing does.
pub fn between(before: &Objects, after: &Objects) -> Option<String> {
    let changed = |kind, part: &'static str| {
        let is_changed = |(name, old): &(&str, &serde_json::Value)| {
            after.0.get(&format!("{kind}/{name}")).is_some_and(|new| new.pointer(part) != old.pointer(part))
        };
        before.of(kind).find(is_changed).map(|(name, _)| name)
    };
    let added = after.of("Pod").count().saturating_sub(before.of("Pod").count());
    let parts = [
        (added > 0).then(|| format!("adds {added} pods")),
        changed("PersistentVolumeClaim", "/spec/resources").map(|_| "grows the volumes".into()),
        changed("ConfigMap", "/data").map(|name| format!("changes the ConfigMap {name}")),
        changed("Secret", "/data").map(|name| format!("changes the Secret {name}")),
        changed("Pod", "/metadata/uid").map(|_| "restarts pods".into()),
    ];
    let workload = |kind| changed(kind, "/spec").map(|name| format!("changes the {kind} {name}"));
    let all = parts.into_iter().flatten().reduce(|all, part| format!("{all} and {part}"));
    all.or_else(|| ["StatefulSet", "Deployment"].into_iter().find_map(workload))
}
