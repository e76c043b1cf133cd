//! The threads on which a search runs scenarios.

use std::{
    collections::BTreeMap,
    num::NonZeroUsize,
    panic::{AssertUnwindSafe, catch_unwind, resume_unwind},
    sync::{Arc, mpsc},
    thread,
};

use parking_lot::Mutex;
use rayon::{ThreadPool, ThreadPoolBuildError, ThreadPoolBuilder, prelude::*};
use shakedown_core::scenario::Scenario;
use tokio_util::sync::CancellationToken;

use super::trial::Trial;
use crate::runner::Launch;

/// For each thread, so many items of a stream are handed out and not yet done. What is handed out goes before a shrinking.
const UNDER_WAY: usize = 2;
/// For each thread, so many may be done and wait for a slow one before them.
const AHEAD: usize = 32;

/// The search was interrupted, or its time is up.
#[derive(Clone, Copy, Debug)]
pub struct Stopped;

#[derive(Clone)]
pub struct RunPool {
    pool: Arc<ThreadPool>,
    stop: CancellationToken,
}

impl RunPool {
    pub fn new(jobs: NonZeroUsize, stop: CancellationToken) -> Result<Self, ThreadPoolBuildError> {
        Ok(Self { pool: Arc::new(ThreadPoolBuilder::new().num_threads(jobs.get()).build()?), stop })
    }

    /// The same threads, for work that can be stopped by itself too.
    #[must_use]
    pub fn annex(&self) -> Self {
        Self { pool: self.pool.clone(), stop: self.stop.child_token() }
    }

    pub fn stop(&self) -> &CancellationToken {
        &self.stop
    }

    pub(super) fn jobs(&self) -> usize {
        self.pool.current_num_threads()
    }

    /// Does it on one of the threads, so that it can share its work with the others.
    pub(super) fn within<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        self.pool.install(work)
    }

    /// On one of the threads, whoever asks, so that no more run at once than there are threads.
    pub(super) fn run(&self, scenario: &Scenario) -> Result<Trial, Stopped> {
        self.within(|| self.run_here(scenario))
    }

    fn run_here(&self, scenario: &Scenario) -> Result<Trial, Stopped> {
        // Outside the sandbox, two copies of a program would fight over its ports.
        static HOST: Mutex<()> = Mutex::new(());
        let _alone = scenario.is_on_real_clock().then(|| HOST.lock());
        if self.stop.is_cancelled() {
            return Err(Stopped);
        }
        let launch = Launch::unwatched(&self.stop);
        launch.run(scenario).outcome.map(Trial::from).ok_or(Stopped)
    }

    pub(super) fn each<T: Sync, R: Send>(
        &self,
        items: &[T],
        test: impl Fn(&T) -> Result<R, Stopped> + Sync,
    ) -> Result<Vec<R>, Stopped> {
        // A bridge hands the items out in their order.
        let numbered = items.iter().enumerate().par_bridge().map(|(position, item)| (position, test(item)));
        self.pool.install(|| numbered.collect::<BTreeMap<_, _>>()).into_values().collect()
    }

    /// Runs the jobs that `next` gives, and has `take` look at their answers in order, each as soon as it can. It ends at the
    /// first job that is stopped, or when `take` gives false. Both work on `state`, and on this thread, which must not be the pool's.
    pub(super) fn stream<S, R: Send, J: FnOnce(&Self) -> Result<R, Stopped> + Send>(
        &self,
        state: &mut S,
        mut next: impl FnMut(&S) -> Option<J>,
        mut take: impl FnMut(&mut S, R) -> bool,
    ) {
        let (own, (sender, done)) = (&self.annex(), mpsc::channel());
        self.pool.in_place_scope_fifo(|scope| {
            let _fence = own.stop.clone().drop_guard();
            let (mut begun, mut taken, mut waiting) = (0, 0, BTreeMap::new());
            let unwind = |(number, answer): (_, thread::Result<_>)| {
                (number, answer.unwrap_or_else(|panic| resume_unwind(panic)))
            };
            loop {
                waiting.extend(done.try_iter().map(unwind));
                while begun - taken - waiting.len() < UNDER_WAY * self.jobs()
                    && waiting.len() < AHEAD * self.jobs()
                    && !own.stop.is_cancelled()
                    && let Some(job) = next(state)
                {
                    let (sender, number) = (sender.clone(), begun);
                    scope.spawn_fifo(move |_| _ = sender.send((number, catch_unwind(AssertUnwindSafe(|| job(own))))));
                    begun += 1;
                }
                if let Some(answer) = waiting.remove(&taken) {
                    taken += 1;
                    if !Result::is_ok_and(answer, |answer| take(state, answer)) {
                        return;
                    }
                } else if taken == begun {
                    return;
                } else {
                    waiting.extend(done.recv().map(unwind));
                }
            }
        });
    }

    /// The first item for which `test` gives something, with its position.
    pub(super) fn first<T: Sync, R: Send>(
        &self,
        items: &[T],
        test: impl Fn(&T) -> Result<Option<R>, Stopped> + Sync,
    ) -> Result<Option<(usize, R)>, Stopped> {
        for (round, some) in items.chunks(self.jobs()).enumerate() {
            let mut answers = self.each(some, &test)?.into_iter().zip(round * self.jobs()..);
            if let Some(found) = answers.find_map(|(answer, position)| Some((position, answer?))) {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    /// Only a broken pool waits so long, and its test must then fail and not hang.
    const PATIENCE: Duration = Duration::from_secs(120);

    fn pool() -> RunPool {
        RunPool::new(NonZeroUsize::new(2).unwrap(), CancellationToken::new()).unwrap()
    }

    #[test]
    fn a_slow_job_holds_up_no_other_and_keeps_its_place() {
        // The first ends only once the twentieth has begun.
        let (release, released) = mpsc::channel();
        let (released, mut numbers, mut taken) = (&Mutex::new(released), 0..40, Vec::new());
        let job = |number| {
            let release = release.clone();
            move |_: &RunPool| {
                match number {
                    0 => released.lock().recv_timeout(PATIENCE).unwrap(),
                    20 => release.send(()).unwrap(),
                    _ => {}
                }
                Ok(number)
            }
        };
        pool().stream(
            &mut taken,
            |_| numbers.next().map(job),
            |taken, number| {
                taken.push(number);
                true
            },
        );
        assert_eq!(taken, Vec::from_iter(0..40));
    }

    #[test]
    fn a_stream_that_has_had_enough_stops_its_jobs_and_not_the_pool() {
        let (pool, mut numbers, mut count, left_running) = (pool(), 0..4, 0, &Mutex::new(0));
        let job = |number| {
            move |pool: &RunPool| {
                if number > 0 {
                    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
                    let end = runtime.block_on(async { tokio::time::timeout(PATIENCE, pool.stop().cancelled()).await });
                    *left_running.lock() += usize::from(end.is_err());
                }
                Ok(())
            }
        };
        pool.stream(
            &mut count,
            |_| numbers.next().map(job),
            |count, ()| {
                *count += 1;
                false
            },
        );
        assert_eq!((count, *left_running.lock(), pool.stop().is_cancelled()), (1, 0, false));
    }

    #[test]
    #[should_panic = "a job's own"]
    fn a_panic_is_not_waited_for() {
        pool().stream(&mut (), |()| Some(|_: &RunPool| panic!("a job's own")), |(), ()| true);
    }
}
