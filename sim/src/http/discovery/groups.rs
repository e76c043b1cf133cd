//! The catalogue arranged by group and version, with the names that people call each resource.

use std::{cmp::Reverse, collections::BTreeMap};

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use serde_json::{Value, json};

use crate::api::{Api, ApiError, Key, Resource, ResourceId, Result};

/// The groups of a real server, in its order. A name that two groups share, such as `events`, means the first.
const REAL_GROUPS: &[&str] = &[
    "",
    "apiregistration.k8s.io",
    "apps",
    "events.k8s.io",
    "authentication.k8s.io",
    "authorization.k8s.io",
    "autoscaling",
    "batch",
    "certificates.k8s.io",
    "networking.k8s.io",
    "policy",
    "rbac.authorization.k8s.io",
    "storage.k8s.io",
    "admissionregistration.k8s.io",
    "apiextensions.k8s.io",
    "scheduling.k8s.io",
    "coordination.k8s.io",
    "node.k8s.io",
    "discovery.k8s.io",
    "resource.k8s.io",
    "flowcontrol.apiserver.k8s.io",
];

const VERBS: [&str; 8] = ["create", "delete", "deletecollection", "get", "list", "patch", "update", "watch"];
/// A real server lists the same verbs in another order for a custom resource.
const CUSTOM_VERBS: [&str; 8] = ["delete", "deletecollection", "get", "list", "patch", "create", "update", "watch"];

pub struct Group<'a> {
    pub name: &'a str,
    /// The preferred one is first.
    pub versions: Vec<Version<'a>>,
}

pub struct Version<'a> {
    pub name: &'a str,
    /// With the group, as in `apps/v1`.
    pub qualified: String,
    pub listings: Vec<Listing<'a>>,
}

pub struct Listing<'a> {
    pub resource: &'a Resource,
    pub singular: String,
    pub short_names: Vec<String>,
    pub categories: Vec<String>,
    /// That of a custom resource.
    pub schema: Option<Value>,
}

pub struct Subresource {
    pub name: &'static str,
    pub kind: String,
    /// The group and version of the kind, unless they are the resource's own.
    pub foreign: Option<(&'static str, &'static str)>,
    pub verbs: &'static [&'static str],
}

impl<'a> Group<'a> {
    pub fn all(api: &'a Api) -> Vec<Self> {
        let mut tree: BTreeMap<&str, BTreeMap<&str, Version<'_>>> = BTreeMap::new();
        for resource in api.catalogue.all() {
            let resource: &Resource = resource;
            let version = tree.entry(&resource.group).or_default().entry(&resource.version).or_insert_with(|| {
                Version { name: &resource.version, qualified: resource.api_version(), listings: Vec::new() }
            });
            version.listings.push(Listing::of(api, resource));
            version.listings.sort_by_key(|listing| listing.resource.plural.as_str());
        }
        let mut groups = Vec::new();
        for (name, versions) in tree {
            let mut versions: Vec<_> = versions.into_values().collect();
            versions.sort_by_key(|version| Reverse(kube::core::Version::parse(version.name).priority()));
            groups.push(Self { name, versions });
        }
        groups.sort_by_key(|group| REAL_GROUPS.iter().position(|real| *real == group.name).unwrap_or(usize::MAX));
        groups
    }
}

pub fn named<'a>(groups: &'a [Group<'a>], name: &str) -> Result<&'a Group<'a>> {
    groups.iter().find(|group| group.name == name).ok_or_else(|| {
        if REAL_GROUPS.contains(&name) {
            ApiError::not_modelled(format_args!("the API group {name}"))
        } else {
            ApiError::no_such_path()
        }
    })
}

pub fn version<'a>(groups: &'a [Group<'a>], group: &str, name: &str) -> Result<&'a Version<'a>> {
    named(groups, group)?.versions.iter().find(|version| version.name == name).ok_or_else(ApiError::no_such_path)
}

impl<'a> Listing<'a> {
    fn of(api: &Api, resource: &'a Resource) -> Self {
        let owned = |names: &[&str]| names.iter().map(|name| (*name).to_owned()).collect();
        let (short_names, categories) = nicknames(&resource.group, &resource.plural);
        let mut listing = Self {
            resource,
            singular: resource.kind.to_lowercase(),
            short_names: owned(short_names),
            categories: owned(categories),
            schema: None,
        };
        if let Some(definition) = api.get::<CustomResourceDefinition>(&Key::global(&resource.to_string())) {
            let names = definition.spec.names.clone();
            let version = definition.spec.versions.iter().find(|version| version.name == resource.version);
            listing.singular = names.singular.filter(|name| !name.is_empty()).unwrap_or(listing.singular);
            listing.short_names = names.short_names.unwrap_or_default();
            listing.categories = names.categories.unwrap_or_default();
            listing.schema = version.and_then(|version| Some(json!(version.schema.as_ref()?.open_api_v3_schema)));
        }
        listing
    }

    pub fn verbs(&self) -> Vec<&'static str> {
        if self.resource.id == ResourceId::Review {
            return vec!["create"];
        }
        let mut verbs = Vec::from(if self.resource.is_custom() { CUSTOM_VERBS } else { VERBS });
        verbs.retain(|verb| *verb != "deletecollection" || self.resource.id != ResourceId::Namespace);
        verbs
    }

    pub fn subresources(&self) -> impl Iterator<Item = Subresource> {
        let Resource { id, kind, scale, has_status, .. } = self.resource;
        let part = |name, kind: &str, foreign, verbs| Subresource { name, kind: kind.into(), foreign, verbs };
        let edits: &[&str] = &["get", "patch", "update"];
        let parts = [
            (*id == ResourceId::Pod).then(|| part("eviction", "Eviction", Some(("policy", "v1")), &["create"][..])),
            scale.is_some().then(|| part("scale", "Scale", Some(("autoscaling", "v1")), edits)),
            has_status.then(|| part("status", kind, None, edits)),
        ];
        parts.into_iter().flatten()
    }
}

/// The short names and the categories of a built-in resource.
fn nicknames(group: &str, plural: &str) -> (&'static [&'static str], &'static [&'static str]) {
    match (group, plural) {
        ("", "configmaps") => (&["cm"], &[]),
        ("", "endpoints") => (&["ep"], &[]),
        ("" | "events.k8s.io", "events") => (&["ev"], &[]),
        ("", "limitranges") => (&["limits"], &[]),
        ("", "namespaces") => (&["ns"], &[]),
        ("", "nodes") => (&["no"], &[]),
        ("", "persistentvolumeclaims") => (&["pvc"], &[]),
        ("", "persistentvolumes") => (&["pv"], &[]),
        ("", "pods") => (&["po"], &["all"]),
        ("", "resourcequotas") => (&["quota"], &[]),
        ("", "serviceaccounts") => (&["sa"], &[]),
        ("", "services") => (&["svc"], &["all"]),
        ("apiextensions.k8s.io", "customresourcedefinitions") => (&["crd", "crds"], &["api-extensions"]),
        ("apps", "deployments") => (&["deploy"], &["all"]),
        ("apps", "replicasets") => (&["rs"], &["all"]),
        ("apps", "statefulsets") => (&["sts"], &["all"]),
        ("batch", "cronjobs") => (&["cj"], &["all"]),
        ("batch", "jobs") => (&[], &["all"]),
        ("networking.k8s.io", "ingresses") => (&["ing"], &[]),
        ("networking.k8s.io", "networkpolicies") => (&["netpol"], &[]),
        ("policy", "poddisruptionbudgets") => (&["pdb"], &[]),
        ("scheduling.k8s.io", "priorityclasses") => (&["pc"], &[]),
        ("storage.k8s.io", "storageclasses") => (&["sc"], &[]),
        _ => (&[], &[]),
    }
}
