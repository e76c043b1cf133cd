//! When faults kept the operator from its work.

use std::time::Duration;

use parking_lot::Mutex;

use crate::history::Moment;

/// An operator may find that its lease has gone only so long after it is back in touch.
const NOTICED_WITHIN: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hindrance {
    /// It is down, or hears or acts late.
    Delayed,
    /// It runs, but cannot renew its lease or reach the API server.
    CutOff,
}

/// Each with when it began and when it ended.
#[derive(Default)]
pub struct Hindrances(Mutex<Vec<(Hindrance, Moment, Option<Moment>)>>);

pub struct HindranceId(usize);

impl Hindrances {
    pub fn begin(&self, hindrance: Hindrance) -> HindranceId {
        let mut all = self.0.lock();
        all.push((hindrance, Moment::now(), None));
        HindranceId(all.len() - 1)
    }

    pub fn end(&self, HindranceId(index): HindranceId) {
        self.0.lock()[index].2 = Some(Moment::now());
    }

    /// It was cut off for just this instant, as by a call that failed.
    pub fn note_cut(&self) {
        self.end(self.begin(Hindrance::CutOff));
    }

    /// Whether any has been in force since then.
    pub fn any_since(&self, since: Moment) -> bool {
        self.0.lock().iter().any(|(_, _, ended)| ended.is_none_or(|ended| ended > since))
    }

    pub(super) fn is_cut_off_since(&self, since: Moment) -> bool {
        let is_later = |ended: Moment| ended >= since;
        self.0.lock().iter().any(|(hindrance, _, ended)| *hindrance == Hindrance::CutOff && ended.is_none_or(is_later))
    }

    /// Whether an operator that started then, and exits now, has just been cut off.
    pub(super) fn explain_exit(&self, started: Moment) -> bool {
        self.is_cut_off_since(started.max(Moment(Moment::now().0.saturating_sub(NOTICED_WITHIN))))
    }
}
