//! Watches: which changes each one is told of, and as what.

use std::{cell::Cell, sync::Arc, time::Duration};

use bytes::Bytes;
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::{call::Call, event_line, list::too_new, partial::META_VERSION, status_json, table::Heading, view::View};
use crate::{
    api::{ApiError, Change, Problems, Resource, ResourceId, Result, selector::Filter, to_json},
    engine::World,
};

/// How long a watch lasts when the caller does not say.
const DEFAULT_LIFETIME: Duration = Duration::from_secs(1800);

struct Watcher {
    resource: Arc<Resource>,
    namespace: Option<String>,
    filter: Filter,
    /// Changes up to this version are already known to the caller.
    after: u64,
    view: Option<View>,
    /// That of the next table.
    heading: Cell<Heading>,
    lines: mpsc::UnboundedSender<Bytes>,
}

/// The caller's end of a watch.
pub struct Subscription {
    pub lines: mpsc::UnboundedReceiver<Bytes>,
    pub lifetime: Duration,
    /// Present if the caller wants a bookmark before the watch ends.
    pub bookmark: Option<Bookmark>,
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

    /// A real server ends a custom resource's watches when its CRD's spec changes.
    fn is_outdated_by(&self, change: &Change) -> bool {
        let versions = change.old.as_ref().zip(change.entry.as_ref()).filter(|_| change.at.resource == ResourceId::Crd);
        versions.is_some_and(|(old, new)| {
            old.meta().generation != new.object.meta().generation && change.at.key.name == self.resource.to_string()
        })
    }

    fn send(&self, event: &str, object: &[u8]) {
        let shown = self.view.as_ref().map(|view| view.show(object, self.heading.replace(Heading::Omitted)));
        let shown =
            shown.map(|shown| shown.map_or_else(|error| ("ERROR", status_json(&error.0)), |json| (event, json)));
        let (event, object) = shown.as_ref().map_or((event, object), |(event, json)| (event, json));
        self.send_line(event_line(event, object));
    }

    fn send_line(&self, line: Bytes) {
        // A caller that has hung up is dropped at the next change.
        let _ = self.lines.send(line);
    }
}

pub fn subscribe(world: &mut World, call: &Call) -> Result<Subscription> {
    let (store, view) = (&world.api.store, View::of(&world.api, call)?);
    let start = Start::of(call, store.version())?;
    if start == Start::StreamingList && matches!(view, Some(View::Table(_))) {
        return Err(ApiError::not_modelled("streaming lists of tables"));
    }
    let (sender, lines) = mpsc::unbounded_channel();
    let seconds = call.number::<u32>("timeoutSeconds")?.filter(|seconds| *seconds > 0);
    let mut subscription = Subscription {
        lines,
        lifetime: seconds.map_or(DEFAULT_LIFETIME, |seconds| Duration::from_secs(seconds.into())),
        bookmark: call.flag("allowWatchBookmarks").then(|| match &view {
            Some(view) => Bookmark { api_version: META_VERSION.into(), kind: view.kind().into() },
            None => Bookmark { api_version: call.resource.api_version(), kind: call.resource.kind.clone() },
        }),
    };
    let watcher = Watcher {
        resource: call.resource.clone(),
        namespace: call.namespace.clone(),
        filter: call.filter()?,
        after: if let Start::After(version) = start { version } else { 0 },
        view,
        heading: Cell::new(Heading::Sent),
        lines: sender,
    };
    let caught_up = match (start, call.number::<u64>("resourceVersion")?) {
        (Start::After(version), _) => {
            store.changes_since(version).map(|missed| missed.for_each(|change| watcher.offer(change)))
        }
        (_, Some(asked)) if asked > store.version() => Err(too_new(asked, store.version())),
        _ => {
            let existing = store.entries(call.resource.id, call.namespace.as_deref()).map(|(_, entry)| entry);
            let selected = existing.filter(|entry| watcher.filter.passes(entry.object.as_ref()));
            selected.for_each(|entry| watcher.send("ADDED", entry.json()));
            if let Some(bookmark) = subscription.bookmark.as_ref().filter(|_| start == Start::StreamingList) {
                watcher.send_line(bookmark.closing_a_list_at(store.version()));
            }
            Ok(())
        }
    };
    match caught_up {
        Ok(()) => world.watches.push(Box::new(move |change| {
            watcher.offer(change);
            !watcher.lines.is_closed() && !watcher.is_outdated_by(change)
        })),
        // The call succeeds, and the stream then says what is wrong with the version.
        Err(error) => {
            watcher.send("ERROR", &status_json(&error.0));
            subscription.bookmark = None;
        }
    }
    Ok(subscription)
}

/// What a watch is told first.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Start {
    /// Every object that exists.
    Existing,
    /// The same, and then a bookmark which says that those were all.
    StreamingList,
    /// The changes since this version.
    After(u64),
}

impl Start {
    fn of(call: &Call, latest: u64) -> Result<Self> {
        const MATCH: &str = "resourceVersionMatch";
        let is_explicit = call.text("sendInitialEvents").is_some();
        let mut problems = Problems::default();
        if is_explicit && call.text(MATCH) != Some("NotOlderThan") {
            problems.forbidden(MATCH, "sendInitialEvents requires setting resourceVersionMatch to NotOlderThan");
        }
        if !is_explicit && call.text(MATCH).is_some() {
            problems
                .forbidden(MATCH, "resourceVersionMatch is forbidden for watch unless sendInitialEvents is provided");
        }
        problems.one_of(MATCH, call.text(MATCH), &["NotOlderThan"]);
        problems.into_result_for_options("ListOptions")?;
        Ok(match call.number::<u64>("resourceVersion")?.unwrap_or(0) {
            _ if call.flag("sendInitialEvents") => Self::StreamingList,
            0 if is_explicit => Self::After(latest),
            0 => Self::Existing,
            version => Self::After(version),
        })
    }
}

/// An event that tells only a version, in an object of the kind that the watch sends.
pub struct Bookmark {
    api_version: String,
    kind: String,
}

impl Bookmark {
    pub fn at(&self, version: u64) -> Bytes {
        self.line(json!({"resourceVersion": version.to_string()}))
    }

    fn closing_a_list_at(&self, version: u64) -> Bytes {
        self.line(json!({"resourceVersion": version.to_string(), "annotations": {"k8s.io/initial-events-end": "true"}}))
    }

    fn line(&self, metadata: Value) -> Bytes {
        let object = json!({"apiVersion": self.api_version, "kind": self.kind, "metadata": metadata});
        event_line("BOOKMARK", &to_json(&object))
    }
}
