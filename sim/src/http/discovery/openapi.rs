//! As much OpenAPI as kubectl needs: how each kind is patched, and the schemas of custom resources.
//!
//! Told that a patch takes `fieldValidation`, kubectl leaves validation to the server. Given no schema for a built-in
//! kind, it works out strategic patches from the Go types that it was built with.

use http::{HeaderMap, header};
use serde_json::{Map, Value, json};

use super::{
    GIT_VERSION,
    groups::{Group, Listing, Version},
};
use crate::{
    api::patch,
    http::{Reply, accept::header_text, protobuf::wire},
};

const TITLE: &str = "Kubernetes";
const KIND_KEY: &str = "x-kubernetes-group-version-kind";

fn root(version: &Version) -> String {
    format!("{}/{}", if version.qualified == version.name { "api" } else { "apis" }, version.qualified)
}

pub fn index<'a>(groups: impl Iterator<Item = &'a Group>) -> Value {
    let roots = groups.flat_map(|group| &group.versions).map(root);
    let paths = roots.map(|root| (root.clone(), json!({"serverRelativeURL": format!("/openapi/v3/{root}")})));
    json!({"paths": paths.collect::<Map<_, _>>()})
}

pub fn v3(version: &Version) -> Value {
    let (mut paths, mut schemas) = (Map::new(), Map::new());
    for listing in version.listings.iter().filter(|listing| listing.verbs.contains(&"patch")) {
        let scope = if listing.namespaced { "namespaces/{namespace}/" } else { "" };
        paths.insert(format!("/{}/{scope}{}/{{name}}", root(version), listing.plural), path_item(version, listing));
        if let Some(Value::Object(mut schema)) = listing.schema(version) {
            schema.insert(KIND_KEY.into(), json!([kind_of(version, listing)]));
            let domain: Vec<_> = version.group().rsplit('.').collect();
            schemas.insert(format!("{}.{}.{}", domain.join("."), version.name, listing.kind), schema.into());
        }
    }
    json!({
        "openapi": "3.0.0",
        "info": {"title": TITLE, "version": GIT_VERSION},
        "paths": paths,
        "components": {"schemas": schemas},
    })
}

fn kind_of(version: &Version, listing: &Listing) -> Value {
    json!({"group": version.group(), "version": version.name, "kind": listing.kind})
}

fn path_item(version: &Version, listing: &Listing) -> Value {
    let parameter =
        |name, place| json!({"name": name, "in": place, "required": place == "path", "schema": {"type": "string"}});
    let in_path = ["name"].into_iter().chain(listing.namespaced.then_some("namespace"));
    let media_types =
        [patch::APPLY, patch::JSON, patch::MERGE].into_iter().chain((!listing.is_custom).then_some(patch::STRATEGIC));
    json!({
        "parameters": in_path.map(|name| parameter(name, "path")).collect::<Vec<_>>(),
        "patch": {
            "parameters": (["dryRun", "fieldManager", "fieldValidation"].map(|name| parameter(name, "query"))),
            "requestBody": {"content": media_types.map(|name| (name.into(), json!({}))).collect::<Map<_, _>>()},
            "responses": {"200": {"description": "OK"}},
            "x-kubernetes-action": "patch",
            KIND_KEY: kind_of(version, listing),
        },
    })
}

/// A document that describes nothing. kubectl refuses a file that holds a `List` unless it can fetch one.
pub fn v2(headers: &HeaderMap) -> Reply {
    if !header_text(headers, header::ACCEPT).contains("+protobuf") {
        let info = json!({"title": TITLE, "version": GIT_VERSION});
        return Reply::value(200, &json!({"swagger": "2.0", "info": info, "paths": {}}));
    }
    let info = [wire::delimited(1, TITLE.as_bytes()), wire::delimited(2, GIT_VERSION.as_bytes())].concat();
    let document = [wire::delimited(1, b"2.0"), wire::delimited(2, &info), wire::delimited(8, b"")].concat();
    Reply::Document { media_type: "application/com.github.proto-openapi.spec.v2.v1.0+protobuf", body: document.into() }
}
