//! `same-end-state`: with the faults healed, the cluster is left as it is with none.

use super::{Findings, Rule, Violation};
use crate::{
    history::{Difference, DifferenceSort, History},
    state::{CheckName, Reason},
};

pub const NAME: CheckName = CheckName("same-end-state");
const PVC_REPLACED: Reason = NAME.reason("pvc-replaced");
const EDIT_IGNORED: Reason = NAME.reason("edit-ignored");
const MISSING: Reason = NAME.reason("object-missing");
const LEFT_OVER: Reason = NAME.reason("object-left-over");
const STALE_CONFIG: Reason = NAME.reason("stale-config");
const FIELD: Reason = NAME.reason("field-differs");

pub(super) const CHECK: Rule = Rule {
    name: NAME,
    reasons: Some(&[PVC_REPLACED, EDIT_IGNORED, MISSING, LEFT_OVER, STALE_CONFIG, FIELD]),
    judge,
    proves,
};

/// A message tells so many differences. The timeline has them all.
const MOST_TOLD: usize = 4;

fn proves(history: &History) -> Option<String> {
    history.differences.as_ref().map(|_| "the cluster ended as it does with no faults".into())
}

/// They mostly follow from one another, so a run has one violation.
fn judge(history: &History, findings: &mut Findings) {
    let mut all: Vec<_> = history.differences.iter().flatten().collect();
    all.sort_by_key(|one| (one.is_in_doubt, one.sort));
    let Some(Difference { sort, kind, is_in_doubt, .. }) = all.first() else { return };
    let reason = match sort {
        DifferenceSort::PvcReplaced => PVC_REPLACED,
        DifferenceSort::EditIgnored => EDIT_IGNORED,
        DifferenceSort::Missing => MISSING,
        DifferenceSort::LeftOver => LEFT_OVER,
        DifferenceSort::StaleConfig => STALE_CONFIG,
        DifferenceSort::Field => FIELD,
    };
    let rest = (all.len() > MOST_TOLD).then(|| format!("and {} more", all.len() - MOST_TOLD));
    let told: Vec<_> = all.iter().take(MOST_TOLD).map(|one| one.what.clone()).chain(rest).collect();
    let violation =
        Violation { reason, system: None, at: history.ending.at, message: told.join("; "), variant: (*kind).into() };
    if *is_in_doubt { findings.doubt_for_want_of_answers(&violation) } else { findings.violations.push(violation) }
}
