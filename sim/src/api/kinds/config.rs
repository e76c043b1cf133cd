//! Namespaces, ConfigMaps and Secrets.

use k8s_openapi::{
    ByteString,
    api::core::v1::{ConfigMap, Namespace, NamespaceSpec, NamespaceStatus, Secret},
};

use crate::api::{Admission, Kind, Problems, ResourceId, object::spec_and_status};

const FROZEN: &str = "field is immutable when `immutable` is set";

impl Kind for Namespace {
    const ID: ResourceId = ResourceId::Namespace;
    const SELECTABLE: &'static [&'static str] = &["status.phase"];
    spec_and_status!();

    fn set_defaults(&mut self) {
        let name = self.metadata.name.clone().unwrap_or_default();
        self.metadata.labels.get_or_insert_default().insert("kubernetes.io/metadata.name".into(), name);
        self.spec = Some(NamespaceSpec { finalizers: Some(vec!["kubernetes".into()]) });
    }

    fn admit(&mut self, _: &mut Admission) {
        self.status = Some(NamespaceStatus { phase: Some("Active".into()), ..Default::default() });
    }

    fn field(&self, _: &str) -> Option<&str> {
        self.status.as_ref()?.phase.as_deref()
    }
}

impl Kind for ConfigMap {
    const ID: ResourceId = ResourceId::ConfigMap;

    fn validate_change(&mut self, old: &Self, problems: &mut Problems) {
        if old.immutable == Some(true)
            && (&self.data, &self.binary_data, self.immutable) != (&old.data, &old.binary_data, old.immutable)
        {
            problems.forbidden("data", FROZEN);
        }
    }
}

impl Kind for Secret {
    const ID: ResourceId = ResourceId::Secret;
    const SELECTABLE: &'static [&'static str] = &["type"];

    fn set_defaults(&mut self) {
        self.type_.get_or_insert_with(|| "Opaque".into());
        for (key, text) in self.string_data.take().into_iter().flatten() {
            self.data.get_or_insert_default().insert(key, ByteString(text.into_bytes()));
        }
    }

    fn validate_change(&mut self, old: &Self, problems: &mut Problems) {
        problems.immutable("type", &self.type_, &old.type_);
        if old.immutable == Some(true) && (&self.data, self.immutable) != (&old.data, old.immutable) {
            problems.forbidden("data", FROZEN);
        }
    }

    fn field(&self, _: &str) -> Option<&str> {
        self.type_.as_deref()
    }
}
