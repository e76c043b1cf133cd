//! Watches: which changes each one is told of, and as what.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use serde_json::json;
use tokio::sync::mpsc;

use super::{call::Call, status_json};
use crate::{
    api::{Change, Resource, Result, selector::Filter},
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
        let old = change.old.as_ref().filter(|old| self.filter.passes(old.as_ref()));
        match (old, change.entry.as_ref().filter(|new| self.filter.passes(new.object.as_ref()))) {
            (None, Some(new)) => self.send("ADDED", new.json()),
            (Some(_), Some(new)) => self.send("MODIFIED", new.json()),
            (Some(old), None) => {
                let mut last = old.duplicate();
                last.meta_mut().resource_version = Some(change.version.to_string());
                self.send("DELETED", &last.to_json());
            }
            (None, None) => {}
        }
    }

    fn send(&self, event: &str, object: &[u8]) {
        let line = [br#"{"type":""#, event.as_bytes(), br#"","object":"#, object, b"}\n"].concat();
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
        let existing = store.entries(call.resource.id, call.namespace.as_deref()).map(|(_, entry)| entry);
        let selected = existing.filter(|entry| watcher.filter.passes(entry.object.as_ref()));
        selected.for_each(|entry| watcher.send("ADDED", entry.json()));
    } else {
        match store.changes_since(after) {
            Ok(missed) => missed.for_each(|change| watcher.offer(change)),
            // The call succeeds, and the stream then says that the version has expired.
            Err(error) => {
                watcher.send("ERROR", &status_json(&error.0));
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
