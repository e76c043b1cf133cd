//! Shows the runner each write that a step makes, whichever copy of the admin client it goes through.

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use futures::{FutureExt, TryFutureExt};
use http::{Method, Request, Response};
use http_body_util::BodyExt;
use kube::{Client, client::Body};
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

/// All that `work` writes through an [`admin_client`] goes by way of `observer`.
pub async fn observe_writes<T>(observer: Arc<dyn WriteObserver>, work: impl Future<Output = T>) -> T {
    OBSERVER.scope(observer, work).await
}

/// What [`Backend::admin`](super::Backend::admin) gives, for this way to the API server.
pub fn admin_client<S, B>(service: S) -> Client
where
    S: Service<Request<Body>, Response = Response<B>, Error: Into<BoxError>, Future: Send> + Clone + Send + 'static,
    B: http_body::Body<Data = Bytes, Error: Into<BoxError>> + Send + 'static,
{
    let onward = Client::new(service.clone(), "default");
    let serve = move |request: Request<Body>| {
        let (service, onward) = (service.clone(), onward.clone());
        // The client calls this from a task of its own, but the caller's task runs the future.
        async move {
            match OBSERVER.try_get().ok().filter(|_| request.method() != Method::GET) {
                Some(observer) => Ok(observer.carry(request, &onward).await?.map(boxed)),
                None => service.oneshot(request).map_ok(|response| response.map(boxed)).map_err(Into::into).await,
            }
        }
        .boxed()
    };
    Client::new(service_fn(serve), "default")
}

fn boxed(
    body: impl http_body::Body<Data = Bytes, Error: Into<BoxError>> + Send + 'static,
) -> http_body_util::combinators::UnsyncBoxBody<Bytes, BoxError> {
    body.map_err(Into::into).boxed_unsync()
}
