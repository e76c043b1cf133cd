//! No empty passes: what must have happened for the checks' silence to mean something.

use crate::history::{Fate, History, Outcome};

pub fn gaps(history: &History) -> Vec<String> {
    let steps = history.steps.iter().filter_map(|step| match &step.fate {
        Fate::NeverFired => Some(format!("{} never fired", step.label)),
        Fate::NoEffect(why) => Some(format!("{} did not take hold: {why}", step.label)),
        Fate::TookHold(_) => None,
    });
    let idle = (history.ledgers.iter())
        .filter(|(_, ledger)| ledger.count(Outcome::Acknowledged) == ledger.stored_beforehand)
        .map(|(system, _)| format!("{system}: no write was acknowledged during the run"));
    let unmodelled =
        history.unmodelled.iter().map(|call| format!("the simulator does not model the operator's {call}"));
    steps.chain(idle).chain(unmodelled).collect()
}
