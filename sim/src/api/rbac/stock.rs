//! The roles and bindings that every cluster starts with, as far as installs refer to them.

use std::sync::{Arc, LazyLock};

use k8s_openapi::{
    api::rbac::v1::{ClusterRole, ClusterRoleBinding, PolicyRule},
    apimachinery::pkg::apis::meta::v1::ObjectMeta,
};
use serde_json::{from_value, json};

use super::{AUTHENTICATED, MASTERS, aggregate};
use crate::api::{Api, Kind, Object, OrBug};

const GROUP: &str = "rbac.authorization.k8s.io";
/// Each takes in those before it.
const AGGREGATED: [&str; 3] = ["view", "edit", "admin"];
const BOUND: [(&str, &str); 4] = [
    ("cluster-admin", MASTERS),
    ("system:basic-user", AUTHENTICATED),
    ("system:discovery", AUTHENTICATED),
    ("system:public-info-viewer", AUTHENTICATED),
];

static ROLES: LazyLock<Vec<Arc<ClusterRole>>> = LazyLock::new(|| {
    let mut roles = Vec::<ClusterRole>::new();
    for line in include_str!("stock.txt").lines().filter(|line| !line.starts_with('#')) {
        let words: Vec<_> = line.split_whitespace().collect();
        match roles.last_mut().filter(|_| line.starts_with(' ')) {
            Some(role) => role.rules.get_or_insert_default().push(rule(&words)),
            None => roles.push(role(&words)),
        }
    }
    let mut roles: Vec<_> = roles.into_iter().map(Arc::new).collect();
    for name in AGGREGATED {
        let at = roles.iter().position(|role| role.name() == name).or_bug("the stock roles are all listed");
        let rules = Some(aggregate(&roles[at], &roles));
        Arc::make_mut(&mut roles[at]).rules = rules;
    }
    roles
});

static BINDINGS: LazyLock<[ClusterRoleBinding; 4]> = LazyLock::new(|| {
    BOUND.map(|(role, group)| {
        let binding = json!({
            "metadata": {"name": role},
            "roleRef": {"apiGroup": GROUP, "kind": "ClusterRole", "name": role},
            "subjects": [{"apiGroup": GROUP, "kind": "Group", "name": group}],
        });
        from_value(binding).ok().or_bug("a stock binding is well formed")
    })
});

fn role(words: &[&str]) -> ClusterRole {
    let labels = words[1..].iter().map(|label| (format!("{GROUP}/{label}"), "true".into())).collect();
    let selector =
        json!({"clusterRoleSelectors": [{"matchLabels": {format!("{GROUP}/aggregate-to-{}", words[0]): "true"}}]});
    ClusterRole {
        metadata: ObjectMeta {
            name: Some(words[0].into()),
            labels: Some(labels).filter(|_| words.len() > 1),
            ..Default::default()
        },
        aggregation_rule: from_value(selector).ok().filter(|_| AGGREGATED.contains(&words[0])),
        rules: None,
    }
}

fn rule(words: &[&str]) -> PolicyRule {
    let list = |at: usize| words[at].split(',').map(|word| if word == "-" { "" } else { word }.into()).collect();
    match words.len() {
        2 => PolicyRule { verbs: list(0), non_resource_urls: Some(list(1)), ..Default::default() },
        _ => PolicyRule { verbs: list(0), api_groups: Some(list(1)), resources: Some(list(2)), ..Default::default() },
    }
}

impl Api {
    /// They are there before the cluster's components start, so none of those hears of them.
    pub fn add_stock_roles(&mut self) {
        ROLES.iter().for_each(|role| self.put_stock(ClusterRole::clone(role)));
        BINDINGS.iter().for_each(|binding| self.put_stock(binding.clone()));
        while self.store.next_unannounced().is_some() {}
    }

    fn put_stock<K: Kind>(&mut self, mut object: K) {
        let meta = object.meta_mut();
        meta.uid = Some(format!("00000000-0000-4000-a000-{:012x}", self.store.version()));
        meta.creation_timestamp = Some(self.stamp());
        self.store.put(K::ID, Box::new(object));
    }
}
