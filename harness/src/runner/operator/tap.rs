//! The one layer that all the operator's API calls pass through, on both back ends.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use http::{Request, Response, StatusCode};
use http_body_util::{BodyExt, BodyStream, StreamBody, combinators::UnsyncBoxBody};
use kube::client::Body;
use shakedown_ports::network::{DIAL_TIMEOUT, End, NetworkError};
use shakedown_sim::NOT_MODELLED;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tower::BoxError;

use super::{call::Call, tampering::Failure};
use crate::{
    history::{Disruption, Lane, Moment, Target},
    kubernetes::{eventually, refusal},
    runner::Stage,
    scenario::{ObjectKind, Phase},
    systems::Depth,
};

/// The API server's own limit on a request.
const CALL_TIMEOUT: Duration = Duration::from_secs(60);
const ROUND_TRIP: Duration = Duration::from_millis(5);

type Reply = Response<UnsyncBoxBody<Bytes, kube::Error>>;

/// A client for one start of the operator, which is over when `life` is cancelled.
pub fn client(stage: Arc<Stage>, life: CancellationToken, onward: kube::Client) -> kube::Client {
    let tap = Arc::new(Tap { stage, life, onward });
    kube::Client::new(tower::service_fn(move |request| tap.clone().serve(request)), "default")
}

struct Tap {
    stage: Arc<Stage>,
    life: CancellationToken,
    onward: kube::Client,
}

impl Tap {
    async fn serve(self: Arc<Self>, request: Request<Body>) -> Result<Reply, BoxError> {
        let (head, body) = request.into_parts();
        let body = body.collect_bytes().await?;
        let call = Call::parse(&head, &body);
        let (is_write, watched, request) = (call.is_write(), call.watched(), Request::from_parts(head, body));
        let tampering = self.stage.operator.tampering.clone();
        let carry = async move { self.carry(call, request).await };
        // A write that has set out lands, and is recorded, even if its sender crashes meanwhile.
        let response = if is_write { tokio::spawn(carry).await? } else { carry.await }?;
        Ok(match watched.filter(|_| response.status().is_success()) {
            Some(kind) => {
                response.map(|body| StreamBody::new(tampering.delay(kind, BodyStream::new(body))).boxed_unsync())
            }
            None => response.map(BodyExt::boxed_unsync),
        })
    }

    async fn carry(&self, call: Call, request: Request<Bytes>) -> Result<Response<Body>, BoxError> {
        let Stage { operator, recorder, .. } = &*self.stage;
        recorder.call(|| call.filter());
        operator.tripwires.pass(&call, Phase::Before).await;
        if self.life.is_cancelled() {
            return Err(NetworkError::Reset.into());
        }
        let Some(Failure { status, applied }) = operator.tampering.failure_of(&call) else {
            return self.land(&call, request).await;
        };
        if applied {
            self.land(&call, request).await?;
        } else {
            // An answer that took no time would let an operator that retries at once stop the clock.
            tokio::time::sleep(ROUND_TRIP).await;
        }
        if call.is_write() {
            recorder.tell(Lane::Api, format!("{call} (made to fail: {status})"));
        }
        Ok(refusal(status, "a failApi step failed this call"))
    }

    async fn land(&self, call: &Call, request: Request<Bytes>) -> Result<Response<Body>, BoxError> {
        let Stage { operator, recorder, .. } = &*self.stage;
        let disruption = self.look_before(call).await?;
        if self.life.is_cancelled() {
            return Err(NetworkError::Reset.into());
        }
        let sent = timeout(CALL_TIMEOUT, self.onward.send(request.map(Body::from))).await;
        let mut response = sent.map_err(BoxError::from).and_then(|answer| Ok(answer?));
        let status = response.as_ref().ok().map(Response::status);
        tracing::debug!(%call, ?status);

        if let Some(disruption) = disruption.filter(|_| status.is_none_or(|status| status.is_success())) {
            // With no answer, only the cluster can tell whether it landed.
            if status.is_some() || self.is_gone(call, &disruption).await {
                recorder.with(|history| history.disruptions.push(Disruption { at: Moment::now(), ..disruption }));
            }
        }
        if call.is_write() {
            let trouble = match status {
                Some(status) if status.is_success() => String::new(),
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

    /// The ground that a deletion will be judged on. It is judged when it lands, so one that a
    /// partition is holding up waits here.
    async fn look_before(&self, call: &Call) -> Result<Option<Disruption>, BoxError> {
        let owner = self.stage.systems.iter().find(|(name, _)| call.namespace.as_deref() == Some(name.as_str()));
        let (Some(target), Some((name, system))) = (call.victim(), owner) else { return Ok(None) };
        let sent = Moment::now();
        let is_open = || async { Ok(self.stage.weather().cuts.allow(&End::Operator, &End::Api)) };
        if !eventually(DIAL_TIMEOUT, is_open).await? {
            return Err(NetworkError::TimedOut.into());
        }
        if let Target::Object { kind: ObjectKind::POD, name: pod } = &target {
            self.stage.own_deletions.announce(name.as_str(), pod);
        }
        match system.ground(self.stage.weather(), Depth::Full).await {
            Ok(ground) => Ok(Some(Disruption { sent, at: Moment::now(), system: name.clone(), target, ground })),
            Err(error) => {
                self.stage.operator.failure.raise(error);
                Err(NetworkError::Reset.into())
            }
        }
    }

    async fn is_gone(&self, call: &Call, disruption: &Disruption) -> bool {
        let (admin, namespace) = (self.stage.backend.admin(), call.namespace.as_deref().unwrap_or_default());
        let Target::Object { kind, name } = &disruption.target else { return true };
        let api = kube::Api::<kube::core::DynamicObject>::namespaced_with(admin, namespace, &kind.resource());
        let sent = self.stage.backend.clock().now() - Moment::now().since(disruption.at);
        match api.get_opt(name).await {
            Ok(object) => object.is_none_or(|object| {
                let is_successor =
                    object.metadata.creation_timestamp.as_ref().is_some_and(|at| at.0.as_second() >= sent.as_second());
                is_successor || crate::kubernetes::is_terminating(&object)
            }),
            Err(error) => {
                self.stage.operator.failure.raise(error.into());
                false
            }
        }
    }

    async fn note_unmodelled(&self, call: &Call, response: Response<Body>) -> Result<Response<Body>, BoxError> {
        let (head, body) = response.into_parts();
        let body = body.collect_bytes().await?;
        let status: serde_json::Value = serde_json::from_slice(&body).unwrap_or_default();
        if status["reason"] == NOT_MODELLED {
            let note = format!("{call}: {}", status["message"].as_str().unwrap_or_default());
            self.stage.recorder.with(|history| {
                if !history.unmodelled.contains(&note) {
                    history.unmodelled.push(note);
                }
            });
        }
        Ok(Response::from_parts(head, body.into()))
    }
}
