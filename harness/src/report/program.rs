//! What a report says of an operator that is a program.

use crate::{history::ProgramNotes, scenario::Scenario};

/// Why the seed does not decide its simulated runs. It is empty if it does.
pub fn why_not_deterministic(scenario: &Scenario, notes: &ProgramNotes) -> Vec<String> {
    let calls = notes.unhandled_calls.iter().map(|call| format!("the sandbox does not handle the system call {call}"));
    let preempted =
        notes.was_preempted.then(|| "a thread ran for seconds without a system call, and was preempted".into());
    scenario.why_real_clock().into_iter().chain(calls).chain(preempted).collect()
}

pub fn lines(why_not_deterministic: &[String], notes: &ProgramNotes) -> Vec<String> {
    let reasons = why_not_deterministic.iter().map(|reason| format!("not deterministic: {reason}"));
    reasons.chain(notes.unanswered().map(|what| format!("dialled, with nobody listening: {what}"))).collect()
}
