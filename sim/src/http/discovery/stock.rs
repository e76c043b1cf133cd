//! What a stock cluster serves, modelled or not. It tells a call that the simulator cannot answer (501) from one that
//! a real server could not answer either (404).

use std::sync::LazyLock;

use super::groups::{Group, Listing, Subresource, Version};
use crate::api::{ApiError, Resource, ResourceRegistry};

/// The first segments of the paths that a real server serves outside its groups.
const OTHER_ROOTS: [&str; 8] = [".well-known", "debug", "healthz", "livez", "metrics", "openapi", "openid", "readyz"];

/// A new cluster has objects of these, or they are never stored.
const NOT_VACANT: [&str; 9] = [
    "apiservices",
    "bindings",
    "certificatesigningrequests",
    "componentstatuses",
    "csinodes",
    "flowschemas",
    "ipaddresses",
    "prioritylevelconfigurations",
    "servicecidrs",
];

/// In a real server's order. A name that two groups share, such as `events`, means the first.
pub static GROUPS: LazyLock<Vec<Group>> = LazyLock::new(|| {
    let (mut groups, registry) = (Vec::new(), ResourceRegistry::built_in());
    for line in include_str!("stock.txt").lines().filter(|line| !line.starts_with('#')) {
        read_line(&mut groups, &registry, line);
    }
    groups
});

/// The conformance suite fails on any line that this skips.
fn read_line(groups: &mut Vec<Group>, registry: &ResourceRegistry, line: &'static str) -> Option<()> {
    let list = |text: &'static str| text.split(',').filter(|word| *word != "-");
    let words: Vec<_> = line.split_whitespace().collect();
    if let [qualified] = words[..] {
        let (name, version) = qualified.split_once('/').unwrap_or(("", qualified));
        if groups.last().is_none_or(|group| group.name != name) {
            groups.push(Group { name: name.into(), versions: Vec::new() });
        }
        let version = Version { name: version.into(), qualified: qualified.into(), listings: Vec::new() };
        groups.last_mut()?.versions.push(version);
        return Some(());
    }
    let group = groups.last_mut()?;
    let version = group.versions.last_mut()?;
    match words[..] {
        [path, kind, verbs] => version.listings.last_mut()?.subresources.push(Subresource {
            name: path.split_once('/')?.1,
            kind: kind.rsplit('/').next()?.into(),
            foreign: kind.rsplit_once('/').and_then(|(qualified, _)| qualified.split_once('/')),
            verbs: list(verbs).collect(),
        }),
        [plural, kind, verbs, scope, short_names, categories] => {
            // `kubectl get all` would fail on a kind that is not modelled, of which there can be no object anyway.
            let is_modelled = registry.by_path(&group.name, &version.name, plural).is_some();
            version.listings.push(Listing {
                plural: plural.into(),
                singular: kind.to_lowercase(),
                kind: kind.into(),
                namespaced: scope == "Namespaced",
                verbs: list(verbs).collect(),
                short_names: list(short_names).map(Into::into).collect(),
                categories: list(categories).filter(|_| is_modelled).map(Into::into).collect(),
                subresources: Vec::new(),
                crd: None,
                is_custom: false,
            });
        }
        _ => return None,
    }
    Some(())
}

fn find(group: &str, version: &str, plural: &str) -> Option<&'static Listing> {
    let version = super::groups::version(GROUPS.iter(), group, version).ok()?;
    version.listings.iter().find(|listing| listing.plural == plural)
}

/// One that the registry lacks, and that can be read even so: nothing can have made an object of it.
pub fn vacant(group: &str, version: &str, plural: &str) -> Option<Resource> {
    let listing = find(group, version, plural).filter(|_| !NOT_VACANT.contains(&plural))?;
    Some(Resource::vacant([group, version, &listing.kind, plural].map(Into::into), listing.namespaced))
}

/// The answer to a call on a resource that the registry lacks.
pub fn refuse_resource(group: &str, version: &str, plural: &str) -> ApiError {
    find(group, version, plural).map_or_else(ApiError::no_such_path, |_| {
        let qualified = format!("{group}/{version}");
        ApiError::not_modelled(format_args!("the resource {plural} of {:?}", qualified.trim_start_matches('/')))
    })
}

/// The answer to a call on a subresource that has no handler. `path` may go on past its name, as a proxy's does.
pub fn refuse_subresource(resource: &Resource, path: &str) -> ApiError {
    let listing = find(&resource.group, &resource.version, &resource.plural);
    if listing.iter().flat_map(|listing| &listing.subresources).any(|part| path.split('/').next() == Some(part.name)) {
        ApiError::not_modelled(format_args!("the subresource {}/{path}", resource.plural))
    } else {
        ApiError::no_such_path()
    }
}

/// The answer to a call on a path outside the groups that has no handler.
pub fn refuse_path(path: &str) -> ApiError {
    if path.split('/').find(|segment| !segment.is_empty()).is_none_or(|root| OTHER_ROOTS.contains(&root)) {
        ApiError::not_modelled(format_args!("the path {path}"))
    } else {
        ApiError::no_such_path()
    }
}
