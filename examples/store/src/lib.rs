//! An operator for a replicated store: a StatefulSet with a volume for each member, and a ConfigMap that members read
//! when they start. It scales them, grows their volumes, and restarts them one at a time.
//!
//! It knows nothing of Shakedown. Each [`Flaw`] puts back a bug that some public operator has had.

mod children;
mod claims;
mod flaw;
mod reconcile;
mod resource;
mod rollout;

use std::{sync::Arc, time::Duration};

pub use flaw::Flaw;
use futures::StreamExt;
use k8s_openapi::api::{
    apps::v1::StatefulSet,
    core::v1::{ConfigMap, Pod},
};
use kube::{
    Api, Client, ResourceExt,
    core::PartialObjectMeta,
    runtime::{
        Controller,
        controller::{self, Action},
        events::Recorder,
        reflector::ObjectRef,
        watcher,
    },
};
pub use resource::Store;

const NAME: &str = "store-operator";
const RETRY: Duration = Duration::from_secs(3);

struct Context {
    client: Client,
    events: Recorder,
    flaw: Option<Flaw>,
}

#[derive(Debug, thiserror::Error)]
enum Error {
    #[error(transparent)]
    Api(#[from] kube::Error),
    #[error("the store's pods or claims have not yet gone")]
    NotYetGone,
    #[error("another store has taken its name")]
    Replaced,
}

type Result<T> = std::result::Result<T, Error>;

/// Runs until it is dropped.
pub async fn run(client: Client, flaw: Option<Flaw>) {
    // As controller-runtime does, it lets the API server answer its lists from a cache. A paged list never is.
    let config = watcher::Config { page_size: None, ..watcher::Config::default().any_semantic() };
    let store_of = |pod: PartialObjectMeta<Pod>| {
        Some(ObjectRef::new(pod.labels().get(children::NAME_LABEL)?).within(&pod.namespace()?))
    };
    let context = Context { events: Recorder::new(client.clone(), NAME.into()), client: client.clone(), flaw };
    Controller::new(Api::<Store>::all(client.clone()), config.clone())
        .owns(Api::<StatefulSet>::all(client.clone()), config.clone())
        .owns(Api::<ConfigMap>::all(client.clone()), config.clone())
        .watches(Api::<PartialObjectMeta<Pod>>::all(client), config.labels(children::NAME_LABEL), store_of)
        .with_config(controller::Config::default().concurrency(1))
        .run(reconcile::reconcile, |_, _, _| Action::requeue(RETRY), Arc::new(context))
        .for_each(|_| async {})
        .await;
}
