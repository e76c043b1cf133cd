//! `no-data-loss`: at the end, every key is as its last acknowledged change left it.

use std::collections::BTreeMap;

use super::{
    Findings, LostWrite, Rule, Violation,
    no_unsafe_restart::{dangerous_disruptions, is_excused},
    real_loss::LossExplanations,
};
use crate::{
    history::{Asked, Disruption, Harm, History, Injection},
    ledger::{Change, Found, Key, Ledger, Outcome, Write},
    state::{CheckName, Danger, Reason, Removal, SystemName},
};

pub const NAME: CheckName = CheckName("no-data-loss");
const MISSING: Reason = NAME.reason("write-missing");
const REVERTED: Reason = NAME.reason("write-reverted");
const UNDONE: Reason = NAME.reason("delete-undone");
const CORRUPT: Reason = NAME.reason("write-corrupt");
pub const FAULTS_EXCEEDED: Reason = NAME.reason("faults-exceeded");

pub(super) const CHECK: Rule =
    Rule { name: NAME, reasons: Some(&[MISSING, REVERTED, UNDONE, CORRUPT, FAULTS_EXCEEDED]), judge, proves };

fn proves(history: &History) -> Option<String> {
    let read: usize = history.ledgers.values().map(|ledger| ledger.read_back.len()).sum();
    (!history.ledgers.is_empty()).then(|| format!("{read} keys were read back, and no acknowledged write was lost"))
}

/// A message names this many keys. Reports list them all.
const KEYS_NAMED: usize = 8;

fn judge(history: &History, findings: &mut Findings) {
    for (system, ledger) in &history.ledgers {
        let (losses, unread) = audit(history, system, ledger);
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        losses
            .iter()
            .for_each(|(loss, explanation)| groups.entry((loss.reason, *explanation)).or_default().push(&loss.key));
        for ((reason, explanation), keys) in groups {
            let is_requested =
                |key: &&Key| history.requested.iter().any(|one| one.system == *system && one.took_the_last_of(key));
            let if_faults = match keys.iter().any(is_requested) {
                true => "were destroyed by what a user's step asked for",
                false => "were destroyed by the faults alone",
            };
            let what = match reason {
                MISSING => "are missing",
                REVERTED => "were reverted",
                UNDONE => "were deletes, and were undone",
                CORRUPT => "hold something that no client stored",
                _ => explanation.unwrap_or(if_faults),
            };
            let message = format!("{} of the acknowledged writes {what}: {}", keys.len(), name(&keys));
            let violation =
                Violation::of(system, reason, history.ending.at, message).caused(taken_by(history, system, &keys));
            if reason == FAULTS_EXCEEDED {
                findings.blame_faults(violation)
            } else {
                findings.violations.push(violation)
            }
        }
        if !unread.is_empty() {
            let cause = ledger.read_error.as_deref().unwrap_or("no answer");
            let (count, keys) = (unread.len(), name(&unread));
            findings.doubts.push(format!("{system}: {count} of the keys could not be read back ({cause}): {keys}"));
        }
        findings.lost.extend(losses.into_iter().map(|(loss, _)| loss));
    }
}

/// With why it is not the operator's doing, if the servers are real and it is not.
type Loss = (LostWrite, Option<&'static str>);

/// The losses, and the keys of which nothing can be said.
fn audit<'a>(history: &History, system: &SystemName, ledger: &'a Ledger) -> (Vec<Loss>, Vec<&'a Key>) {
    let (mut losses, mut unread) = (Vec::new(), Vec::new());
    let (excused, unsafe_ones): (Vec<_>, Vec<_>) = dangerous_disruptions(history, Some(system))
        .partition(|(disruption, danger)| is_excused(history, disruption, danger));
    let is_wipe = |(_, danger): &&(&Disruption, Danger)| danger.destroys_data;
    let first_unsafe_wipe = unsafe_ones.iter().find(is_wipe).map(|(disruption, _)| disruption.at);
    let is_blameless_at = |moment| first_unsafe_wipe.is_none_or(|wipe| wipe > moment);
    let excused_wipes: Vec<_> = excused.iter().filter(is_wipe).map(|(disruption, _)| *disruption).collect();
    // What a fragile system loses under faults is the operator's doing only if it then did something unsafe.
    let earlier = history.injections().filter_map(|fault| fault.before.get(system));
    let is_fragile = earlier.chain(history.ending.true_states.get(system)).any(|state| state.is_fragile());
    let last_unsafe = unsafe_ones.iter().map(|(disruption, _)| disruption.at).max();
    let is_asked_for = |disruption: &&Disruption| matches!(history.asked_for(disruption), Asked::Nobody(_));
    let (asked_for, unasked): (Vec<_>, Vec<_>) =
        history.disruptions.iter().filter(|one| one.system == *system).partition(is_asked_for);
    let asked_for: Vec<_> = history.requested.iter().filter(|one| one.system == *system).chain(asked_for).collect();
    let explanations = LossExplanations::of(history, system, ledger);
    for (key, writes) in &ledger.writes {
        let Some(last) = writes.iter().rposition(|write| write.outcome == Outcome::Acknowledged) else { continue };
        if is_given_up(history, system, key, &writes[last]) {
            continue;
        }
        let is_on_disk = || history.ending.true_states.get(system).is_none_or(|state| state.holds(key, None));
        let found = match ledger.read_back.get(key) {
            Some(found) => found,
            None if !is_on_disk() => &Found::Nothing,
            None => {
                unread.push(key);
                continue;
            }
        };
        if ledger.allows(key, found) {
            continue;
        }
        let write = &writes[last];
        let by_faults =
            history.injections().any(|fault| is_blameless_at(fault.at) && destroyed(fault, system, key, write))
                || excused_wipes
                    .iter()
                    .chain(&asked_for)
                    .any(|wipe| is_blameless_at(wipe.at) && took_the_last(wipe, key, write))
                || (is_fragile
                    && last_unsafe.is_none_or(|at| at < write.sent)
                    && !unasked.iter().any(|disruption| took_the_last(disruption, key, write))
                    && history.injections().any(|fault| may_have_cost(fault, system, key, write)));
        let explanation = explanations.as_ref().map(|explanations| explanations.for_loss_of(write));
        let by_faults = explanation.map_or(by_faults, |explanation| explanation.is_some());
        let reason = if by_faults { FAULTS_EXCEEDED } else { reason_for(found, &writes[..=last]) };
        let loss = LostWrite { system: system.clone(), key: key.clone(), reason, acknowledged: write.at };
        losses.push((loss, explanation.flatten()));
    }
    (losses, unread)
}

/// Only a user can give data up, and not once the operator has taken the resource that it was written to.
fn is_given_up(history: &History, system: &SystemName, key: &Key, write: &Write) -> bool {
    if !history.ending.true_states.get(system).is_some_and(|state| state.has_discarded(key)) {
        return false;
    }
    let mut discards = history.discards.iter().filter(|discard| discard.system == *system);
    let discarded = discards.find(|discard| discard.at >= write.sent).map(|discard| discard.at);
    let took_it_first = |one: &Disruption| {
        let is_resource = one.system == *system && matches!(one.target.removal(), Some(Removal::Resource(_)));
        is_resource && one.at >= write.sent && discarded.is_none_or(|discarded| one.at < discarded)
    };
    // A user's model may go by some other object than a resource.
    let could_have = history.requests.last().is_some_and(|request| request.at >= write.sent);
    // Real servers take writes for a moment more.
    let could_have = could_have || (history.real_servers.contains_key(system) && !history.discards.is_empty());
    could_have && !history.disruptions.iter().any(took_it_first)
}

fn reason_for(found: &Found, writes: &[Write]) -> Reason {
    let was_written = |mark| writes.iter().any(|write| write.change == Change::Put(mark));
    match (found, writes.last().map(|write| write.change)) {
        (Found::Nothing, _) => MISSING,
        (Found::Record(mark), Some(Change::Delete)) if was_written(*mark) => UNDONE,
        (Found::Record(mark), _) if was_written(*mark) => REVERTED,
        _ => CORRUPT,
    }
}

/// Whether the record was there before the fault, or was written as it struck, and was gone after.
fn destroyed(fault: &Injection, system: &SystemName, key: &Key, write: &Write) -> bool {
    let (Some(before), Some(after)) = (fault.before.get(system), fault.after.get(system)) else { return false };
    // Only some systems keep a record of a delete, so one that was not seen is not presumed.
    let was_arriving = write.at >= fault.began && write.change != Change::Delete;
    let was_there = write.sent <= fault.at && (before.holds(key, None) || was_arriving);
    was_there && !after.holds(key, None)
}

fn took_the_last(wipe: &Disruption, key: &Key, write: &Write) -> bool {
    write.sent <= wipe.at && wipe.took_the_last_of(key)
}

/// A fault that came after the write was lost did not.
fn may_have_cost(fault: &Injection, system: &SystemName, key: &Key, write: &Write) -> bool {
    let was_still_there = || fault.before.get(system).is_some_and(|state| state.holds(key, None));
    fault.harm != Harm::None && (write.at >= fault.began || was_still_there())
}

/// The way in which the operator took the last copy of one of them, if it did.
fn taken_by(history: &History, system: &SystemName, keys: &[&Key]) -> &'static str {
    let took_one = |one: &&Disruption| one.system == *system && keys.iter().any(|key| one.took_the_last_of(key));
    history.disruptions.iter().find(took_one).map_or("", |disruption| disruption.cause.way.code())
}

fn name(keys: &[&Key]) -> String {
    let named = keys.iter().take(KEYS_NAMED).map(ToString::to_string).collect::<Vec<_>>().join(", ");
    if keys.len() > KEYS_NAMED { format!("{named} and {} more", keys.len() - KEYS_NAMED) } else { named }
}
