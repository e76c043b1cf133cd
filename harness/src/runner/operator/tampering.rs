//! Faults in the operator's dealings with the API server: calls that fail, and watches that lag.

use std::{collections::VecDeque, sync::Arc, time::Duration};

use bytes::Bytes;
use futures::{Stream, StreamExt, stream};
use http::StatusCode;
use http_body::Frame;
use kube::core::PartialObjectMeta;
use parking_lot::Mutex;
use serde::Deserialize;
use tokio::time::{Instant, sleep_until, timeout_at};
use tokio_util::sync::CancellationToken;

use super::call::Call;
use crate::scenario::{CallFilter, ObjectKind};

#[derive(Clone, Default)]
pub struct Tampering(Arc<Mutex<Rules>>);

#[derive(Default)]
struct Rules {
    failures: Vec<(Rule, FailureRule)>,
    lags: Vec<(Rule, ObjectKind, Lag)>,
}

/// A handle on a rule that is in force.
#[derive(Clone, Default)]
pub struct Rule {
    struck: CancellationToken,
    lifted: CancellationToken,
}

impl Rule {
    /// Waits until it has failed a call or held back an event.
    pub async fn struck(&self) {
        self.struck.cancelled().await;
    }

    pub fn lift(&self) {
        self.lifted.cancel();
    }

    fn is_lifted(&self) -> bool {
        self.lifted.is_cancelled()
    }
}

struct FailureRule {
    calls: CallFilter,
    /// Counts down to the only call that fails. With none, all do.
    countdown: Option<u32>,
    failure: Failure,
}

#[derive(Clone, Copy, Debug)]
pub struct Failure {
    pub status: StatusCode,
    /// The call lands all the same.
    pub applied: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Lag {
    pub by: Duration,
    pub merges: bool,
}

/// One piece of a watch's body.
pub(super) type Piece = Result<Frame<Bytes>, kube::Error>;

impl Tampering {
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
        rules.failures.retain(|(rule, it)| !rule.is_lifted() && it.countdown != Some(0));
        for (rule, it) in rules.failures.iter_mut().filter(|(_, it)| call.fits(&it.calls)) {
            it.countdown = it.countdown.map(|left| left - 1);
            if it.countdown.is_none_or(|left| left == 0) {
                rule.struck.cancel();
                found.get_or_insert(it.failure);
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
    pub(super) fn delay(
        self,
        kind: ObjectKind,
        events: impl Stream<Item = Piece> + Unpin,
    ) -> impl Stream<Item = Piece> {
        let start = (self, events.fuse(), VecDeque::new());
        stream::unfold(start, move |(rules, mut events, mut held): (Self, _, VecDeque<Held>)| async move {
            loop {
                let piece = match held.front().map(|first| first.due) {
                    None => events.next().await?,
                    Some(due) if due <= Instant::now() => {
                        return Some((held.pop_front()?.piece, (rules, events, held)));
                    }
                    Some(due) => match timeout_at(due, events.next()).await {
                        Ok(Some(event)) => event,
                        Ok(None) | Err(_) => {
                            sleep_until(due).await;
                            continue;
                        }
                    },
                };
                let lag = rules.lag_of(kind);
                let event = lag.merges.then(|| Event::of(&piece)).flatten();
                if let Some(event) = &event {
                    held.retain(|earlier| !earlier.event.as_ref().is_some_and(|it| it.is_outdated_by(event)));
                }
                held.push_back(Held { due: Instant::now() + lag.by, event, piece });
            }
        })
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
