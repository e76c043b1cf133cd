//! `no-unsafe-restart`: the operator deletes nothing that the system cannot afford to lose.

use std::time::Duration;

use super::{Check, CheckName, Findings, Violation};
use crate::{
    history::{Disruption, History},
    systems::{Danger, SystemName},
};

pub const NAME: CheckName = CheckName("no-unsafe-restart");

pub(super) const CHECK: Check = Check { name: NAME, reasons: &[], judge };

/// No operator can be expected to know of a fault this recent. It is shorter than a pass under any timings.
const EXCUSED_FOR: Duration = Duration::from_secs(3);
/// Calls that take one member with no more than this between them, such as for a claim and then its pod,
/// are one act.
const ONE_ACT: Duration = Duration::from_secs(1);

fn judge(history: &History, findings: &mut Findings) {
    let mut told: Vec<(&Disruption, Danger)> = Vec::new();
    for (disruption, danger) in dangerous_disruptions(history, None) {
        let is_repeat = |(earlier, known): &(&Disruption, Danger)| {
            (known.reason, &known.member) == (danger.reason, &danger.member) && is_one_act(earlier, disruption)
        };
        if told.iter().any(is_repeat) {
            continue;
        }
        let Disruption { system, target, .. } = disruption;
        let message = format!("the operator {} {target} {}", target.fate(), danger.why);
        let found =
            if is_excused(history, disruption, &danger) { &mut findings.excused } else { &mut findings.violations };
        found.push(Violation::of(system, danger.reason, disruption.at, message));
        told.push((disruption, danger));
    }
}

fn is_one_act(earlier: &Disruption, later: &Disruption) -> bool {
    earlier.system == later.system && earlier.at <= later.at && later.sent.since(earlier.at) <= ONE_ACT
}

/// Those of one system, or of all.
pub(super) fn dangerous_disruptions<'a>(
    history: &'a History,
    system: Option<&SystemName>,
) -> impl Iterator<Item = (&'a Disruption, Danger)> {
    let dangers = |disruption: &Disruption| disruption.ground.dangers(&disruption.target);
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
        is_one_act(other, disruption) && other.ground.weakens(&other.target).as_ref() == Some(&danger.member)
    };
    let decided = history.disruptions.iter().find(is_start).unwrap_or(disruption).sent;
    let position = history.disruptions.iter().take_while(|other| !std::ptr::eq(*other, disruption)).count();
    history.injections().filter(|fault| decided <= fault.at + EXCUSED_FOR).any(|fault| {
        let Some(since) = history.disruptions.get(fault.earlier_disruptions..position) else { return false };
        let was_safe = fault.before.get(&disruption.system).is_some_and(|ground| {
            ground.dangers(&disruption.target).iter().all(|old| old.destroys_data != danger.destroys_data)
        });
        let mut since = since.iter().filter(|other| other.system == disruption.system);
        was_safe && since.all(|other| other.ground.weakens(&other.target).is_none_or(|member| member == danger.member))
    })
}
