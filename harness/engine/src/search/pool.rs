//! The threads on which a search runs scenarios.

use std::{collections::BTreeMap, num::NonZeroUsize, sync::Arc};

use parking_lot::Mutex;
use rayon::{ThreadPool, ThreadPoolBuildError, ThreadPoolBuilder, prelude::*};
use shakedown_core::scenario::Scenario;
use tokio_util::sync::CancellationToken;

use super::trial::Trial;
use crate::runner::Launch;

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

    pub(super) fn run(&self, scenario: &Scenario) -> Result<Trial, Stopped> {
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
        Some(self.until_stopped(items, test)).filter(|answers| answers.len() == items.len()).ok_or(Stopped)
    }

    /// The answers in order, up to the first that the lab was stopped before.
    pub(super) fn until_stopped<T: Sync, R: Send>(
        &self,
        items: &[T],
        test: impl Fn(&T) -> Result<R, Stopped> + Sync,
    ) -> Vec<R> {
        // A bridge hands the items out in their order.
        let numbered = items.iter().enumerate().par_bridge().map(|(position, item)| (position, test(item)));
        self.pool.install(|| numbered.collect::<BTreeMap<_, _>>()).into_values().map_while(Result::ok).collect()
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
