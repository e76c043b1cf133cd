//! The one layer that all the operator's API calls pass through, on both back ends.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use futures::StreamExt;
use http::{Request, Response, StatusCode};
use http_body_util::{BodyExt, BodyStream, StreamBody, combinators::UnsyncBoxBody};
use kube::client::Body;
use shakedown_ports::network::{End, NetworkError};
use shakedown_sim::NOT_MODELLED;
use tokio::time::timeout;
use tower::BoxError;

use super::{
    call::{self, Call},
    deletion::Deletion,
    past,
    start::Start,
    tampering::Failure,
};
use crate::{
    backend::World,
    error::Error,
    history::{Lane, Moment},
    kubernetes::refusal,
    runner::{Stage, pods, query::Query},
    scenario::{ObjectKind, Phase, Verb},
};

/// The API server's own limit on a request.
const CALL_TIMEOUT: Duration = Duration::from_secs(60);
const ROUND_TRIP: Duration = Duration::from_millis(5);

type Reply = Response<UnsyncBoxBody<Bytes, kube::Error>>;

pub fn client(start: Start, onward: kube::Client) -> kube::Client {
    let tap = Arc::new(Tap { stage: start.stage.clone(), start, onward });
    kube::Client::new(tower::service_fn(move |request| tap.clone().serve(request)), "default")
}

struct Tap {
    stage: Arc<Stage>,
    start: Start,
    onward: kube::Client,
}

impl Tap {
    async fn serve(self: Arc<Self>, request: Request<Body>) -> Result<Reply, BoxError> {
        let (head, body) = request.into_parts();
        let body = body.collect_bytes().await?;
        let (call, stage) = (Call::parse(&head, &body, &self.stage.setting), &self.stage);
        self.start.gate().await;
        if self.start.is_gated {
            stage.recorder.with(|history| history.awaits_first_call = false);
        }
        if !call.is_about_events() {
            stage.recorder.request(|| format!("{} {} {}", head.method, head.uri, call::body::show(&head, &body)));
        }
        let (is_write, is_watch, watched) = (call.is_write(), call.verb == Verb::Watch, call.watched());
        let behind = is_watch.then(|| stage.operator.past.holds_back(&head.uri)).flatten();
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
    fn events(
        &self,
        body: Body,
        kind: Option<ObjectKind>,
        behind: Option<Moment>,
    ) -> UnsyncBoxBody<Bytes, kube::Error> {
        let events = match behind {
            Some(until) => past::replay(until, BodyStream::new(body)).boxed().left_stream(),
            None => BodyStream::new(body).right_stream(),
        };
        let events = match kind {
            Some(kind) => self.stage.operator.tampering.clone().delay(kind, events).left_stream(),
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
        let Stage { operator, recorder, .. } = &*self.stage;
        recorder.call(|| call.filter());
        operator.tripwires.pass(&call, Phase::Before).await;
        if self.start.life.is_cancelled() {
            return Err(NetworkError::Reset.into());
        }
        let Some(Failure { status, applied }) = operator.tampering.failure_of(&call) else {
            return self.land(&call, request).await;
        };
        if call.is_for_a_lease() {
            operator.hindrances.note_cut();
        }
        if applied {
            self.land(&call, request).await?;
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
        if call.has_many_victims() {
            Box::pin(self.land_each(call, request)).await
        } else {
            self.land_one(call, request).await
        }
    }

    /// An API server deletes a collection an object at a time. Doing that here lets each deletion be judged.
    async fn land_each(&self, call: &Call, request: Request<Bytes>) -> Result<Response<Body>, BoxError> {
        let (head, options) = request.into_parts();
        // Only the server knows whether this collection may be deleted. One that is empty asks it that and no more.
        let nothing =
            Query::of(&head.uri).without(&["fieldSelector"]).append_pair("fieldSelector", "metadata.name=-").finish();
        let mut trial = head.clone();
        trial.uri = format!("{}?{nothing}", head.uri.path()).parse()?;
        let allowed = self.onward.send(Request::from_parts(trial, options.clone().into())).await?;
        if !allowed.status().is_success() {
            return self.land_one(call, Request::from_parts(head, options)).await;
        }
        // A deletion ignores `watch`, with which the list would never end.
        let (path, query) = (head.uri.path().trim_end_matches('/'), Query::of(&head.uri).without(&["watch"]).finish());
        let listing = self.onward.send(Request::get(format!("{path}?{query}")).body(Body::empty())?).await?;
        let (answer, list) = listing.into_parts();
        let list = list.collect_bytes().await?;
        let items = serde_json::from_slice::<serde_json::Value>(&list).unwrap_or_default()["items"].take();
        for name in items.as_array().into_iter().flatten().filter_map(|item| item["metadata"]["name"].as_str()) {
            let mut one = head.clone();
            one.uri = format!("{path}/{name}?{query}").parse()?;
            let call = Call::parse(&one, &options, &self.stage.setting);
            let response = self.land_one(&call, Request::from_parts(one, options.clone())).await?;
            if !response.status().is_success() && response.status() != StatusCode::NOT_FOUND {
                return Ok(response);
            }
        }
        self.stage.operator.tripwires.pass(call, Phase::Applied).await;
        Ok(Response::from_parts(answer, list.into()))
    }

    async fn send(&self, call: &Call, request: Request<Bytes>) -> Result<Response<Body>, BoxError> {
        let stage = &self.stage;
        if pods::is_exec(request.uri()).is_some()
            && let World::Sim(simulator) = stage.backend.clone().world()
        {
            return Box::pin(pods::exec(stage, &simulator, Some(End::Operator), request)).await;
        }
        if let Some((namespace, pod)) = call.commanded_pod().filter(|_| self.start.is_gated) {
            stage.provenance.note_command(namespace, pod);
        }
        if let Some(uri) = (call.verb == Verb::List).then(|| stage.operator.past.redirect(request.uri())).flatten() {
            let mut earlier = request.clone();
            *earlier.uri_mut() = uri;
            let response = self.onward.send(earlier.map(Body::from)).await?;
            // The server may have forgotten that far back.
            if response.status().is_success() {
                stage.recorder.tell(Lane::Api, format!("{call} (answered from a cache that is behind)"));
                return Ok(response);
            }
        }
        Ok(self.onward.send(request.map(Body::from)).await?)
    }

    async fn land_one(&self, call: &Call, request: Request<Bytes>) -> Result<Response<Body>, BoxError> {
        let Stage { operator, recorder, .. } = &*self.stage;
        let deletion = Deletion::foresee(&self.start, call).await?;
        if self.start.life.is_cancelled() {
            return Err(NetworkError::Reset.into());
        }
        let mut response = timeout(CALL_TIMEOUT, self.send(call, request)).await.map_err(BoxError::from).flatten();
        let status = response.as_ref().ok().map(Response::status);
        tracing::debug!(%call, ?status);

        // What the server refuses does no harm. What it accepts would be judged on a guess.
        if let Some(cause) = call.unreadable.as_ref().filter(|_| status.is_some_and(|status| status.is_success())) {
            operator.failure.raise(Error::UnreadableCall { call: call.to_string(), cause: cause.to_string() });
        }
        if let Some(deletion) = deletion {
            deletion.record(status).await;
        }
        if call.is_write() && !call.is_about_events() {
            let trouble = match status {
                Some(status) if status.is_success() || status.is_informational() => String::new(),
                Some(status) => format!(" (refused: {status})"),
                None => " (no answer)".into(),
            };
            recorder.tell(Lane::Api, format!("{call}{trouble}"));
        }
        if status == Some(StatusCode::NOT_IMPLEMENTED) {
            response = self.note_unmodelled(call, response?).await;
        }
        if status.is_some() {
            operator.tripwires.pass(call, Phase::Applied).await;
        }
        response
    }

    async fn note_unmodelled(&self, call: &Call, response: Response<Body>) -> Result<Response<Body>, BoxError> {
        let (head, body) = response.into_parts();
        let body = body.collect_bytes().await?;
        let status: serde_json::Value = serde_json::from_slice(&body).unwrap_or_default();
        if status["reason"] == NOT_MODELLED {
            self.stage.recorder.unmodelled(format!("{call}: {}", status["message"].as_str().unwrap_or_default()));
        }
        Ok(Response::from_parts(head, body.into()))
    }
}
