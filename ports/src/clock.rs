//! The time of day, derived from tokio's timers so that it is virtual wherever they are.

use std::time::Duration;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
pub use k8s_openapi::jiff::Timestamp;
use tokio::time::Instant;

/// Tells the time of day. To wait, use `tokio::time`, which this clock follows.
#[derive(Clone, Copy, Debug)]
pub struct Clock {
    origin: Timestamp,
    started: Instant,
}

impl Clock {
    /// A clock that reads `origin` at this instant.
    pub fn starting_at(origin: Timestamp) -> Self {
        Self { origin, started: Instant::now() }
    }

    /// The present time.
    pub fn now(&self) -> Timestamp {
        self.origin.checked_add(self.started.elapsed()).unwrap_or(Timestamp::MAX)
    }

    /// The present time as Kubernetes records it, in whole seconds.
    pub fn stamp(&self) -> Time {
        Time(Timestamp::from_second(self.now().as_second()).unwrap_or(self.origin))
    }

    /// How long ago `then` was: zero if it is yet to come.
    pub fn since(&self, then: Timestamp) -> Duration {
        Duration::try_from(self.now().duration_since(then)).unwrap_or_default()
    }
}
