//! What a fault may touch.

use std::{ops::Deref, sync::Arc, time::Duration};

use async_trait::async_trait;
use http::StatusCode;
use k8s_openapi::api::core::v1::Pod;
use kube::{ResourceExt, api::DeleteParams};
use serde_json::Value;
use shakedown_ports::NodeName;
use tokio_util::sync::CancellationToken;

use super::Cluster;
use crate::{
    error::Result,
    history::Way,
    kubernetes::{CallFilter, ObjectKind, unless_gone},
    moment::Moment,
    state::SystemName,
};

/// The cluster, the operator, and the record of who did what.
///
/// What a fault writes to the API server is put down to its step. What the API does not show, a fault says here.
#[async_trait]
pub trait FaultContext: Deref<Target = Cluster> + Send + Sync {
    /// The operator under test.
    fn operator(&self) -> &dyn OperatorControl;
    /// Says what the step asks of the operator. Without it, that is read from the step's writes.
    fn declare(&self, intent: Intent);
    /// The step has ended the pod's processes, which the API does not show.
    async fn note_kill(&self, pod: &Pod, way: Way);
    /// The step is about to cut the node's power, and perhaps to take its disks.
    async fn note_node_loss(&self, node: &NodeName, takes_disks: bool) -> Result<()>;

    /// Deletes it, with its grace period.
    async fn delete_pod(&self, pod: &Pod) -> Result<()> {
        unless_gone(self.pods_beside(pod).delete(&pod.name_any(), &DeleteParams::default()).await).map(drop)
    }
}

/// What a user means by the writes that a step is about to make.
pub enum Intent {
    /// Whatever they change asks for so many members.
    Members(usize),
    /// They give these keys of a system these values, and ask for nothing else.
    Keys(SystemName, Value),
}

/// What a fault can do to all of the operator, or to one copy.
pub trait Lifecycle: Send + Sync {
    /// Crashes it. None of its code runs after this, and none of its calls sets out.
    fn hold_down(&self);
    /// Lets it start again.
    fn let_up(&self);
    /// Freezes it.
    fn pause(&self);
    /// Undoes one pause.
    fn resume(&self);
    /// Whether it has started and not ended. One that is paused runs.
    fn is_running(&self) -> bool;
}

/// What a fault can do to the operator.
pub trait OperatorControl: Lifecycle {
    /// Asks it to end, and keeps it down as [`Lifecycle::hold_down`] does. It comes back as `upgrade`, if that is given.
    fn retire(&self, upgrade: Option<&[String]>);
    /// The copy that runs in this pod.
    fn copy_in(&self, pod: &Pod) -> Option<Arc<dyn Lifecycle>>;
    /// Has the calls to webhooks whose names match the pattern go unanswered.
    fn block_webhooks(&self, pattern: &str) -> Rule;
    /// Whether any fault has hindered it since then.
    fn was_hindered_since(&self, since: Moment) -> bool;
    /// Fails these calls, or only the one of them with this number.
    fn fail_calls(&self, calls: CallFilter, occurrence: Option<u32>, failure: Failure) -> Rule;
    /// Delays its watches of the kind.
    fn lag_watches(&self, kind: ObjectKind, lag: Lag) -> Rule;
    /// Puts the API server's cache so far behind. It needs [`Fault::looks_back`](super::Fault::looks_back).
    fn rewind_cache(&self, by: Duration);
}

/// How a fault hinders the operator.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OperatorImpact {
    /// It is down, or hears or acts late.
    Delayed,
    /// It runs, but cannot renew its lease or reach the API server.
    CutOff,
    /// It can learn nothing of some kind of object, until so long after the fault has ended.
    CacheStalled(Duration),
}

impl OperatorImpact {
    /// That of a watch that reports so late.
    pub fn of_lag(by: Duration) -> Self {
        if by < SYNC_PATIENCE { Self::Delayed } else { Self::CacheStalled(by) }
    }
}

/// An operator may give up on filling its caches after so long. controller-runtime does after two minutes.
pub const SYNC_PATIENCE: Duration = Duration::from_secs(60);

/// A handle on a rule that is in force.
#[derive(Clone, Default)]
pub struct Rule {
    pub struck: CancellationToken,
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

    pub fn is_lifted(&self) -> bool {
        self.lifted.is_cancelled()
    }
}

/// How an API call is made to fail.
#[derive(Clone, Copy, Debug)]
pub struct Failure {
    pub status: StatusCode,
    /// The call lands all the same.
    pub applied: bool,
}

/// How a watch's events are held back.
#[derive(Clone, Copy, Debug, Default)]
pub struct Lag {
    pub by: Duration,
    pub merges: bool,
}
