//! Faults in the operator's dealings with the API server: calls that fail, and watches that lag.

use std::{collections::VecDeque, sync::Arc, time::Duration};

use futures::{Stream, StreamExt, stream};
use http::StatusCode;
use parking_lot::Mutex;
use tokio::time::{Instant, sleep_until, timeout_at};
use tokio_util::sync::CancellationToken;

use super::call::Call;
use crate::scenario::{CallFilter, ObjectKind};

#[derive(Clone, Default)]
pub struct Tampering(Arc<Mutex<Rules>>);

#[derive(Default)]
struct Rules {
    failures: Vec<(Rule, FailureRule)>,
    lags: Vec<(Rule, ObjectKind, Duration)>,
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

impl Tampering {
    pub fn fail(&self, calls: CallFilter, occurrence: Option<u32>, failure: Failure) -> Rule {
        let rule = Rule::default();
        self.0.lock().failures.push((rule.clone(), FailureRule { calls, countdown: occurrence, failure }));
        rule
    }

    pub fn lag(&self, kind: ObjectKind, by: Duration) -> Rule {
        let rule = Rule::default();
        self.0.lock().lags.push((rule.clone(), kind, by));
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

    fn lag_of(&self, kind: ObjectKind) -> Duration {
        let rules = self.0.lock();
        let lags = rules.lags.iter().filter(|(rule, lagging, _)| *lagging == kind && !rule.is_lifted());
        lags.inspect(|(rule, ..)| rule.struck.cancel()).map(|(.., by)| *by).max().unwrap_or_default()
    }

    /// The same events in the same order, each as late as the lag in force when it came.
    pub(super) fn delay<S: Stream + Unpin>(self, kind: ObjectKind, events: S) -> impl Stream<Item = S::Item> {
        let start = (self, events.fuse(), VecDeque::new());
        stream::unfold(
            start,
            move |(rules, mut events, mut held): (Self, _, VecDeque<(Instant, S::Item)>)| async move {
                loop {
                    let arrival = match held.front().map(|(due, _)| *due) {
                        None => events.next().await?,
                        Some(due) if due <= Instant::now() => {
                            return Some((held.pop_front()?.1, (rules, events, held)));
                        }
                        Some(due) => match timeout_at(due, events.next()).await {
                            Ok(Some(event)) => event,
                            Ok(None) | Err(_) => {
                                sleep_until(due).await;
                                continue;
                            }
                        },
                    };
                    held.push_back((Instant::now() + rules.lag_of(kind), arrival));
                }
            },
        )
    }
}
