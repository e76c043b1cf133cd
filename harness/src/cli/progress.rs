//! Shows on standard error how a run or a search is getting on.

use std::{sync::Arc, time::Duration};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use parking_lot::Mutex;
use shakedown_core::{
    history::{Event, Lane, Progress},
    moment::Moment,
    text::Plain,
};
use shakedown_engine::{
    runner::PROGRESS_BARS,
    search::{Origin, SearchObserver},
};
use shakedown_report::results::timeline_line;

use super::say;

/// How often a real run with nothing to tell shows that it is alive, where there is no terminal.
const HEARTBEAT: Duration = Duration::from_secs(30);

fn start(bar: ProgressBar, template: &str, scenario: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_spinner());
    let bar = PROGRESS_BARS
        .add(bar)
        .with_style(style)
        .with_prefix(Plain(scenario).to_string())
        .with_finish(ProgressFinish::AndClear);
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(200));
    }
    bar
}

/// A terminal gets a status line. A live run goes at the pace of the wall clock, so its events are also told as they come.
pub struct RunProgress {
    bar: ProgressBar,
    is_live: bool,
    phase: Mutex<String>,
    last_line: Mutex<Moment>,
}

impl RunProgress {
    pub fn new(scenario: &str, is_live: bool) -> Arc<Self> {
        let bar = start(ProgressBar::new_spinner(), "{spinner} {elapsed} {prefix}: {wide_msg}", scenario);
        Arc::new(Self { bar, is_live, phase: Mutex::default(), last_line: Mutex::default() })
    }

    pub fn finish(&self) {
        self.bar.finish_and_clear();
    }

    fn tell(&self, line: &str) {
        if self.is_live {
            *self.last_line.lock() = Moment::now();
            self.bar.suspend(|| say(line));
        }
    }
}

impl Progress for RunProgress {
    fn phase(&self, name: &str) {
        name.clone_into(&mut self.phase.lock());
        self.bar.set_message(name.to_owned());
        self.tell(&format!("{}: {name}", self.bar.prefix()));
    }

    fn event(&self, event: &Event) {
        if !event.lane.is_detail() {
            self.tell(&timeline_line(event));
        }
    }

    fn tick(&self, now: Moment) {
        let phase = self.phase.lock().clone();
        self.bar.set_message(format!("{phase}, at {now}"));
        if self.bar.is_hidden() && now.since(*self.last_line.lock()) >= HEARTBEAT {
            self.tell(&timeline_line(&Event { at: now, lane: Lane::Run, text: format!("still {phase}") }));
        }
    }
}

/// A search's progress bar, which only a terminal gets.
pub struct SearchProgress(ProgressBar);

impl SearchProgress {
    pub fn new(scenario: &str, seeds: Option<u64>) -> Self {
        let (bar, template) = match seeds {
            Some(seeds) => (ProgressBar::new(seeds), "{prefix} {bar:30} {pos}/{len} seeds, {eta} left {wide_msg}"),
            None => (ProgressBar::no_length(), "{spinner} {elapsed} {prefix}: {pos} seeds {wide_msg}"),
        };
        Self(start(bar, template, scenario))
    }
}

impl SearchObserver for SearchProgress {
    fn ran(&self, origin: Origin) {
        self.0.inc((origin == Origin::Random).into());
    }

    fn shrinking(&self, what: &str) {
        self.0.set_message(format!("(shrinking {what})"));
    }

    fn filed(&self, findings: usize) {
        self.0.set_message(format!("({findings} found)"));
    }
}
