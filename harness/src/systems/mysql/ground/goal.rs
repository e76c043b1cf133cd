//! A cluster's desired state, and what can put it out of reach.

use shakedown_sim::mysql::Standing;

use super::{Member, State};
use crate::{
    checks::{CONVERGES, Reason},
    systems::Shortfall,
};

pub const NO_PRIMARY: Reason = CONVERGES.reason("no-primary");
pub const MEMBER_DOWN: Reason = CONVERGES.reason("member-down");
pub const UPDATE_UNFINISHED: Reason = CONVERGES.reason("update-unfinished");
pub const PROXY_DOWN: Reason = CONVERGES.reason("proxy-down");
pub const ROLE_MISLABELLED: Reason = CONVERGES.reason("role-mislabelled");
pub const STATUS_UNTRUE: Reason = CONVERGES.reason("status-untrue");

pub fn shortfalls(state: &State) -> Vec<Shortfall> {
    let mut found = Vec::new();
    let mut add = |reason, what: String| found.push(Shortfall { reason, what });
    let is_current = |member: &Member| member.pod.as_ref().is_some_and(|pod| pod.current);
    let is_up = |member: &Member| {
        member.is_working()
            && member.pod.as_ref().is_some_and(|pod| pod.ready)
            && member.volume.as_ref().is_some_and(|volume| !volume.doomed && !volume.full)
    };
    // A pod that cannot start stays down, and keeps those after it from being made. The update must halt there.
    let is_halted = state.wants_broken && state.members.iter().any(is_current);
    if !is_halted {
        for member in &state.members {
            if !is_up(member) {
                add(MEMBER_DOWN, format!("{} is not at work", member.name));
            }
            if member.pod.is_some() && !is_current(member) {
                add(UPDATE_UNFINISHED, format!("{} has an old revision", member.name));
            }
        }
        if !state.has_primary() {
            add(NO_PRIMARY, "there is no primary".into());
        }
    }
    if !state.proxy_serves {
        add(PROXY_DOWN, "no proxy serves".into());
    }
    for member in state.members.iter().filter(|member| state.role_labels && member.is_working() && state.has_primary())
    {
        let due = if member.standing == Standing::Primary { "primary" } else { "secondary" };
        if member.pod.as_ref().and_then(|pod| pod.role.as_deref()) != Some(due) {
            add(ROLE_MISLABELLED, format!("{} is not labelled {due}", member.name));
        }
    }
    let is_ready = state.members.iter().all(|member| member.pod.as_ref().is_some_and(|pod| pod.ready && pod.current));
    if state.claims_ready != is_ready {
        let claim = if state.claims_ready { "ready, and they are not" } else { "not ready, and they are" };
        add(STATUS_UNTRUE, format!("the status says that the servers are {claim}"));
    }
    found
}

pub fn obstacle(state: &State) -> Option<String> {
    let volumes = || state.members.iter().filter_map(|member| Some((member, member.volume.as_ref()?)));
    if let Some((member, _)) = volumes().find(|(_, volume)| volume.full && !state.is_lost(volume)) {
        return Some(format!("the disk of {} is full", member.name));
    }
    let is_waiting = |member: &Member| member.pod.as_ref().is_none_or(|pod| !pod.placed);
    let is_shut_out = |member, volume: &super::Volume| is_waiting(member) && !state.open_nodes.contains(&volume.node);
    if let Some((member, volume)) = volumes().find(|(member, it)| !state.is_lost(it) && is_shut_out(member, it)) {
        return Some(format!("the volume of {} is on {}, which takes no pods", member.name, volume.node));
    }
    let homeless = state.members.len() - volumes().filter(|(_, volume)| !state.is_lost(volume)).count();
    let free = state.open_nodes.iter().filter(|node| volumes().all(|(_, volume)| volume.node != **node)).count();
    if homeless > free || state.open_nodes.is_empty() {
        return Some("too few nodes are left for each member to have its own".into());
    }
    let working = state.members.iter().filter(|member| member.is_working()).count();
    let (lost, _) = volumes().find(|(_, volume)| state.is_lost(volume) && working * 2 <= state.members.len())?;
    Some(format!("no majority is at work, and no query can tell what went with {}", lost.name))
}
