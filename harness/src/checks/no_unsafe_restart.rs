//! `no-unsafe-restart`: the operator deletes nothing that the system cannot afford to lose.

use std::time::Duration;

use super::{Check, CheckName, Findings, Violation};
use crate::{
    history::{Deletion, History, Injection},
    systems::Danger,
};

pub const NAME: CheckName = CheckName("no-unsafe-restart");

pub(super) const CHECK: Check = Check { name: NAME, reasons: &[], judge };

/// No operator can be expected to know of a fault this recent.
const EXCUSED_FOR: Duration = Duration::from_secs(10);

fn judge(history: &History, findings: &mut Findings) {
    let mut reported: Vec<(&Deletion, Danger)> = Vec::new();
    for (deletion, danger) in unsafe_deletions(history) {
        // Deleting a claim and then its pod is one act.
        let is_repeat = reported.iter().any(|(earlier, known)| {
            (&earlier.system, known.reason, &known.member) == (&deletion.system, danger.reason, &danger.member)
                && deletion.at.since(earlier.at) <= EXCUSED_FOR
        });
        if !is_repeat {
            let message = format!("{}: the operator deleted {} {}", deletion.system, deletion.target, danger.why);
            findings.violations.push(Violation { reason: danger.reason, at: deletion.at, message });
            reported.push((deletion, danger));
        }
    }
}

pub(super) fn unsafe_deletions(history: &History) -> impl Iterator<Item = (&Deletion, Danger)> {
    dangerous_deletions(history).filter(|(deletion, danger)| !is_excused(history, deletion, danger))
}

pub(super) fn excused_deletions(history: &History) -> impl Iterator<Item = (&Deletion, Danger)> {
    dangerous_deletions(history).filter(|(deletion, danger)| is_excused(history, deletion, danger))
}

fn dangerous_deletions(history: &History) -> impl Iterator<Item = (&Deletion, Danger)> {
    let dangers = |deletion: &Deletion| deletion.ground.dangers(&deletion.target);
    history
        .deletions
        .iter()
        .flat_map(move |deletion| dangers(deletion).into_iter().map(move |danger| (deletion, danger)))
}

/// The deletion was safe before some very recent fault, and the operator has since taken no other member
/// that was at work.
fn is_excused(history: &History, deletion: &Deletion, danger: &Danger) -> bool {
    let is_recent = |fault: &&Injection| (fault.began..=fault.at + EXCUSED_FOR).contains(&deletion.at);
    history.injections().filter(is_recent).any(|fault| {
        let was_safe = fault.before.get(&deletion.system).is_some_and(|ground| {
            ground.dangers(&deletion.target).iter().all(|old| old.destroys_data != danger.destroys_data)
        });
        let mut since = (history.deletions.iter())
            .filter(|other| other.system == deletion.system && (fault.began..deletion.at).contains(&other.at));
        was_safe && since.all(|other| other.ground.weakens(&other.target).is_none_or(|member| member == danger.member))
    })
}
