//! Collects the history from all of a run's tasks.

use std::{convert::Infallible, sync::Arc, time::Duration};

use parking_lot::Mutex;

use super::{Chart, Event, History, Lane, Moment};
use crate::scenario::CallFilter;

const TICK: Duration = Duration::from_secs(5);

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
