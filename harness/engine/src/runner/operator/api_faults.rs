//! Faults in the operator's dealings with the API server: calls that fail, and watches that lag.

use std::{collections::VecDeque, sync::Arc};

use async_stream::stream;
use bytes::Bytes;
use futures::{Stream, StreamExt};
use http_body::Frame;
use kube::core::PartialObjectMeta;
use parking_lot::Mutex;
use serde::Deserialize;
use shakedown_core::{
    fault::{Failure, Lag, Rule},
    kubernetes::{CallFilter, ObjectKind},
};
use tokio::time::{Instant, sleep_until, timeout_at};

use crate::runner::call::Call;

#[derive(Clone, Default)]
pub struct ApiFaults(Arc<Mutex<Rules>>);

#[derive(Default)]
struct Rules {
    failures: Vec<(Rule, FailureRule)>,
    lags: Vec<(Rule, ObjectKind, Lag)>,
}

struct FailureRule {
    calls: CallFilter,
    /// Counts down to the only call that fails. With none, all do.
    countdown: Option<u32>,
    failure: Failure,
}

/// One piece of a watch's body.
pub(super) type Piece = Result<Frame<Bytes>, kube::Error>;

impl ApiFaults {
    pub fn fail(&self, calls: CallFilter, occurrence: Option<u32>, failure: Failure) -> Rule {
        let rule = Rule::default();
        self.0.lock().failures.push((rule.clone(), FailureRule { calls, countdown: occurrence, failure }));
        rule
    }

    pub fn lag(&self, kind: ObjectKind, lag: Lag) -> Rule {
        let rule = Rule::default();
        self.0.lock().lags.push((rule.clone(), kind, lag));
        rule
    }

    pub(super) fn failure_of(&self, call: &Call) -> Option<Failure> {
        let mut found = None;
        let mut rules = self.0.lock();
        rules.failures.retain(|(rule, failing)| !rule.is_lifted() && failing.countdown != Some(0));
        for (rule, failing) in rules.failures.iter_mut().filter(|(_, failing)| call.fits(&failing.calls)) {
            failing.countdown = failing.countdown.map(|left| left - 1);
            if failing.countdown.is_none_or(|left| left == 0) {
                rule.struck.cancel();
                found.get_or_insert(failing.failure);
            }
        }
        found
    }

    fn lag_of(&self, kind: ObjectKind) -> Lag {
        let rules = self.0.lock();
        let lags = rules.lags.iter().filter(|(rule, lagging, _)| *lagging == kind && !rule.is_lifted());
        lags.inspect(|(rule, ..)| rule.struck.cancel())
            .fold(Lag::default(), |all, (.., lag)| Lag { by: all.by.max(lag.by), merges: all.merges || lag.merges })
    }

    /// The events in their order, each as late as the lag in force when it came.
    pub fn delay(self, kind: ObjectKind, events: impl Stream<Item = Piece> + Unpin) -> impl Stream<Item = Piece> {
        let (mut events, mut held) = (events.fuse(), VecDeque::<Held>::new());
        stream! {
            loop {
                while let Some(first) = held.pop_front_if(|first| first.due <= Instant::now()) {
                    yield first.piece;
                }
                let piece = match held.front().map(|first| first.due) {
                    None => events.next().await,
                    Some(due) => timeout_at(due, events.next()).await.unwrap_or_default(),
                };
                let Some(piece) = piece else {
                    let Some(due) = held.front().map(|first| first.due) else { return };
                    sleep_until(due).await;
                    continue;
                };
                let lag = self.lag_of(kind);
                let event = lag.merges.then(|| Event::of(&piece)).flatten();
                if let Some(event) = &event {
                    held.retain(|earlier| !earlier.event.as_ref().is_some_and(|old| old.is_outdated_by(event)));
                }
                held.push_back(Held { due: Instant::now() + lag.by, event, piece });
            }
        }
    }
}

struct Held {
    due: Instant,
    event: Option<Event>,
    piece: Piece,
}

#[derive(Deserialize)]
struct Event {
    #[serde(rename = "type")]
    change: String,
    object: PartialObjectMeta,
}

impl Event {
    /// `None` unless the piece is one whole event. Others are passed on as they are.
    fn of(piece: &Piece) -> Option<Self> {
        serde_json::from_slice(piece.as_ref().ok()?.data_ref().filter(|line| line.ends_with(b"\n"))?).ok()
    }

    fn is_outdated_by(&self, later: &Self) -> bool {
        self.change == "MODIFIED" && self.object.metadata.uid == later.object.metadata.uid
    }
}
