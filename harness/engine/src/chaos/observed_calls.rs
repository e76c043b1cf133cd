//! The calls that a scenario's operator makes, learnt by watching it in the simulator.

use std::{collections::BTreeMap, sync::Arc};

use parking_lot::Mutex;
use rayon::prelude::*;
use shakedown_core::{
    fault::ObservedCalls,
    history::{History, Progress},
    kubernetes::CallFilter,
    moment::Moment,
    scenario::Scenario,
};
use shakedown_ports::{PolicyName, Seed};
use tokio_util::sync::CancellationToken;

use super::ScenarioGenerator;
use crate::runner::{Launch, Place};

/// Their seeds and policies are fixed, so that no flag changes what a seed draws.
const SAMPLE_RUNS: u64 = 8;

/// The operator's calls in one simulated run, in order, as far as the run got, and the run's history if it has one.
pub fn calls_of(scenario: &Scenario, interrupt: &CancellationToken) -> (Vec<(Moment, CallFilter)>, Option<History>) {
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
    let mut scenario = scenario.clone();
    scenario.end_state.compare = Some(false);
    let ended = Launch { place: Place::Sim, progress: listener.clone(), interrupt: interrupt.clone() }.run(&scenario);
    let calls = std::mem::take(&mut *listener.0.lock());
    (calls, ended.outcome.and_then(Result::ok).map(|run| run.history))
}

pub(super) fn learn(generator: &ScenarioGenerator, interrupt: &CancellationToken) -> ObservedCalls {
    let mut most = BTreeMap::<_, u32>::new();
    let rehearse = |(number, policy): &(u64, PolicyName)| {
        let sample = generator.draw(Seed(*number).child("rehearsal"), 0, u32::MAX).ok()?;
        let (calls, history) = calls_of(&sample.under((*policy).into()), interrupt);
        let mut times = BTreeMap::<_, u32>::new();
        for (_, call) in calls {
            *times.entry(CallFilter { name: None, ..call }).or_default() += 1;
        }
        Some((times, history.is_some_and(|history| history.was_cut_short())))
    };
    let all: Vec<_> = (0..SAMPLE_RUNS).zip([PolicyName::Hardened, PolicyName::Upstream].into_iter().cycle()).collect();
    // A search's threads share them. The first goes alone, in case it hangs.
    let at_once = if rayon::current_thread_index().is_some() { rayon::current_num_threads() } else { 1 };
    let rehearse_all = |some: &[_]| match some {
        [one] => vec![rehearse(one)],
        _ => some.par_iter().map(rehearse).collect(),
    };
    for (times, was_cut_short) in all[..1].chunks(1).chain(all[1..].chunks(at_once)).flat_map(rehearse_all).flatten() {
        for (call, times) in times {
            most.entry(call).and_modify(|most| *most = times.max(*most)).or_insert(times);
        }
        // The next would most likely take as long.
        if was_cut_short {
            break;
        }
    }
    ObservedCalls(most)
}
