//! Tells whether a search still sees its operator do anything new.

use std::collections::BTreeSet;

use shakedown_core::history::{History, Lane};
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// Fewer tell nothing of what more would bring.
const FEWEST_RUNS: u64 = 20;

/// Digests of each two sorts of write that came one after the other.
pub type Sequences = BTreeSet<u32>;

/// From a timeline's `update Pod/db-0/status (refused: 409)`, all but the object's name and how it went.
fn sort_of(call: &str) -> [&str; 3] {
    let mut words = call.split(' ');
    let (verb, mut path) = (words.next().unwrap_or_default(), words.next().unwrap_or_default().split('/'));
    [verb, path.next().unwrap_or_default(), path.nth(1).unwrap_or_default()]
}

/// There are none for the built-in controllers, which mark what they reach.
pub fn sequences(history: &History) -> Sequences {
    let calls = history.timeline.iter().filter(|event| event.lane == Lane::Api && history.follows_objects);
    // A lease is renewed by the clock, between any two other writes.
    let sorts: Vec<_> = calls.map(|event| sort_of(&event.text)).filter(|[_, kind, _]| *kind != "Lease").collect();
    let digest =
        |pair: &[[&str; 3]]| pair.iter().flatten().fold(0, |seed, word| xxh3_64_with_seed(word.as_bytes(), seed));
    sorts.windows(2).map(|pair| digest(pair) as u32).collect()
}

#[derive(Default)]
pub struct Novelty {
    seen: Sequences,
    pub runs: u64,
    /// Counted from 1, the last run that brought a new sequence.
    pub last_new: u64,
}

impl Novelty {
    pub(super) fn add(&mut self, sequences: &Sequences) {
        self.runs += 1;
        if !sequences.is_subset(&self.seen) {
            self.last_new = self.runs;
            self.seen.extend(sequences);
        }
    }

    pub fn sequences(&self) -> usize {
        self.seen.len()
    }

    /// The later half of the search has brought nothing new.
    pub fn is_exhausted(&self) -> bool {
        self.runs >= FEWEST_RUNS && self.last_new * 2 <= self.runs
    }
}
