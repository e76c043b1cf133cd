//! Who runs next, and when time moves.

use std::{
    rc::Rc,
    task::{Context, Poll, Waker},
    time::Duration,
};

use futures::future::LocalBoxFuture;
use rand::RngExt;

use super::{
    host::Clock,
    kernel::{Kernel, Thread},
    task,
};
use crate::{Error, LEAD, State};

struct Task {
    thread: Rc<Thread>,
    life: LocalBoxFuture<'static, Result<(), Error>>,
}

pub struct Scheduler {
    tasks: Vec<Task>,
    pub kernel: Rc<Kernel>,
}

impl Scheduler {
    pub fn new(kernel: Kernel) -> Self {
        Self { tasks: Vec::new(), kernel: Rc::new(kernel) }
    }

    pub fn run(&mut self, now: Duration) -> Result<State, Error> {
        let kernel = self.kernel.clone();
        let (clock, horizon) = (&kernel.clock, Clock::START + now + LEAD);
        clock.advance_to(Clock::START + now);
        kernel.horizon.set(horizon);
        kernel.note_news();
        loop {
            self.update_tasks();
            if let Some(end) = kernel.end.get() {
                return Ok(end);
            }
            // Reading the clock has moved it, and the caller must catch up.
            if clock.now() >= horizon {
                return Ok(State::Waiting(Some(clock.now() - Clock::START)));
            }
            if kernel.timers.fire(clock.now()) {
                kernel.note_news();
            }
            if self.run_one()? {
                continue;
            }
            if !self.tasks.iter().any(|task| task.thread.is_throttled.get()) {
                kernel.note_rest();
            }
            match self.next_deadline() {
                Some(deadline) if deadline < horizon => clock.advance_to(deadline),
                deadline => return Ok(State::Waiting(deadline.map(|deadline| deadline - Clock::START))),
            }
        }
    }

    fn update_tasks(&mut self) {
        for thread in self.kernel.new_threads.take() {
            self.tasks.push(Task { life: Box::pin(task::live(self.kernel.clone(), thread.clone())), thread });
        }
        // The call that a thread was in may have been the last to hold a file open.
        if self.tasks.extract_if(.., |task| task.thread.is_gone.get()).count() > 0 {
            self.kernel.note_news();
        }
    }

    /// Tries the threads in a random order, until one gets anywhere. Nothing wakes a thread: each looks for itself.
    fn run_one(&mut self) -> Result<bool, Error> {
        let kernel = &self.kernel;
        kernel.has_progressed.set(false);
        for index in 0..self.tasks.len() {
            let chosen = kernel.schedule.borrow_mut().random_range(index..self.tasks.len());
            self.tasks.swap(index, chosen);
            let task = &mut self.tasks[index];
            if task.thread.process.is_stopped.get() {
                continue;
            }
            if let Poll::Ready(outcome) = task.life.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
                task.thread.is_gone.set(true);
                return outcome.map(|()| true).inspect_err(|_| kernel.end_all(State::Hung));
            }
            if kernel.has_progressed.get() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn next_deadline(&self) -> Option<Duration> {
        let threads = self.tasks.iter().map(|task| &task.thread).filter(|thread| !thread.process.is_stopped.get());
        threads.filter_map(|thread| thread.deadline.get()).chain(self.kernel.timers.next_deadline()).min()
    }
}
