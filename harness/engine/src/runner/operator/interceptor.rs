//! The one layer that all the operator's API calls pass through, on both back ends.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use futures::StreamExt;
use http::{Request, Response, StatusCode};
use http_body_util::{BodyExt, BodyStream, StreamBody, combinators::UnsyncBoxBody};
use kube::client::Body;
use serde_json::Value;
use shakedown_core::{
    error::Error,
    fault::Failure,
    history::Lane,
    kubernetes::{ObjectKind, Phase, Verb},
    moment::Moment,
};
use shakedown_ports::{Environment, NOT_MODELLED, network::NetworkError};
use tokio::time::timeout;
use tower::BoxError;

use super::{access, api_path::ApiPath, deletion::Deletion, journal::TimelineJournal, stale_cache, start::Start};
use crate::{
    api_proxy::refusal,
    runner::{
        RunContext,
        call::{self, Call},
        pods,
        query::Query,
    },
};

/// The API server's own limit on a request.
const CALL_TIMEOUT: Duration = Duration::from_secs(60);
const ROUND_TRIP: Duration = Duration::from_millis(5);

type ReplyBody = UnsyncBoxBody<Bytes, kube::Error>;

/// What one part of the operator is handed. `stream` names its randomness, and `prefix` leads its lines in the timeline.
pub fn environment(start: &Start, onward: ApiPath, stream: &str, prefix: String) -> Environment {
    let cx = &start.cx;
    let interceptor = Arc::new(Interceptor { cx: cx.clone(), start: start.clone(), onward });
    Environment {
        client: kube::Client::new(tower::service_fn(move |request| interceptor.clone().serve(request)), "default"),
        clock: cx.backend.clock(),
        seed: cx.seed.child(&format!("operator/{stream}")),
        journal: Arc::new(TimelineJournal { recorder: cx.recorder.clone(), prefix, last: Default::default() }),
        surroundings: Arc::new(start.clone()),
    }
}

/// A user's operator is handed the same environment as a system's own controller.
pub fn operator_environment(start: &Start) -> Environment {
    let path = ApiPath::of_operator(&start.cx, start.replica.as_ref().map(|replica| replica.node.clone()));
    environment(start, path, &start.number.to_string(), String::new())
}

struct Interceptor {
    cx: Arc<RunContext>,
    start: Start,
    onward: ApiPath,
}

impl Interceptor {
    async fn serve(self: Arc<Self>, request: Request<Body>) -> Result<Response<ReplyBody>, BoxError> {
        let (mut head, body) = request.into_parts();
        let body = body.collect_bytes().await?;
        let (call, cx) = (Call::parse(&head, &body, &self.cx.context), &self.cx);
        self.start.gate().await;
        if self.start.is_gated {
            cx.recorder.with(|history| history.awaits_first_call = false);
        }
        if let Some(account) = &self.start.account {
            access::impersonate(cx, account, &mut head.headers)?;
        }
        if !call.is_about_events() {
            cx.recorder.request(|| format!("{} {} {}", head.method, head.uri, call::body::show(&head, &body)));
        }
        let (is_write, is_watch, watched) = (call.is_write(), call.verb == Verb::Watch, call.watched());
        let behind = is_watch.then(|| cx.operator.stale_cache.holds_back(&head.uri)).flatten();
        let own = self.clone();
        let carry = async move { own.carry(call, Request::from_parts(head, body)).await };
        // A write that has set out lands, and is recorded, even if its sender crashes meanwhile.
        let response = if is_write { tokio::spawn(carry).await? } else { carry.await };
        self.start.gate().await;
        Ok(match response? {
            watch if is_watch && watch.status().is_success() => watch.map(|body| self.events(body, watched, behind)),
            other => other.map(BodyExt::boxed_unsync),
        })
    }

    /// A watch's body, as late as the faults make it.
    fn events(&self, body: Body, kind: Option<ObjectKind>, behind: Option<Moment>) -> ReplyBody {
        let events = match behind {
            Some(until) => stale_cache::replay(until, BodyStream::new(body)).boxed().left_stream(),
            None => BodyStream::new(body).right_stream(),
        };
        let events = match kind {
            Some(kind) => self.cx.operator.api_faults.clone().delay(kind, events).left_stream(),
            None => events.right_stream(),
        };
        if !self.start.is_gated {
            return StreamBody::new(events).boxed_unsync();
        }
        let start = Arc::new(self.start.clone());
        let gated = events.then(move |piece| {
            let start = start.clone();
            async move {
                start.gate().await;
                piece
            }
        });
        StreamBody::new(gated).boxed_unsync()
    }

    async fn carry(&self, call: Call, request: Request<Bytes>) -> Result<Response<Body>, BoxError> {
        let (operator, recorder) = (&self.cx.operator, &self.cx.recorder);
        recorder.call(|| call.filter());
        operator.breakpoints.pass(&call, Phase::Before).await;
        if self.start.life.is_cancelled() {
            return Err(NetworkError::Reset.into());
        }
        let Some(Failure { status, applied }) = operator.api_faults.failure_of(&call) else {
            return self.land(&call, request).await;
        };
        operator.impacts.note_refusal();
        if call.is_for_a_lease() {
            operator.impacts.note_cut();
        }
        if applied {
            Box::pin(self.land(&call, request)).await?;
        } else {
            // An answer that took no time would let an operator that retries at once stop the clock.
            tokio::time::sleep(ROUND_TRIP).await;
        }
        if call.is_write() && !call.is_about_events() {
            recorder.tell(Lane::Api, format!("{call} (made to fail: {status})"));
        }
        Ok(refusal(status, "a failApi step failed this call"))
    }

    async fn land(&self, call: &Call, request: Request<Bytes>) -> Result<Response<Body>, BoxError> {
        if call.deletes_many() {
            Box::pin(self.land_each(call, request)).await
        } else {
            self.land_one(call, request).await
        }
    }

    /// An API server deletes a collection an object at a time. Doing that here lets each deletion be judged.
    async fn land_each(&self, call: &Call, request: Request<Bytes>) -> Result<Response<Body>, BoxError> {
        let (mut head, options) = request.into_parts();
        // Only the server knows whether this collection may be deleted. One that is empty asks it that and no more.
        let nothing =
            Query::of(&head.uri).without(&["fieldSelector"]).append_pair("fieldSelector", "metadata.name=-").finish();
        let mut trial = head.clone();
        trial.uri = format!("{}?{nothing}", head.uri.path()).parse()?;
        let allowed = self.onward.send(Request::from_parts(trial, options.clone())).await?;
        if !allowed.status().is_success() {
            return self.land_one(call, Request::from_parts(head, options)).await;
        }
        // The right to delete the collection is all that it takes.
        if self.start.account.is_some() {
            head.headers.remove(access::IMPERSONATE_USER);
            self.cx.recorder.with(|history| history.program.access.used.insert(call.right()));
        }
        // A deletion ignores `watch`, with which the list would never end.
        let (path, query) = (head.uri.path().trim_end_matches('/'), Query::of(&head.uri).without(&["watch"]).finish());
        let listing = self.onward.send(Request::get(format!("{path}?{query}")).body(Bytes::new())?).await?;
        let (answer, list) = listing.into_parts();
        let list = list.collect_bytes().await?;
        let items = serde_json::from_slice::<Value>(&list).unwrap_or_default()["items"].take();
        for name in items.as_array().into_iter().flatten().filter_map(|item| item["metadata"]["name"].as_str()) {
            let mut one = head.clone();
            one.uri = format!("{path}/{name}?{query}").parse()?;
            let call = Call::parse(&one, &options, &self.cx.context);
            let response = self.land_one(&call, Request::from_parts(one, options.clone())).await?;
            if !response.status().is_success() && response.status() != StatusCode::NOT_FOUND {
                return Ok(response);
            }
        }
        self.cx.operator.breakpoints.pass(call, Phase::Applied).await;
        Ok(Response::from_parts(answer, list.into()))
    }

    async fn send(&self, call: &Call, request: Request<Bytes>) -> Result<Response<Body>, BoxError> {
        let cx = &self.cx;
        let log = pods::LogCall::of(cx, &request);
        if (log.is_some() || pods::is_exec(request.uri()).is_some())
            && let Ok(simulator) = cx.simulator()
        {
            if !Box::pin(self.start.has_way_to_api()).await {
                return Err(NetworkError::TimedOut.into());
            }
            let (head, body) = request.into_parts();
            if let Some(status) = simulator.api().refusal_of(&head) {
                return Ok(refusal(StatusCode::FORBIDDEN, &status.message));
            }
            if let Some(log) = log {
                tokio::time::sleep(ROUND_TRIP).await;
                return Ok(Box::pin(log.answer(cx, Query::of(&head.uri))).await);
            }
            return Box::pin(pods::exec(cx, &simulator, true, Request::from_parts(head, body))).await;
        }
        if let Some((namespace, pod)) = call.commanded_pod().filter(|_| self.start.is_gated) {
            cx.provenance.note_command(namespace, pod);
        }
        if let Some(uri) = (call.verb == Verb::List).then(|| cx.operator.stale_cache.redirect(request.uri())).flatten()
        {
            let mut earlier = request.clone();
            *earlier.uri_mut() = uri;
            let response = Box::pin(self.onward.send(earlier)).await?;
            // The server may have forgotten that far back.
            if response.status().is_success() {
                cx.recorder.tell(Lane::Api, format!("{call} (answered from a cache that is behind)"));
                return Ok(response);
            }
        }
        if call.verb == Verb::Watch { self.onward.stream(request).await } else { self.onward.send(request).await }
    }

    async fn land_one(&self, call: &Call, request: Request<Bytes>) -> Result<Response<Body>, BoxError> {
        let (operator, recorder) = (&self.cx.operator, &self.cx.recorder);
        let deletion =
            if call.deleted_path().is_some() { Box::pin(Deletion::foresee(&self.start, call)).await? } else { None };
        if self.start.life.is_cancelled() {
            return Err(NetworkError::Reset.into());
        }
        let account = self.start.account.as_ref().filter(|_| request.headers().contains_key(access::IMPERSONATE_USER));
        let mut response = timeout(CALL_TIMEOUT, self.send(call, request)).await.map_err(BoxError::from).flatten();
        let status = response.as_ref().ok().map(Response::status);
        tracing::debug!(%call, ?status);

        // What the server refuses does no harm. What it accepts would be judged on a guess.
        if let Some(cause) = call.unreadable.as_ref().filter(|_| status.is_some_and(|status| status.is_success())) {
            operator.failure.raise(Error::UnreadableCall { call: call.to_string(), cause: cause.to_string() });
        }
        if let Some(deletion) = deletion {
            Box::pin(deletion.record(status)).await;
        }
        if call.is_write() && !call.is_about_events() {
            let trouble = match status {
                Some(status) if status.is_success() || status.is_informational() => String::new(),
                Some(status) => format!(" (refused: {status})"),
                None => " (no answer)".into(),
            };
            recorder.tell(Lane::Api, format!("{call}{trouble}{}", self.start.signature()));
        }
        if let Some(replica) = self.start.replica.as_ref().filter(|_| call.is_for_a_lease() && call.is_write())
            && status.is_some_and(|status| status.is_success())
        {
            replica.note_lease(&self.cx);
        }
        if let Some((account, _)) = account.zip(status) {
            response = Box::pin(access::note_answer(&self.cx, account, call, response?)).await;
        }
        if status == Some(StatusCode::NOT_IMPLEMENTED) {
            response = Box::pin(self.note_unmodelled(call, response?)).await;
        }
        if status.is_some() {
            operator.breakpoints.pass(call, Phase::Applied).await;
        }
        response
    }

    async fn note_unmodelled(&self, call: &Call, response: Response<Body>) -> Result<Response<Body>, BoxError> {
        let (head, body) = response.into_parts();
        let body = body.collect_bytes().await?;
        let status: Value = serde_json::from_slice(&body).unwrap_or_default();
        if status["reason"] == NOT_MODELLED {
            self.cx.recorder.unmodelled(format!("{call}: {}", status["message"].as_str().unwrap_or_default()));
        }
        Ok(Response::from_parts(head, body.into()))
    }
}
