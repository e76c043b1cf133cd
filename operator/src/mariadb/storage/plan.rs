//! The Storage phase's two decisions: what to do, and whether the resize is then over.

use super::Snapshot;
use crate::mariadb::{Size, conditions::Marker, guards::Guards, outcomes};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Plan {
    /// The conditions stay as they are.
    Rest,
    NoStatefulSet,
    Refuse(Refusal),
    /// These steps, up to the first that fails, and then [`progress`].
    Resize(Vec<Step>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    Mark(Marker),
    GrowClaim { name: String, to: Size },
    OrphanSet,
    EnsureSet,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("the StatefulSet has no claim template for its data")]
    NoTemplate,
    #[error("the resource gives no size")]
    NoDesiredSize,
    #[error("storage cannot shrink from {from} to {to}")]
    Shrink { from: Size, to: Size },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Progress {
    NoStatefulSet,
    Wait(Wait),
    Done,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Wait {
    #[error("claims are being resized")]
    Expanding,
    #[error("{ready} of {replicas} pods are ready")]
    Pods { ready: i32, replicas: u16 },
    #[error("{0} is still too small")]
    ShortClaim(String),
    #[error("the StatefulSet has yet to be replaced")]
    OldSet,
}

pub fn plan(snapshot: &Snapshot, guards: &Guards) -> Plan {
    let plan = guards.iter().fold(unguarded(snapshot), |plan, (name, guard)| {
        guard.replan(snapshot).filter(|other| *other != plan).inspect(|_| name.acted()).unwrap_or(plan)
    });
    let outcome = match plan {
        Plan::Rest => outcomes::SIZES_AGREE,
        Plan::NoStatefulSet => outcomes::NO_STATEFUL_SET,
        Plan::Refuse(_) => outcomes::REFUSE,
        Plan::Resize(_) => outcomes::RESIZE,
    };
    outcome.reach();
    plan
}

fn unguarded(snapshot: &Snapshot) -> Plan {
    if snapshot.marker == Some(Marker::Waiting) {
        return Plan::Resize(Vec::new());
    }
    let Some(set) = snapshot.set else { return Plan::NoStatefulSet };
    let to = match (set.size, snapshot.desired) {
        (None, _) => return Plan::Refuse(Refusal::NoTemplate),
        (_, None) => return Plan::Refuse(Refusal::NoDesiredSize),
        (Some(from), Some(to)) if to == from => return Plan::Rest,
        (Some(from), Some(to)) if to < from => return Plan::Refuse(Refusal::Shrink { from, to }),
        (_, Some(to)) => to,
    };
    let claims = snapshot.claims.iter().filter(|_| snapshot.resize_in_use_volumes);
    let mut steps = vec![Step::Mark(Marker::Resizing)];
    steps.extend(claims.map(|claim| Step::GrowClaim { name: claim.name.clone(), to }));
    steps.extend([Step::OrphanSet, Step::EnsureSet, Step::Mark(Marker::Waiting)]);
    Plan::Resize(steps)
}

pub fn progress(mut snapshot: Snapshot, guards: &Guards) -> Progress {
    for (name, guard) in guards.iter() {
        let claims = snapshot.claims.len();
        guard.narrow(&mut snapshot);
        if snapshot.claims.len() < claims {
            name.acted();
        }
    }
    if snapshot.waits_for_volumes() && snapshot.claims.iter().any(|claim| claim.expanding) {
        outcomes::AWAIT_CLAIMS.reach();
        return Progress::Wait(Wait::Expanding);
    }
    let Some(set) = snapshot.set else { return Progress::NoStatefulSet };
    if set.ready != i32::from(snapshot.replicas) {
        outcomes::AWAIT_PODS.reach();
        return Progress::Wait(Wait::Pods { ready: set.ready, replicas: snapshot.replicas });
    }
    if let Some(wait) = guards.first(|guard| guard.veto_done(&snapshot)) {
        return Progress::Wait(wait);
    }
    outcomes::DONE.reach();
    Progress::Done
}
