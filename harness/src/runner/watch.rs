//! The harness's own watches, which show a state even if it lasts only an instant.

use std::{collections::BTreeMap, fmt::Debug, pin::pin, sync::Arc, time::Duration};

use futures::{Stream, StreamExt, stream};
use kube::{
    Api, Client, Resource, ResourceExt,
    core::DynamicObject,
    runtime::watcher::{Config, Event, watcher},
};
use serde::de::DeserializeOwned;
use serde_json::json;

use crate::{
    error::{Error, Result},
    kubernetes::is_terminating,
    scenario::{Condition, ObjectPattern, ObjectRef},
};

const FAILURES_IN_A_ROW: u32 = 30;
const RETRY: Duration = Duration::from_secs(1);

/// One version of an object.
pub struct Version<K> {
    pub object: Arc<K>,
    /// The one before, of the same uid.
    pub before: Option<Arc<K>>,
    /// This is its last.
    pub is_gone: bool,
    /// The first list found it.
    pub was_there: bool,
}

impl<K: Resource> Version<K> {
    /// Whether this is the first sign of its deletion.
    pub fn begins_to_go(&self) -> bool {
        (self.is_gone || is_terminating(&*self.object))
            && self.before.as_deref().is_some_and(|old| !is_terminating(old))
    }

    /// Keeps a map by name up to date.
    pub fn update(self, objects: &mut BTreeMap<String, Arc<K>>) {
        let name = self.object.name_any();
        if !self.is_gone {
            objects.insert(name, self.object);
        } else if objects.get(&name).is_some_and(|known| known.uid() == self.object.uid()) {
            objects.remove(&name);
        }
    }
}

/// What a watch has shown, by uid.
struct Known<K> {
    present: BTreeMap<Option<String>, Arc<K>>,
    /// A watch that had to list again is not told of what went meanwhile.
    unseen: BTreeMap<Option<String>, Arc<K>>,
    has_listed: bool,
}

impl<K: Resource> Known<K> {
    fn take(&mut self, event: Event<K>) -> Vec<Version<K>> {
        let was_there = !self.has_listed;
        let gone = |object, before| Version { object, before, is_gone: true, was_there };
        match event {
            Event::Init => self.unseen.append(&mut self.present),
            Event::InitApply(object) | Event::Apply(object) => {
                let object = Arc::new(object);
                let before = self.present.insert(object.uid(), object.clone()).or(self.unseen.remove(&object.uid()));
                return vec![Version { object, before, is_gone: false, was_there }];
            }
            Event::InitDone => {
                self.has_listed = true;
                return std::mem::take(&mut self.unseen)
                    .into_values()
                    .map(|old| gone(old.clone(), Some(old)))
                    .collect();
            }
            Event::Delete(object) => {
                let before = self.present.remove(&object.uid());
                return vec![gone(Arc::new(object), before)];
            }
        }
        Vec::new()
    }
}

/// It never ends. An error means that the watch has failed for too long.
pub fn versions<K>(api: Api<K>, config: Config) -> impl Stream<Item = Result<Version<K>>>
where
    K: Resource + Clone + DeserializeOwned + Debug + Send + 'static,
{
    let what = format!("a watch of {} that works", api.resource_url());
    let known = Known { present: BTreeMap::new(), unseen: BTreeMap::new(), has_listed: false };
    let batches =
        stream::unfold((Box::pin(watcher(api, config)), known, what), async |(mut events, mut known, what)| {
            for _ in 0..FAILURES_IN_A_ROW {
                match events.next().await? {
                    Ok(event) => return Some((known.take(event).into_iter().map(Ok).collect(), (events, known, what))),
                    Err(_) => tokio::time::sleep(RETRY).await,
                }
            }
            Some((vec![Err(Error::gave_up(&what, RETRY * FAILURES_IN_A_ROW))], (events, known, what)))
        });
    batches.flat_map(stream::iter)
}

/// Waits for an object to reach a state.
pub async fn until(client: Client, pattern: &ObjectPattern) -> Result<()> {
    let ObjectRef { kind, name, namespace } = &pattern.object;
    let fields =
        namespace.iter().fold(format!("metadata.name={name}"), |own, it| format!("{own},metadata.namespace={it}"));
    let api = Api::<DynamicObject>::all_with(client, &kind.resource());
    let mut versions = pin!(versions(api, Config::default().fields(&fields)));
    while let Some(Version { object, is_gone, .. }) = versions.next().await.transpose()? {
        if if is_gone { pattern.condition == Condition::Deleted } else { pattern.condition.holds_for(&json!(*object)) }
        {
            break;
        }
    }
    Ok(())
}
