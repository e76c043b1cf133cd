//! A control plane that is slow to react, as one is under load or while it changes its leader.

use std::time::Duration;

use rand::RngExt;
use shakedown_ports::Random;

pub struct Lag {
    /// The longest that a reaction is put off. Zero for a healthy control plane.
    pub most: Duration,
    /// How many reactions have been put off.
    pub delayed: u64,
    random: Random,
}

impl Lag {
    pub fn new(random: Random) -> Self {
        Self { most: Duration::ZERO, delayed: 0, random }
    }

    /// How much later than usual the next reaction comes.
    pub fn draw(&mut self) -> Duration {
        let most = u64::try_from(self.most.as_millis()).unwrap_or(u64::MAX);
        if most == 0 {
            return Duration::ZERO;
        }
        self.delayed += 1;
        Duration::from_millis(self.random.random_range(1..=most))
    }
}
