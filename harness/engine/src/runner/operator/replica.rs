//! One pod of the operator's, and what faults have done to the copy of the program in it.

use std::{future::poll_fn, net::IpAddr, pin::pin, sync::Arc, task::Poll};

use futures::task::AtomicWaker;
use k8s_openapi::api::core::v1::Pod;
use parking_lot::Mutex;
use shakedown_core::fault::{Cluster, Lifecycle};
use shakedown_ports::NodeName;
use shakedown_sandbox::Stream;
use tokio::sync::{Notify, mpsc, oneshot};
use tokio_util::sync::CancellationToken;

/// Somebody's attempt to connect to the program.
pub struct Incoming {
    pub from: IpAddr,
    pub port: u16,
    /// Gets `None` if nothing listens there.
    pub answer: oneshot::Sender<Option<Stream>>,
}

pub struct Replica {
    pub pod: Arc<Pod>,
    pub node: NodeName,
    /// It is of the Deployment that the scenario names.
    may_lead: bool,
    state: Mutex<State>,
    changed: Notify,
    thawed: AtomicWaker,
}

struct State {
    /// How many faults keep it down, and how many keep it frozen.
    holds: usize,
    pauses: usize,
    process: Option<Process>,
}

/// The handles on a copy that runs.
#[derive(Clone)]
pub struct Process {
    /// Cancelled when it is over.
    pub life: CancellationToken,
    /// Cancelled to ask it to end.
    pub shutdown: CancellationToken,
    pub listener: mpsc::UnboundedSender<Incoming>,
}

impl Replica {
    /// Faults that hold the whole operator hold a new pod too.
    pub fn new(pod: Arc<Pod>, node: NodeName, may_lead: bool, holds: usize, pauses: usize) -> Self {
        let state = Mutex::new(State { holds, pauses, process: None });
        Self { pod, node, may_lead, state, changed: Notify::new(), thawed: AtomicWaker::new() }
    }

    pub fn name(&self) -> &str {
        self.pod.metadata.name.as_deref().unwrap_or_default()
    }

    async fn until(&self, holds: impl Fn(&State) -> bool) {
        while !holds(&self.state.lock()) {
            self.changed.notified().await;
        }
    }

    pub async fn awake(&self) {
        self.until(|state| state.pauses == 0).await;
    }

    /// Waits until no fault keeps it down.
    pub async fn start(&self, process: Process) {
        self.until(|state| state.holds == 0).await;
        self.state.lock().process = Some(process);
    }

    pub fn is_held(&self) -> bool {
        self.state.lock().holds > 0
    }

    pub fn is_paused(&self) -> bool {
        self.state.lock().pauses > 0
    }

    /// Does none of `work` while it is paused. Time passes for it all the same.
    pub async fn unless_paused<T>(&self, work: impl Future<Output = T>) -> T {
        let mut work = pin!(work);
        poll_fn(|context| {
            self.thawed.register(context.waker());
            if self.is_paused() { Poll::Pending } else { work.as_mut().poll(context) }
        })
        .await
    }

    pub fn retire(&self) {
        let mut state = self.state.lock();
        state.holds += 1;
        state.process.iter().for_each(|process| process.shutdown.cancel());
    }

    /// `None` if the connection is refused. A copy that is frozen does not answer.
    pub async fn connect(&self, from: IpAddr, port: u16) -> Option<Stream> {
        let (answer, answered) = oneshot::channel();
        self.state.lock().process.as_ref()?.listener.send(Incoming { from, port, answer }).ok()?;
        answered.await.ok()?
    }

    /// Whoever last wrote a Lease leads.
    pub fn note_lease(&self, cluster: &Cluster) {
        if self.may_lead {
            *cluster.leader.lock() = Some(self.pod.clone());
        }
    }
}

impl Lifecycle for Replica {
    fn hold_down(&self) {
        let mut state = self.state.lock();
        state.holds += 1;
        state.process.iter().for_each(|process| process.life.cancel());
    }

    fn let_up(&self) {
        self.state.lock().holds -= 1;
        self.changed.notify_waiters();
    }

    fn pause(&self) {
        self.state.lock().pauses += 1;
    }

    fn resume(&self) {
        self.state.lock().pauses -= 1;
        self.thawed.wake();
        self.changed.notify_waiters();
    }

    fn is_running(&self) -> bool {
        self.state.lock().process.as_ref().is_some_and(|process| !process.life.is_cancelled())
    }
}
