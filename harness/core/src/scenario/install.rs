//! The operator's own place in the cluster: its Deployment and its ServiceAccount.

use derive_more::Display;
use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::{Manifest, Manifests};
use crate::parse::ParseError;

/// On a pod of the operator's, the command that an upgrade has it run, in JSON.
pub const COMMAND_ANNOTATION: &str = "shakedown.dev/command";
const DEFAULT_CONTAINER: &str = "kubectl.kubernetes.io/default-container";

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a map with name, and perhaps namespace and container")]
pub struct DeploymentKeys {
    /// That of a Deployment under `manifests`.
    name: String,
    /// Needed only if several have that name.
    namespace: Option<String>,
    /// The one that the program stands for, if there are several.
    container: Option<String>,
}

/// A Deployment in whose pods the operator's program runs.
#[derive(Clone, Debug)]
pub struct OperatorDeployment {
    pub namespace: String,
    pub name: String,
    pub container: String,
}

impl OperatorDeployment {
    pub fn has(&self, pod: &Pod) -> bool {
        let is_its_set = |name: &str| {
            let hash = name.strip_prefix(&self.name).and_then(|rest| rest.strip_prefix('-'));
            hash.is_some() && hash == pod.labels().get("pod-template-hash").map(String::as_str)
        };
        pod.metadata.namespace.as_ref() == Some(&self.namespace)
            && pod.owner_references().iter().any(|owner| owner.kind == "ReplicaSet" && is_its_set(&owner.name))
    }

    fn of(manifest: &Manifest, container: &Value) -> Self {
        Self {
            namespace: namespace_of(manifest).into(),
            name: manifest.name.clone(),
            container: name_of(container).into(),
        }
    }
}

fn namespace_of(manifest: &Manifest) -> &str {
    manifest.namespace().unwrap_or("default")
}

fn name_of(container: &Value) -> &str {
    container["name"].as_str().unwrap_or_default()
}

fn containers_of(deployment: &Manifest) -> &[Value] {
    deployment.object["spec"]["template"]["spec"]["containers"].as_array().map_or(&[], Vec::as_slice)
}

/// The one object of this kind and name.
fn find<'a>(
    manifests: &'a Manifests,
    kind: &str,
    namespace: Option<&str>,
    name: &str,
) -> Result<&'a Manifest, ParseError> {
    let all = || manifests.iter().filter(|manifest| manifest.kind.kind == kind);
    let mut named = all().filter(|one| one.name == name && namespace.is_none_or(|wanted| wanted == namespace_of(one)));
    let Some(first) = named.next() else {
        let place = namespace.map(|namespace| format!(" in the namespace {namespace}")).unwrap_or_default();
        let error = ParseError::new(format_args!("`manifests` has no {kind} {name:?}{place}")).on_text(name);
        return Err(error.help("add the operator's install there").suggest(name, all().map(|one| &one.name)));
    };
    match named.find(|other| namespace_of(other) != namespace_of(first)) {
        Some(_) => {
            Err(ParseError::new(format_args!("several namespaces have a {kind} {name:?}")).help("give its namespace"))
        }
        None => Ok(first),
    }
}

impl DeploymentKeys {
    /// The one that they name, and then any other that runs the same image, as a webhook's own Deployment does.
    pub(super) fn resolve(&self, manifests: &Manifests) -> Result<Vec<OperatorDeployment>, ParseError> {
        let named = find(manifests, "Deployment", self.namespace.as_deref(), &self.name)?;
        let (containers, template) = (containers_of(named), &named.object["spec"]["template"]);
        let wanted = self.container.as_deref().or(template["metadata"]["annotations"][DEFAULT_CONTAINER].as_str());
        let container = match (wanted, containers) {
            (None, [only]) => Some(only),
            _ => containers.iter().find(|container| Some(name_of(container)) == wanted),
        };
        let container = container.ok_or_else(|| {
            let names = containers.iter().map(name_of).collect::<Vec<_>>().join(", ");
            ParseError::new(format_args!("the containers of {named} are: {names}"))
                .help("name one of them in `container`")
        })?;
        let others = manifests.iter().filter(|other| other.kind.kind == "Deployment" && !std::ptr::eq(*other, named));
        let alike = others.filter_map(|other| {
            let same = containers_of(other).iter().find(|own| own["image"] == container["image"])?;
            Some(OperatorDeployment::of(other, same))
        });
        Ok([OperatorDeployment::of(named, container)].into_iter().chain(alike).collect())
    }
}

/// A ServiceAccount.
#[derive(Clone, Debug, Display)]
#[display("{namespace}/{name}")]
pub struct Account {
    pub namespace: String,
    pub name: String,
}

impl Account {
    /// From `NAME` or `NAMESPACE/NAME`. Every namespace has `default`.
    pub(super) fn resolve(text: &str, manifests: &Manifests) -> Result<Self, ParseError> {
        let (namespace, name) = text.split_once('/').map_or((None, text), |(namespace, name)| (Some(namespace), name));
        let namespace = match name {
            "default" => namespace.unwrap_or("default"),
            _ => namespace_of(find(manifests, "ServiceAccount", namespace, name)?),
        };
        Ok(Self { namespace: namespace.into(), name: name.into() })
    }

    pub fn of(pod: &Pod) -> Self {
        let named =
            pod.spec.as_ref().and_then(|spec| spec.service_account_name.as_ref().or(spec.service_account.as_ref()));
        Self { namespace: pod.namespace().unwrap_or_default(), name: named.map_or("default", String::as_str).into() }
    }

    /// What RBAC knows it as.
    pub fn user(&self) -> String {
        format!("system:serviceaccount:{}:{}", self.namespace, self.name)
    }
}
