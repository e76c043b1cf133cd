//! Custom resources and their definitions.

use std::any::Any;

use k8s_openapi::{
    apiextensions_apiserver::pkg::apis::apiextensions::v1::{
        CustomResourceDefinition, CustomResourceDefinitionCondition, CustomResourceDefinitionStatus,
    },
    apimachinery::pkg::apis::meta::v1::ObjectMeta,
};
use serde::{Deserialize, Serialize, de::Error as _};
use serde_json::{Map, Value, json};

use crate::api::{
    Admission, Kind, Object, Part, Problems, Resource, ResourceId,
    catalogue::ScalePaths,
    object::spec_and_status,
    schema::{self, Schema},
};

const ENVELOPE: [&str; 3] = ["apiVersion", "kind", "metadata"];

impl Kind for CustomResourceDefinition {
    const ID: ResourceId = ResourceId::Definition;
    const HAS_GENERATION: bool = true;
    spec_and_status!();

    fn admit(&mut self, admission: &mut Admission) {
        let condition = |name: &str| CustomResourceDefinitionCondition {
            type_: name.into(),
            status: "True".into(),
            last_transition_time: Some(admission.clock.stamp()),
            ..Default::default()
        };
        #[allow(clippy::needless_update, reason = "later Kubernetes versions add fields")]
        let status = CustomResourceDefinitionStatus {
            accepted_names: Some(self.spec.names.clone()),
            conditions: Some(vec![condition("NamesAccepted"), condition("Established")]),
            stored_versions: Some(self.spec.versions.iter().map(|version| version.name.clone()).collect()),
            ..Default::default()
        };
        self.status = Some(status);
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
        if spec.versions.is_empty() {
            problems.required("spec.versions");
        }
        problems.not_modelled_if(spec.versions.len() > 1, "definitions with several versions");
        problems.not_modelled_if(spec.versions.iter().any(|version| !version.served), "versions that are not served");
        problems.not_modelled_if(
            spec.versions.iter().any(|version| version.selectable_fields.is_some()),
            "selectable fields",
        );
        problems.not_modelled_if(spec.group.ends_with(".k8s.io"), "definitions in Kubernetes' own groups");
        for version in &spec.versions {
            match version.schema.as_ref().and_then(|given| given.open_api_v3_schema.as_ref()) {
                Some(given) => {
                    if let Some(rule) = schema::unenforced_rule(&json!(given)) {
                        problems.not_modelled_if(true, &format!("the schema rule {rule}"));
                    }
                }
                None => problems.required("spec.versions.schema.openAPIV3Schema"),
            }
        }
    }

    fn validate_change(&mut self, old: &Self, problems: &mut Problems) {
        problems.immutable("spec.scope", &self.spec.scope, &old.spec.scope);
        problems.immutable("spec.names.kind", &self.spec.names.kind, &old.spec.names.kind);
        let version = |definition: &Self| definition.spec.versions.first().map(|version| version.name.clone());
        problems.not_modelled_if(version(self) != version(old), "changing a definition's version");
    }
}

/// The resource that a definition brings into being.
pub fn served_by(definition: &CustomResourceDefinition) -> Option<Resource> {
    let spec = &definition.spec;
    let version = spec.versions.first()?;
    let subresources = version.subresources.clone().unwrap_or_default();
    Some(Resource {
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
        selectable: &[],
        decoder: decode,
        schema: Schema::read(&json!(version.schema.as_ref()?.open_api_v3_schema)),
    })
}

/// Prunes and defaults the object, if it is a custom one.
pub fn shape(resource: &Resource, object: &mut dyn Object) {
    if let Some(custom) = (object as &mut dyn Any).downcast_mut::<Custom>() {
        resource.schema.shape(&mut custom.content);
        // These are held apart, and a default must not bring in a second copy.
        custom.content.retain(|name, _| !ENVELOPE.contains(&name.as_str()));
    }
}

/// Holds the object to its schema, if it is a custom one.
pub fn check(resource: &Resource, object: &mut dyn Object, problems: &mut Problems) {
    let Some(custom) = (object as &mut dyn Any).downcast_mut::<Custom>() else { return };
    // The content is lent to the document, since a copy would cost more than the check.
    let mut fields = std::mem::take(&mut custom.content);
    let envelope = [json!(custom.api_version), json!(custom.kind), json!(custom.metadata)];
    fields.extend(ENVELOPE.map(String::from).into_iter().zip(envelope));
    let document = Value::Object(fields);
    resource.schema.check(&document, problems);
    if let Value::Object(mut fields) = document {
        ENVELOPE.into_iter().for_each(|name| drop(fields.remove(name)));
        custom.content = fields;
    }
}

#[derive(Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
struct Custom {
    api_version: String,
    kind: String,
    metadata: ObjectMeta,
    #[serde(flatten)]
    content: Map<String, Value>,
    /// Whether `status` is written only through its subresource.
    #[serde(skip)]
    separate_status: bool,
}

fn decode(resource: &Resource, json: &[u8]) -> serde_json::Result<Box<dyn Object>> {
    let mut content: Map<String, Value> = serde_json::from_slice(json)?;
    let mut text =
        |name| String::deserialize(content.remove(name).ok_or_else(|| serde_json::Error::missing_field(name))?);
    let (api_version, kind) = (text("apiVersion")?, text("kind")?);
    let metadata = content.remove("metadata").map(ObjectMeta::deserialize).transpose()?.unwrap_or_default();
    let object = Custom { api_version, kind, metadata, content, separate_status: resource.has_status };
    if object.kind != resource.kind || object.api_version != resource.api_version() {
        return Err(serde_json::Error::custom(format_args!("the body is a {} of {}", object.kind, object.api_version)));
    }
    Ok(Box::new(object))
}

impl Custom {
    fn set_status(&mut self, status: Option<Value>) {
        self.content.remove("status");
        self.content.extend(status.filter(|status| !status.is_null()).map(|status| ("status".into(), status)));
    }
}

impl Object for Custom {
    fn meta(&self) -> &ObjectMeta {
        &self.metadata
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.metadata
    }

    fn write_json(&self, out: &mut Vec<u8>) {
        // It was read from JSON, and a vector takes any write.
        let _ = serde_json::to_writer(out, self);
    }

    fn duplicate(&self) -> Box<dyn Object> {
        Box::new(self.clone())
    }

    fn same_as(&self, other: &dyn Object) -> bool {
        other.downcast() == Some(self)
    }

    fn prepare_create(&mut self, _: &mut Admission, _: &mut Problems) {
        self.metadata.generation = Some(1);
        if self.separate_status {
            self.set_status(None);
        }
    }

    fn prepare_update(&mut self, old: &dyn Object, part: Part, _: &mut Problems) -> bool {
        let Some(old) = old.downcast::<Self>() else { return false };
        if part == Part::Status {
            let status = self.content.remove("status");
            self.clone_from(old);
            self.set_status(status);
            return false;
        }
        if self.separate_status {
            self.set_status(old.content.get("status").cloned());
        }
        self.content != old.content
    }
}
