//! Does to one pod's processes what faults ask of that copy of the operator.

use std::{convert::Infallible, sync::Arc, time::Duration};

use k8s_openapi::api::core::v1::Pod;
use shakedown_core::{
    backend::{RealCluster, Signal},
    error::Result,
    fault::OperatorImpact,
    kubernetes::PodUid,
    scenario::Account,
};
use shakedown_ports::network::End;
use tokio::{
    sync::{mpsc, watch},
    time::{sleep, timeout},
};
use tokio_util::sync::CancellationToken;

use super::{
    gate::OpenGate,
    log,
    runs::{self, Runs, Stops},
};
use crate::runner::{
    RunContext,
    operator::{
        exits,
        interceptor::operator_environment,
        replica::{Process, Replica},
        start::{GRACE, Start},
    },
};

const LOOK_INTERVAL: Duration = Duration::from_millis(50);
/// The kubelet may start the container again, and nothing tells of that in time.
const FREEZE_INTERVAL: Duration = Duration::from_millis(700);

pub struct OperatorCopy<'a> {
    pub cx: &'a Arc<RunContext>,
    pub cluster: &'a dyn RealCluster,
    pub gate: &'a OpenGate,
    pub replica: Arc<Replica>,
    pub container: &'a str,
    pub may_exit: bool,
    /// As the API server has it. It is closed when the pod has gone.
    pub pod: watch::Receiver<Arc<Pod>>,
    pub stops: Stops,
}

impl OperatorCopy<'_> {
    pub async fn run(self) -> Result<()> {
        let Self { cx, replica, container, may_exit, stops, .. } = &self;
        let runs = Runs { cx, replica, container, may_exit: *may_exit, stops };
        let outcome = tokio::select! {
            biased;
            outcome = runs.follow(self.pod.clone()) => outcome,
            Err(error) = self.obey() => Err(error),
            never = log::follow(cx, container, self.pod.clone()) => match never {},
            never = self.note_cuts() => match never {},
            never = self.forget_exits() => match never {},
        };
        self.gate.admit(PodUid::of(&replica.pod), None);
        outcome
    }

    async fn signal(&self, signal: Signal) -> Result<()> {
        if matches!(signal, Signal::Term | Signal::Kill) {
            self.stops.note(self.cx.backend.clock().now());
        }
        self.cluster.signal(&self.replica.pod, signal).await
    }

    /// The kubelet starts a container that is killed again at once. While a fault keeps it down, that one is frozen.
    async fn obey(&self) -> Result<Infallible> {
        let (Self { cx, replica, gate, .. }, mut number) = (self, 0);
        loop {
            if replica.is_held() {
                self.freeze_while(|| replica.is_held()).await?;
                continue;
            }
            let (life, shutdown) = <(CancellationToken, CancellationToken)>::default();
            let (_fence, listener) = (life.clone().drop_guard(), mpsc::unbounded_channel().0);
            replica.start(Process { life: life.clone(), shutdown: shutdown.clone(), listener }).await;
            number += 1;
            let (account, start) =
                (Some(Account::of(&replica.pod)), Start::new(cx, number, life.clone(), shutdown.clone()));
            let start = Start { is_gated: true, account, replica: Some(replica.clone()), ..start };
            gate.admit(PodUid::of(&replica.pod), Some(operator_environment(&start).client));
            let lasts = || !life.is_cancelled() && !shutdown.is_cancelled();
            while lasts() {
                if replica.is_paused() {
                    self.freeze_while(|| replica.is_paused() && lasts()).await?;
                }
                _ = timeout(LOOK_INTERVAL, life.cancelled()).await;
            }
            let has_ended = !life.is_cancelled() && self.ask_to_end().await?;
            gate.admit(PodUid::of(&replica.pod), None);
            if !has_ended {
                self.signal(Signal::Kill).await?;
            }
        }
    }

    async fn freeze_while(&self, holds: impl Fn() -> bool) -> Result<()> {
        while holds() {
            self.signal(Signal::Stop).await?;
            sleep(FREEZE_INTERVAL).await;
        }
        self.signal(Signal::Cont).await
    }

    /// Whether it has ended within its grace period.
    async fn ask_to_end(&self) -> Result<bool> {
        let (running, mut pod) = (runs::running(&self.pod.borrow(), self.container), self.pod.clone());
        self.signal(Signal::Term).await?;
        let has_ended = |pod: &Arc<Pod>| running.is_none() || runs::running(pod, self.container) != running;
        Ok(timeout(GRACE, pod.wait_for(has_ended)).await.is_ok())
    }

    /// A cut between its node and the API server costs it its lease, as one of the operator itself does.
    async fn note_cuts(&self) -> Infallible {
        let (node, mut cut) = (End::Node(self.replica.node.clone()), None);
        loop {
            let is_cut = !self.cx.backend.cuts().allow(&node, &End::Api);
            if is_cut != cut.is_some() {
                cut = is_cut.then(|| self.cx.operator.impacts.during(OperatorImpact::CutOff));
            }
            sleep(LOOK_INTERVAL).await;
        }
    }

    /// Anew for each run of its container.
    async fn forget_exits(&self) -> Infallible {
        runs::during_each(self.pod.clone(), self.container, async || match exits::forget_exits(self.cx).await {}).await
    }
}
