//! When faults kept the operator from its work.

use std::time::Duration;

use parking_lot::Mutex;
use shakedown_core::{
    fault::{OperatorImpact, SYNC_PATIENCE},
    moment::Moment,
};

/// An operator may find that its lease has gone only so long after it is back in touch.
const NOTICED_WITHIN: Duration = Duration::from_secs(60);

/// A program that cannot start up commonly exits, and leaves it to the kubelet to try again.
const STARTS_WITHIN: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct OperatorImpacts {
    /// Each with when it began and when it ended.
    all: Mutex<Vec<(OperatorImpact, Moment, Option<Moment>)>>,
    /// When a step last failed one of its calls.
    last_refusal: Mutex<Option<Moment>>,
}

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
        let mut all = self.all.lock();
        all.push((impact, Moment::now(), None));
        ImpactId(all.len() - 1)
    }

    pub fn end(&self, ImpactId(index): ImpactId) {
        self.all.lock()[index].2 = Some(Moment::now());
    }

    /// It was cut off for just this instant, as by a call that failed.
    pub fn note_cut(&self) {
        self.end(self.begin(OperatorImpact::CutOff));
    }

    pub fn note_refusal(&self) {
        *self.last_refusal.lock() = Some(Moment::now());
    }

    /// Whether an operator that started then is still starting up, and has had a call failed.
    pub(super) fn has_foiled_start(&self, started: Moment) -> bool {
        Moment::now() <= started + STARTS_WITHIN && *self.last_refusal.lock() >= Some(started)
    }

    /// Whether any has been in force since then.
    pub fn any_since(&self, since: Moment) -> bool {
        self.all.lock().iter().any(|(_, _, ended)| ended.is_none_or(|ended| ended > since))
    }

    pub(super) fn is_cut_off_since(&self, since: Moment) -> bool {
        let is_later = |ended: Moment| ended >= since;
        self.all.lock().iter().any(|(impact, _, ended)| *impact == OperatorImpact::CutOff && ended.is_none_or(is_later))
    }

    /// Whether an operator that started then, and exits now, has just been cut off.
    pub(super) fn explain_exit(&self, started: Moment) -> bool {
        let (now, recently) = (Moment::now(), Moment(Moment::now().0.saturating_sub(NOTICED_WITHIN)));
        let has_blinded = |(impact, began, ended): &(OperatorImpact, Moment, Option<Moment>)| {
            let OperatorImpact::CacheStalled(lingers) = impact else { return false };
            let until = ended.map_or(now, |ended| now.min(ended + *lingers));
            until >= recently && until.since(started.max(*began)) >= SYNC_PATIENCE
        };
        self.is_cut_off_since(started.max(recently)) || self.all.lock().iter().any(has_blinded)
    }
}
