//! Each reason, in a state where it fires and in one where it does not.

use std::sync::Arc;

use shakedown_ports::foundationdb::{GroupId, ProcessAddress};
use shakedown_sim::foundationdb::Shard;

use super::*;
use crate::systems::foundationdb::LOCK_KEY;

const OLD: Version = Version::new(7, 1, 57);
const NEW: Version = Version::new(7, 3, 43);
const STORAGE: [&str; 3] = ["fdb-storage-1", "fdb-storage-2", "fdb-storage-3"];

fn seconds(count: u64) -> Option<Duration> {
    Some(Duration::from_secs(count))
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
        images: servers.iter().map(|server| (server.group.0.clone(), Some(OLD))).collect(),
        truth: Truth {
            version: Some(OLD),
            available: true,
            since_recovery: seconds(100),
            coordinators: STORAGE.map(|name| GroupId(name.into())).into(),
            shards: vec![Shard { holders: servers[..2].iter().map(disk).collect(), records }],
            logs: servers[3..6].iter().map(disk).map(Some).collect(),
            system_keys: [(LOCK_KEY.into(), r#"{"owner":"fdb"}"#.into())].into(),
            servers,
        },
        wishes: vec![Wish {
            operator: "fdb".into(),
            version: OLD,
            arguments: [("storage".into(), vec!["--knob_a=1".into()])].into(),
            storage_servers_per_pod: 1,
            claimed_version: Some(OLD),
        }],
        open_nodes: (1..=5).map(NodeName::worker).collect(),
        closed_nodes: BTreeSet::new(),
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
        (|it| it.truth.servers[1].uptime = seconds(59), &["process-too-young"]),
        (|it| it.truth.servers[4].uptime = seconds(59), &[]),
        (|it| it.truth.servers.iter_mut().for_each(|it| it.since_kill = seconds(1)), &[]),
        (
            |it| it.truth.servers.iter_mut().for_each(|it| (it.since_kill, it.uptime) = (seconds(1), seconds(0))),
            &["killed-twice"],
        ),
        (|it| it.truth.servers[2].joined = false, &["coordinator-killed-while-degraded"]),
        (|it| it.truth.servers[4].joined = false, &[]),
        (|it| it.truth.servers.iter_mut().for_each(|it| it.staged = NEW), &[]),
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
        (|it| _ = it.images.insert(STORAGE[0].into(), Some(NEW)), &["wrong-version"]),
        (|it| it.truth.servers[0].command_line += " --knob_b=1", &["command-line-outdated"]),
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
    ];
    for (index, (edit, is_blocked, is_held)) in cases.iter().enumerate() {
        let state = after(*edit);
        let found = (state.obstacle().is_some(), state.holds(&Key("key".into()), None));
        assert_eq!(found, (*is_blocked, *is_held), "case {index}");
    }
}
