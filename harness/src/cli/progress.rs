//! Shows on standard error how a run or a search is getting on.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use parking_lot::Mutex;

use super::say;
use crate::{
    history::{Event, Lane, Moment, Progress},
    report::{Plain, timeline_line},
    search::{Onlooker, Origin},
};

/// How often a real run with nothing to tell shows that it is alive, where there is no terminal.
const HEARTBEAT: Duration = Duration::from_secs(30);

/// A terminal gets a status line. A live run goes at the pace of the wall clock, so its events are also told as they come.
pub struct Display {
    bar: ProgressBar,
    scenario: String,
    is_live: bool,
    phase: Mutex<String>,
    last_line: Mutex<Moment>,
}

impl Display {
    pub fn new(scenario: &str, is_live: bool) -> Self {
        let style = ProgressStyle::with_template("{spinner} {elapsed} {prefix}: {wide_msg}");
        let scenario = Plain(scenario).to_string();
        let bar = ProgressBar::new_spinner()
            .with_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner()))
            .with_prefix(scenario.clone())
            .with_finish(ProgressFinish::AndClear);
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(200));
        }
        Self { bar, scenario, is_live, phase: Mutex::default(), last_line: Mutex::default() }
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

impl Progress for Display {
    fn phase(&self, name: &str) {
        name.clone_into(&mut self.phase.lock());
        self.bar.set_message(name.to_owned());
        self.tell(&format!("{}: {name}", self.scenario));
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
pub struct Bar(ProgressBar);

impl Bar {
    pub fn new(scenario: &str, seeds: Option<u64>) -> Self {
        let (bar, template) = match seeds {
            Some(seeds) => (ProgressBar::new(seeds), "{prefix} {bar:30} {pos}/{len} seeds, {eta} left {wide_msg}"),
            None => (ProgressBar::no_length(), "{spinner} {elapsed} {prefix}: {pos} seeds {wide_msg}"),
        };
        let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
        let bar = bar.with_style(style).with_prefix(Plain(scenario).to_string()).with_finish(ProgressFinish::AndClear);
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(200));
        }
        Self(bar)
    }
}

impl Onlooker for Bar {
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
