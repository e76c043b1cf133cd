//! Records the operator's deletions, each with the true state that it will be judged on.

use std::sync::Arc;

use http::{Request, StatusCode};
use k8s_openapi::api::core::v1::Pod;
use kube::core::DynamicObject;
use shakedown_core::{
    error::{Error, Result},
    history::{Cause, Departure, Disruption},
    kubernetes::{ObjectKind, is_terminating},
    moment::Moment,
    state::{SystemName, Target, TrueState},
};
use shakedown_ports::network::NetworkError;

use super::start::Start;
use crate::runner::call::Call;
use crate::runner::{
    RunContext,
    effects::{PendingDeletion, departure_of},
    network_policies,
};

/// One that is about to land.
pub struct Deletion<'a> {
    cx: &'a RunContext,
    path: String,
    object: DynamicObject,
    pending: PendingDeletion,
    sent: Moment,
    /// `None` unless pods, data or a system's resource go with it.
    target: Option<Target>,
    /// The system that it takes from, if any, as that then was.
    owner: Option<(SystemName, Departure, Arc<dyn TrueState>)>,
}

impl<'a> Deletion<'a> {
    /// It is judged when it lands, so one that a partition is holding up waits here.
    pub async fn foresee(start: &'a Start, call: &Call) -> std::result::Result<Option<Self>, NetworkError> {
        let Some(path) = call.deleted_path() else { return Ok(None) };
        let (cx, sent) = (&*start.cx, Moment::now());
        if !start.has_way_to_api().await {
            return Err(NetworkError::TimedOut);
        }
        Self::look(start, call, path, sent).await.map_err(|error| {
            cx.operator.failure.raise(error);
            NetworkError::Reset
        })
    }

    async fn look(start: &'a Start, call: &Call, path: &str, sent: Moment) -> Result<Option<Self>> {
        let cx = &*start.cx;
        let Some(object) = get(cx, path).await? else { return Ok(None) };
        // A controller deletes at every reconcile until the object has gone, and only the first time does anything.
        if start.is_gated && !call.options.is_forced && is_terminating(&object) {
            return Ok(None);
        }
        if object.types.as_ref().is_some_and(|types| types.kind == "NetworkPolicy") {
            network_policies::doubt_cuts(cx).await?;
        }
        let is_a_resource = |target: &Target| cx.systems.values().any(|system| system.is_asked_for_by(target));
        let target = call.disrupted().or_else(|| call.deleted().filter(is_a_resource));
        let mut owner = None;
        if let Some(target) = &target
            && let Some(name) = cx.owner_of(call.namespace.as_deref(), target).await
        {
            let is_pod = matches!(target, Target::Object { kind: ObjectKind::POD, .. });
            let departure = match is_pod.then(|| object.clone().try_parse::<Pod>().ok()).flatten() {
                Some(pod) => departure_of(cx, name, &pod).await?,
                None => Departure::Temporary,
            };
            owner = Some((name.clone(), departure, cx.read_true_state(name).await?));
        }
        let pending = cx.will_delete(&object, !call.options.orphans).await?;
        Ok(Some(Self { cx, path: path.into(), object, pending, sent, target, owner }))
    }

    /// With no answer, only the cluster can tell whether it landed.
    pub async fn record(self, answer: Option<StatusCode>) {
        let has_landed = match answer {
            Some(status) => status.is_success(),
            None => self.is_gone().await.map_err(|error| self.cx.operator.failure.raise(error)).unwrap_or_default(),
        };
        if !has_landed {
            return self.cx.provenance.withdraw(&self.pending);
        }
        let (Self { cx, target: Some(target), sent, owner, .. }, at) = (self, Moment::now()) else { return };
        cx.recorder.with(|history| match owner {
            Some((system, departure, true_state)) => {
                let cause = Cause::default();
                history.disruptions.push(Disruption { sent, at, system, target, cause, departure, true_state });
            }
            None => history.unowned_deletions.push((at, target)),
        });
    }

    async fn is_gone(&self) -> Result<bool> {
        let now = get(self.cx, &self.path).await?;
        Ok(now.is_none_or(|now| now.metadata.uid != self.object.metadata.uid || is_terminating(&now)))
    }
}

/// `None` if the server refuses, as it will then refuse the deletion.
async fn get(cx: &RunContext, path: &str) -> Result<Option<DynamicObject>> {
    let request = Request::get(path).body(Vec::new()).map_err(|error| Error::Bug(error.to_string()))?;
    match cx.backend.admin().request(request).await {
        Err(kube::Error::Api(status)) if status.code < 502 => Ok(None),
        outcome => Ok(Some(outcome?)),
    }
}
