//! One run of one container, with the program in it.

use std::{convert::Infallible, future::pending, net::IpAddr, rc::Rc, sync::Arc};

use futures::FutureExt;
use shakedown_core::{
    error::{Error, Result},
    fault::OperatorImpact,
    history::{Lane, OperatorExit},
    kubernetes::PodUid,
    moment::Moment,
    scenario::{Account, Program},
};
use shakedown_ports::{
    KILLED,
    network::{End, Link},
    when_woken,
};
use shakedown_sim::{Health, RunningPod, Simulator};
use tokio::{sync::mpsc, time::sleep};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::probes::Probes;
use crate::runner::{
    RunContext,
    in_pod::{ProcessGroup, environment, volumes::Volumes},
    operator::{
        exits,
        interceptor::operator_environment,
        program::{PodPlace, cannot_run, run_sandboxed},
        replica::{Incoming, Process, Replica},
        start::{GRACE, Start},
    },
};

/// What the kubelet does to the container. To drop it is to kill that.
pub struct Signals {
    term: CancellationToken,
    _kill: DropGuard,
}

pub struct SignalReceiver {
    term: CancellationToken,
    kill: CancellationToken,
}

impl Signals {
    pub fn new() -> (Self, SignalReceiver) {
        let (term, kill) = <(CancellationToken, CancellationToken)>::default();
        (Self { term: term.clone(), _kill: kill.clone().drop_guard() }, SignalReceiver { term, kill })
    }

    pub fn follow(&self, process: &RunningPod) {
        if process.is_asked_to_stop {
            self.term.cancel();
        }
    }
}

pub struct Container<'a> {
    pub cx: &'a Arc<RunContext>,
    pub simulator: &'a Arc<Simulator>,
    pub program: &'a Program,
    pub name: &'a str,
    pub may_exit: bool,
    pub replica: Arc<Replica>,
    pub group: Rc<ProcessGroup>,
    pub process: RunningPod,
    pub signals: SignalReceiver,
}

impl Container<'_> {
    pub async fn run(self) -> Result<()> {
        let Self { cx, simulator, replica, signals, .. } = &self;
        let PodUid(uid) = &PodUid::of(&self.process.pod);
        // These fail only if the container has ended already.
        _ = simulator.take_over(uid, self.name);
        _ = simulator.set_health(uid, Health { ready: false, live: true });
        let (life, (listener, connections)) = (signals.kill.child_token(), mpsc::unbounded_channel());
        let (_fence, shutdown) = (life.clone().drop_guard(), signals.term.child_token());
        let process = Process { life: life.clone(), shutdown: shutdown.clone(), listener };
        let code = tokio::select! {
            biased;
            () = signals.kill.cancelled() => return Ok(()),
            () = signals.term.cancelled() => 0,
            () = replica.start(process) => {
                let start = Start::new(cx, self.process.id, life, shutdown);
                let (account, replica) = (Some(Account::of(&self.process.pod)), Some(replica.clone()));
                self.live(Start { is_gated: true, account, replica, ..start }, connections).await?
            }
        };
        if !signals.kill.is_cancelled() {
            _ = simulator.exit_container(uid, self.name, code);
        }
        Ok(())
    }

    /// Gives its exit code.
    async fn live(&self, start: Start, connections: mpsc::UnboundedReceiver<Incoming>) -> Result<i32> {
        let Self { cx, simulator, replica, process, signals, .. } = self;
        let (pod, name, started, failed) = (&*process.pod, replica.name(), Moment::now(), cannot_run(self.program));
        let mut containers = pod.spec.iter().flat_map(|spec| &spec.containers);
        let (Some(spec), IpAddr::V4(address)) = (containers.find(|one| one.name == self.name), process.address) else {
            cx.recorder.unmodelled(format!("pod {name}, which has no container {}", self.name));
            start.life.cancelled().await;
            return Ok(KILLED.into());
        };
        let (folder, probes) = (self.group.folder.path(), Probes::new(cx, simulator, replica, spec));
        let program = environment::program_in(self.program, simulator, process, spec);
        let volumes = Volumes::mount(cx, simulator, process, spec, &program.env, folder, &[]).map_err(failed)?;
        let place = PodPlace { name, address, folder, volumes: &volumes.mounts, connections };
        cx.recorder.tell(Lane::Operator, format!("{name} starts on {}", replica.node));
        if cx.leader.lock().is_none() {
            replica.note_lease(cx);
        }
        let running = run_sandboxed(&program, &start, operator_environment(&start), Arc::clone(simulator), Some(place));
        // A kubelet keeps the time itself.
        let outstayed = start.shutdown.cancelled().then(|()| sleep(GRACE));
        let outstayed = outstayed.then(async |()| {
            if signals.term.is_cancelled() {
                pending().await
            }
        });
        let ended = tokio::select! {
            biased;
            () = when_woken(start.life.cancelled()) => None,
            ended = when_woken(replica.unless_paused(running)) => Some(ended?),
            () = when_woken(outstayed) => None,
            never = when_woken(probes.keep_asking()) => match never {},
            error = when_woken(volumes.keep_fresh()) => return Err::<_, Error>(failed(error)),
            never = when_woken(self.note_cuts()) => match never {},
            never = when_woken(exits::forget_exits(cx)) => match never {},
        };
        let who = &format!("{name} ");
        match ended {
            Some((exit, status)) => {
                if start.shutdown.is_cancelled() {
                    exits::record(cx, who, exit, true);
                } else {
                    exits::judge(cx, self.may_exit, started, who, exit);
                }
                Ok(status.code().unwrap_or(KILLED.into()))
            }
            None => {
                let is_by_kubelet =
                    signals.kill.is_cancelled() && !signals.term.is_cancelled() && simulator.is_powered(&replica.node);
                match probes.liveness_failure().filter(|_| is_by_kubelet) {
                    Some((since, words)) => {
                        let exit = OperatorExit::Ended { how: "was killed for failing a probe".into(), words };
                        exits::record(cx, who, exit, cx.operator.impacts.any_since(since));
                    }
                    None => cx.recorder.tell(Lane::Operator, format!("{name} is killed")),
                }
                Ok(KILLED.into())
            }
        }
    }

    /// A cut between its node and the API server costs it its lease, as one of the operator itself does.
    async fn note_cuts(&self) -> Infallible {
        let Self { cx, simulator, replica, .. } = self;
        let link = Link { from: End::Node(replica.node.clone()), to: End::Api };
        let mut cut = None;
        loop {
            let seen = simulator.events();
            let is_cut = !simulator.carries(&link);
            if is_cut != cut.is_some() {
                cut = is_cut.then(|| cx.operator.impacts.during(OperatorImpact::CutOff));
            }
            simulator.event_after(seen).await;
        }
    }
}
