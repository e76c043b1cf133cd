//! Each reason, in a state where it fires and in one where it does not.

use std::sync::Arc;

use shakedown_ports::foundationdb::ProcessAddress;
use shakedown_sim::foundationdb::{Revision, Shard};

use super::*;
use crate::systems::foundationdb::{DENY_LIST, LOCK_KEY};

const OLD: Version = Version::new(7, 1, 57);
const NEW: Version = Version::new(7, 3, 43);
const STORAGE: [&str; 3] = ["fdb-storage-1", "fdb-storage-2", "fdb-storage-3"];

fn seconds(count: u64) -> Option<Duration> {
    Some(Duration::from_secs(count))
}

const NOW: Timestamp = Timestamp::constant(1000, 0);

/// Written so many seconds ago, by a right clock, for 60 s.
fn lease(owner: &str, age: i64) -> Revision {
    let at = Timestamp::constant(1000 - age, 0);
    Revision { at, value: serde_json::json!({"owner": owner, "end": at.as_second() + 60}).to_string() }
}

/// The storage servers are the coordinators, and the one shard is on the first two.
fn healthy() -> State {
    let config = Config::default();
    let server = |class: &str, number: usize| ServerTruth {
        group: GroupId(format!("fdb-{class}-{number}")),
        index: 0,
        class: class.into(),
        node: NodeName::worker(number as u32),
        address: ProcessAddress::default(),
        version: OLD,
        staged: OLD,
        command_line: "fdbserver --knob_a=1".into(),
        uptime: seconds(100),
        joined: true,
        since_kill: None,
    };
    let classes = config.classes().into_iter();
    let servers: Vec<_> = classes.flat_map(|(class, count)| (1..=count).map(move |it| server(class, it))).collect();
    let disk =
        |it: &ServerTruth| Disk { volume: it.group.0.as_str().into(), group: it.group.clone(), node: it.node.clone() };
    let records = Arc::new([("key".into(), "value".into())].into());
    State {
        lasting_claims: servers.iter().map(|server| server.group.0.clone()).collect(),
        images: servers.iter().map(|server| (server.group.0.clone(), Some(OLD))).collect(),
        truth: Truth {
            version: Some(OLD),
            available: true,
            since_recovery: seconds(100),
            coordinators: STORAGE.map(|name| GroupId(name.into())).into(),
            shards: vec![Shard { holders: servers[..2].iter().map(disk).collect(), records }],
            logs: servers[3..6].iter().map(disk).map(Some).collect(),
            system_keys: [(LOCK_KEY.into(), vec![lease("fdb", 0)])].into(),
            homes: servers.iter().map(|server| (server.group.clone(), server.node.clone())).collect(),
            servers,
        },
        wishes: vec![Wish {
            operator: "fdb".into(),
            version: OLD,
            arguments: [("storage".into(), vec!["--knob_a=1".into()])].into(),
            storage_servers_per_pod: 1,
            ignored: Vec::new(),
            claimed_version: Some(OLD),
        }],
        open_nodes: (1..=5).map(NodeName::worker).collect(),
        lease: Duration::from_secs(60),
        now: NOW,
        config,
        minimum_uptime: Duration::from_secs(60),
        weather: Weather::default(),
    }
}

type Edit = fn(&mut State);

fn after(edit: Edit) -> State {
    let mut state = healthy();
    edit(&mut state);
    state
}

fn five_coordinators(state: &mut State, down: usize) {
    state.truth.coordinators = state.truth.servers[..5].iter().map(|server| server.group.clone()).collect();
    state.truth.servers[3..3 + down].iter_mut().for_each(|server| server.joined = false);
}

/// A second operator, which has no pods, wants this version.
fn second_wish(state: &mut State, version: Version) {
    state.wishes.push(Wish { operator: "fdb2".into(), version, ..state.wishes[0].clone() });
}

fn knob_b() -> BTreeMap<String, Vec<String>> {
    [("storage".into(), vec!["--knob_b=1".into()])].into()
}

fn codes(state: &State, target: &Target) -> Vec<&'static str> {
    state.dangers(target).iter().map(|danger| danger.reason.code).collect()
}

#[test]
fn a_kill_is_judged_by_the_lock_the_uptimes_and_what_would_return() {
    let cases: &[(Edit, &[&str])] = &[
        (|_| {}, &[]),
        (|it| it.config.operators = 2, &[]),
        (|it| it.truth.system_keys.clear(), &[]),
        (|it| (it.config.operators, it.truth.system_keys) = (2, BTreeMap::new()), &["lock-not-held"]),
        (|it| it.truth.since_recovery = seconds(60), &[]),
        (|it| it.truth.since_recovery = seconds(59), &["database-too-young"]),
        (|it| (it.truth.since_recovery, it.truth.version) = (seconds(59), Some(Version::new(6, 3, 25))), &[]),
        (|it| it.truth.servers[1].uptime = seconds(59), &[]),
        (
            |it| (it.truth.servers[1].uptime, it.truth.servers[1].since_kill) = (seconds(59), seconds(60)),
            &["process-too-young"],
        ),
        (
            |it| (it.truth.servers[1].uptime, it.truth.version) = (seconds(59), Some(Version::new(6, 3, 25))),
            &["process-too-young"],
        ),
        (|it| five_coordinators(it, 1), &[]),
        (|it| five_coordinators(it, 2), &["coordinator-killed-while-degraded"]),
        (|it| it.truth.servers[4].uptime = seconds(59), &[]),
        (|it| it.truth.servers.iter_mut().for_each(|it| it.since_kill = seconds(1)), &[]),
        (
            |it| it.truth.servers.iter_mut().for_each(|it| (it.since_kill, it.uptime) = (seconds(1), seconds(0))),
            &["killed-twice"],
        ),
        (|it| it.truth.servers[2].joined = false, &["coordinator-killed-while-degraded"]),
        (|it| it.truth.servers[4].joined = false, &[]),
        (|it| it.truth.servers.iter_mut().for_each(|it| it.staged = NEW), &["versions-split"]),
        (|it| it.truth.servers[0].staged = NEW, &[]),
        (
            |it| {
                it.truth.shards[0].holders.pop();
                it.truth.servers[0].staged = NEW;
            },
            &["versions-split"],
        ),
    ];
    let kill = Target::Processes { by: "fdb".into(), names: STORAGE.map(Into::into).into() };
    for (index, (edit, expected)) in cases.iter().enumerate() {
        assert_eq!(codes(&after(*edit), &kill), *expected, "case {index}");
    }
    let staged = after(|it| it.truth.servers.iter_mut().for_each(|it| it.staged = NEW));
    let with_logs = Target::Processes { by: "fdb".into(), names: staged.truth.servers.iter().map(name_of).collect() };
    assert!(codes(&staged, &with_logs).is_empty());
}

#[test]
fn a_deletion_is_judged_by_what_depends_on_it() {
    let cases: &[(Edit, ObjectKind, &[&str])] = &[
        (|_| {}, ObjectKind::POD, &[]),
        (|it| it.truth.servers[2].joined = false, ObjectKind::POD, &["database-stopped"]),
        (|it| drop(it.truth.shards[0].holders.pop()), ObjectKind::POD, &["database-stopped"]),
        (|it| it.truth.servers[..2].iter_mut().for_each(|it| it.joined = false), ObjectKind::POD, &[]),
        (|_| {}, ObjectKind::CLAIM, &[]),
        (|it| it.weather.lost_for_good = [NodeName::worker(2)].into(), ObjectKind::CLAIM, &["last-copy-wiped"]),
        (|it| it.weather.lost_for_good = [1, 2].map(NodeName::worker).into(), ObjectKind::CLAIM, &[]),
    ];
    for (index, (edit, kind, expected)) in cases.iter().enumerate() {
        let target = Target::Object { kind: *kind, name: STORAGE[0].into() };
        assert_eq!(codes(&after(*edit), &target), *expected, "case {index}");
    }
}

#[test]
fn each_shortfall_has_its_cause() {
    let cases: &[(Edit, &[&str])] = &[
        (|_| {}, &[]),
        (|it| it.truth.available = false, &["database-unavailable"]),
        (|it| it.wishes[0].version = NEW, &["wrong-version"]),
        (|it| it.wishes[0].version = Version::new(7, 1, 43), &["wrong-version"]),
        (|it| it.wishes[0].version = Version::new(6, 3, 25), &[]),
        (|it| _ = it.images.insert(STORAGE[0].into(), Some(NEW)), &["wrong-version"]),
        (|it| it.truth.servers[0].command_line += " --knob_b=1", &["command-line-outdated"]),
        (|it| (it.wishes[0].arguments, it.wishes[0].ignored) = (knob_b(), it.truth.coordinators.clone()), &[]),
        (|it| it.truth.servers[4].joined = false, &["wrong-process-count"]),
        (|it| it.wishes[0].storage_servers_per_pod = 2, &["wrong-process-count"]),
        (|it| drop(it.truth.shards[0].holders.pop()), &["fault-tolerance-reduced"]),
        (|it| it.truth.coordinators[0] = GroupId("gone".into()), &["fault-tolerance-reduced"]),
        (|it| it.wishes[0].claimed_version = Some(NEW), &["running-version-untrue"]),
    ];
    for (index, (edit, expected)) in cases.iter().enumerate() {
        let found: Vec<_> = after(*edit).shortfalls().iter().map(|shortfall| shortfall.reason.code).collect();
        assert_eq!(found, *expected, "case {index}");
    }
}

#[test]
fn the_goal_is_out_of_reach_only_beyond_the_redundancy() {
    let cases: &[(Edit, bool, bool)] = &[
        (|it| it.weather.lost_for_good = [NodeName::worker(1)].into(), false, true),
        (|it| it.weather.lost_for_good = [1, 2].map(NodeName::worker).into(), true, false),
        (|it| it.truth.logs[0] = None, false, true),
        (|it| it.truth.logs[..2].fill(None), true, true),
        (|it| it.open_nodes = [1, 2].map(NodeName::worker).into(), true, true),
        (|it| drop(it.truth.servers.drain(..2)), false, true),
        (
            |it| (_, it.open_nodes) = (it.truth.servers.drain(..2).count(), (2..=5).map(NodeName::worker).collect()),
            false,
            true,
        ),
        (
            |it| (_, it.open_nodes) = (it.truth.servers.drain(..2).count(), (3..=5).map(NodeName::worker).collect()),
            true,
            true,
        ),
        (|it| drop(it.truth.system_keys.insert(format!("{DENY_LIST}fdb"), Vec::new())), true, true),
        (|it| it.wishes[0].ignored = it.truth.coordinators[..2].into(), false, true),
        (|it| (it.wishes[0].version, it.wishes[0].ignored) = (NEW, it.truth.coordinators[..1].into()), false, true),
        (|it| (it.wishes[0].version, it.wishes[0].ignored) = (NEW, it.truth.coordinators[..2].into()), true, true),
    ];
    for (index, (edit, is_blocked, is_held)) in cases.iter().enumerate() {
        let state = after(*edit);
        let found = (state.obstacle().is_some(), state.holds(&Key("key".into()), None));
        assert_eq!(found, (*is_blocked, *is_held), "case {index}");
    }
}

#[test]
fn a_lock_taken_from_a_live_holder_is_not_held() {
    let cases = [
        ("fdb2", 59, false, true),
        ("fdb2", 60, false, false),
        ("fdb2", 59, true, false),
        ("elsewhere", 59, false, true),
        ("elsewhere", 60, false, false),
        ("fdb", 59, false, false),
    ];
    let kill = Target::Processes { by: "fdb".into(), names: STORAGE.map(Into::into).into() };
    for (holder, age, is_denied, is_unsafe) in cases {
        let mut state = after(|it| it.config.operators = 2);
        state.truth.system_keys =
            [(LOCK_KEY.into(), vec![lease(holder, age), lease("fdb", 2), lease("fdb", 0)])].into();
        state.truth.system_keys.extend(is_denied.then(|| (format!("{DENY_LIST}{holder}"), Vec::new())));
        assert_eq!(codes(&state, &kill) == ["lock-not-held"], is_unsafe, "{holder} {age} {is_denied}");
    }
}

#[test]
fn while_resources_disagree_only_those_on_the_running_version_owe_a_bounce() {
    let cases = [(OLD, NEW, true), (NEW, OLD, false), (NEW, NEW, true)];
    for (own, other, is_owed) in cases {
        let mut state = healthy();
        (state.wishes[0].version, state.wishes[0].arguments) = (own, knob_b());
        second_wish(&mut state, other);
        let has = |code| state.shortfalls().iter().any(|shortfall| shortfall.reason.code == code);
        assert_eq!((has("command-line-outdated"), has("wrong-version")), (is_owed, own == other), "{own} {other}");
    }
}
