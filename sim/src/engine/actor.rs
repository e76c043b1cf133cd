//! What a component of the cluster is, and what it works with.

use std::{any::Any, ops::Range, time::Duration};

use rand::RngExt;
use shakedown_ports::{Random, Timestamp};

use super::{
    Event, Machines,
    agenda::{Agenda, Task},
    lag::Lag,
};
use crate::api::{Api, Ref, Result};

/// A controller, the scheduler, the kubelets or a data system.
///
/// It hears of an event at once, but acts only after a delay of its own, on the state as it is by
/// then. That gap is where races between actors happen.
pub trait Actor: Any + Send {
    /// Names its random stream and its log lines.
    fn name(&self) -> &'static str;

    /// How many milliseconds it takes to get round to something.
    fn reaction(&self) -> Range<u64> {
        5..150
    }

    /// Whether it slows down with the control plane.
    fn is_control_plane(&self) -> bool {
        false
    }

    fn notice(&mut self, event: &Event, cx: &mut Context<'_>);

    /// Works on `subject`. After an error it is asked again.
    fn act(&mut self, subject: &Ref, cx: &mut Context<'_>) -> Result<()>;
}

pub struct Context<'a> {
    pub api: &'a mut Api,
    pub machines: &'a mut Machines,
    pub random: &'a mut Random,
    pub now: Timestamp,
    pub(super) agenda: &'a mut Agenda,
    pub(super) actor: usize,
    pub(super) reaction: Range<u64>,
    pub(super) lag: Option<&'a mut Lag>,
}

impl Context<'_> {
    /// Books `subject` for after the actor's reaction time.
    pub fn soon(&mut self, subject: Ref) {
        let usual = Duration::from_millis(self.random.random_range(self.reaction.clone()));
        let lag = self.lag.as_mut().map_or(Duration::ZERO, |lag| lag.draw());
        self.after(subject, usual.saturating_add(lag));
    }

    pub fn after(&mut self, subject: Ref, delay: Duration) {
        self.at(subject, self.now.checked_add(delay).unwrap_or(Timestamp::MAX));
    }

    pub fn soon_each(&mut self, subjects: Vec<Ref>) {
        subjects.into_iter().for_each(|subject| self.soon(subject));
    }

    pub fn at(&mut self, subject: Ref, due: Timestamp) {
        self.agenda.book(Task { actor: self.actor, subject }, due);
    }

    /// A time drawn from so many milliseconds ahead.
    pub fn after_millis(&mut self, range: Range<u64>) -> Timestamp {
        self.now + Duration::from_millis(self.random.random_range(range))
    }
}

/// `seconds` after `time`, for counts that come from objects and so may be absurd.
pub fn later(time: Timestamp, seconds: impl Into<i64>) -> Timestamp {
    time.checked_add(Duration::from_secs(seconds.into().try_into().unwrap_or(0))).unwrap_or(Timestamp::MAX)
}
