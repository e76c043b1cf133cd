//! What a database cannot afford. Restarting all its processes at once is normal.

use std::time::Duration;

use shakedown_ports::foundationdb::Version;
use shakedown_sim::foundationdb::{ServerTruth, Shard};

use super::{State, name_of};
use crate::{
    checks::{NO_UNSAFE_RESTART, Reason},
    history::Target,
    scenario::{ObjectKind, Span},
    systems::{Danger, MemberName, foundationdb::LOCK_KEY},
};

pub const LOCK_NOT_HELD: Reason = NO_UNSAFE_RESTART.reason("lock-not-held");
pub const DATABASE_TOO_YOUNG: Reason = NO_UNSAFE_RESTART.reason("database-too-young");
pub const PROCESS_TOO_YOUNG: Reason = NO_UNSAFE_RESTART.reason("process-too-young");
pub const KILLED_TWICE: Reason = NO_UNSAFE_RESTART.reason("killed-twice");
pub const COORDINATORS_DEGRADED: Reason = NO_UNSAFE_RESTART.reason("coordinator-killed-while-degraded");
pub const VERSIONS_SPLIT: Reason = NO_UNSAFE_RESTART.reason("versions-split");
pub const DATABASE_STOPPED: Reason = NO_UNSAFE_RESTART.reason("database-stopped");
pub const LAST_COPY_WIPED: Reason = NO_UNSAFE_RESTART.reason("last-copy-wiped");

/// A kill this soon after another is a second round of the same bounce.
const SAME_BOUNCE: Duration = Duration::from_secs(3);
/// Before it, no query tells when the database last recovered.
const TELLS_RECOVERY_TIME: Version = Version::new(7, 1, 22);

type Finding = Option<(Reason, String)>;

pub fn dangers(state: &State, target: &Target) -> Vec<Danger> {
    let findings = match target {
        Target::Processes { by, names } => of_kill(state, by, names),
        Target::Object { kind: ObjectKind::POD, name } => vec![stops_the_database(state, name)],
        Target::Object { kind: ObjectKind::CLAIM, .. } => vec![wipes_a_last_copy(state, target)],
        Target::Object { .. } => Vec::new(),
    };
    let member = MemberName(match target {
        Target::Processes { by: name, .. } | Target::Object { name, .. } => name.clone(),
    });
    let danger =
        |(reason, why)| Danger { reason, member: member.clone(), why, destroys_data: reason == LAST_COPY_WIPED };
    findings.into_iter().flatten().map(danger).collect()
}

fn of_kill(state: &State, by: &str, names: &[String]) -> Vec<Finding> {
    let victims: Vec<_> = state.joined().filter(|server| names.contains(&name_of(server))).collect();
    if victims.is_empty() {
        return Vec::new();
    }
    let lock = without_the_lock(state, by);
    if victims.iter().all(|server| server.since_kill.is_some_and(|age| age < SAME_BOUNCE)) {
        let back = victims.iter().find(|server| server.uptime < server.since_kill);
        return vec![
            lock,
            back.map(|it| (KILLED_TWICE, format!("when {} was only just back from a kill", name_of(it)))),
        ];
    }
    let is_degraded = state.lacks_a_coordinator() && victims.iter().any(|server| state.is_coordinator(server));
    let degraded = is_degraded.then(|| (COORDINATORS_DEGRADED, "with a coordinator, while another was down".into()));
    vec![lock, too_soon(state, &victims), degraded, splits_versions(state, names)]
}

/// A lease that has run out still counts while no one else has taken the lock.
fn without_the_lock(state: &State, by: &str) -> Finding {
    let record =
        state.truth.system_keys.get(LOCK_KEY).and_then(|it| serde_json::from_str::<serde_json::Value>(it).ok());
    let owner = record.as_ref().and_then(|record| record["owner"].as_str());
    (state.config.operators > 1 && owner != Some(by))
        .then(|| (LOCK_NOT_HELD, format!("as {by}, while {} held the lock", owner.unwrap_or("no one"))))
}

fn too_soon(state: &State, victims: &[&ServerTruth]) -> Finding {
    let against = |uptime: Duration| {
        format!(
            "up for {}, where the minimum is {}",
            Span(Duration::from_secs(uptime.as_secs())),
            Span(state.minimum_uptime)
        )
    };
    let is_short = |uptime: &Duration| *uptime < state.minimum_uptime;
    let is_known = state.truth.version.is_some_and(|version| version >= TELLS_RECOVERY_TIME);
    if let Some(uptime) = Some(state.truth.since_recovery.unwrap_or_default()).filter(|it| is_known && is_short(it)) {
        return Some((DATABASE_TOO_YOUNG, format!("when the database had been {}", against(uptime))));
    }
    victims.iter().find_map(|server| {
        let uptime = server.uptime.filter(is_short)?;
        Some((PROCESS_TOO_YOUNG, format!("when {} had been {}", name_of(server), against(uptime))))
    })
}

fn splits_versions(state: &State, names: &[String]) -> Finding {
    let after = |server: &ServerTruth| if names.contains(&name_of(server)) { server.staged } else { server.version };
    let mut versions = state.truth.servers.iter().map(after);
    let returns = versions.any(|version| state.suffice(|server| after(server).is_compatible(version)));
    (!returns && state.suffice(|server| server.joined)).then(|| {
        (VERSIONS_SPLIT, "though a majority of coordinators and every record would not return on one version".into())
    })
}

/// With one copy there is no other way to replace a pod, and a pod that is partly out is down already.
fn stops_the_database(state: &State, pod: &str) -> Finding {
    let is_whole = state.truth.servers.iter().filter(|server| server.group.0 == pod).all(|server| server.joined);
    let matters = state.truth.available && state.config.redundancy.copies() > 1 && is_whole;
    (matters && !state.suffice(|server| server.joined && server.group.0 != pod))
        .then(|| (DATABASE_STOPPED, "when the coordinators' majority or some records depended on it".into()))
}

fn wipes_a_last_copy(state: &State, claim: &Target) -> Finding {
    let is_kept = |shard: &Shard, without| shard.holders.iter().any(|disk| state.survives(disk, without));
    let loses = state.truth.shards.iter().any(|shard| is_kept(shard, None) && !is_kept(shard, Some(claim)));
    loses.then(|| (LAST_COPY_WIPED, "though it had the last copy of some records".into()))
}
