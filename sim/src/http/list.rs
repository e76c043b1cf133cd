//! Lists, whole or a page at a time. All pages of one list show the same instant.

use serde_json::json;

use super::{Reply, call::Call};
use crate::api::{Api, ApiError, Key, Resource, Result, Stored};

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

    let objects = api.store.list_at(call.resource.id, call.namespace.as_deref(), version)?;
    let mut matching = objects.into_iter().filter(|(key, object)| *key > after && filter.passes(object.as_ref()));
    let page: Vec<Stored> = matching.by_ref().take(limit).map(|(_, object)| object).collect();
    let token = matching.next().and(page.last()).map(|last| format!("{version}/{}/{}", last.namespace(), last.name()));
    Ok(reply(&call.resource, version, token, &page))
}

fn read_token(token: &str) -> Option<(u64, Key)> {
    let (version, key) = token.split_once('/')?;
    let (namespace, name) = key.split_once('/')?;
    Some((version.parse().ok()?, Key::new(namespace, name)))
}

pub fn reply(resource: &Resource, version: u64, token: Option<String>, items: &[Stored]) -> Reply {
    let mut metadata = json!({"resourceVersion": version.to_string()});
    if let Some(token) = token {
        metadata["continue"] = token.into();
    }
    let (api_version, kind) = (json!(resource.api_version()), json!(format!("{}List", resource.kind)));
    let mut body =
        format!(r#"{{"apiVersion":{api_version},"kind":{kind},"metadata":{metadata},"items":["#).into_bytes();
    for (index, item) in items.iter().enumerate() {
        body.extend((index > 0).then_some(b','));
        item.write_json(&mut body);
    }
    body.extend(b"]}");
    Reply::Json { code: 200, body }
}
