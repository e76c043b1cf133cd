//! The objects that a store is made of.

use k8s_openapi::NamespaceResourceScope;
use kube::{Api, Resource, ResourceExt, api::ListParams};
use serde_json::{Value, json};

use crate::{Context, Store};

pub const NAME_LABEL: &str = "example.com/store";
const UID_LABEL: &str = "example.com/store-uid";

impl Context {
    pub fn api<K: Resource<Scope = NamespaceResourceScope, DynamicType = ()>>(&self, store: &Store) -> Api<K> {
        Api::namespaced(self.client.clone(), &store.namespace().unwrap_or_default())
    }
}

/// What this very store has made.
pub fn owned_by(store: &Store) -> ListParams {
    ListParams::default().labels(&format!("{UID_LABEL}={}", store.uid().unwrap_or_default()))
}

/// What any store of its name has made.
pub fn named_after(store: &Store) -> ListParams {
    ListParams::default().labels(&format!("{NAME_LABEL}={}", store.name_any()))
}

/// Of a member's pod or claim.
pub fn ordinal(object: &impl ResourceExt) -> u16 {
    object.name_any().rsplit('-').next().and_then(|number| number.parse().ok()).unwrap_or_default()
}

fn labels(store: &Store) -> Value {
    json!({NAME_LABEL: store.name_any(), UID_LABEL: store.uid()})
}

fn metadata(store: &Store) -> Value {
    json!({"name": store.name_any(), "labels": labels(store), "ownerReferences": [store.controller_owner_ref(&())]})
}

pub fn config_map(store: &Store) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata(store), "data": {"config": store.spec.config}})
}

/// A new `config_version` makes every pod outdated.
pub fn stateful_set(store: &Store, config_version: &str) -> Value {
    let container = json!({
        "name": "store",
        "image": "debian:13-slim",
        "command": ["sleep", "infinity"],
        "resources": {"requests": {"cpu": store.spec.cpu}},
        "readinessProbe": {"exec": {"command": ["true"]}, "periodSeconds": 2},
        "volumeMounts": [{"name": "data", "mountPath": "/data"}, {"name": "config", "mountPath": "/config"}],
    });
    json!({
        "apiVersion": "apps/v1",
        "kind": "StatefulSet",
        "metadata": metadata(store),
        "spec": {
            "replicas": store.spec.replicas,
            "serviceName": store.name_any(),
            "selector": {"matchLabels": labels(store)},
            "podManagementPolicy": "Parallel",
            "updateStrategy": {"type": "OnDelete"},
            "template": {
                "metadata": {"labels": labels(store), "annotations": {"example.com/config-version": config_version}},
                "spec": {
                    "terminationGracePeriodSeconds": 3,
                    "affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [
                        {"labelSelector": {"matchLabels": labels(store)}, "topologyKey": "kubernetes.io/hostname"},
                    ]}},
                    "containers": [container],
                    "volumes": [{"name": "config", "configMap": {"name": store.name_any()}}],
                },
            },
            "volumeClaimTemplates": [{
                "metadata": {"name": "data"},
                "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": store.spec.size}}},
            }],
        },
    })
}
