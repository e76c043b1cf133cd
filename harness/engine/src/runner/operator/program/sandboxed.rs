//! Runs the program in the sandbox, in lock-step with the simulator.
//!
//! The run's own thread is the tracer. Its runtime moves the clock only when all its tasks wait, and this one waits only
//! when all the program's threads do.

use std::{future::poll_fn, net::Ipv4Addr, path::Path, pin::pin, process::ExitStatus, sync::Arc};

use futures::FutureExt;
use shakedown_core::{
    error::{Error, Result},
    history::OperatorExit,
    moment::Moment,
    scenario::Program,
};
use shakedown_ports::Environment;
use shakedown_sandbox::{Event, Mount, Sandbox, State};
use shakedown_sim::Simulator;
use tokio::{
    sync::mpsc::{UnboundedReceiver, unbounded_channel},
    task::JoinSet,
    time::{Instant, sleep_until},
};

use super::{
    cannot_run,
    log::Log,
    machine::{self, Machine},
    namespace_of,
};
use crate::{
    api_proxy::{Credentials, Server},
    runner::{
        in_pod::{ProcessGroup, network::Network, of_sandbox, whole_milliseconds},
        operator::{replica::Incoming, start::Start},
    },
};

/// What a pod gives its program.
pub struct PodPlace<'a> {
    pub name: &'a str,
    pub address: Ipv4Addr,
    /// It lasts as long as the pod, and holds its volumes.
    pub folder: &'a Path,
    pub volumes: &'a [Mount],
    pub connections: UnboundedReceiver<Incoming>,
}

pub async fn run(
    program: &Program,
    start: &Start,
    env: Environment,
    simulator: Arc<Simulator>,
    place: Option<PodPlace<'_>>,
) -> Result<(OperatorExit, ExitStatus)> {
    let (cx, failed, origin, namespace) = (&start.cx, cannot_run(program), Instant::now(), namespace_of(start));
    let group;
    let (machine, folder, prefix, mut connections) = match place {
        Some(PodPlace { name, address, folder, volumes, connections }) => (
            Machine { host_name: name, address, namespace, volumes: Some(volumes) },
            folder,
            format!("{name}: "),
            connections,
        ),
        None => {
            group = ProcessGroup::start().map_err(failed)?;
            (Machine::outside_the_cluster(namespace), group.folder.path(), String::new(), unbounded_channel().1)
        }
    };
    let credentials = Credentials::constant()?;
    let config = machine::set_up(program, &machine, folder, &credentials, env.clock.now().into()).map_err(failed)?;
    let mut sandbox = Sandbox::start(config, &mut env.seed.stream("sandbox")).map_err(|error| match error {
        shakedown_sandbox::Error::Spawn(cause) => failed(cause),
        other => of_sandbox(other),
    })?;
    let (api, node) =
        (Server::new(credentials, env.client.clone()), start.replica.as_ref().map(|own| own.node.clone()));
    let network =
        Arc::new(Network { cx: cx.clone(), simulator, api: Some(api), node, address: machine.address.into() });

    let (mut log, mut exchanges) = (Log::new(cx.recorder.clone(), prefix), JoinSet::new());
    let (mut asked_to_stop, mut timer) = (pin!(env.shutdown().fuse()), pin!(sleep_until(origin)));
    loop {
        let state = cx.heartbeat.of_the_sandbox(|| sandbox.run(origin.elapsed())).map_err(of_sandbox)?;
        for event in sandbox.take_events() {
            match event {
                Event::Output(bytes) | Event::Printed(_, _, bytes) => log.add(&bytes),
                Event::Exited(..) => {}
                Event::Dial(dial) => _ = exchanges.spawn(network.clone().connect(dial).map(|()| None)),
                Event::Datagram(datagram) => _ = exchanges.spawn(network.clone().send(datagram)),
                Event::Refused(address) => cx.recorder.unanswered(format!("{address}, on its own machine")),
                Event::Unhandled(call) => cx.recorder.unhandled(call),
                Event::Preempted => cx.recorder.with(|history| history.program.was_preempted = true),
            }
        }
        let deadline = match state {
            State::Waiting(deadline) => deadline.and_then(|deadline| origin.checked_add(whole_milliseconds(deadline))),
            State::Ended(status) => return Ok((log.ended_with(status), status)),
            State::Hung => return Err(Error::OperatorHung(Moment::now())),
        };
        deadline.into_iter().for_each(|deadline| timer.as_mut().reset(deadline));
        tokio::select! {
            biased;
            () = &mut asked_to_stop => sandbox.terminate(),
            Some(Incoming { from, port, answer }) = connections.recv() => drop(answer.send(sandbox.connect(from, port))),
            Some(ended) = exchanges.join_next() => {
                let answer = ended.map_err(|error| Error::Bug(error.to_string()))?;
                answer.into_iter().for_each(|datagram| sandbox.deliver(datagram));
            }
            () = poll_fn(|context| sandbox.poll_input(context)) => {}
            () = &mut timer, if deadline.is_some() => {}
        }
    }
}
