//! `converges`: once the faults have ended, each system reaches its goal and is left alone.

use super::{Findings, Rule, Violation, judged_by};
use crate::{
    history::{Blame, BlockedDrain, Disruption, Harm, History, Injection, StuckPod, Unending, Way},
    state::{CheckName, Reason, Shortfall, SystemName, TrueState},
};

pub const NAME: CheckName = CheckName("converges");
const STILL_DISRUPTING: Reason = NAME.reason("still-disrupting");
const DRAIN_BLOCKED: Reason = NAME.reason("drain-blocked");
const STILL_REPLACING: Reason = NAME.reason("still-replacing");
const STILL_DELETING: Reason = NAME.reason("deletion-unfinished");
const OUT_OF_REACH: Reason = NAME.reason("out-of-reach");
/// The code of a system's shortfall, for a member that an update has yet to reach.
pub const ROLLOUT_UNFINISHED: &str = "rollout-unfinished";

pub(super) const CHECK: Rule = Rule {
    name: NAME,
    reasons: Some(&[STILL_DISRUPTING, OUT_OF_REACH, DRAIN_BLOCKED, STILL_REPLACING, STILL_DELETING]),
    judge,
    proves,
};

fn proves(history: &History) -> Option<String> {
    let systems = judged_by(history, NAME, |_| true)?;
    Some(match history.ending.restless.values().find_map(|state| halted_at(history, &state.shortfalls())) {
        Some(pod) => format!("{systems} came to rest, with a rollout that is rightly halted: {pod}"),
        None => format!("{systems} came to rest in the desired state"),
    })
}

fn names(what: &str, pod: &StuckPod) -> bool {
    what.split([' ', ',', ':', '/']).any(|word| word == pod.name)
}

/// Adds why the pod that it names cannot start, if it names such a pod.
pub(super) fn explained(history: &History, what: String) -> String {
    match history.ending.stuck_pods.iter().find(|pod| names(&what, pod)) {
        Some(pod) => format!("{what}; {pod}"),
        None => what,
    }
}

/// A member that no operator could start, so that it is right to take the rollout no further.
fn halted_at<'a>(history: &'a History, shortfalls: &[Shortfall]) -> Option<&'a StuckPod> {
    let excused = history.ending.stuck_pods.iter().filter(|pod| pod.blame != Blame::Operator);
    let members = excused.filter(|pod| shortfalls.iter().any(|shortfall| names(&shortfall.what, pod)));
    members.min_by_key(|pod| pod.blame != Blame::Unknown)
}

fn judge(history: &History, findings: &mut Findings) {
    let ending = &history.ending;
    for (system, state) in &ending.true_states {
        for (at, report) in state.false_reports() {
            findings.violations.push(Violation::of(system, report.reason, at, report.what));
        }
    }
    for BlockedDrain { at, since, system, pod } in &history.blocked_drains {
        let what = format!("a PDB kept {pod} from being drained from {since} to {at}, though every member was healthy");
        findings.violations.push(Violation::of(system, DRAIN_BLOCKED, *at, what));
    }
    for (system, state) in &ending.restless {
        let violation = |reason, text| Violation::of(system, reason, ending.at, text);
        let is_late =
            |one: &&Disruption| one.system == *system && one.unsettles() && one.at >= ending.quiet_expected_from;
        let late = history.disruptions.iter().rfind(is_late);
        let disrupting =
            late.map(|late| (STILL_DISRUPTING, format!("the operator was still at it: {late} at {}", late.at)));
        let mut shortfalls = state.shortfalls();
        if let Some(pod) = halted_at(history, &shortfalls) {
            if pod.blame == Blame::Unknown {
                findings.doubts.push(format!(
                    "{system}: {pod}. A step gave only a part of that image's name, and the operator chose the rest"
                ));
            }
            shortfalls.retain(|one| {
                one.reason.code != ROLLOUT_UNFINISHED && halted_at(history, std::slice::from_ref(one)).is_none()
            });
            if shortfalls.is_empty() && disrupting.is_none() {
                continue;
            }
        }
        let shortfalls = shortfalls.into_iter().map(|shortfall| (shortfall.reason, explained(history, shortfall.what)));
        let mut troubles = shortfalls.chain(disrupting);
        match obstacle(history, system, &**state) {
            None => {
                for (reason, text) in troubles {
                    // A careful operator restarts no member before its server has agreed.
                    let may_wait = history.may_wait_for_server
                        || (history.misses_server_since_edits() && reason.code == ROLLOUT_UNFINISHED);
                    match may_wait && late.is_none() {
                        true => findings.doubt_for_want_of_answers(&violation(reason, text)),
                        false => findings.violations.push(violation(reason, text)),
                    }
                }
            }
            Some(obstacle) => {
                let left = troubles.next().map(|(_, text)| format!(", so {text}")).unwrap_or_default();
                findings.blame_faults(violation(OUT_OF_REACH, format!("the goal was out of reach: {obstacle}{left}")));
            }
        }
    }
    judge_unending(history, findings);
}

/// What a user's operator must bring to an end, whether or not it is a system's.
fn judge_unending(history: &History, findings: &mut Findings) {
    let ending = &history.ending;
    let is_excused = ending.stuck_pods.iter().any(|pod| pod.blame != Blame::Operator);
    if !ending.is_late || is_excused || !history.has_healed() {
        return;
    }
    let Some(unending) = Unending::find(history, ending.last_step, ending.at).filter(Unending::is_proven) else {
        return;
    };
    let (reason, kind) = match unending {
        Unending::Replacement { kind, .. } => (STILL_REPLACING, kind),
        Unending::Deletion { kind, .. } => (STILL_DELETING, kind),
    };
    // A system's shortfall has told it already, unless that is only a moment of the endless round.
    let mut told = findings.violations.iter().filter(|known| known.reason.check == NAME);
    let is_workload = reason == STILL_REPLACING && kind != "Pod";
    if told.any(|known| !is_workload && known.reason.code != ROLLOUT_UNFINISHED) {
        return;
    }
    let violation =
        Violation { reason, system: None, at: ending.at, message: unending.to_string(), variant: kind.into() };
    match history.was_left_unanswered() {
        true if reason == STILL_DELETING => findings.doubt_for_want_of_answers(&violation),
        _ => findings.violations.push(violation),
    }
}

/// The same, for what is asked of the cluster as a whole.
pub(super) fn any_obstacle(history: &History) -> Option<String> {
    let of_systems = || history.ending.restless.iter().find_map(|(system, state)| obstacle(history, system, &**state));
    history.injections().find(|fault| fault.harm == Harm::Blocking).map(unending).or_else(of_systems)
}

fn unending(fault: &Injection) -> String {
    format!("a fault never ended ({})", fault.description)
}

/// What the members last went with, if nobody has been asked to make that again. An operator should remake a workload.
fn deleted_owner<'a>(history: &'a History, system: &SystemName) -> Option<&'a str> {
    let last = history.requested.iter().rfind(|one| one.system == *system && one.cause.way.follows_another())?;
    let Way::GarbageCollection(Some(owner)) = &last.cause.way else { return None };
    let is_workload = ["StatefulSet/", "Deployment/", "ReplicaSet/"].iter().any(|kind| owner.starts_with(kind));
    let is_back = history.membership_changes.get(system)?.last().is_some_and(|change| change.members > 0);
    (history.stays_deleted(owner) && !is_back && !is_workload).then_some(owner)
}

/// What the faults left behind that no operator could overcome.
fn obstacle(history: &History, system: &SystemName, state: &dyn TrueState) -> Option<String> {
    let is_in_the_way = |harm| harm == Harm::Blocking || (harm == Harm::Confining && !state.is_whole());
    if let Some(fault) = history.injections().find(|fault| is_in_the_way(fault.harm)) {
        return Some(unending(fault));
    }
    if let Some(owner) = deleted_owner(history, system).filter(|_| !state.is_whole()) {
        return Some(format!(
            "a step deleted {owner}, and with it the members; if that is meant, name it in `resource`"
        ));
    }
    let left_a_mark = history.injections().any(|fault| matches!(fault.harm, Harm::Narrowing | Harm::Destructive));
    history.ending.true_states.get(system).map_or(state, |full| &**full).obstacle().filter(|_| left_a_mark)
}
