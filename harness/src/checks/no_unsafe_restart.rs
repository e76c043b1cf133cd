//! `no-unsafe-restart`: the operator deletes nothing that the system cannot afford to lose.

use std::time::Duration;

use super::{Check, CheckName, Findings, Violation};
use crate::{
    history::{Disruption, History, Injection},
    systems::Danger,
};

pub const NAME: CheckName = CheckName("no-unsafe-restart");

pub(super) const CHECK: Check = Check { name: NAME, reasons: &[], judge };

/// No operator can be expected to know of a fault this recent.
const EXCUSED_FOR: Duration = Duration::from_secs(10);

fn judge(history: &History, findings: &mut Findings) {
    let mut reported: Vec<(&Disruption, Danger)> = Vec::new();
    for (disruption, danger) in unsafe_disruptions(history) {
        // Deleting a claim and then its pod is one act.
        let is_repeat = reported.iter().any(|(earlier, known)| {
            (&earlier.system, known.reason, &known.member) == (&disruption.system, danger.reason, &danger.member)
                && disruption.at.since(earlier.at) <= EXCUSED_FOR
        });
        if !is_repeat {
            let Disruption { system, target, .. } = disruption;
            let message = format!("{system}: the operator {} {target} {}", target.fate(), danger.why);
            findings.violations.push(Violation { reason: danger.reason, at: disruption.at, message });
            reported.push((disruption, danger));
        }
    }
}

pub(super) fn unsafe_disruptions(history: &History) -> impl Iterator<Item = (&Disruption, Danger)> {
    dangerous_disruptions(history).filter(|(disruption, danger)| !is_excused(history, disruption, danger))
}

pub(super) fn excused_disruptions(history: &History) -> impl Iterator<Item = (&Disruption, Danger)> {
    dangerous_disruptions(history).filter(|(disruption, danger)| is_excused(history, disruption, danger))
}

fn dangerous_disruptions(history: &History) -> impl Iterator<Item = (&Disruption, Danger)> {
    let dangers = |disruption: &Disruption| disruption.ground.dangers(&disruption.target);
    history
        .disruptions
        .iter()
        .flat_map(move |disruption| dangers(disruption).into_iter().map(move |danger| (disruption, danger)))
}

/// The deletion was safe before some very recent fault, and the operator has since taken no other member
/// that was at work.
fn is_excused(history: &History, disruption: &Disruption, danger: &Danger) -> bool {
    let is_recent = |fault: &&Injection| (fault.began..=fault.at + EXCUSED_FOR).contains(&disruption.at);
    history.injections().filter(is_recent).any(|fault| {
        let was_safe = fault.before.get(&disruption.system).is_some_and(|ground| {
            ground.dangers(&disruption.target).iter().all(|old| old.destroys_data != danger.destroys_data)
        });
        let mut since = (history.disruptions.iter())
            .filter(|other| other.system == disruption.system && (fault.began..disruption.at).contains(&other.at));
        was_safe && since.all(|other| other.ground.weakens(&other.target).is_none_or(|member| member == danger.member))
    })
}
