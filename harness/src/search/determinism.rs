//! Runs seeds twice, and finds the first event at which two runs of one seed part.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use shakedown_ports::Seed;
use tokio_util::sync::CancellationToken;

use crate::{
    error::Result,
    history::{Event, Lane, Moment, Progress},
    runner::{Launch, Place},
    scenario::Scenario,
};

/// Long enough for a timestamp of the wall clock, in whole seconds, to be another.
const BETWEEN_ROUNDS: Duration = Duration::from_millis(1100);
const CONTEXT: usize = 3;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Happening {
    pub at: Moment,
    pub text: String,
}

pub struct Divergence {
    pub seed: Seed,
    /// How many events the two runs have in common.
    pub shared: usize,
    /// The last few of those.
    pub before: Vec<Happening>,
    /// What came next in each, if anything did.
    pub next: [Option<Happening>; 2],
}

pub struct Repetition {
    pub seeds: usize,
    pub events: usize,
    pub divergence: Option<Divergence>,
}

#[derive(Default)]
struct Listener(Mutex<Vec<Happening>>);

impl Progress for Listener {
    fn event(&self, event: &Event) {
        if event.lane != Lane::Api {
            self.0.lock().push(Happening { at: event.at, text: format!("{}: {}", event.lane, event.text) });
        }
    }

    fn request(&self, text: &dyn Fn() -> String) {
        self.0.lock().push(Happening { at: Moment::now(), text: text().trim_end().into() });
    }
}

fn happenings(scenario: &Scenario, stop: &CancellationToken) -> Option<Result<Vec<Happening>>> {
    let listener = Arc::new(Listener::default());
    let outcome = Launch { place: Place::Sim, progress: listener.clone(), interrupt: stop.clone() }.run(scenario).outcome?;
    let mut all = std::mem::take(&mut *listener.0.lock());
    Some(outcome.map(|run| {
        all.push(Happening { at: run.history.ending.at, text: format!("the run ends, with the trace {}", run.trace) });
        all
    }))
}

/// `dealt` is one scenario under each of its seeds. `None` if it is interrupted.
pub fn repeat(dealt: &[Scenario], stop: &CancellationToken) -> Option<Result<Repetition>> {
    let mut repetition = Repetition { seeds: 0, events: 0, divergence: None };
    // A few at a time, so that neither the waits nor the records add up.
    for some in dealt.chunks(20) {
        let first: Vec<_> = some.iter().map(|scenario| happenings(scenario, stop)).collect::<Option<_>>()?;
        #[allow(clippy::disallowed_methods, reason = "it is there to expose a use of the wall clock")]
        std::thread::sleep(BETWEEN_ROUNDS);
        for (scenario, first) in some.iter().zip(first) {
            let (first, second) = match (first, happenings(scenario, stop)?) {
                (Ok(first), Ok(second)) => (first, second),
                (Err(error), _) | (_, Err(error)) => return Some(Err(error)),
            };
            let shared = first.iter().zip(&second).take_while(|(one, other)| one == other).count();
            (repetition.seeds, repetition.events) = (repetition.seeds + 1, repetition.events + shared);
            if first != second {
                let (before, next) = (first[shared.saturating_sub(CONTEXT)..shared].to_vec(), [first, second]);
                let next = next.map(|run| run.into_iter().nth(shared));
                repetition.divergence = Some(Divergence { seed: scenario.seed, shared, before, next });
                return Some(Ok(repetition));
            }
        }
    }
    Some(Ok(repetition))
}
