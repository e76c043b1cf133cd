//! What a report says of a user's operator, be it a program or a function.

use shakedown_core::{history::ProgramNotes, scenario::Scenario};

use super::Report;

const REAL_DATE: &str = "on this system SystemTime and Timestamp::now tell the operator the real date, by which every \
    object is years old: use env.clock";

impl Report {
    /// Takes in why the run did not come out the same again.
    pub fn add_leak(&mut self, leak: Option<String>) {
        self.program.leaks.extend(leak);
    }
}

/// Why the seed does not decide its simulated runs. It is empty if it does.
pub fn why_not_deterministic(scenario: &Scenario, notes: &ProgramNotes) -> Vec<String> {
    let calls = notes.unhandled_calls.iter().map(|call| format!("the sandbox does not handle the system call {call}"));
    let preempted =
        notes.was_preempted.then(|| "a thread ran for seconds without a system call, and was preempted".into());
    scenario.why_real_clock().into_iter().chain(calls).chain(preempted).chain(notes.leaks.iter().cloned()).collect()
}

pub fn lines(why_not_deterministic: &[String], notes: &ProgramNotes) -> Vec<String> {
    let reasons = why_not_deterministic.iter().map(|reason| format!("not deterministic: {reason}"));
    let reasons = reasons.chain(notes.has_real_date.then(|| REAL_DATE.into()));
    let reasons = reasons.chain(notes.access.missing.iter().map(|rule| format!("refused by RBAC: {rule}")));
    reasons.chain(notes.unanswered().map(|what| format!("dialled, with nobody listening: {what}"))).collect()
}
