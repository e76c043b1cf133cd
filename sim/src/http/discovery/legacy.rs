//! Discovery with one document for each group and each version.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{
    APIGroup, APIGroupList, APIResource, APIResourceList, APIVersions, GroupVersionForDiscovery,
};
use serde_json::{Value, json};

use super::groups::{Group, Listing, Version};

pub fn core_versions() -> Value {
    json!(APIVersions { versions: vec!["v1".into()], ..Default::default() })
}

pub fn group_list<'a>(groups: impl Iterator<Item = &'a Group>) -> Value {
    json!(APIGroupList { groups: groups.map(summary).collect() })
}

pub fn group(group: &Group) -> Value {
    json!(summary(group))
}

fn summary(group: &Group) -> APIGroup {
    let name = |version: &Version| GroupVersionForDiscovery {
        group_version: version.qualified.clone(),
        version: version.name.clone(),
    };
    APIGroup {
        name: group.name.clone(),
        preferred_version: group.versions.first().map(name),
        versions: group.versions.iter().map(name).collect(),
        ..Default::default()
    }
}

pub fn resource_list(version: &Version) -> Value {
    let resources = version.listings.iter().flat_map(entries).collect();
    json!(APIResourceList { group_version: version.qualified.clone(), resources })
}

/// The resource, and then each of its subresources.
fn entries(listing: &Listing) -> Vec<APIResource> {
    let entry = |name, kind, verbs: &[&str]| APIResource {
        name,
        kind,
        namespaced: listing.namespaced,
        verbs: verbs.iter().map(|verb| (*verb).into()).collect(),
        ..Default::default()
    };
    let unless_empty = |names: &[String]| (!names.is_empty()).then(|| names.to_vec());
    let mut entries = vec![APIResource {
        singular_name: listing.singular.clone(),
        short_names: unless_empty(&listing.short_names),
        categories: unless_empty(&listing.categories),
        ..entry(listing.plural.clone(), listing.kind.clone(), &listing.verbs)
    }];
    entries.extend(listing.subresources.iter().map(|part| APIResource {
        group: part.foreign.map(|(group, _)| group.into()),
        version: part.foreign.map(|(_, version)| version.into()),
        ..entry(format!("{}/{}", listing.plural, part.name), part.kind.clone(), &part.verbs)
    }));
    entries
}
