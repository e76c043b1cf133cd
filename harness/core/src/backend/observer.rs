//! Shows the runner each write that a step makes, whichever copy of the admin client it goes through.

use std::sync::{Arc, Weak};

use async_trait::async_trait;
use bytes::Bytes;
use futures::{FutureExt, TryFutureExt};
use http::{Method, Request, Response};
use http_body_util::BodyExt;
use kube::{Client, client::Body};
use parking_lot::Mutex;
use tokio::task;
use tower::{BoxError, Service, ServiceExt, service_fn};

tokio::task_local! {
    static OBSERVER: Arc<dyn WriteObserver>;
}

/// Stands between some work and the API server.
#[async_trait]
pub trait WriteObserver: Send + Sync {
    /// Sends the write on, and gives its answer.
    async fn carry(&self, write: Request<Body>, onward: &Client) -> Result<Response<Body>, BoxError>;
}

/// All that `work` writes through an [`AdminClient`] goes by way of `observer`.
pub async fn observe_writes<T>(observer: Arc<dyn WriteObserver>, work: impl Future<Output = T>) -> T {
    OBSERVER.scope(observer, work).await
}

/// The harness's own way to the API server.
pub struct AdminClient {
    client: Client,
    spawned: Arc<Mutex<Option<Spawned>>>,
}

/// A task that a step spawns does not inherit its [`OBSERVER`].
struct Spawned {
    runner: Option<task::Id>,
    observer: Weak<dyn WriteObserver>,
}

impl AdminClient {
    pub fn new<S, B>(service: S) -> Self
    where
        S: Service<Request<Body>, Response = Response<B>, Error: Into<BoxError>, Future: Send> + Clone + Send + 'static,
        B: http_body::Body<Data = Bytes, Error: Into<BoxError>> + Send + 'static,
    {
        let (onward, spawned) = (Client::new(service.clone(), "default"), Arc::<Mutex<Option<Spawned>>>::default());
        let fallback = spawned.clone();
        let serve = move |request: Request<Body>| {
            let (service, onward, fallback) = (service.clone(), onward.clone(), fallback.clone());
            // The client calls this from a task of its own, but the caller's task runs the future.
            async move {
                let of_spawned =
                    || fallback.lock().as_ref().filter(|spawned| spawned.runner != task::try_id())?.observer.upgrade();
                let is_write = request.method() != Method::GET;
                match is_write.then(|| OBSERVER.try_get().ok().or_else(of_spawned)).flatten() {
                    Some(observer) => Ok(observer.carry(request, &onward).await?.map(boxed)),
                    None => service.oneshot(request).map_ok(|response| response.map(boxed)).map_err(Into::into).await,
                }
            }
            .boxed()
        };
        Self { client: Client::new(service_fn(serve), "default"), spawned }
    }

    pub fn client(&self) -> Client {
        self.client.clone()
    }

    /// While `observer` lives, it gets the writes that no other does, but for those of the task that calls this.
    pub fn observe_spawned(&self, observer: &Arc<dyn WriteObserver>) {
        *self.spawned.lock() = Some(Spawned { runner: task::try_id(), observer: Arc::downgrade(observer) });
    }
}

fn boxed(
    body: impl http_body::Body<Data = Bytes, Error: Into<BoxError>> + Send + 'static,
) -> http_body_util::combinators::UnsyncBoxBody<Bytes, BoxError> {
    body.map_err(Into::into).boxed_unsync()
}
