//! `operator-alive`: the operator neither panics nor returns.

use std::collections::BTreeMap;

use super::{Check, CheckName, Findings, Reason, Violation};
use crate::history::History;

const NAME: CheckName = CheckName("operator-alive");
const PANICKED: Reason = NAME.reason("panicked");
const RETURNED: Reason = NAME.reason("returned");

pub(super) const CHECK: Check = Check { name: NAME, reasons: &[PANICKED, RETURNED], judge };

/// An operator that dies the same way at every start has one fault, not hundreds.
fn judge(history: &History, findings: &mut Findings) {
    let mut ways = BTreeMap::new();
    history.stops.iter().for_each(|stop| ways.entry(&stop.panic).or_insert((stop.at, 0)).1 += 1);
    findings.violations.extend(ways.into_iter().map(|(panic, (at, times))| {
        let times = if times > 1 { format!(" {times} times") } else { String::new() };
        match panic {
            Some(text) => Violation { reason: PANICKED, at, message: format!("the operator panicked{times}: {text}") },
            None => Violation { reason: RETURNED, at, message: format!("the operator returned{times}") },
        }
    }));
}
