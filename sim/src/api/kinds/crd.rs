//! CustomResourceDefinitions.

use std::sync::Arc;

use k8s_openapi::{
    apiextensions_apiserver::pkg::apis::apiextensions::v1::{
        CustomResourceConversion, CustomResourceDefinition, CustomResourceDefinitionCondition,
        CustomResourceDefinitionVersion,
    },
    apimachinery::pkg::apis::meta::v1::Time,
};
use serde_json::{Value, json};

use super::{custom, omit_zero, storage::protect};
use crate::api::{
    Admission, Api, ApiError, Key, Kind, Object, OrBug, Problems, Resource, ResourceId, Result,
    object::spec_and_status,
    resource::ScalePaths,
    schema::{self, Schema},
};

/// Holds a deleted CRD until its objects have gone.
pub const CLEAN_UP_FINALIZER: &str = "customresourcecleanup.apiextensions.k8s.io";
const APPROVAL: &str = "api-approved.kubernetes.io";
const STOCK_GROUPS: &str = "admissionregistration apiextensions apiregistration authentication authorization certificates \
    coordination discovery events flowcontrol.apiserver networking node rbac.authorization resource scheduling storage";

fn add_condition(crd: &mut CustomResourceDefinition, [name, reason, message]: [&str; 3], now: Time) {
    #[allow(clippy::needless_update, reason = "later Kubernetes versions add fields")]
    let condition = CustomResourceDefinitionCondition {
        type_: name.into(),
        status: "True".into(),
        reason: Some(reason.into()),
        message: Some(message.into()),
        last_transition_time: Some(now),
        ..Default::default()
    };
    crd.status.get_or_insert_default().conditions.get_or_insert_default().push(condition);
}

fn accept(crd: &mut CustomResourceDefinition) {
    let status = crd.status.get_or_insert_default();
    status.accepted_names = Some(crd.spec.names.clone());
    let stored = status.stored_versions.get_or_insert_default();
    if let Some(version) = crd.spec.versions.iter().find(|version| version.storage && !stored.contains(&version.name)) {
        stored.push(version.name.clone());
    }
}

pub fn begin_deletion(crd: &mut CustomResourceDefinition, now: Time) {
    protect(&mut crd.metadata, CLEAN_UP_FINALIZER);
    let message = "CustomResourceDefinition marked for deletion; CustomResource deletion will begin soon";
    add_condition(crd, ["Terminating", "InstanceDeletionPending", message], now);
}

fn schema_of(version: &CustomResourceDefinitionVersion) -> Value {
    json!(version.schema.as_ref().map(|given| &given.open_api_v3_schema))
}

impl Kind for CustomResourceDefinition {
    const ID: ResourceId = ResourceId::Crd;
    const HAS_GENERATION: bool = true;
    spec_and_status!();

    fn set_defaults(&mut self) {
        let names = &mut self.spec.names;
        omit_zero!(names: singular, list_kind, short_names, categories);
        names.singular.get_or_insert_with(|| names.kind.to_lowercase());
        names.list_kind.get_or_insert_with(|| format!("{}List", names.kind));
        self.spec.conversion.get_or_insert_with(|| CustomResourceConversion { strategy: "None".into(), webhook: None });
        let clients = self
            .spec
            .conversion
            .iter_mut()
            .filter_map(|conversion| conversion.webhook.as_mut()?.client_config.as_mut());
        clients.filter_map(|client| client.service.as_mut()).for_each(|service| _ = service.port.get_or_insert(443));
        for version in &mut self.spec.versions {
            omit_zero!(version: additional_printer_columns, selectable_fields);
        }
    }

    fn admit(&mut self, admission: &mut Admission) {
        self.status = None;
        accept(self);
        add_condition(self, ["NamesAccepted", "NoConflicts", "no conflicts found"], admission.clock.stamp());
        let established = ["Established", "InitialNamesAccepted", "the initial names have been accepted"];
        add_condition(self, established, admission.clock.stamp());
    }

    fn validate(&self, problems: &mut Problems) {
        let spec = &self.spec;
        if self.name() != format!("{}.{}", spec.names.plural, spec.group) {
            problems.invalid("metadata.name", self.name(), r#"must be spec.names.plural+"."+spec.group"#);
        }
        if !spec.group.contains('.') {
            problems.invalid("spec.group", &spec.group, "should be a domain with at least one dot");
        }
        problems.one_of("spec.scope", Some(&spec.scope), &["Cluster", "Namespaced"]);
        let names: Vec<_> = spec.versions.iter().map(|version| &version.name).collect();
        if spec.versions.iter().filter(|version| version.storage).count() != 1 {
            problems.invalid("spec.versions", &names, "must have exactly one version marked as storage version");
        }
        if names.iter().enumerate().any(|(at, name)| names[..at].contains(name)) {
            problems.invalid("spec.versions", &names, "must contain unique version names");
        }
        let stored = self.status.iter().flat_map(|status| status.stored_versions.iter().flatten());
        for (at, name) in stored.enumerate().filter(|(_, name)| !names.contains(name)) {
            problems.invalid(&format!("status.storedVersions[{at}]"), name, "missing from spec.versions");
        }
        if spec.conversion.as_ref().is_some_and(|given| given.strategy == "Webhook" && given.webhook.is_none()) {
            problems
                .required_because("spec.conversion.webhookClientConfig", "required when strategy is set to Webhook");
        }
        let is_protected =
            ["k8s.io", "kubernetes.io"].iter().any(|end| format!(".{}", spec.group).ends_with(&format!(".{end}")));
        if is_protected && self.annotation(APPROVAL).is_none() {
            let why = format!("protected groups must have approval annotation {APPROVAL:?}");
            problems.required_because(&format!("metadata.annotations[{APPROVAL}]"), &why);
        }
        let is_stock = spec.group.ends_with(".k8s.io")
            && STOCK_GROUPS.split(' ').any(|name| spec.group == format!("{name}.k8s.io"));
        problems.not_modelled_if(is_stock, "a CRD in a group that Kubernetes serves itself");
        // A real server holds a schema that all versions share in one place, and its errors name that.
        let is_shared = spec.versions.windows(2).all(|pair| pair[0].schema == pair[1].schema);
        for (at, schema) in spec.versions.iter().map(schema_of).enumerate() {
            let path = format!("spec.versions[{at}].schema.openAPIV3Schema");
            if schema.is_null() {
                problems.required(&path);
            } else if let Some(rule) = schema::unenforced_rule(&schema) {
                problems.not_modelled_if(true, &format!("the schema rule {rule}"));
            } else if !is_shared {
                schema::admit_rules(&schema, &path, problems);
            } else if at == 0 {
                schema::admit_rules(&schema, "spec.validation.openAPIV3Schema", problems);
            }
        }
    }

    fn validate_change(&mut self, old: &Self, problems: &mut Problems) {
        problems.immutable("spec.scope", &self.spec.scope, &old.spec.scope);
        problems.immutable("spec.names.kind", &self.spec.names.kind, &old.spec.names.kind);
        accept(self);
    }
}

/// The versions of the resource that a CRD brings into being, the storage version first.
pub fn served_by(crd: &CustomResourceDefinition) -> Vec<Resource> {
    let spec = &crd.spec;
    let mut versions: Vec<_> = spec.versions.iter().collect();
    versions.sort_by_key(|version| !version.storage);
    let resource = |version: &CustomResourceDefinitionVersion| {
        let subresources = version.subresources.clone().unwrap_or_default();
        let selectable = version.selectable_fields.iter().flatten();
        Resource {
            id: ResourceId::Custom(0),
            group: spec.group.clone(),
            version: version.name.clone(),
            kind: spec.names.kind.clone(),
            plural: spec.names.plural.clone(),
            namespaced: spec.scope == "Namespaced",
            has_status: subresources.status.is_some(),
            scale: subresources.scale.map(|scale| ScalePaths {
                desired: scale.spec_replicas_path.replace('.', "/"),
                actual: scale.status_replicas_path.replace('.', "/"),
                selector: scale.label_selector_path.map(|path| path.replace('.', "/")),
            }),
            decoder: custom::decode,
            schema: Schema::read(&schema_of(version)),
            selectable: selectable.map(|field| field.json_path.trim_start_matches('.').into()).collect(),
            held_as: None,
            is_converted: spec.conversion.as_ref().is_some_and(|conversion| conversion.strategy == "Webhook"),
            served: version.served,
        }
    };
    versions.into_iter().map(resource).collect()
}

impl Api {
    /// The CRD of a custom resource that is served.
    pub fn crd_of(&self, resource: &Resource) -> Arc<CustomResourceDefinition> {
        self.get(&Key::global(&resource.to_string())).or_bug("a custom resource is served only while it has a CRD")
    }

    pub(in crate::api) fn check_crd_stays(&self, resource: &Resource, name: &str) -> Result<()> {
        if resource.is_custom() && self.crd_of(resource).is_terminating() {
            let why = "create not allowed while custom resource definition is terminating";
            return Err(ApiError::forbidden(resource, name, why));
        }
        Ok(())
    }
}
