//! When faults kept the operator from its work.

use std::time::Duration;

use parking_lot::Mutex;

use crate::history::Moment;

/// An operator may find that its lease has gone only so long after it is back in touch.
const NOTICED_WITHIN: Duration = Duration::from_secs(60);

/// An operator may give up on filling its caches after so long. controller-runtime does after two minutes.
const SYNC_PATIENCE: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hindrance {
    /// It is down, or hears or acts late.
    Delayed,
    /// It runs, but cannot renew its lease or reach the API server.
    CutOff,
    /// It can learn nothing of some kind of object, until so long after the fault has ended.
    Blinded(Duration),
}

impl Hindrance {
    /// That of a watch that reports so late.
    pub fn of_lag(by: Duration) -> Self {
        if by < SYNC_PATIENCE { Self::Delayed } else { Self::Blinded(by) }
    }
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
        let (now, recently) = (Moment::now(), Moment(Moment::now().0.saturating_sub(NOTICED_WITHIN)));
        let has_blinded = |(hindrance, began, ended): &(Hindrance, Moment, Option<Moment>)| {
            let Hindrance::Blinded(lingers) = hindrance else { return false };
            let until = ended.map_or(now, |ended| now.min(ended + *lingers));
            until >= recently && until.since(started.max(*began)) >= SYNC_PATIENCE
        };
        self.is_cut_off_since(started.max(recently)) || self.0.lock().iter().any(has_blinded)
    }
}
