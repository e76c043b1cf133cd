//! Records the operator's deletions, each with the true state that it will be judged on.

use std::sync::Arc;

use http::{Request, StatusCode};
use k8s_openapi::api::core::v1::Pod;
use kube::core::DynamicObject;
use shakedown_ports::network::{DIAL_TIMEOUT, End, NetworkError};

use super::{call::Call, start::Start};
use crate::{
    error::{Error, Result},
    history::{Cause, Departure, Disruption, Moment, Target},
    kubernetes::{eventually, is_terminating},
    runner::{
        Stage,
        effects::{Announcement, departure_of},
        network_policies,
    },
    scenario::ObjectKind,
    systems::{Ground, SystemName},
};

/// One that is about to land.
pub struct Deletion<'a> {
    stage: &'a Stage,
    path: String,
    object: DynamicObject,
    announcement: Announcement,
    sent: Moment,
    /// `None` unless pods, data or a system's resource go with it.
    target: Option<Target>,
    /// The system that it takes from, if any, as that then was.
    owner: Option<(SystemName, Departure, Arc<dyn Ground>)>,
}

impl<'a> Deletion<'a> {
    /// It is judged when it lands, so one that a partition is holding up waits here.
    pub async fn foresee(start: &'a Start, call: &Call) -> std::result::Result<Option<Self>, NetworkError> {
        let Some(path) = call.deleted_path() else { return Ok(None) };
        let (stage, sent) = (&*start.stage, Moment::now());
        let is_open = || async { Ok(stage.weather().cuts.allow(&End::Operator, &End::Api)) };
        if !eventually(DIAL_TIMEOUT, is_open).await.unwrap_or_default() {
            return Err(NetworkError::TimedOut);
        }
        Self::look(start, call, path, sent).await.map_err(|error| {
            stage.operator.failure.raise(error);
            NetworkError::Reset
        })
    }

    async fn look(start: &'a Start, call: &Call, path: &str, sent: Moment) -> Result<Option<Self>> {
        let stage = &*start.stage;
        let Some(object) = get(stage, path).await? else { return Ok(None) };
        // A reconciler deletes at every pass until the object has gone, and only the first time does anything.
        if start.is_gated && !call.options.is_forced && is_terminating(&object) {
            return Ok(None);
        }
        if object.types.as_ref().is_some_and(|types| types.kind == "NetworkPolicy") {
            network_policies::doubt_cuts(stage).await?;
        }
        let is_a_resource = |target: &Target| stage.systems.values().any(|system| system.is_asked_for_by(target));
        let target = call.victim().or_else(|| call.deleted().filter(is_a_resource));
        let mut owner = None;
        if let Some(target) = &target
            && let Some(name) = stage.owner_of(call.namespace.as_deref(), target).await
        {
            let is_pod = matches!(target, Target::Object { kind: ObjectKind::POD, .. });
            let departure = match is_pod.then(|| object.clone().try_parse::<Pod>().ok()).flatten() {
                Some(pod) => departure_of(stage, name, &pod).await?,
                None => Departure::Temporary,
            };
            owner = Some((name.clone(), departure, stage.read_ground(name).await?));
        }
        let announcement = stage.announce_deletion(&object, !call.options.orphans).await?;
        Ok(Some(Self { stage, path: path.into(), object, announcement, sent, target, owner }))
    }

    /// With no answer, only the cluster can tell whether it landed.
    pub async fn record(self, answer: Option<StatusCode>) {
        let has_landed = match answer {
            Some(status) => status.is_success(),
            None => self.is_gone().await.map_err(|error| self.stage.operator.failure.raise(error)).unwrap_or_default(),
        };
        if !has_landed {
            return self.stage.provenance.withdraw(&self.announcement);
        }
        let (Self { stage, target: Some(target), sent, owner, .. }, at) = (self, Moment::now()) else { return };
        stage.recorder.with(|history| match owner {
            Some((system, departure, ground)) => {
                history.disruptions.push(Disruption {
                    sent,
                    at,
                    system,
                    target,
                    cause: Cause::default(),
                    departure,
                    ground,
                });
            }
            None => history.strays.push((at, target)),
        });
    }

    async fn is_gone(&self) -> Result<bool> {
        let now = get(self.stage, &self.path).await?;
        Ok(now.is_none_or(|now| now.metadata.uid != self.object.metadata.uid || is_terminating(&now)))
    }
}

/// `None` if the server refuses, as it will then refuse the deletion.
async fn get(stage: &Stage, path: &str) -> Result<Option<DynamicObject>> {
    let request = Request::get(path).body(Vec::new()).map_err(|error| Error::Bug(error.to_string()))?;
    match stage.backend.admin().request(request).await {
        Err(kube::Error::Api(status)) if status.code < 502 => Ok(None),
        outcome => Ok(Some(outcome?)),
    }
}
