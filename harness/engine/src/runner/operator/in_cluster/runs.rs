//! Tells each start and each end of the operator's container, as its pod's status shows them, and judges the ends.

use std::{collections::BTreeSet, convert::Infallible, future::pending, sync::Arc, time::Duration};

use k8s_openapi::api::core::v1::{ContainerStateTerminated, Event, Pod};
use kube::{
    Api, ResourceExt,
    api::{ListParams, LogParams},
};
use parking_lot::Mutex;
use shakedown_core::{
    error::Result,
    history::{Lane, OperatorExit},
    kubernetes::{container_status, is_terminating},
    moment::Moment,
};
use shakedown_ports::Timestamp;
use tokio::{sync::watch, time::timeout};

use crate::runner::{
    RunContext,
    operator::{exits, replica::Replica},
};

const KILLED: i32 = shakedown_ports::KILLED as i32;
/// A status tells the time in whole seconds.
const ROUNDING: Duration = Duration::from_secs(1);
/// How soon a step tells of a kill. Any other was of another container.
const TOLD_WITHIN: Duration = Duration::from_secs(15);
/// A kubelet that is cut off does not answer.
const LOG_TIMEOUT: Duration = Duration::from_secs(3);
/// How long before its end a fault may have begun to fail a container's probe.
const PROBED_FOR: Duration = Duration::from_secs(120);

/// When the harness has told the container to end.
#[derive(Default)]
pub struct Stops(Mutex<Vec<Timestamp>>);

impl Stops {
    pub fn note(&self, now: Timestamp) {
        self.0.lock().push(now);
    }

    /// Whether it did so during that run. One from before it found no process.
    fn take_during(&self, began: Timestamp, finished: Timestamp) -> bool {
        self.0.lock().extract_if(.., |at| *at <= finished + ROUNDING).filter(|at| *at >= began).count() > 0
    }
}

/// The id of the container's present run.
pub fn running(pod: &Pod, container: &str) -> Option<String> {
    let status = container_status(pod, container)?;
    status.state.as_ref()?.running.as_ref().and(status.container_id.clone())
}

/// Begins `work` with each run of the container, and drops it when the next begins.
pub async fn during_each(
    mut pod: watch::Receiver<Arc<Pod>>,
    container: &str,
    mut work: impl AsyncFnMut(),
) -> Infallible {
    let mut present = None;
    loop {
        let known = present.clone();
        let is_new = |pod: &Arc<Pod>| running(pod, container).is_some_and(|id| Some(id) != known);
        let next = async { pod.wait_for(is_new).await.map(|pod| running(&pod, container)) };
        let next = tokio::select! {
            biased;
            next = next => next,
            never = async { work().await; pending().await }, if present.is_some() => never,
        };
        let Ok(next) = next else { return pending().await };
        present = next;
    }
}

pub struct Runs<'a> {
    pub cx: &'a RunContext,
    pub replica: &'a Replica,
    pub container: &'a str,
    pub may_exit: bool,
    pub stops: &'a Stops,
}

impl Runs<'_> {
    /// Until the pod has gone.
    pub async fn follow(&self, mut changes: watch::Receiver<Arc<Pod>>) -> Result<()> {
        let (Self { cx, replica, container, .. }, mut started, mut ended) = (self, None, BTreeSet::new());
        loop {
            let pod = changes.borrow_and_update().clone();
            let states = container_status(&pod, container).into_iter().flat_map(|own| [&own.last_state, &own.state]);
            for (is_earlier, state) in [true, false].into_iter().zip(states) {
                let end = state.as_ref().and_then(|state| state.terminated.as_ref());
                if let Some(end) = end.filter(|end| ended.insert(end.container_id.clone())) {
                    self.judge(&pod, end, is_earlier).await?;
                }
            }
            if let Some(id) = running(&pod, container).filter(|id| started.as_ref() != Some(id)) {
                started = Some(id);
                cx.recorder.tell(Lane::Operator, format!("{} starts on {}", replica.name(), replica.node));
                if cx.leader.lock().is_none() {
                    replica.note_lease(cx);
                }
            }
            if changes.changed().await.is_err() {
                return Ok(());
            }
        }
    }

    async fn judge(&self, pod: &Pod, end: &ContainerStateTerminated, is_earlier: bool) -> Result<()> {
        let (cx, who, now) = (self.cx, &format!("{} ", pod.name_any()), self.cx.backend.clock().now());
        let [began, finished] =
            [&end.started_at, &end.finished_at].map(|time| time.as_ref().map_or(now, |time| time.0));
        let moment = |time: Timestamp| Moment(Moment::now().0.saturating_sub(now.duration_since(time).unsigned_abs()));
        let was_stopped = self.stops.take_during(began, finished);
        // A kubelet that has booted again cannot tell how its containers ended.
        let was_lost = end.reason.as_deref().is_some_and(|reason| reason.ends_with("Unknown"));
        let was_killed = cx.provenance.take_kill(pod).is_some_and(|at| at.0.abs_diff(moment(finished).0) < TOLD_WITHIN)
            && end.exit_code == KILLED;
        let how = match end.reason.as_deref() {
            Some("OOMKilled") => "was killed for its use of memory".into(),
            _ => format!("ended with exit status: {}", end.exit_code),
        };
        if was_lost || was_killed || (was_stopped && end.exit_code == KILLED) {
            cx.recorder.tell(Lane::Operator, format!("{who}is killed"));
        } else if was_stopped || is_terminating(pod) {
            exits::record(cx, who, OperatorExit::Ended { how, words: String::new() }, true);
        } else if let Some(words) = self.failed_probe(pod, began).await? {
            let is_excused = cx.operator.impacts.any_since(moment(began.max(finished - PROBED_FOR)));
            exits::record(
                cx,
                who,
                OperatorExit::Ended { how: "was killed for failing a probe".into(), words },
                is_excused,
            );
        } else {
            let words = match &end.message {
                Some(message) => message.clone(),
                None => self.last_words(pod, is_earlier).await,
            };
            exits::judge(cx, self.may_exit, moment(began), who, OperatorExit::Ended { how, words });
        }
        Ok(())
    }

    /// The kubelet's words, if it has ended the container for that since then.
    async fn failed_probe(&self, pod: &Pod, since: Timestamp) -> Result<Option<String>> {
        let events = Api::<Event>::namespaced(self.cx.backend.admin(), &pod.namespace().unwrap_or_default());
        let fields = format!("involvedObject.uid={},reason=Killing", pod.uid().unwrap_or_default());
        let recent = events.list(&ListParams::default().fields(&fields)).await?.into_iter();
        let mut messages = recent
            .filter(|event| event.last_timestamp.as_ref().is_some_and(|at| at.0 > since))
            .filter_map(|event| event.message);
        Ok(messages.find(|message| message.starts_with(&format!("Container {} failed ", self.container))))
    }

    async fn last_words(&self, pod: &Pod, previous: bool) -> String {
        let options =
            LogParams { container: Some(self.container.into()), previous, tail_lines: Some(3), ..Default::default() };
        let text = timeout(LOG_TIMEOUT, self.cx.pods_beside(pod).logs(&pod.name_any(), &options)).await;
        text.into_iter().flatten().map(|text| text.trim().replace('\n', " / ")).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stop_explains_only_the_run_that_it_fell_in() {
        let (stops, at) = (Stops::default(), |second| Timestamp::from_second(second).unwrap());
        [5, 45].into_iter().for_each(|second| stops.note(at(second)));
        let runs = [(10, 20), (30, 44), (45, 50)];
        assert_eq!(runs.map(|(began, finished)| stops.take_during(at(began), at(finished))), [false, true, false]);
    }
}
