//! Lists, whole or a page at a time. All pages of one list show the same instant.

use std::{io::Write, sync::Arc};

use serde_json::json;

use super::{Reply, call::Call};
use crate::api::{Api, ApiError, Entry, Key, Resource, Result};

pub fn list(api: &Api, call: &Call) -> Result<Reply> {
    let (filter, latest) = (call.filter()?, api.store.version());
    let asked = call.number::<u64>("resourceVersion")?;
    if let Some(asked) = asked.filter(|asked| *asked > latest) {
        return Err(ApiError::new(
            504,
            "Timeout",
            format_args!("Too large resource version: {asked}, current: {latest}"),
        ));
    }
    let (version, after) = match (call.text("continue"), call.text("resourceVersionMatch")) {
        (Some(token), _) => read_token(token).ok_or_else(|| ApiError::bad_request("invalid continue token"))?,
        (None, Some("Exact")) => (asked.unwrap_or(latest), Key::default()),
        (None, _) => (latest, Key::default()),
    };
    let limit = call.number::<usize>("limit")?.filter(|limit| *limit > 0).unwrap_or(usize::MAX);

    let (resource, namespace) = (call.resource.id, call.namespace.as_deref());
    let page_of = |entries: &mut dyn Iterator<Item = (&Key, &Arc<Entry>)>| {
        let mut matching = entries.filter(|(key, entry)| **key > after && filter.passes(entry.object.as_ref()));
        let page: Vec<_> = matching.by_ref().take(limit).map(|(_, entry)| entry.clone()).collect();
        let last = matching.next().and(page.last()).map(|last| &last.object);
        let token = last.map(|last| format!("{version}/{}/{}", last.namespace(), last.name()));
        reply(&call.resource, version, token, &page)
    };
    Ok(if version == latest {
        page_of(&mut api.store.entries(resource, namespace))
    } else {
        page_of(&mut api.store.list_at(resource, namespace, version)?.iter())
    })
}

fn read_token(token: &str) -> Option<(u64, Key)> {
    let (version, key) = token.split_once('/')?;
    let (namespace, name) = key.split_once('/')?;
    Some((version.parse().ok()?, Key::new(namespace, name)))
}

pub fn reply(resource: &Resource, version: u64, token: Option<String>, items: &[Arc<Entry>]) -> Reply {
    let token = token.map(|token| format!(r#""continue":{},"#, json!(token))).unwrap_or_default();
    let (api_version, kind) = (json!(resource.api_version()), json!(resource.kind.clone() + "List"));
    let mut body = Vec::with_capacity(256 + items.iter().map(|item| item.json().len() + 1).sum::<usize>());
    // A vector takes any write.
    let _ = write!(
        body,
        r#"{{"apiVersion":{api_version},"kind":{kind},"metadata":{{{token}"resourceVersion":"{version}"}},"items":["#
    );
    for (index, item) in items.iter().enumerate() {
        body.extend((index > 0).then_some(b','));
        body.extend_from_slice(item.json());
    }
    body.extend(b"]}");
    Reply::Json { code: 200, body: body.into() }
}
