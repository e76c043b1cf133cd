//! How long a request and its answer take.

use std::time::Duration;

use rand::RngExt;
use shakedown_ports::Random;
use tokio::time::sleep;

/// One request in so many is under way for a whole millisecond or more.
const SLOW_REQUEST_ODDS: u32 = 8;

/// Each timer costs a turn of the runtime, so most requests arrive at once, and their answers take all the time.
#[derive(Clone, Copy, Default)]
pub struct RoundTrip {
    out: Duration,
    back: Duration,
}

pub(super) fn latency(random: &mut Random) -> Duration {
    Duration::from_millis(random.random_range(1..5))
}

impl RoundTrip {
    pub(super) fn draw(random: &mut Random) -> Self {
        let Self { out, back } = Self::both_ways(random);
        if random.random_ratio(1, SLOW_REQUEST_ODDS) {
            Self { out, back }
        } else {
            Self { out: Duration::ZERO, back: out + back }
        }
    }

    /// The request always takes time.
    pub(super) fn both_ways(random: &mut Random) -> Self {
        Self { out: latency(random), back: latency(random) }
    }

    /// Takes as long as the request does.
    pub async fn go(self) {
        if !self.out.is_zero() {
            sleep(self.out).await;
        }
    }

    /// Takes as long as the answer does.
    pub async fn come_back(self) {
        if !self.back.is_zero() {
            sleep(self.back).await;
        }
    }
}
