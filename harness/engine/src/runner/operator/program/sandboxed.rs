//! Runs the program in the sandbox, in lock-step with the simulator.
//!
//! The run's own thread is the tracer. Its runtime moves the clock only when all its tasks wait, and this one waits only
//! when all the program's threads do.

use std::{cell::RefCell, net::Ipv4Addr, path::Path, pin::pin, process::ExitStatus, sync::Arc};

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
    time::Instant,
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
        in_pod::{LockStep, ProcessGroup, network::Network, of_sandbox},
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
    let sandbox = Sandbox::start(config, &mut env.seed.stream("sandbox")).map_err(|error| match error {
        shakedown_sandbox::Error::Spawn(cause) => failed(cause),
        other => of_sandbox(other),
    })?;
    let (api, node) =
        (Server::new(credentials, env.client.clone()), start.replica.as_ref().map(|own| own.node.clone()));
    let address = machine.address.into();
    let network = Network { cx: cx.clone(), simulator, api, is_operator: true, node, address };

    let (sandbox, mut log) = (RefCell::new(sandbox), Log::new(cx.recorder.clone(), prefix));
    let (mut lock_step, mut asked_to_stop) = (LockStep::new(&sandbox, network, origin), pin!(env.shutdown().fuse()));
    loop {
        let state = lock_step.run(|event| match event {
            Event::Output(bytes) | Event::Printed(_, _, bytes) => log.add(&bytes),
            Event::Refused(address) => cx.recorder.unanswered(format!("{address}, on its own machine")),
            Event::OverLimit(what) => {
                cx.recorder.with(|history| {
                    history.sandbox_gaps.insert(format!("the sandbox cannot run the operator: {what}"))
                });
            }
            Event::Unhandled(call) => cx.recorder.unhandled(call),
            _ => {}
        });
        let deadline = match state? {
            State::Waiting(deadline) => deadline,
            State::Ended(status) => return Ok((log.ended_with(status), status)),
            State::Hung => return Err(Error::OperatorHung(Moment::now())),
        };
        tokio::select! {
            biased;
            () = &mut asked_to_stop => sandbox.borrow_mut().terminate(),
            Some(Incoming { from, port, answer }) = connections.recv() => {
                drop(answer.send(sandbox.borrow_mut().connect(from, port)));
            }
            rested = lock_step.rest(deadline) => rested?,
        }
    }
}
