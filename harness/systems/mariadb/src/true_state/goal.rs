//! The state that the MariaDB controller is there to reach.
//!
//! Where the storage cannot grow, that is a cluster that works and a status that says that it has not.

use shakedown_core::{
    checks::CONVERGES,
    state::{Reason, Shortfall},
};
use shakedown_mariadb_controller::port::Role;

use super::{Member, Pvc, State};

pub const SET_MISSING: Reason = CONVERGES.reason("statefulset-missing");
pub const MEMBER_DOWN: Reason = CONVERGES.reason("member-down");
pub const NOT_SCALED_DOWN: Reason = CONVERGES.reason("not-scaled-down");
pub const PVC_TERMINATING: Reason = CONVERGES.reason("claim-terminating");
pub const VOLUME_FULL: Reason = CONVERGES.reason("volume-full");
pub const NOT_GROWN: Reason = CONVERGES.reason("storage-not-grown");
pub const RESIZE_UNFINISHED: Reason = CONVERGES.reason("resize-unfinished");
pub const STATUS_UNTRUE: Reason = CONVERGES.reason("status-untrue");

/// Something that is smaller than the user asked.
struct Gap {
    what: String,
    /// The storage refuses or fails, whatever the operator does.
    is_forced: bool,
    /// `StorageResized=True` says that there is no such gap.
    is_vouched_for: bool,
}

pub fn shortfalls(state: &State) -> Vec<Shortfall> {
    let pvc_that = |is: fn(Pvc) -> bool| state.wanted().find(|member| member.pvc.is_some_and(is));
    let retired = state.members.iter().skip(state.desired.replicas).find(|member| member.server.is_some());
    let troubles: Vec<_> = state.wanted().filter_map(trouble).collect();
    let gaps = gaps(state);
    // A gap that is not the operator's fault still needs a status that owns up to it.
    let unmet = gaps.iter().find(|gap| !gap.is_forced || (gap.is_vouched_for && state.reported.resized.is_none()));
    let is_unfinished = state.reported.resized == Some(false) && !gaps.iter().any(|gap| gap.is_vouched_for);
    let found = [
        (SET_MISSING, state.set.is_none().then(|| "there is no StatefulSet to replace lost pods".into())),
        (MEMBER_DOWN, (!troubles.is_empty()).then(|| troubles.join(", "))),
        (NOT_SCALED_DOWN, retired.map(|member| format!("{} is still there", member.name))),
        (
            PVC_TERMINATING,
            pvc_that(|pvc| pvc.terminating).map(|member| format!("the PVC of {} is deleted", member.name)),
        ),
        (VOLUME_FULL, pvc_that(|pvc| pvc.full).map(|member| format!("the volume of {} has no room", member.name))),
        (NOT_GROWN, unmet.map(|gap| gap.what.clone())),
        (RESIZE_UNFINISHED, is_unfinished.then(|| "nothing is left to grow, but StorageResized is still False".into())),
        (STATUS_UNTRUE, untruth(state, &gaps, troubles.is_empty())),
    ];
    found.into_iter().filter_map(|(reason, what)| Some(Shortfall { reason, what: what? })).collect()
}

pub fn broken_promise(state: &State) -> Option<String> {
    gaps(state).into_iter().find(|gap| gap.is_vouched_for).map(|gap| gap.what)
}

fn trouble(member: &Member) -> Option<String> {
    let trouble = match (&member.server, member.galera.role) {
        (None, _) => "has no pod",
        (Some(server), _) if server.terminating => "is terminating",
        (Some(server), _) if server.node.is_none() => "is on no node",
        (_, None) => "is not running",
        (_, Some(Role::NonPrimary)) => "is in no primary component",
        (_, Some(Role::Joining)) => "is catching up",
        (Some(server), _) if !server.ready => "is not ready",
        _ => return None,
    };
    Some(format!("{} {trouble}", member.name))
}

fn gaps(state: &State) -> Vec<Gap> {
    let Some(size) = state.desired.size else { return Vec::new() };
    let is_short = |actual: Option<_>| actual.is_some_and(|actual| actual < size);
    let pvcs =
        state.wanted().filter(|_| state.desired.grows_pvcs).filter_map(|member| Some((&member.name, member.pvc?)));
    let mut gaps: Vec<_> = pvcs
        .filter(|(_, pvc)| is_short(pvc.capacity))
        .map(|(name, pvc)| {
            let was_asked = !is_short(pvc.request);
            Gap {
                what: format!("the volume of {name} is smaller than {size}"),
                is_forced: if was_asked { pvc.cannot_grow } else { !state.class_expands },
                is_vouched_for: state.desired.waits_for_volumes || !was_asked,
            }
        })
        .collect();
    if state.set.is_some_and(|set| is_short(set.size)) {
        // The PVCs come first, so the StatefulSet is right to wait for a class that refuses them.
        let is_forced = !state.class_expands && gaps.iter().any(|gap| gap.is_forced && gap.is_vouched_for);
        gaps.push(Gap {
            what: format!("the StatefulSet makes PVCs smaller than {size}"),
            is_forced,
            is_vouched_for: true,
        });
    }
    gaps
}

fn untruth(state: &State, gaps: &[Gap], all_work: bool) -> Option<String> {
    let denied = gaps.iter().find(|gap| gap.is_vouched_for && state.reported.resized == Some(true));
    match (denied, state.reported.ready == Some(true)) {
        (Some(gap), _) => Some(format!("StorageResized is True, but {}", gap.what)),
        (None, true) if !all_work => Some("Ready is True, but a member is down".into()),
        (None, false) if all_work && state.reported.resized != Some(false) => {
            Some("Ready is not True, but every member works and no resize is under way".into())
        }
        _ => None,
    }
}
