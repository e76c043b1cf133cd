//! Chooses the pod to replace.

use std::time::Duration;

use k8s_openapi::api::core::v1::Pod;
use rand::seq::SliceRandom;
use shakedown_ports::{GuardName, controller::name_of};

use super::{Question, Snapshot, Survey};
use crate::{nodes::ready_count, objects::is_stranded, outcomes};

/// What the planner wants done.
#[derive(Clone, Debug, PartialEq)]
pub enum Plan<'a> {
    /// Delete this pod and its PVC.
    Replace(Replacement<'a>),
    /// Add this fact to the snapshot, and plan again.
    Ask(Question),
    /// A pod should be replaced, but not now, for this reason.
    Wait(String),
    /// The pods are where they should be.
    Rest,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Replacement<'a> {
    pub pod: &'a Pod,
    pub cause: Cause,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Cause {
    /// It has long been unschedulable, so its drive is already out of service.
    #[error("it has long been unschedulable")]
    Unschedulable,
    /// Its node has more than its share.
    #[error("its node has more than its share of pods")]
    Crowded,
    /// Its PVC was deleted by an earlier reconcile that got no further.
    #[error("its PVC is already being deleted")]
    Unfinished,
}

/// Why a replacement does not go ahead yet.
pub enum Stop {
    Veto(String),
    Ask(Question),
}

impl From<Question> for Stop {
    fn from(question: Question) -> Self {
        Self::Ask(question)
    }
}

/// A guard that vetoes replacements, or asks for one of its own.
pub trait RebalanceGuard: Sync {
    fn vet<'a>(&self, _survey: &Survey<'a>, _replacement: Replacement<'a>) -> Result<(), Stop> {
        Ok(())
    }

    /// For how long a snapshot may be acted on.
    fn shelf_life(&self) -> Option<Duration> {
        None
    }

    fn propose<'a>(&self, _survey: &Survey<'a>) -> Result<Option<Replacement<'a>>, Question> {
        Ok(None)
    }
}

/// The first candidate that passes the maintenance check, where that applies, and every guard.
pub fn plan<'a>(snapshot: &'a Snapshot, guards: &[(GuardName, &dyn RebalanceGuard)]) -> Plan<'a> {
    let plan = Choice { survey: Survey::of(snapshot), guards, first_objection: None }.make().unwrap_or_else(Plan::Ask);
    match plan {
        Plan::Replace(Replacement { cause: Cause::Unschedulable, .. }) => outcomes::REPLACE_STRANDED.reach(),
        Plan::Replace(Replacement { cause: Cause::Crowded, .. }) => outcomes::REPLACE_CROWDED.reach(),
        Plan::Rest => outcomes::BALANCED.reach(),
        _ => {}
    }
    plan
}

struct Choice<'a, 'g> {
    survey: Survey<'a>,
    guards: &'g [(GuardName, &'g dyn RebalanceGuard)],
    first_objection: Option<String>,
}

impl<'a> Choice<'a, '_> {
    fn make(mut self) -> Result<Plan<'a>, Question> {
        let snapshot = self.survey.snapshot;
        let proposals = (self.guards.iter())
            .map(|(name, guard)| Ok(guard.propose(&self.survey)?.inspect(|_| name.acted())))
            .collect::<Result<Vec<_>, _>>()?;
        let stranded = snapshot
            .pods
            .iter()
            .filter(|pod| is_stranded(pod, snapshot.now, snapshot.patience))
            .map(|pod| Replacement { pod, cause: Cause::Unschedulable });
        if let Some(chosen) = self.first_allowed(proposals.into_iter().flatten().chain(stranded))? {
            return Ok(Plan::Replace(chosen));
        }

        let ready = ready_count(snapshot.nodes()?);
        if ready == 0 {
            return Ok(Plan::Wait("no node is ready".into()));
        }
        let (high, low) = (snapshot.pods.len().div_ceil(ready), snapshot.pods.len() / ready);
        let mut groups = snapshot.groups();
        groups.shuffle(&mut snapshot.order.stream("groups"));
        let (some_short, some_empty) = (groups.iter().any(|group| group.size < low), groups.len() < ready);
        let sweeps: [&dyn Fn(usize) -> bool; 3] =
            [&|size| size > high, &|size| some_short && size == high, &|size| some_empty && size > 1];
        let crowded = (sweeps.iter().flat_map(|sweep| groups.iter().filter(|group| sweep(group.size))))
            .map(|group| Replacement { pod: group.first, cause: Cause::Crowded });
        Ok(match self.first_allowed(crowded)? {
            Some(chosen) => Plan::Replace(chosen),
            None => self.first_objection.map_or(Plan::Rest, Plan::Wait),
        })
    }

    fn first_allowed(
        &mut self,
        candidates: impl Iterator<Item = Replacement<'a>>,
    ) -> Result<Option<Replacement<'a>>, Question> {
        for candidate in candidates {
            let Some(objection) = self.objection(candidate)? else { return Ok(Some(candidate)) };
            self.first_objection.get_or_insert(objection);
        }
        Ok(None)
    }

    fn objection(&self, candidate: Replacement<'a>) -> Result<Option<String>, Question> {
        if candidate.cause != Cause::Unschedulable && !self.survey.is_removable(candidate.pod)? {
            outcomes::MAINTENANCE_REFUSED.reach();
            return Ok(Some("no pod that should move passes the maintenance check".into()));
        }
        for (name, guard) in self.guards {
            let why = match guard.vet(&self.survey, candidate) {
                Ok(()) => continue,
                Err(Stop::Ask(question)) => return Err(question),
                Err(Stop::Veto(why)) => why,
            };
            name.acted();
            return Ok(Some(match candidate.cause {
                Cause::Crowded => format!("no pod moves: {why} ({name})"),
                _ => format!("{} stays: {why} ({name})", name_of(candidate.pod)),
            }));
        }
        Ok(None)
    }
}
