//! A write, as webhooks and policies are told of it.

use std::sync::Arc;

use serde_json::{Value, json};

use super::calls::{Caller, WriteId};
use crate::api::{Commit, Object, Resource, ResourceId, rbac::User};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    Create,
    Update,
    UpdateStatus,
    Scale,
    Evict,
    Delete,
}

impl Operation {
    /// What rules call it, and its subresource.
    pub(super) fn spelled(self) -> (&'static str, &'static str) {
        match self {
            Self::Create => ("CREATE", ""),
            Self::Update => ("UPDATE", ""),
            Self::UpdateStatus => ("UPDATE", "status"),
            Self::Scale => ("UPDATE", "scale"),
            Self::Evict => ("CREATE", "eviction"),
            Self::Delete => ("DELETE", ""),
        }
    }
}

pub struct Review {
    pub(in crate::api) resource: Arc<Resource>,
    pub(super) operation: Operation,
    pub(super) namespace: String,
    pub(super) name: String,
    pub(super) object: Value,
    pub old: Value,
    user: User,
    is_dry_run: bool,
    pub(super) id: WriteId,
    /// How many webhooks it has been put to.
    pub(super) asked: usize,
}

impl Review {
    pub(super) fn new(
        caller: &Caller,
        resource: Arc<Resource>,
        operation: Operation,
        object: &dyn Object,
        old: Option<&dyn Object>,
        commit: Commit,
    ) -> Self {
        let user = caller.user_info();
        // A Namespace counts as being in itself.
        let namespace = if resource.id == ResourceId::Namespace { object.name() } else { object.namespace() };
        let version = old.and_then(|old| old.meta().resource_version.as_deref());
        let what =
            format!("{} {operation:?} {resource} {namespace}/{} {version:?}", user.username, object.name_or_prefix());
        Self {
            id: WriteId { client: caller.client(), what },
            namespace: namespace.into(),
            name: object.name().into(),
            object: Value::Null,
            old: old.map_or(Value::Null, |old| resource.present(old.to_value())),
            is_dry_run: commit == Commit::DryRun,
            asked: 0,
            resource,
            operation,
            user,
        }
    }

    /// One of its two objects, for somebody who has asked for this version.
    pub(super) fn shown(&self, object: &Value, version: &Resource) -> Value {
        let mut object = object.clone();
        if version.is_custom() && object["kind"] == *version.kind {
            object["apiVersion"] = version.api_version().into();
        }
        object
    }

    /// An `AdmissionRequest`, without its uid and its objects.
    pub(super) fn request(&self, version: &Resource) -> Value {
        let (operation, part) = self.operation.spelled();
        let kind = |of: &Resource| match self.operation {
            Operation::Scale => json!({"group": "autoscaling", "version": "v1", "kind": "Scale"}),
            Operation::Evict => json!({"group": "policy", "version": "v1", "kind": "Eviction"}),
            _ => json!({"group": of.group, "version": of.version, "kind": of.kind}),
        };
        let resource = |of: &Resource| json!({"group": of.group, "version": of.version, "resource": of.plural});
        let options = format!("{}{}Options", &operation[..1], operation[1..].to_lowercase());
        let mut request = json!({
            "kind": kind(version), "resource": resource(version),
            "requestKind": kind(&self.resource), "requestResource": resource(&self.resource),
            "operation": operation, "userInfo": self.user, "dryRun": self.is_dry_run,
            "options": {"apiVersion": "meta.k8s.io/v1", "kind": options},
        });
        let texts = [
            ("name", &*self.name),
            ("namespace", &self.namespace),
            ("subResource", part),
            ("requestSubResource", part),
        ];
        texts.into_iter().filter(|(_, text)| !text.is_empty()).for_each(|(field, text)| request[field] = text.into());
        request
    }
}
