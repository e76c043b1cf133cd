//! The world as asynchronous callers share it, and the task that moves it through time.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use shakedown_ports::network::NetworkError;
use tokio::{
    sync::Notify,
    time::{sleep, timeout},
};

use super::{RoundTrip, World, round_trip::latency};

#[derive(Clone)]
pub struct Shared(Arc<Inner>);

struct Inner {
    world: Mutex<World>,
    agenda_changed: Notify,
    something_happened: Notify,
    is_holding: Notify,
}

impl Shared {
    pub fn new(world: World) -> Self {
        Self(Arc::new(Inner {
            world: Mutex::new(world),
            agenda_changed: Notify::new(),
            something_happened: Notify::new(),
            is_holding: Notify::new(),
        }))
    }

    /// Reads or changes the world, and lets all concerned know what changed.
    pub fn with<T>(&self, call: impl FnOnce(&mut World) -> T) -> T {
        self.lend(|world| {
            let due = world.next_due();
            let result = call(world);
            world.announce();
            if world.next_due() != due {
                self.0.agenda_changed.notify_one();
            }
            result
        })
    }

    /// Like [`Self::with`], without a word to the driver.
    fn lend<T>(&self, call: impl FnOnce(&mut World) -> T) -> T {
        let mut world = self.0.world.lock();
        let events = world.events();
        // A panic leaves it set, whichever task made the call.
        let was_poisoned = std::mem::replace(&mut world.is_poisoned, true);
        let result = call(&mut world);
        world.is_poisoned = was_poisoned;
        if world.events() != events {
            self.0.something_happened.notify_waiters();
        }
        result
    }

    /// Whether a call has panicked while it held the world.
    pub fn is_poisoned(&self) -> bool {
        self.0.world.lock().is_poisoned
    }

    /// Waits until `ready` gives a value. It is asked now, and again after each event.
    pub async fn until<T>(&self, mut ready: impl FnMut(&mut World) -> Option<T>) -> T {
        loop {
            if let Some(value) = self.with(&mut ready) {
                return value;
            }
            self.0.something_happened.notified().await;
        }
    }

    /// Like [`Self::until`], for a packet that is sent again and again until `patience` runs out.
    pub async fn deliver<T>(
        &self,
        patience: Duration,
        mut ready: impl FnMut(&mut World) -> Option<T>,
    ) -> Result<T, NetworkError> {
        match self.with(&mut ready) {
            Some(value) => Ok(value),
            // Boxed, because it is rare and would otherwise double the size of every caller's future.
            None => Box::pin(timeout(patience, self.until(ready))).await.map_err(|_| NetworkError::TimedOut),
        }
    }

    /// Waits until a deletion may be held.
    pub async fn held(&self) {
        self.0.is_holding.notified().await;
    }

    /// Takes as long as a message takes to cross the network.
    pub async fn travel(&self) {
        sleep(self.latency()).await;
    }

    /// How long the next message takes to cross the network.
    pub fn latency(&self) -> Duration {
        latency(&mut self.0.world.lock().random)
    }

    /// How long the next request and its answer take.
    pub fn round_trip(&self) -> RoundTrip {
        RoundTrip::draw(&mut self.0.world.lock().random)
    }

    /// The same, for a request that is always under way for a time.
    pub fn round_trip_both_ways(&self) -> RoundTrip {
        RoundTrip::both_ways(&mut self.0.world.lock().random)
    }

    /// Runs each task on the agenda when it falls due, for ever.
    pub async fn drive(self) {
        loop {
            let wait = self.lend(|world| {
                world.run_due_tasks();
                for (call, task) in world.outbox.drain(..) {
                    let shared = self.clone();
                    tokio::spawn(async move {
                        shared.call_webhook(call).await;
                        shared.with(|world| {
                            let now = world.now();
                            world.agenda.book(task, now);
                        });
                    });
                }
                if world.api.hold.is_holding() {
                    self.0.is_holding.notify_one();
                }
                world.next_due().map(|due| Duration::try_from(due.duration_since(world.now())).unwrap_or_default())
            });
            match wait {
                Some(wait) => drop(timeout(wait, self.0.agenda_changed.notified()).await),
                None => self.0.agenda_changed.notified().await,
            }
        }
    }
}
