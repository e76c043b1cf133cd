//! Keeps a sandbox in step with the simulator's clock and its network.

use std::{cell::RefCell, future::poll_fn, pin::Pin, sync::Arc, time::Duration};

use futures::FutureExt;
use shakedown_core::error::{Error, Result};
use shakedown_sandbox::{Datagram, Event, Sandbox, State};
use tokio::{
    task::JoinSet,
    time::{Instant, Sleep, sleep_until},
};

use super::{network::Network, of_sandbox};

pub struct LockStep<'a> {
    sandbox: &'a RefCell<Sandbox>,
    network: Arc<Network>,
    /// When the sandbox started.
    origin: Instant,
    /// How far it has been let run ahead of a simulator that is frozen.
    pub lead: Duration,
    exchanges: JoinSet<Option<Datagram>>,
    timer: Pin<Box<Sleep>>,
}

impl<'a> LockStep<'a> {
    pub fn new(sandbox: &'a RefCell<Sandbox>, network: Network, origin: Instant) -> Self {
        let (network, timer) = (network.into(), Box::pin(sleep_until(origin)));
        Self { sandbox, network, origin, lead: Duration::ZERO, exchanges: JoinSet::new(), timer }
    }

    /// By the sandbox's clock.
    pub fn now(&self) -> Duration {
        self.origin.elapsed() + self.lead
    }

    /// Runs it until it rests. `take_in` gets the events that are not for the network.
    pub fn run(&mut self, mut take_in: impl FnMut(Event)) -> Result<State> {
        let cx = &self.network.cx;
        let state = cx.heartbeat.of_the_sandbox(|| self.sandbox.borrow_mut().run(self.now())).map_err(of_sandbox)?;
        let events = self.sandbox.borrow_mut().take_events();
        for event in events {
            match event {
                Event::Dial(dial) => _ = self.exchanges.spawn(self.network.clone().connect(dial).map(|()| None)),
                Event::Datagram(datagram) => _ = self.exchanges.spawn(self.network.clone().send(datagram)),
                Event::Preempted => cx.recorder.with(|history| history.program.was_preempted = true),
                other => take_in(other),
            }
        }
        Ok(state)
    }

    /// Waits until it can go on. `deadline` is that of its last state.
    pub async fn rest(&mut self, deadline: Option<Duration>) -> Result<()> {
        // The runtime's timers count whole milliseconds, and the sandbox makes up the rest by itself.
        let rounded = |time: Duration| Duration::new(time.as_secs(), time.subsec_millis() * 1_000_000);
        let deadline = deadline.and_then(|deadline| self.origin.checked_add(rounded(deadline)));
        deadline.into_iter().for_each(|deadline| self.timer.as_mut().reset(deadline));
        tokio::select! {
            biased;
            Some(ended) = self.exchanges.join_next() => {
                let answer = ended.map_err(|error| Error::Bug(error.to_string()))?;
                answer.into_iter().for_each(|datagram| self.sandbox.borrow_mut().deliver(datagram));
            }
            () = poll_fn(|context| self.sandbox.borrow().poll_input(context)) => {}
            () = &mut self.timer, if deadline.is_some() => {}
        }
        Ok(())
    }
}
