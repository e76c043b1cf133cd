//! The pod that runs the database. It knows the others only by their beats, and answers a client only once a majority
//! of the coordinators has stored what the answer rests on.

use std::{collections::BTreeMap, time::Duration};

use parking_lot::Mutex;
use serde_json::Value;
use shakedown_ports::{
    Seed,
    foundationdb::{self, Error, GroupId},
};
use shakedown_sim::foundationdb::stand_in::{Brain, Call, Stored};
use tokio::{
    sync::Notify,
    time::{Instant, sleep, timeout},
};

use super::wire::{Beat, Copy, Pulse, Stamp, Term, is_majority};
use crate::pod;

/// A pod that has not beaten for this long is gone.
pub const SILENCE: Duration = Duration::from_secs(4);
/// How long a beat is kept waiting when there is no news for it.
pub const BEAT_INTERVAL: Duration = Duration::from_millis(500);
const TICK: Duration = Duration::from_millis(250);
const LOOK_INTERVAL: Duration = Duration::from_millis(10);

pub struct Leader {
    pub term: Term,
    state: Mutex<State>,
    news: Notify,
}

struct State {
    brain: Brain,
    copy: Copy,
    /// By their runs.
    followers: BTreeMap<u64, Follower>,
    is_deposed: bool,
}

struct Follower {
    beat: Beat,
    heard: Instant,
    kills: Vec<usize>,
}

impl State {
    fn is_stored(&self, stamp: Stamp, coordinators: &[GroupId]) -> bool {
        is_majority(
            coordinators,
            self.followers.values().filter(|it| it.beat.stamp >= stamp).map(|it| it.beat.pod.group()),
        )
    }
}

impl Leader {
    pub fn new(term: Term, namespace: &str, stored: Stored) -> Self {
        let brain = Brain::restore(namespace, stored, Seed(pod::now().as_microsecond().unsigned_abs()));
        let state = State { brain, copy: Copy::default(), followers: BTreeMap::new(), is_deposed: false };
        let leader = Self { term, state: Mutex::new(state), news: Notify::new() };
        leader.publish(&mut leader.state.lock());
        leader
    }

    /// Returns when a majority of the coordinators no longer follows it.
    pub async fn reign(&self) {
        let began = Instant::now();
        loop {
            sleep(TICK).await;
            let state = &mut *self.state.lock();
            state.followers.retain(|_, follower| follower.heard.elapsed() < SILENCE);
            let has_majority = state.is_stored(Stamp::default(), &state.copy.coordinators);
            if state.is_deposed || !has_majority && began.elapsed() > SILENCE {
                state.is_deposed = true;
                return;
            }
            self.advance(state);
        }
    }

    fn advance(&self, state: &mut State) {
        state.brain.know(state.followers.values().map(|follower| &follower.beat.pod));
        state.brain.advance(pod::now());
        self.publish(state);
    }

    fn publish(&self, state: &mut State) {
        let stored = state.brain.stored();
        let text = serde_json::to_string(&stored).unwrap_or_default();
        if text != *state.copy.text {
            let stamp = Stamp { term: self.term, change: state.copy.stamp.change + 1 };
            state.copy = Copy { stamp, coordinators: stored.coordinators, text: text.into() };
            self.news.notify_waiters();
        }
    }

    pub fn with_brain<T>(&self, call: impl FnOnce(&Brain) -> T) -> T {
        call(&self.state.lock().brain)
    }

    pub async fn hear(&self, beat: Beat) -> Option<Pulse> {
        let (run, stamp, news) = (beat.pod.run, beat.stamp, self.news.notified());
        let is_idle = {
            let state = &mut *self.state.lock();
            state.is_deposed |= beat.promised > self.term;
            if state.is_deposed {
                return None;
            }
            // A pod's process that has started again is known at once to have ended.
            state.followers.retain(|other, it| *other >= run || it.beat.pod.group() != beat.pod.group());
            let kills = state.followers.remove(&run).map(|known| known.kills).unwrap_or_default();
            let is_idle = kills.is_empty() && stamp >= state.copy.stamp;
            state.followers.insert(run, Follower { beat, heard: Instant::now(), kills });
            is_idle
        };
        if is_idle {
            _ = timeout(BEAT_INTERVAL, news).await;
        }
        let state = &mut *self.state.lock();
        let kills = state.followers.get_mut(&run).map(|it| std::mem::take(&mut it.kills)).unwrap_or_default();
        Some(Pulse { term: self.term, copy: (stamp < state.copy.stamp).then(|| state.copy.clone()), kills })
    }

    /// A change of coordinators must reach a majority of the old ones and of the new.
    pub async fn call(&self, call: &Call) -> Option<foundationdb::Result<Value>> {
        let (answer, stamp, panels) = {
            let state = &mut *self.state.lock();
            let (before, answer) = (state.copy.coordinators.clone(), state.brain.answer(call, pod::now())?);
            self.publish(state);
            (answer, state.copy.stamp, [before, state.copy.coordinators.clone()])
        };
        let stored = async {
            while !panels.iter().all(|coordinators| self.state.lock().is_stored(stamp, coordinators)) {
                sleep(LOOK_INTERVAL).await;
            }
        };
        Some(timeout(SILENCE, stored).await.map_err(|_| Error::Unavailable).and(answer))
    }

    pub fn kill(&self, victims: Vec<(u64, usize)>) {
        let mut state = self.state.lock();
        for (run, index) in victims {
            state.followers.entry(run).and_modify(|follower| follower.kills.push(index));
        }
        self.news.notify_waiters();
    }
}
