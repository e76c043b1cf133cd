//! Resources arranged by group and version, with the names that people call each.

use std::{cmp::Reverse, collections::BTreeMap, sync::Arc};

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use serde_json::{Value, json};

use crate::api::{Api, ApiError, Resource, Result};

/// In the order in which a real server lists them.
const CUSTOM_VERBS: [&str; 8] = ["delete", "deletecollection", "get", "list", "patch", "create", "update", "watch"];

pub struct Group {
    pub name: String,
    /// The preferred one is first.
    pub versions: Vec<Version>,
}

pub struct Version {
    pub name: String,
    /// With the group, as in `apps/v1`.
    pub qualified: String,
    pub listings: Vec<Listing>,
}

pub struct Listing {
    pub plural: String,
    pub singular: String,
    pub kind: String,
    pub namespaced: bool,
    pub verbs: Vec<&'static str>,
    pub short_names: Vec<String>,
    pub categories: Vec<String>,
    pub subresources: Vec<Subresource>,
    /// That of a custom resource.
    pub crd: Option<Arc<CustomResourceDefinition>>,
    pub is_custom: bool,
}

pub struct Subresource {
    pub name: &'static str,
    pub kind: String,
    /// The group and version of the kind, unless they are the resource's own.
    pub foreign: Option<(&'static str, &'static str)>,
    pub verbs: Vec<&'static str>,
}

/// The groups that CRDs have added. None can be a stock group.
pub fn custom(api: &Api) -> Vec<Group> {
    let mut tree: BTreeMap<&str, BTreeMap<&str, Version>> = BTreeMap::new();
    for resource in api.registry.all().filter(|resource| resource.is_custom()) {
        let version = tree.entry(&resource.group).or_default().entry(&resource.version).or_insert_with(|| Version {
            name: resource.version.clone(),
            qualified: resource.api_version(),
            listings: Vec::new(),
        });
        version.listings.push(Listing::of_custom(api, resource));
        version.listings.sort_by(|one, other| one.plural.cmp(&other.plural));
    }
    let group = |(name, versions): (&str, BTreeMap<&str, Version>)| {
        let mut versions: Vec<_> = versions.into_values().collect();
        versions.sort_by_key(|version| Reverse(kube::core::Version::parse(&version.name).priority()));
        Group { name: name.into(), versions }
    };
    tree.into_iter().map(group).collect()
}

pub fn named<'a>(mut groups: impl Iterator<Item = &'a Group>, name: &str) -> Result<&'a Group> {
    groups.find(|group| group.name == name).ok_or_else(ApiError::no_such_path)
}

pub fn version<'a>(groups: impl Iterator<Item = &'a Group>, group: &str, name: &str) -> Result<&'a Version> {
    named(groups, group)?.versions.iter().find(|version| version.name == name).ok_or_else(ApiError::no_such_path)
}

impl Version {
    pub fn group(&self) -> &str {
        self.qualified.split_once('/').map_or("", |(group, _)| group)
    }
}

impl Listing {
    /// It may have megabytes, so it is made only for a call that shows it.
    pub fn schema(&self, version: &Version) -> Option<Value> {
        let own = self.crd.as_ref()?.spec.versions.iter().find(|own| own.name == version.name)?;
        Some(json!(own.schema.as_ref()?.open_api_v3_schema))
    }

    fn of_custom(api: &Api, resource: &Resource) -> Self {
        let crd = api.crd_of(resource);
        let names = crd.spec.names.clone();
        let part = |name, kind: &str, foreign| Subresource {
            name,
            kind: kind.into(),
            foreign,
            verbs: vec!["get", "patch", "update"],
        };
        let scale = resource.scale.is_some().then(|| part("scale", "Scale", Some(("autoscaling", "v1"))));
        let status = resource.has_status.then(|| part("status", &resource.kind, None));
        Self {
            plural: resource.plural.clone(),
            singular: names.singular.filter(|name| !name.is_empty()).unwrap_or_else(|| resource.kind.to_lowercase()),
            kind: resource.kind.clone(),
            namespaced: resource.namespaced,
            verbs: CUSTOM_VERBS.into(),
            short_names: names.short_names.unwrap_or_default(),
            categories: names.categories.unwrap_or_default(),
            subresources: scale.into_iter().chain(status).collect(),
            crd: Some(crd),
            is_custom: true,
        }
    }
}
