//! When faults kept the operator from its work.

use std::time::Duration;

use parking_lot::Mutex;
use shakedown_core::{
    fault::{OperatorImpact, SYNC_PATIENCE},
    moment::Moment,
};

/// An operator may find that its lease has gone only so long after it is back in touch.
const NOTICED_WITHIN: Duration = Duration::from_secs(60);

/// Each with when it began and when it ended.
#[derive(Default)]
pub struct OperatorImpacts(Mutex<Vec<(OperatorImpact, Moment, Option<Moment>)>>);

pub struct ImpactId(usize);

/// One that ends when this is dropped.
pub struct Ongoing<'a>(&'a OperatorImpacts, usize);

impl Drop for Ongoing<'_> {
    fn drop(&mut self) {
        self.0.end(ImpactId(self.1));
    }
}

impl OperatorImpacts {
    pub fn during(&self, impact: OperatorImpact) -> Ongoing<'_> {
        Ongoing(self, self.begin(impact).0)
    }

    pub fn begin(&self, impact: OperatorImpact) -> ImpactId {
        let mut all = self.0.lock();
        all.push((impact, Moment::now(), None));
        ImpactId(all.len() - 1)
    }

    pub fn end(&self, ImpactId(index): ImpactId) {
        self.0.lock()[index].2 = Some(Moment::now());
    }

    /// It was cut off for just this instant, as by a call that failed.
    pub fn note_cut(&self) {
        self.end(self.begin(OperatorImpact::CutOff));
    }

    /// Whether any has been in force since then.
    pub fn any_since(&self, since: Moment) -> bool {
        self.0.lock().iter().any(|(_, _, ended)| ended.is_none_or(|ended| ended > since))
    }

    pub(super) fn is_cut_off_since(&self, since: Moment) -> bool {
        let is_later = |ended: Moment| ended >= since;
        self.0.lock().iter().any(|(impact, _, ended)| *impact == OperatorImpact::CutOff && ended.is_none_or(is_later))
    }

    /// Whether an operator that started then, and exits now, has just been cut off.
    pub(super) fn explain_exit(&self, started: Moment) -> bool {
        let (now, recently) = (Moment::now(), Moment(Moment::now().0.saturating_sub(NOTICED_WITHIN)));
        let has_blinded = |(impact, began, ended): &(OperatorImpact, Moment, Option<Moment>)| {
            let OperatorImpact::CacheStalled(lingers) = impact else { return false };
            let until = ended.map_or(now, |ended| now.min(ended + *lingers));
            until >= recently && until.since(started.max(*began)) >= SYNC_PATIENCE
        };
        self.is_cut_off_since(started.max(recently)) || self.0.lock().iter().any(has_blinded)
    }
}
