//! Records the operator's deletions, each with the ground that it will be judged on.

use std::sync::Arc;

use http::StatusCode;
use kube::{Api, core::DynamicObject};
use shakedown_ports::network::{DIAL_TIMEOUT, End, NetworkError};

use super::{call::Call, start::Start};
use crate::{
    error::{Error, Result},
    history::{Disruption, Moment, Target},
    kubernetes::{eventually, is_terminating},
    runner::Stage,
    scenario::ObjectKind,
    systems::{Depth, Ground, SystemName},
};

/// One that is about to land.
pub struct Deletion<'a> {
    stage: &'a Stage,
    namespace: &'a str,
    target: Target,
    sent: Moment,
    seen: Moment,
    /// The system that it takes from, if any, as that then was.
    owner: Option<(SystemName, Arc<dyn Ground>)>,
}

impl<'a> Deletion<'a> {
    /// It is judged when it lands, so one that a partition is holding up waits here.
    pub async fn foresee(start: &'a Start, call: &'a Call) -> std::result::Result<Option<Self>, NetworkError> {
        let is_a_resource = |target: &Target| start.stage.systems.values().any(|system| system.is_asked_for_by(target));
        let (Some(target), Some(namespace)) =
            (call.victim().or_else(|| call.deleted().filter(is_a_resource)), &call.namespace)
        else {
            return Ok(None);
        };
        let (stage, sent) = (&*start.stage, Moment::now());
        let is_open = || async { Ok(stage.weather().cuts.allow(&End::Operator, &End::Api)) };
        if !eventually(DIAL_TIMEOUT, is_open).await.unwrap_or_default() {
            return Err(NetworkError::TimedOut);
        }
        let deletion = Self { stage, namespace, target, sent, seen: sent, owner: None };
        deletion.with_ground(start.is_gated && !call.options.is_forced).await.map_err(|error| {
            stage.operator.failure.raise(error);
            NetworkError::Reset
        })
    }

    /// A reconciler deletes at every pass until the object has gone, and only the first time does anything.
    async fn with_ground(mut self, skips_repeats: bool) -> Result<Option<Self>> {
        let Self { stage, namespace, .. } = self;
        if skips_repeats && self.object().await?.as_ref().is_some_and(is_terminating) {
            return Ok(None);
        }
        if let Target::Object { kind: ObjectKind::POD, name } = &self.target {
            stage.own_deletions.announce(namespace, name);
        }
        for (name, system) in stage.systems.iter().filter(|(name, _)| stage.namespace_of(name) == namespace) {
            if system.owns(&self.target).await {
                self.owner = Some((name.clone(), system.ground(stage.weather(), Depth::Full).await?));
                break;
            }
        }
        Ok(Some(Self { seen: Moment::now(), ..self }))
    }

    /// With no answer, only the cluster can tell whether it landed.
    pub async fn record(self, answer: Option<StatusCode>) {
        let has_landed = match answer {
            Some(status) => status.is_success(),
            None => self.is_gone().await.map_err(|error| self.stage.operator.failure.raise(error)).unwrap_or_default(),
        };
        let (Self { stage, target, sent, owner, .. }, at) = (self, Moment::now());
        stage.recorder.with(|history| match owner {
            _ if !has_landed => {}
            Some((system, ground)) => history.disruptions.push(Disruption { sent, at, system, target, ground }),
            None => history.strays.push((at, target)),
        });
    }

    async fn object(&self) -> Result<Option<DynamicObject>> {
        let Target::Object { kind, name } = &self.target else { return Ok(None) };
        let api = Api::<DynamicObject>::namespaced_with(self.stage.backend.admin(), self.namespace, &kind.resource());
        api.get_opt(name).await.map_err(Error::from)
    }

    async fn is_gone(&self) -> Result<bool> {
        let seen = self.stage.backend.clock().now() - Moment::now().since(self.seen);
        Ok(self.object().await?.is_none_or(|object| {
            let created = object.metadata.creation_timestamp.as_ref();
            created.is_some_and(|at| at.0.as_second() >= seen.as_second()) || is_terminating(&object)
        }))
    }
}
