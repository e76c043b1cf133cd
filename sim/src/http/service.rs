//! The tower service behind a `kube::Client`, which carries calls across the simulated network.

use std::{
    convert::Infallible,
    task::{Context, Poll},
    time::Duration,
};

use bytes::Bytes;
use futures::{FutureExt, future::BoxFuture, stream};
use http::{HeaderValue, Method, Request, Response, header, request::Parts, response::Builder};
use http_body::Frame;
use http_body_util::{BodyExt, Full, StreamBody, combinators::UnsyncBoxBody};
use kube::{client::Body, core::Status};
use shakedown_ports::{
    NodeName,
    network::{DIAL_TIMEOUT, End, SILENCE_TIMEOUT},
};
use tokio::time::{Instant, timeout, timeout_at};
use tower::BoxError;

use super::{
    Reply,
    authorization::{authorize, impersonated},
    call::JSON,
    conversion, route,
    watch::Subscription,
};
use crate::{
    api::{ApiError, admit::WebhookCall},
    engine::{RoundTrip, Shared, World},
};

/// How long a real server works on a write.
const WRITE_TIMEOUT: Duration = Duration::from_secs(34);

type ReplyBody = UnsyncBoxBody<Bytes, Infallible>;

/// The API server, as one caller reaches it.
#[derive(Clone)]
pub struct ApiService {
    world: Shared,
    /// `None` is the harness itself, which no partition affects and whose calls take no time.
    caller: Option<End>,
    /// The node that the caller is on, if any. Partitions of that affect it too.
    host: Option<End>,
}

impl ApiService {
    pub(crate) fn new(world: Shared, caller: Option<End>) -> Self {
        Self { world, caller, host: None }
    }

    /// For a caller that is in a pod on this node.
    #[must_use]
    pub fn on(self, node: NodeName) -> Self {
        Self { host: Some(End::Node(node)), ..self }
    }

    /// The answer that RBAC gives to the call, if it refuses it. It is for a call that somebody else will answer.
    pub fn refusal_of(&self, head: &Parts) -> Option<Status> {
        let user = impersonated(head)?;
        self.world.with(|world| authorize(&world.api, &user, head)).err().map(|error| *error.0)
    }

    fn reaches(&self, world: &World) -> bool {
        self.caller.iter().chain(&self.host).all(|caller| world.machines.cuts().allow(caller, &End::Api))
    }

    async fn travel(&self) {
        if self.caller.is_some() {
            self.world.travel().await;
        }
    }

    /// A write is always under way for a time, in which its sender may crash or be overtaken.
    fn round_trip(&self, method: &Method) -> RoundTrip {
        match (&self.caller, method) {
            (None, _) => RoundTrip::default(),
            (_, &Method::GET) => self.world.round_trip(),
            _ => self.world.round_trip_both_ways(),
        }
    }

    /// Makes one call, with no client in between.
    pub async fn serve(&self, request: Request<Bytes>) -> Result<Response<ReplyBody>, BoxError> {
        let (head, body) = request.into_parts();
        let trip = self.round_trip(&head.method);
        trip.go().await;
        let first = |world: &mut World| {
            let number = self.reaches(world).then(|| world.api.webhook_calls.next_client())?;
            Some((number, route::answer(world, number, &head, body.clone()), world.api.webhook_calls.take_outbox()))
        };
        let (number, mut answer, calls) = self.world.deliver(DIAL_TIMEOUT, first).await?;
        if !calls.is_empty() {
            answer = Box::pin(self.await_webhooks(number, calls, &head, &body)).await;
        }
        let (mut reply, warnings) = answer;
        if let Reply::Unconverted(stored, resource) = reply {
            reply = Box::pin(conversion::convert(&self.world, *stored, resource)).await;
        }
        trip.come_back().await;
        // The call has taken effect, but a partition can still lose its answer.
        self.world.deliver(SILENCE_TIMEOUT, |world| self.reaches(world).then_some(())).await?;
        let (code, media_type, body) = match reply {
            Reply::Json { code, body } => (code, JSON, Full::from(body).boxed_unsync()),
            Reply::Document { media_type, body } => (200, media_type, Full::from(body).boxed_unsync()),
            Reply::Watch(subscription) => (200, JSON, self.clone().stream(subscription)),
            Reply::Unconverted(..) => unreachable!("an answer is converted once"),
        };
        let head = Response::builder().status(code).header(header::CONTENT_TYPE, HeaderValue::from_static(media_type));
        let warn = |head: Builder, text: &String| head.header(header::WARNING, format!("299 - {text:?}"));
        Ok(warnings.iter().fold(head, warn).body(body)?)
    }

    /// Makes the call again after each webhook's answer, until it needs no more.
    async fn await_webhooks(
        &self,
        number: u64,
        mut calls: Vec<WebhookCall>,
        head: &Parts,
        body: &Bytes,
    ) -> (Reply, Vec<String>) {
        let work = async {
            loop {
                for call in calls {
                    self.world.call_webhook(call).await;
                }
                let answer;
                (answer, calls) = self.world.with(|world| {
                    (route::answer(world, number, head, body.clone()), world.api.webhook_calls.take_outbox())
                });
                if calls.is_empty() {
                    return answer;
                }
            }
        };
        let answer = timeout(WRITE_TIMEOUT, work).await;
        self.world.with(|world| world.api.webhook_calls.forget_client(number));
        let why = "Timeout: request did not complete within requested timeout - context deadline exceeded";
        answer.unwrap_or_else(|_| (ApiError::new(504, "Timeout", why).into(), Vec::new()))
    }

    /// A partition holds a watch's events back, and they all arrive once it heals.
    fn stream(self, subscription: Subscription) -> ReplyBody {
        let deadline = Instant::now() + subscription.lifetime;
        let lines = stream::unfold((self, subscription), move |(service, mut subscription)| async move {
            let line = match timeout_at(deadline, subscription.lines.recv()).await {
                Ok(Some(line)) => line,
                Ok(None) => return None,
                Err(_) => {
                    subscription.lines.close();
                    subscription.bookmark.take()?.at(service.world.with(|world| world.api.store.version()))
                }
            };
            service.travel().await;
            service.world.until(|world| service.reaches(world).then_some(())).await;
            Some((Ok(Frame::data(line)), (service, subscription)))
        });
        StreamBody::new(futures::StreamExt::fuse(lines)).boxed_unsync()
    }
}

impl tower::Service<Request<Body>> for ApiService {
    type Response = Response<ReplyBody>;
    type Error = BoxError;
    type Future = BoxFuture<'static, Result<Self::Response, BoxError>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<Body>) -> Self::Future {
        let (own, (head, body)) = (self.clone(), request.into_parts());
        async move { own.serve(Request::from_parts(head, body.collect_bytes().await?)).await }.boxed()
    }
}
