//! The state that the MinIO controller is there to reach.

use std::collections::BTreeMap;

use shakedown_core::{
    checks::CONVERGES,
    state::{Reason, Shortfall},
};

use super::{Member, Routing, SET, State, Version};
use crate::{NEW, OLD, OLD_PVC, member_name};

pub const NOT_SCALED: Reason = CONVERGES.reason("not-scaled");
pub const MIGRATION_UNFINISHED: Reason = CONVERGES.reason("migration-unfinished");
pub const SERVICE_MISROUTED: Reason = CONVERGES.reason("service-misrouted");
pub const SERVER_DOWN: Reason = CONVERGES.reason("server-down");
pub const REPLACEMENT_UNFINISHED: Reason = CONVERGES.reason("replacement-unfinished");
pub const UNBALANCED: Reason = CONVERGES.reason("unbalanced");

/// On fewer nodes the single server is meant to stay.
const NODES_TO_MIGRATE: usize = 3;

/// Whether the goal is just that the single server goes on serving.
fn stays_single(state: &State) -> bool {
    state.has_deployment && state.routing != Routing::New && state.open_nodes.len() < NODES_TO_MIGRATE
}

pub fn shortfalls(state: &State) -> Vec<Shortfall> {
    let misrouted = |wanted| {
        let target = if state.routing == Routing::Old { "the single server" } else { "no store" };
        (state.routing != wanted).then(|| (SERVICE_MISROUTED, format!("Service {OLD} sends clients to {target}")))
    };
    let found = if stays_single(state) {
        vec![
            misrouted(Routing::Old),
            (!state.old.is_ready()).then(|| (SERVER_DOWN, "the single server is down".into())),
        ]
    } else if state.replicas != SET.drives {
        vec![Some((NOT_SCALED, format!("{NEW} has {} replicas, not {}", state.replicas, SET.drives)))]
    } else {
        vec![migration(state), misrouted(Routing::New), servers(state), replacement(state), balance(state)]
    };
    found.into_iter().flatten().map(|(reason, what)| Shortfall { reason, what }).collect()
}

fn migration(state: &State) -> Option<(Reason, String)> {
    let left = match (state.has_deployment, &state.old.pvc) {
        (true, _) => format!("Deployment {OLD}"),
        (false, Some(_)) => format!("PVC {OLD_PVC}"),
        (false, None) => return None,
    };
    Some((MIGRATION_UNFINISHED, format!("the single server's {left} is still there")))
}

fn servers(state: &State) -> Option<(Reason, String)> {
    let online = state.online(None);
    let trouble = |(slot, member): (usize, &Member)| {
        let trouble = match &member.server {
            None => "has no pod",
            Some(server) if server.terminating => "is terminating",
            Some(server) if server.node.is_none() => "is on no node",
            Some(server) if !server.running => "is not running",
            Some(_) if member.working_on().is_none() => "has a blank drive",
            Some(_) if !online.contains(&slot) => "is cut off",
            Some(_) if member.is_healing() => "is healing",
            Some(server) if !server.ready => "is not ready",
            Some(_) => return None,
        };
        Some(format!("{} {trouble}", member_name(slot)))
    };
    let troubles: Vec<_> = state.members.iter().enumerate().filter_map(trouble).collect();
    (!troubles.is_empty()).then(|| (SERVER_DOWN, troubles.join(", ")))
}

fn replacement(state: &State) -> Option<(Reason, String)> {
    let slot = state.members.iter().position(Member::is_doomed)?;
    Some((REPLACEMENT_UNFINISHED, format!("the PVC of {} is deleted but still in use", member_name(slot))))
}

/// While pods sit on nodes that take no new ones, there is no one right spread.
fn balance(state: &State) -> Option<(Reason, String)> {
    let hosts = state.members.iter().map(|member| member.working_on().filter(|node| state.open_nodes.contains(node)));
    let hosts: Vec<_> = hosts.collect::<Option<_>>()?;
    let loads = || state.open_nodes.iter().map(|node| (hosts.iter().filter(|host| **host == node).count(), node));
    let ((least, light), (most, heavy)) = (loads().min()?, loads().max()?);
    (most > least + 1).then(|| (UNBALANCED, format!("{heavy} has {most} of the servers, and {light} has {least}")))
}

pub fn obstacle(state: &State) -> Option<String> {
    // A drive is of use if a server runs on it, or could be scheduled beside it.
    let is_usable = |member: &Member| {
        let is_running = member.server.as_ref().is_some_and(|server| server.running && !server.terminating);
        state.surviving_disk(member).is_some()
            && (is_running || member.drive().is_some_and(|drive| state.open_nodes.contains(&drive.node)))
    };
    if state.has_deployment && state.routing != Routing::New && !is_usable(&state.old) {
        return Some("the single server cannot return to its only drive".into());
    }
    if stays_single(state) {
        return None;
    }
    if state.open_nodes.is_empty() {
        return Some("no node takes pods".into());
    }
    let bound = || state.members.iter().filter(|member| member.drive().is_some());
    let unusable = bound().filter(|member| !is_usable(member)).count();
    let formatted = bound().filter(|member| state.surviving_disk(member).is_some_and(|disk| disk.formatted)).count();
    if SET.drives - unusable < SET.write_quorum() {
        return Some(format!("{unusable} of {} drives cannot return, which leaves no write quorum", SET.drives));
    }
    if (1..SET.read_quorum()).contains(&formatted) {
        return Some(format!("only {formatted} of the drives kept their format"));
    }
    // No query tells an operator that an absent drive is gone for good, or what is on it.
    let mut copies = BTreeMap::<_, usize>::new();
    let shards =
        bound().filter(|member| is_usable(member)).filter_map(Member::drive).flat_map(|drive| drive.disk.shards.iter());
    shards.for_each(|shard| *copies.entry(shard).or_default() += 1);
    let is_readable = |key| {
        let versions = copies.range((key, &Version(0))..=(key, &Version(u64::MAX)));
        versions.into_iter().any(|(_, count)| *count >= SET.read_quorum())
    };
    let may_need_them = |count: usize| count < SET.read_quorum() && count + unusable >= SET.read_quorum();
    let ((key, _), _) = copies.iter().find(|((key, _), count)| may_need_them(**count) && !is_readable(*key))?;
    Some(format!("{key} cannot be read without drives that cannot return, and replacing them could destroy it"))
}
