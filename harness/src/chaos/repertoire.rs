//! The calls that a scenario's operator makes, learnt by watching it in the simulator.

use std::{collections::BTreeMap, sync::Arc};

use parking_lot::Mutex;
use shakedown_operator::PolicyName;
use shakedown_ports::Seed;
use tokio_util::sync::CancellationToken;

use super::Deck;
use crate::{
    history::{Moment, Progress},
    runner::{Launch, Place},
    scenario::{CallFilter, ObjectKind, Scenario, Verb},
};

/// Their seeds and policies are fixed, so that no flag changes what a seed draws.
const REHEARSALS: u64 = 8;

/// Each sort of call, whatever object it names, and the most times that one rehearsal made it.
#[derive(Default)]
pub struct Repertoire(BTreeMap<CallFilter, u32>);

impl Repertoire {
    pub(super) fn learn(deck: &Deck, interrupt: &CancellationToken) -> Self {
        let mut most = BTreeMap::<_, u32>::new();
        for (number, policy) in (0..REHEARSALS).zip([PolicyName::Hardened, PolicyName::Upstream].into_iter().cycle()) {
            let Ok(rehearsal) = deck.draw(Seed(number).child("rehearsal"), 0, u32::MAX) else { continue };
            let mut times = BTreeMap::<_, u32>::new();
            let (calls, has_hung) = rehearse(&rehearsal.under(policy.into()), interrupt);
            for (_, call) in calls {
                *times.entry(CallFilter { name: None, ..call }).or_default() += 1;
            }
            for (call, times) in times {
                most.entry(call).and_modify(|most| *most = times.max(*most)).or_insert(times);
            }
            // The next would most likely take as long.
            if has_hung {
                break;
            }
        }
        Self(most)
    }

    pub fn writes(&self) -> Vec<(CallFilter, u32)> {
        self.those(|call| call.verb.is_some_and(Verb::is_write))
    }

    pub fn api_calls(&self) -> Vec<(CallFilter, u32)> {
        self.those(|call| call.kind.is_some())
    }

    fn those(&self, fit: impl Fn(&CallFilter) -> bool) -> Vec<(CallFilter, u32)> {
        self.0.iter().filter(|(call, _)| fit(call)).map(|(call, times)| (call.clone(), *times)).collect()
    }

    pub fn watched(&self) -> Vec<ObjectKind> {
        self.0.keys().filter(|call| call.verb == Some(Verb::Watch)).filter_map(|call| call.kind).collect()
    }
}

/// The operator's calls in one simulated run, in order, as far as the run got.
pub fn calls_of(scenario: &Scenario, interrupt: &CancellationToken) -> Vec<(Moment, CallFilter)> {
    rehearse(scenario, interrupt).0
}

/// Also says whether the operator hung.
fn rehearse(scenario: &Scenario, interrupt: &CancellationToken) -> (Vec<(Moment, CallFilter)>, bool) {
    #[derive(Default)]
    struct Listener(Mutex<Vec<(Moment, CallFilter)>>);

    impl Progress for Listener {
        fn call(&self, name: &dyn Fn() -> Option<CallFilter>) {
            let mut calls = self.0.lock();
            // An operator that calls without end would otherwise fill the memory.
            if calls.len() < 1_000_000 {
                calls.extend(name().map(|call| (Moment::now(), call)));
            }
        }
    }

    let listener = Arc::new(Listener::default());
    let ended = Launch { place: Place::Sim, progress: listener.clone(), interrupt: interrupt.clone() }.run(scenario);
    let calls = std::mem::take(&mut *listener.0.lock());
    (calls, matches!(ended.outcome, Some(Ok(run)) if run.history.was_cut_short()))
}
