//! Tables: what `kubectl get` prints. The server chooses the columns and fills in the cells.

mod age;
mod cluster;
mod column;
mod custom;
mod network;
mod path;
mod pod;
mod row;
mod storage;
mod workload;

pub use row::plain;
use serde_json::{Value, json};
use shakedown_ports::Clock;

use self::{column::Column, custom::CustomColumn, row::Row};
use super::{
    call::Call,
    partial::{META_VERSION, metadata_of},
};
use crate::api::{Api, ApiError, Result};

pub struct Table {
    columns: &'static [Column],
    custom_columns: Vec<CustomColumn>,
    attachment: Attachment,
    is_of_list: bool,
    clock: Clock,
}

/// Whether a table names its columns. In a watch, only the first does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Heading {
    Sent,
    Omitted,
}

/// How much of its object goes with each row.
#[derive(Clone, Copy)]
enum Attachment {
    None,
    Metadata,
    Object,
}

impl Table {
    pub fn of(api: &Api, call: &Call) -> Result<Self> {
        let attachment = match call.text("includeObject") {
            Some("None") => Attachment::None,
            Some("Metadata") | None => Attachment::Metadata,
            Some("Object") => Attachment::Object,
            Some(other) => {
                return Err(ApiError::bad_request(format_args!(
                    "Unable to convert to Table as requested: includeObject: Invalid value: {other:?}: must be \
                     'Metadata', 'Object', 'None', or empty"
                )));
            }
        };
        let resource = &call.resource;
        let (columns, custom_columns) = match call.subresource.as_deref() {
            Some("scale") => (workload::SCALES, Vec::new()),
            _ if resource.is_custom() => (&[column::NAME][..], CustomColumn::all(api, resource)?),
            _ => (columns_of(&resource.group, &resource.plural), Vec::new()),
        };
        let is_of_list = call.is_answered_with_a_list();
        Ok(Self { columns, custom_columns, attachment, is_of_list, clock: api.admission.clock })
    }

    pub fn show(&self, whole: &Value, heading: Heading) -> Value {
        let (metadata, objects) = match whole["items"].as_array().filter(|_| self.is_of_list) {
            Some(items) => (whole["metadata"].clone(), &items[..]),
            None => (json!({"resourceVersion": whole["metadata"]["resourceVersion"]}), std::slice::from_ref(whole)),
        };
        let definitions = (heading == Heading::Sent).then(|| {
            let custom = self.custom_columns.iter().map(CustomColumn::definition);
            self.columns.iter().map(Column::definition).chain(custom).collect::<Vec<_>>()
        });
        let rows: Vec<_> = objects.iter().map(|object| self.row(object)).collect();
        json!({
            "apiVersion": META_VERSION, "kind": "Table", "metadata": metadata,
            "columnDefinitions": definitions, "rows": rows,
        })
    }

    fn row(&self, object: &Value) -> Value {
        let row = Row { object, now: self.clock.now() };
        let custom = self.custom_columns.iter().map(|column| column.cell(&row));
        let cells: Vec<_> = self.columns.iter().map(|column| column.cell(&row)).chain(custom).collect();
        let attached = match self.attachment {
            Attachment::None => Value::Null,
            Attachment::Metadata => metadata_of(object),
            Attachment::Object => object.clone(),
        };
        json!({"cells": cells, "object": attached})
    }
}

fn columns_of(group: &str, plural: &str) -> &'static [Column] {
    match (group, plural) {
        ("", "configmaps") => storage::CONFIG_MAPS,
        ("", "endpoints") => network::ENDPOINTS,
        ("" | "events.k8s.io", "events") => cluster::EVENTS,
        ("", "namespaces") => cluster::NAMESPACES,
        ("", "nodes") => cluster::NODES,
        ("", "persistentvolumeclaims") => storage::PVCS,
        ("", "persistentvolumes") => storage::VOLUMES,
        ("", "pods") => pod::PODS,
        ("", "resourcequotas") => cluster::QUOTAS,
        ("", "secrets") => storage::SECRETS,
        ("", "serviceaccounts") => cluster::SERVICE_ACCOUNTS,
        ("", "services") => network::SERVICES,
        ("apps", "controllerrevisions") => workload::REVISIONS,
        ("apps", "daemonsets") => workload::DAEMON_SETS,
        ("apps", "deployments") => workload::DEPLOYMENTS,
        ("apps", "replicasets") => workload::REPLICA_SETS,
        ("apps", "statefulsets") => workload::STATEFUL_SETS,
        ("batch", "cronjobs") => workload::CRON_JOBS,
        ("batch", "jobs") => workload::JOBS,
        ("coordination.k8s.io", "leases") => cluster::LEASES,
        ("discovery.k8s.io", "endpointslices") => network::SLICES,
        ("networking.k8s.io", "ingresses") => network::INGRESSES,
        ("networking.k8s.io", "networkpolicies") => network::POLICIES,
        ("policy", "poddisruptionbudgets") => workload::PDBS,
        ("rbac.authorization.k8s.io", "clusterrolebindings" | "rolebindings") => cluster::BINDINGS,
        ("scheduling.k8s.io", "priorityclasses") => cluster::PRIORITIES,
        ("storage.k8s.io", "storageclasses") => storage::CLASSES,
        _ => column::PLAIN,
    }
}
