//! `operator-alive`: the operator does not panic, return or hang.

use std::collections::BTreeMap;

use super::{Check, CheckName, Findings, Reason, Violation};
use crate::history::{Demise, History};

const NAME: CheckName = CheckName("operator-alive");
const PANICKED: Reason = NAME.reason("panicked");
const RETURNED: Reason = NAME.reason("returned");
pub const HUNG: Reason = NAME.reason("hung");

pub(super) const CHECK: Check = Check { name: NAME, reasons: &[PANICKED, RETURNED, HUNG], judge };

/// An operator that dies the same way at every start has one fault, not hundreds.
fn judge(history: &History, findings: &mut Findings) {
    let mut ways = BTreeMap::new();
    history.stops.iter().for_each(|stop| ways.entry(&stop.how).or_insert((stop.at, 0)).1 += 1);
    findings.violations.extend(ways.into_iter().map(|(how, (at, times))| {
        let times = if times > 1 { format!(" {times} times") } else { String::new() };
        let (reason, what) = match how {
            Demise::Panicked(text) => (PANICKED, format!("panicked{times}: {text}")),
            Demise::Returned => (RETURNED, format!("returned{times}")),
            Demise::Hung => (HUNG, "went into a loop that never waits".into()),
        };
        Violation { reason, system: None, at, message: format!("the operator {what}") }
    }));
}
