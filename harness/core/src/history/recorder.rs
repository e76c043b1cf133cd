//! Collects the history from all of a run's tasks.

use std::{convert::Infallible, sync::Arc, time::Duration};

use parking_lot::Mutex;

use super::{Chart, Event, History, Lane};
use crate::{kubernetes::CallFilter, moment::Moment};

const TICK: Duration = Duration::from_secs(5);
const MOST_LOGGED: usize = 16 << 20;

/// Follows a run as it goes.
pub trait Progress: Send + Sync {
    /// The run has entered a phase, such as creating the cluster.
    fn phase(&self, _name: &str) {}
    fn event(&self, _event: &Event) {}
    /// Time has passed.
    fn tick(&self, _now: Moment) {}
    /// The operator is making a call, which `name` names if a trigger could.
    fn call(&self, _name: &dyn Fn() -> Option<CallFilter>) {}
    /// It is sending a request, all of which `text` gives.
    fn request(&self, _text: &dyn Fn() -> String) {}
}

pub struct Unwatched;

impl Progress for Unwatched {}

#[derive(Clone)]
pub struct Recorder {
    history: Arc<Mutex<History>>,
    progress: Arc<dyn Progress>,
}

impl Recorder {
    pub fn new(progress: Arc<dyn Progress>) -> Self {
        Self { history: Arc::default(), progress }
    }

    pub fn with<T>(&self, edit: impl FnOnce(&mut History) -> T) -> T {
        edit(&mut self.history.lock())
    }

    /// Does nothing unless the run is charted.
    pub fn chart<T>(&self, edit: impl FnOnce(&mut Chart) -> T) -> Option<T> {
        self.with(|history| history.chart.as_mut().map(edit))
    }

    /// Adds a line to the timeline.
    pub fn tell(&self, lane: Lane, text: String) {
        tracing::info!("{lane}: {}", text.escape_debug());
        self.add(lane, text);
    }

    /// Adds a line that a program has printed.
    pub fn log(&self, line: String) {
        tracing::info!(target: "operator", "{}", line.escape_debug());
        let cost = line.len() + size_of::<Event>();
        let total = self.with(|history| {
            history.bytes_logged += cost;
            history.bytes_logged
        });
        if total <= MOST_LOGGED {
            self.add(Lane::Log, line);
        } else if total - cost <= MOST_LOGGED {
            self.add(Lane::Log, format!("(the log has reached {} MiB, and the rest is left out)", MOST_LOGGED >> 20));
        }
    }

    fn add(&self, lane: Lane, text: String) {
        let event = Event { at: Moment::now(), lane, text };
        self.progress.event(&event);
        self.with(|history| history.timeline.push(event));
    }

    pub fn call(&self, name: impl Fn() -> Option<CallFilter>) {
        self.progress.call(&name);
    }

    pub fn request(&self, text: impl Fn() -> String) {
        self.progress.request(&text);
    }

    /// Notes, once, something that the operator did and the simulator does not model.
    pub fn unmodelled(&self, note: String) {
        self.with(|history| {
            if !history.unmodelled.contains(&note) {
                history.unmodelled.push(note);
            }
        });
    }

    /// Notes something that a program dialled with nobody listening.
    pub fn unanswered(&self, what: String) {
        self.with(|history| {
            history.last_unanswered = Moment::if_running();
            history.program.add_unanswered(what);
        });
    }

    /// The same, for a pod that is up and only modelled.
    pub fn missed_server(&self, what: String) {
        self.unanswered(what);
        self.with(|history| history.last_missed_server = history.last_unanswered);
    }

    /// Notes a system call that the sandbox has refused.
    pub fn unhandled(&self, call: String) {
        self.tell(Lane::Run, format!("the sandbox does not handle the operator's system call {call}"));
        self.with(|history| history.program.unhandled_calls.insert(call));
    }

    pub fn phase(&self, name: &str) {
        tracing::info!("{name}");
        self.progress.phase(name);
    }

    pub async fn keep_time(&self) -> Infallible {
        loop {
            tokio::time::sleep(TICK).await;
            self.progress.tick(Moment::now());
        }
    }
}
