//! The objects of one kind as a watch has reported them, which may be long ago.
//!
//! kube's own store lists in a hash map's order, which no seed controls.

use std::{collections::BTreeMap, convert::Infallible, fmt::Debug, pin::pin, sync::Arc, time::Duration};

use futures::StreamExt;
use kube::{
    Api, Resource, ResourceExt,
    runtime::watcher::{Config, Event, watcher},
};
use parking_lot::Mutex;
use rand::seq::SliceRandom;
use serde::de::DeserializeOwned;
use tokio::sync::Notify;

use crate::{
    counted::Counted,
    random::{Random, Seed},
    woken::when_woken,
};

const RETRY_DELAY: Duration = Duration::from_secs(1);

pub struct Cache<K> {
    /// `None` until the first list has arrived.
    objects: Mutex<Option<BTreeMap<String, Arc<K>>>>,
    filled: Notify,
    order: Mutex<Random>,
}

impl<K: Resource<DynamicType = ()> + Clone + Debug + DeserializeOwned + Send + Sync + 'static> Cache<K> {
    /// `seed` decides the order of its lists.
    pub fn new(seed: Seed) -> Self {
        Self { objects: Mutex::new(None), filled: Notify::new(), order: Mutex::new(seed.stream("order")) }
    }

    /// Keeps the cache up to date with the objects of one namespace, and calls `changed` after each
    /// change. Once this is dropped the cache stays as it was, and still counts as filled.
    pub async fn follow(&self, api: Api<K>, config: Config, changed: impl Fn()) -> Infallible {
        when_woken(self.watch(Counted::api(api), config, changed)).await
    }

    async fn watch(&self, api: Api<Counted<K>>, config: Config, changed: impl Fn()) -> Infallible {
        loop {
            let (mut events, mut relisted) = (pin!(watcher(api.clone(), config.clone())), BTreeMap::new());
            while let Some(event) = events.next().await {
                match event {
                    Ok(Event::Init) => relisted.clear(),
                    Ok(Event::InitApply(object)) => _ = relisted.insert(object.name_any(), object.0),
                    Ok(Event::InitDone) => {
                        *self.objects.lock() = Some(std::mem::take(&mut relisted));
                        self.filled.notify_waiters();
                        changed();
                    }
                    Ok(Event::Apply(object)) => {
                        self.objects.lock().get_or_insert_default().insert(object.name_any(), object.0);
                        changed();
                    }
                    Ok(Event::Delete(object)) => {
                        self.objects.lock().get_or_insert_default().remove(&object.name_any());
                        changed();
                    }
                    Err(error) => {
                        tracing::debug!(%error, "a watch will be tried again");
                        tokio::time::sleep(RETRY_DELAY).await;
                    }
                }
            }
        }
    }

    /// Waits for the first list.
    pub async fn filled(&self) {
        loop {
            let filled = self.filled.notified();
            if self.objects.lock().is_some() {
                return;
            }
            filled.await;
        }
    }

    pub fn get(&self, name: &str) -> Option<Arc<K>> {
        self.objects.lock().as_ref()?.get(name).cloned()
    }

    /// In an order that differs from call to call, as that of a Go informer does.
    pub fn list(&self) -> Vec<Arc<K>> {
        let mut objects: Vec<_> = self.objects.lock().iter().flat_map(BTreeMap::values).cloned().collect();
        objects.shuffle(&mut self.order.lock());
        objects
    }
}
