//! A database's desired state, and what can put it out of reach.

use std::collections::BTreeSet;

use shakedown_ports::foundationdb::{GroupId, Version};
use shakedown_sim::foundationdb::{Disk, ServerTruth};

use super::{State, Wish, lock, name_of};
use crate::{
    checks::{CONVERGES, Reason},
    systems::{Shortfall, foundationdb::LOCK_KEY},
};

pub const UNAVAILABLE: Reason = CONVERGES.reason("database-unavailable");
pub const WRONG_VERSION: Reason = CONVERGES.reason("wrong-version");
pub const COMMAND_LINE_OUTDATED: Reason = CONVERGES.reason("command-line-outdated");
pub const PROCESS_COUNT: Reason = CONVERGES.reason("wrong-process-count");
pub const SHORT_OF_COPIES: Reason = CONVERGES.reason("fault-tolerance-reduced");
pub const STATUS_UNTRUE: Reason = CONVERGES.reason("running-version-untrue");

pub fn shortfalls(state: &State) -> Vec<Shortfall> {
    let Some(running) = state.truth.version.filter(|_| state.truth.available) else {
        return vec![Shortfall { reason: UNAVAILABLE, what: "the database is unavailable".into() }];
    };
    let first = |find: &dyn Fn(&Wish) -> Option<String>| state.wishes.iter().find_map(find);
    // FoundationDB cannot go back to an incompatible version, so such a resource is rightly refused whole.
    let is_valid = |wish: &Wish| wish.version >= running || wish.version.is_compatible(running);
    let first_valid = |find: &dyn Fn(&Wish) -> Option<String>| first(&|wish| find(wish).filter(|_| is_valid(wish)));
    // No upgrade is due while the resources disagree about it.
    let is_agreed = state.wishes.windows(2).all(|pair| pair[0].version.is_compatible(pair[1].version));
    let findings = [
        (WRONG_VERSION, first_valid(&|wish| wrong_version(state, wish)).filter(|_| is_agreed)),
        (
            COMMAND_LINE_OUTDATED,
            first_valid(&|wish| outdated(state, wish).filter(|_| is_agreed || wish.version.is_compatible(running))),
        ),
        (PROCESS_COUNT, first_valid(&|wish| miscounted(state, wish))),
        (SHORT_OF_COPIES, fragile(state)),
        (STATUS_UNTRUE, first(&|wish| untrue(state, wish, running))),
    ];
    findings.into_iter().filter_map(|(reason, what)| Some(Shortfall { reason, what: what? })).collect()
}

fn is_owned(pod: &str, wish: &Wish) -> bool {
    pod.split('-').next() == Some(&wish.operator)
}

fn servers_of<'a>(state: &'a State, wish: &'a Wish) -> impl Iterator<Item = &'a ServerTruth> {
    state.joined().filter(|server| is_owned(&server.group.0, wish))
}

fn wrong_version(state: &State, wish: &Wish) -> Option<String> {
    let process = servers_of(state, wish).find(|server| server.version != wish.version);
    let process = process.map(|it| format!("{} runs {}, not {}", name_of(it), it.version, wish.version));
    let mut pods = state.images.iter().filter(|(pod, _)| is_owned(pod, wish));
    let pod = pods.find(|(_, image)| image.is_some_and(|image| image != wish.version));
    process.or(pod.map(|(pod, _)| format!("the image of {pod} is not {}", wish.version)))
}

fn outdated(state: &State, wish: &Wish) -> Option<String> {
    let is_outdated = |server: &&ServerTruth| {
        let knobs = server.command_line.find("--knob").map_or("", |at| &server.command_line[at..]);
        wish.arguments.get(&server.class).is_some_and(|wanted| knobs != wanted.join(" "))
    };
    let mut due = servers_of(state, wish).filter(|server| !wish.ignored.contains(&server.group));
    due.find(is_outdated).map(|server| format!("{} has an outdated command line", name_of(server)))
}

fn miscounted(state: &State, wish: &Wish) -> Option<String> {
    state.config.classes().into_iter().find_map(|(class, pods)| {
        let wanted = pods * if class == "storage" { wish.storage_servers_per_pod } else { 1 };
        let is_staying = |server: &&ServerTruth| state.images.get(&server.group.0).is_some_and(Option::is_some);
        let found = servers_of(state, wish).filter(|server| server.class == class).filter(is_staying).count();
        (found != wanted).then(|| format!("{} has {found} {class} processes at work, not {wanted}", wish.operator))
    })
}

fn fragile(state: &State) -> Option<String> {
    let copies = state.fewest_copies()?;
    if copies < state.config.redundancy.copies() {
        return Some(format!("some records have {copies} of their copies in service"));
    }
    state.lacks_a_coordinator().then(|| "a coordinator is down".into())
}

fn untrue(state: &State, wish: &Wish, running: Version) -> Option<String> {
    let is_true = wish.claimed_version.is_some_and(|claimed| state.joined().any(|server| server.version == claimed));
    (!is_true).then(|| format!("the status of {} does not say that {running} is running", wish.operator))
}

fn holds_back_an_upgrade(state: &State, wish: &Wish) -> bool {
    let has_disk = |server: &&ServerTruth| ["storage", "log"].contains(&server.class.as_str());
    let left_out = state.joined().filter(has_disk).filter(|server| wish.ignored.contains(&server.group));
    let zones: BTreeSet<_> = left_out.filter(|it| !it.version.is_compatible(wish.version)).map(|it| &it.node).collect();
    zones.len() >= state.config.redundancy.copies()
}

pub fn obstacle(state: &State) -> Option<String> {
    let truth = &state.truth;
    let is_gone = |disk: &Disk| !state.survives(disk, None);
    let has_returned = |group: &GroupId| truth.servers.iter().any(|server| server.group == *group);
    let lost_logs = truth.logs.iter().filter(|log| log.as_ref().is_none_or(is_gone)).count();
    let zones = state.open_nodes.difference(&state.weather.lost_for_good).count();
    // While its node takes pods, it is for the operator to bring a coordinator back.
    let is_open = |node| state.open_nodes.contains(node) && !state.weather.lost_for_good.contains(node);
    let can_return = |group: &&GroupId| has_returned(group) || truth.homes.get(*group).is_some_and(is_open);
    let obstacles = [
        (truth.shards.iter().any(|shard| shard.holders.iter().all(is_gone)), "every copy of some records is gone"),
        (lost_logs >= state.config.redundancy.copies(), "every copy of some part of the log is gone"),
        (zones < truth.coordinators.len(), "fewer nodes take pods than there are coordinators"),
        (
            truth.coordinators.iter().filter(can_return).count() < state.majority(),
            "a majority of the coordinators cannot return",
        ),
        (
            truth.system_keys.contains_key(LOCK_KEY)
                && state.wishes.iter().any(|it| lock::is_denied(state, &it.operator)),
            "an operator is denied the lock",
        ),
        (
            state.wishes.iter().any(|wish| holds_back_an_upgrade(state, wish)),
            "an upgrade must leave out more zones than the database can lose",
        ),
    ];
    obstacles.into_iter().find(|(holds, _)| *holds).map(|(_, what)| what.into())
}
