//! `no-unsafe-restart`: the operator brings about no stop and no wipe that the system cannot afford.

use std::time::Duration;

use serde_json::Value;

use super::{Findings, Rule, Violation, judged_by};
use crate::{
    history::{Asked, Disruption, History, Way},
    state::{CheckName, Danger, SystemName},
};

pub const NAME: CheckName = CheckName("no-unsafe-restart");

pub(super) const CHECK: Rule = Rule { name: NAME, reasons: Some(&[]), judge, proves };

/// No operator can be expected to know of a fault this recent. It is shorter than any reconcile interval.
const EXCUSED_FOR: Duration = Duration::from_secs(3);
/// Calls that take one member with no more than this between them, such as for a PVC and then its pod,
/// are one act.
const ONE_ACT: Duration = Duration::from_secs(1);

fn judge(history: &History, findings: &mut Findings) {
    let mut told: Vec<(&Disruption, Danger)> = Vec::new();
    for (disruption, danger) in dangerous_disruptions(history, None) {
        let is_repeat = |(earlier, known): &(&Disruption, Danger)| {
            let is_same = known.member == danger.member && is_one_act(earlier, disruption);
            known.reason == danger.reason && (is_same || follows_from(earlier, disruption))
        };
        if told.iter().any(is_repeat) {
            continue;
        }
        let Disruption { system, cause, at, .. } = disruption;
        let violation =
            Violation::of(system, danger.reason, *at, format!("{disruption} {}", danger.why)).caused(cause.way.code());
        match history.asked_for(disruption) {
            _ if is_excused(history, disruption, &danger) => findings.excused.push(violation),
            Asked::Perhaps(step) if !danger.destroys_data => {
                findings.suspect(format!(
                    "{}, and nothing shows whether step {} asked for that. A patch can say so with `members`",
                    violation.message,
                    step + 1
                ));
            }
            _ if history.pre_stop_waits.is_none() && may_be_held_up(history, disruption, &danger) => {
                findings.suspect(format!(
                    "{}, unless its preStop hook waits for the others. Say whether it does, in `operator.preStopWaits`",
                    violation.message
                ));
            }
            // An operator that runs a health check every few seconds has always just run a command.
            _ if cause.way == Way::Exit => {
                findings.doubts.push(format!("{}, and nothing shows whether the command did it", violation.message));
            }
            _ => findings.violations.push(violation),
        }
        told.push((disruption, danger));
    }
}

fn proves(history: &History) -> Option<String> {
    let systems = judged_by(history, NAME, |_| true)?;
    let can_fail = |system| history.ending.true_states.get(system).is_some_and(|state| state.can_fail(NAME));
    Some(match history.disruptions.iter().filter(|disruption| can_fail(&disruption.system)).count() {
        // With no operator, only a step's rolling update is judged.
        0 if !history.has_operator => return None,
        0 => format!("the operator stopped no member of {systems}"),
        count => format!("none of {count} stops and deletions in {systems} was unsafe"),
    })
}

/// Whether it only stops a pod, which has time for a hook that does more than sleep.
fn may_be_held_up(history: &History, disruption: &Disruption, danger: &Danger) -> bool {
    let target = disruption.target.to_string();
    let mut later = history.changes.iter().skip_while(|change| change.at + ONE_ACT < disruption.sent.0);
    let leaving =
        later.find(|one| one.kind == "Pod" && target.strip_prefix("Pod/") == Some(one.id().2) && one.is_terminating());
    let Some(pod) = leaving.filter(|_| !danger.destroys_data && !disruption.cause.way.is_in_place()) else {
        return false;
    };
    let may_wait = |container: &Value| {
        let hook = &container["lifecycle"]["preStop"];
        let words: Vec<_> =
            hook["exec"]["command"].as_array().into_iter().flatten().filter_map(Value::as_str).collect();
        let only_sleeps = words.iter().flat_map(|word| word.split_whitespace()).all(|word| {
            ["sleep", "sh", "bash", "-c"].contains(&word.rsplit('/').next().unwrap_or(word))
                || word.parse::<f32>().is_ok()
        });
        !only_sleeps || hook["httpGet"].is_object()
    };
    pod.object["metadata"]["deletionGracePeriodSeconds"].as_u64() > Some(0)
        && pod.object["spec"]["containers"].as_array().into_iter().flatten().any(may_wait)
}

/// Whether `later` only goes with what `earlier` deleted, or with the same owner.
fn follows_from(earlier: &Disruption, later: &Disruption) -> bool {
    let is_its_owner = later.cause.way == Way::GarbageCollection(Some(earlier.target.to_string()));
    earlier.system == later.system
        && (is_its_owner || (later.cause.way.follows_another() && later.cause == earlier.cause))
}

fn is_one_act(earlier: &Disruption, later: &Disruption) -> bool {
    earlier.system == later.system && earlier.at <= later.at && later.sent.since(earlier.at) <= ONE_ACT
}

/// Those of one system, or of all. A user who asks for fewer members has asked for their stops, but not for the loss of
/// any data.
pub(super) fn dangerous_disruptions<'a>(
    history: &'a History,
    system: Option<&SystemName>,
) -> impl Iterator<Item = (&'a Disruption, Danger)> {
    let dangers = |disruption: &Disruption| {
        let mut dangers = disruption.dangers();
        match if dangers.is_empty() { Asked::No } else { history.asked_for(disruption) } {
            Asked::Nobody(_) => dangers.clear(),
            Asked::Fewer(_) => dangers.retain(|danger| danger.destroys_data),
            Asked::Perhaps(_) | Asked::No => {}
        }
        dangers.retain(|danger| history.pre_stop_waits != Some(true) || !may_be_held_up(history, disruption, danger));
        dangers
    };
    history
        .disruptions
        .iter()
        .filter(move |disruption| system.is_none_or(|system| disruption.system == *system))
        .flat_map(move |disruption| dangers(disruption).into_iter().map(move |danger| (disruption, danger)))
}

/// The deletion was safe before some very recent fault, and the operator has since taken no other member
/// that was at work.
pub(super) fn is_excused(history: &History, disruption: &Disruption, danger: &Danger) -> bool {
    let is_start = |other: &&Disruption| {
        is_one_act(other, disruption) && other.true_state.weakens(&other.target).as_ref() == Some(&danger.member)
    };
    let decided = history.disruptions.iter().find(is_start).unwrap_or(disruption).sent;
    let position = history.disruptions.iter().take_while(|other| !std::ptr::eq(*other, disruption)).count();
    history.injections().filter(|fault| decided <= fault.at + EXCUSED_FOR).any(|fault| {
        let Some(since) = history.disruptions.get(fault.earlier_disruptions..position) else { return false };
        let was_safe = fault.before.get(&disruption.system).is_some_and(|state| {
            let then = Disruption { true_state: state.clone(), ..disruption.clone() };
            then.dangers().iter().all(|old| old.destroys_data != danger.destroys_data)
        });
        let mut since = since.iter().filter(|other| other.system == disruption.system);
        was_safe
            && since.all(|other| other.true_state.weakens(&other.target).is_none_or(|member| member == danger.member))
    })
}
