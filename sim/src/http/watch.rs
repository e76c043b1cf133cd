//! Watches: which changes each one is told of, and as what.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use serde_json::json;
use tokio::sync::mpsc;

use super::{call::Call, status_object};
use crate::{
    api::{Change, Object, Resource, Result, Stored, selector::Filter},
    engine::World,
};

/// How long a watch lasts when the caller does not say.
const DEFAULT_LIFETIME: Duration = Duration::from_secs(1800);

#[derive(Default)]
pub struct Watchers(Vec<Watcher>);

struct Watcher {
    resource: Arc<Resource>,
    namespace: Option<String>,
    filter: Filter,
    /// Changes up to this version are already known to the caller.
    after: u64,
    lines: mpsc::UnboundedSender<Bytes>,
}

/// The caller's end of a watch.
pub struct Subscription {
    pub lines: mpsc::UnboundedReceiver<Bytes>,
    pub lifetime: Duration,
    /// Present if the caller wants a bookmark before the watch ends.
    pub bookmark: Option<Arc<Resource>>,
}

impl Watchers {
    pub fn offer(&mut self, change: &Change) {
        self.0.retain(|watcher| !watcher.lines.is_closed());
        self.0.iter().for_each(|watcher| watcher.offer(change));
    }
}

impl Watcher {
    /// An object that enters or leaves the selection is added or deleted, as far as this watch knows.
    fn offer(&self, change: &Change) {
        let elsewhere = self.namespace.as_ref().is_some_and(|namespace| *namespace != change.at.key.namespace);
        if change.at.resource != self.resource.id || elsewhere || change.version <= self.after {
            return;
        }
        let selected = |object: &&Stored| self.filter.passes(object.as_ref());
        match (change.old.as_ref().filter(selected), change.new.as_ref().filter(selected)) {
            (None, Some(new)) => self.send("ADDED", new.as_ref()),
            (Some(_), Some(new)) => self.send("MODIFIED", new.as_ref()),
            (Some(old), None) => {
                let mut last = old.duplicate();
                last.meta_mut().resource_version = Some(change.version.to_string());
                self.send("DELETED", last.as_ref());
            }
            (None, None) => {}
        }
    }

    fn send(&self, event: &str, object: &dyn Object) {
        let mut line = format!(r#"{{"type":"{event}","object":"#).into_bytes();
        object.write_json(&mut line);
        line.extend(b"}\n");
        // A caller that has hung up is dropped at the next change.
        let _ = self.lines.send(line.into());
    }
}

pub fn subscribe(world: &mut World, call: &Call) -> Result<Subscription> {
    let (sender, lines) = mpsc::unbounded_channel();
    let after = call.number::<u64>("resourceVersion")?.unwrap_or(0);
    let watcher = Watcher {
        resource: call.resource.clone(),
        namespace: call.namespace.clone(),
        filter: call.filter()?,
        after,
        lines: sender,
    };
    let mut subscription = Subscription {
        lines,
        lifetime: call
            .number::<u32>("timeoutSeconds")?
            .filter(|seconds| *seconds > 0)
            .map_or(DEFAULT_LIFETIME, |seconds| Duration::from_secs(seconds.into())),
        bookmark: call.flag("allowWatchBookmarks").then(|| call.resource.clone()),
    };
    let store = &world.api.store;
    if after == 0 {
        let existing = store.list(call.resource.id, call.namespace.as_deref()).map(|(_, object)| object.as_ref());
        existing.filter(|object| watcher.filter.passes(*object)).for_each(|object| watcher.send("ADDED", object));
    } else {
        match store.changes_since(after) {
            Ok(missed) => missed.for_each(|change| watcher.offer(change)),
            // The call succeeds, and the stream then says that the version has expired.
            Err(error) => {
                let _ = watcher
                    .lines
                    .send(format!("{}\n", json!({"type": "ERROR", "object": status_object(&error.0)})).into());
                subscription.bookmark = None;
                return Ok(subscription);
            }
        }
    }
    world.watchers.0.push(watcher);
    Ok(subscription)
}

pub fn bookmark(resource: &Resource, version: u64) -> Bytes {
    let object = json!({"apiVersion": resource.api_version(), "kind": resource.kind, "metadata": {"resourceVersion": version.to_string()}});
    format!("{}\n", json!({"type": "BOOKMARK", "object": object})).into()
}
