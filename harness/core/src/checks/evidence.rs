//! No empty passes: what must have happened for the checks' silence to mean something.

use super::converges::explained;
use crate::{
    history::{History, StepOutcome},
    ledger::{Found, Ledger, Outcome},
    state::TrueState,
};

pub fn gaps(history: &History) -> Vec<String> {
    let steps = history.steps.iter().filter(|step| !step.drawn).filter_map(|step| match &step.fate {
        StepOutcome::NeverFired => Some(format!("{} never fired", step.label)),
        StepOutcome::NoEffect(why) | StepOutcome::Unconfirmed(_, why) => {
            Some(format!("{} did not take hold: {why}", step.label))
        }
        StepOutcome::TookHold(_) => None,
    });
    let calm = history.lacks_drawn_fault().then(|| "none of the faults that the seed drew took hold".into());
    let idle = (history.ledgers.iter())
        .filter(|(_, ledger)| ledger.count(Outcome::Acknowledged) == ledger.stored_beforehand)
        .map(|(system, ledger)| {
            let state = history.ending.true_states.get(system);
            let shortfall = state.and_then(|state| state.shortfalls().into_iter().next());
            let cause = shortfall.map(|shortfall| explained(history, shortfall.what)).or(ledger.write_error.clone());
            let cause = cause.as_deref().unwrap_or("none was tried");
            format!("{system}: no write was acknowledged during the run ({cause})")
        });
    let unmodelled =
        history.unmodelled.iter().map(|call| format!("the simulator does not model the operator's {call}"));
    let unseen = (history.ledgers.iter())
        .filter(|(system, ledger)| {
            history.ending.true_states.get(*system).is_some_and(|state| is_blind(&**state, ledger))
        })
        .map(|(system, _)| {
            format!("{system}: records were read back, but the harness found none of them on its disks")
        });
    let silent = history.awaits_first_call.then(|| "the operator never called the API server through Shakedown".into());
    let unjudged = history.unjudged.iter().cloned();
    let unapplied = history.unapplied.iter().map(|(object, why)| format!("{object} was never applied: {why}"));
    let blind = history.blind_spots.iter().filter(|(_, spot)| spot.is_needed).filter_map(|(kind, spot)| {
        let gap = spot.has_gap.then_some("their conversion webhook failed for too long");
        Some(format!("not every change to a {kind} was seen: {}", spot.lasting.as_deref().or(gap)?))
    });
    unmodelled
        .chain(history.sandbox_gaps.iter().cloned())
        .chain(blind)
        .chain(unapplied)
        .chain(steps)
        .chain(calm)
        .chain(silent)
        .chain(idle)
        .chain(unseen)
        .chain(unjudged)
        .collect()
}

/// A probe that cannot see records, perhaps because a release stores them differently, would find every
/// wipe safe.
fn is_blind(state: &dyn TrueState, ledger: &Ledger) -> bool {
    let mut present = ledger.read_back.iter().filter(|(_, found)| matches!(found, Found::Record(_))).peekable();
    present.peek().is_some() && !present.any(|(key, _)| state.holds(key, None))
}
