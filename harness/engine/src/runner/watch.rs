//! The harness's own watches, which show a state even if it lasts only an instant.

use std::{collections::BTreeMap, fmt::Debug, mem::take, pin::pin, sync::Arc, time::Duration};

use async_stream::stream;
use futures::{Stream, StreamExt};
use kube::{
    Api, Client, Resource, ResourceExt,
    core::DynamicObject,
    runtime::watcher::{self, Config, Event, watcher},
};
use serde_json::json;
use shakedown_core::{
    error::{Error, Result},
    kubernetes::{Condition, ObjectRef, as_served, is_conversion_failure, is_terminating, is_unserved},
    scenario::ObjectPattern,
};
use shakedown_ports::{Counted, Readable};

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

/// How a watch fares when its CRD's conversion webhook fails, or its version is retired.
pub enum Sight {
    /// It cannot go on until that works again.
    Lost(String),
    /// It has gone on from where it was.
    Regained,
    /// It has had to list again, and so has missed what came between.
    RegainedAfterGap,
}

/// It never ends. An error means that the watch has failed for too long.
pub fn versions<K>(api: Api<K>, config: Config) -> impl Stream<Item = Result<Version<K>>>
where
    K: Readable + Debug,
{
    versions_telling(api, config, drop)
}

pub fn versions_telling<K>(api: Api<K>, config: Config, tell: impl Fn(Sight)) -> impl Stream<Item = Result<Version<K>>>
where
    K: Readable + Debug,
{
    let what = format!("a watch of {} that works", api.resource_url());
    let mut events = Box::pin(watcher(Counted::api(api), config));
    // Both are by uid. A watch that has to list again is not told of what went meanwhile: that stays unseen.
    let (mut present, mut unseen) = (BTreeMap::new(), BTreeMap::<_, Arc<K>>::new());
    let (mut was_there, mut failures, mut is_blind) = (true, 0, false);
    stream! {
        while let Some(event) = events.next().await {
            // That is the operator's doing, and ends when its webhook is back.
            failures = if event.as_ref().err().is_none_or(is_conversion_failure) { 0 } else { failures + 1 };
            match &event {
                Err(error) if is_conversion_failure(error) => {
                    is_blind = true;
                    tell(Sight::Lost(error.to_string()));
                }
                Err(watcher::Error::WatchStartFailed(error)) if is_unserved(error) => {
                    is_blind = true;
                    tell(Sight::Lost("its version is no longer served".into()));
                }
                Ok(Event::Apply(_) | Event::Delete(_)) if take(&mut is_blind) => tell(Sight::Regained),
                Ok(Event::InitDone) if take(&mut is_blind) => tell(Sight::RegainedAfterGap),
                _ => {}
            }
            match event {
                Ok(Event::Init) => unseen.append(&mut present),
                Ok(Event::InitApply(Counted(object)) | Event::Apply(Counted(object))) => {
                    let before = present.insert(object.uid(), object.clone()).or(unseen.remove(&object.uid()));
                    yield Ok(Version { object, before, is_gone: false, was_there });
                }
                Ok(Event::InitDone) => {
                    while let Some((_, object)) = unseen.pop_first() {
                        yield Ok(Version { before: Some(object.clone()), object, is_gone: true, was_there });
                    }
                    was_there = false;
                }
                Ok(Event::Delete(Counted(object))) => {
                    let before = present.remove(&object.uid());
                    yield Ok(Version { object, before, is_gone: true, was_there });
                }
                Err(_) => {
                    tokio::time::sleep(RETRY).await;
                    if failures > 0 && failures % FAILURES_IN_A_ROW == 0 {
                        yield Err(Error::gave_up(&what, RETRY * FAILURES_IN_A_ROW));
                    }
                }
            }
        }
    }
}

/// Waits for an object to reach a state.
pub async fn until(client: Client, pattern: &ObjectPattern) -> Result<()> {
    let ObjectRef { kind, name, namespace } = &pattern.object;
    let within = namespace.as_ref().map(|namespace| format!(",metadata.namespace={namespace}"));
    let fields = format!("metadata.name={name}{}", within.unwrap_or_default());
    let mut resource = kind.resource();
    while let Err(error) = see(Api::all_with(client.clone(), &resource), &fields, &pattern.condition).await {
        resource =
            as_served(&client, *kind).await.map(|(now, _)| now).ok().filter(|now| *now != resource).ok_or(error)?;
    }
    Ok(())
}

async fn see(api: Api<DynamicObject>, fields: &str, condition: &Condition) -> Result<()> {
    let mut versions = pin!(versions(api, Config::default().fields(fields)));
    while let Some(Version { object, is_gone, .. }) = versions.next().await.transpose()? {
        if (is_gone && *condition == Condition::Deleted) || (!is_gone && condition.holds_for(&json!(*object))) {
            break;
        }
    }
    Ok(())
}
