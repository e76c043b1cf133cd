//! Discovery with all groups in one document.

use serde_json::{Value, json};

use super::groups::{Group, Listing, Version};
use crate::http::Reply;

/// client-go tells this document from the legacy one by its media type alone.
const MEDIA_TYPE: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";

pub fn reply<'a>(groups: impl Iterator<Item = &'a Group>) -> Reply {
    let items: Vec<_> = groups.map(group).collect();
    let list = json!({"apiVersion": "apidiscovery.k8s.io/v2", "kind": "APIGroupDiscoveryList", "metadata": {}, "items": items});
    Reply::Document { media_type: MEDIA_TYPE, body: list.to_string().into() }
}

fn group(group: &Group) -> Value {
    let metadata = if group.name.is_empty() { json!({}) } else { json!({"name": group.name}) };
    json!({"metadata": metadata, "versions": group.versions.iter().map(version).collect::<Vec<_>>()})
}

fn version(version: &Version) -> Value {
    let resources: Vec<_> = version.listings.iter().map(|listing| resource(version, listing)).collect();
    json!({"version": version.name, "resources": resources, "freshness": "Current"})
}

fn resource(version: &Version, listing: &Listing) -> Value {
    let response = |kind: &str, foreign: Option<(&str, &str)>| {
        let (group, version) = foreign.unwrap_or((version.group(), &version.name));
        json!({"group": group, "version": version, "kind": kind})
    };
    let subresources = listing.subresources.iter().map(
        |part| json!({"subresource": part.name, "responseKind": response(&part.kind, part.foreign), "verbs": part.verbs}),
    );
    json!({
        "resource": listing.plural,
        "responseKind": response(&listing.kind, None),
        "scope": if listing.namespaced { "Namespaced" } else { "Cluster" },
        "singularResource": listing.singular,
        "verbs": listing.verbs,
        "shortNames": listing.short_names,
        "categories": listing.categories,
        "subresources": subresources.collect::<Vec<_>>(),
    })
}
