//! One container as its kubelet runs it: pulled, started, probed and started again.

use std::{ops::Range, time::Duration};

use k8s_openapi::api::core::v1::{Container, Pod};
use shakedown_ports::{NodeName, Timestamp};

use super::run::{Real, Run};
use crate::{
    api::kinds::pod_spec::is_sidecar,
    engine::{Context, Health, KILLED, Script, later},
};

pub const START_MILLIS: Range<u64> = 700..3000;
const INIT_MILLIS: Range<u64> = 500..3000;
const JOB_MILLIS: Range<u64> = 2000..8000;
pub const START_RETRY_SECONDS: i64 = 5;
/// How long a failed pull shows as `ErrImagePull`, before it shows as `ImagePullBackOff`.
const FRESH_SECONDS: i64 = 5;
const FIRST_BACK_OFF_SECONDS: i64 = 10;
const LONGEST_BACK_OFF_SECONDS: i64 = 300;
/// A container that has run this long has its earlier failures forgiven.
const FORGIVEN_AFTER_SECONDS: i64 = 600;
/// Until the probes of one that has started are first looked at.
const FIRST_LOOK: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Init,
    Sidecar,
    Regular,
}

pub enum State {
    /// It starts as soon as its turn comes.
    Waiting,
    Starting {
        at: Timestamp,
    },
    /// It has failed again, and waits so many seconds in all.
    BackingOff {
        seconds: i64,
        until: Timestamp,
    },
    /// It lacks a Secret, a ConfigMap or a key.
    Misconfigured {
        why: String,
        retry_at: Timestamp,
    },
    Unpulled {
        image: String,
        /// The pull has only just failed.
        is_fresh: bool,
        retry_at: Timestamp,
    },
    Running(Box<Run>),
    /// It will not start again.
    Ended,
}

/// How a run ended.
#[derive(Clone)]
pub struct Ending {
    pub code: i32,
    pub message: Option<String>,
    pub began: Timestamp,
    pub at: Timestamp,
}

pub struct ContainerWorker {
    pub role: Role,
    pub state: State,
    pub starts: i32,
    pub ending: Option<Ending>,
    /// That of the run before the latest one.
    pub earlier_ending: Option<Ending>,
    back_off: i64,
    pull_back_off: i64,
}

/// One look of a kubelet at one pod. Containers that are due together share their delays, and so stay together.
pub struct Look<'a, 'b> {
    pub cx: &'a mut Context<'b>,
    pub pod: &'a Pod,
    pub node: &'a NodeName,
    restart_at: Option<Timestamp>,
    job_done_at: Option<Timestamp>,
}

impl<'a, 'b> Look<'a, 'b> {
    pub fn new(cx: &'a mut Context<'b>, pod: &'a Pod, node: &'a NodeName) -> Self {
        Self { cx, pod, node, restart_at: None, job_done_at: None }
    }

    fn restart_at(&mut self) -> Timestamp {
        *self.restart_at.get_or_insert_with(|| self.cx.after_millis(START_MILLIS))
    }
}

/// The init containers, and then the others, each with its role.
pub fn in_order(pod: &Pod) -> impl Iterator<Item = (Role, &Container)> {
    pod.spec.iter().flat_map(|spec| {
        let init = spec.init_containers.iter().flatten();
        (init.map(|one| (if is_sidecar(one) { Role::Sidecar } else { Role::Init }, one)))
            .chain(spec.containers.iter().map(|one| (Role::Regular, one)))
    })
}

fn doubled(seconds: i64) -> i64 {
    (seconds * 2).clamp(FIRST_BACK_OFF_SECONDS, LONGEST_BACK_OFF_SECONDS)
}

impl ContainerWorker {
    pub fn new(role: Role) -> Self {
        let state = State::Waiting;
        Self { role, state, starts: 0, ending: None, earlier_ending: None, back_off: 0, pull_back_off: 0 }
    }

    pub fn run(&self) -> Option<&Run> {
        if let State::Running(run) = &self.state { Some(run) } else { None }
    }

    pub fn real(&mut self) -> Option<&mut Real> {
        if let State::Running(run) = &mut self.state { run.real.as_mut() } else { None }
    }

    pub fn has_ended(&self) -> bool {
        matches!(self.state, State::Ended)
    }

    pub fn has_succeeded(&self) -> bool {
        self.has_ended() && self.ending.as_ref().is_some_and(|ending| ending.code == 0)
    }

    /// Ends its run, if it has one, for good.
    pub fn stop(&mut self, code: i32, now: Timestamp) {
        if let Some(run) = self.run() {
            self.ending = Some(Ending { code, message: None, began: run.since, at: now });
        }
        self.state = State::Ended;
    }

    /// Init containers run again after a reboot.
    pub fn lose_power(&mut self, pod: &Pod, now: Timestamp) {
        self.stop(KILLED, now);
        if self.role != Role::Regular || self.starts == 0 || self.may_restart(pod) {
            (self.state, self.back_off) = (State::Waiting, 0);
        }
    }

    fn may_restart(&self, pod: &Pod) -> bool {
        match (self.role, pod.spec.as_ref().and_then(|spec| spec.restart_policy.as_deref())) {
            (Role::Sidecar, _) => true,
            (_, Some("Never")) => false,
            (Role::Init, _) | (_, Some("OnFailure")) => !self.has_succeeded(),
            _ => true,
        }
    }

    /// The first restart is immediate. Each further one waits twice as long as the last.
    pub fn exit(&mut self, code: i32, look: &mut Look<'_, '_>) -> Option<Timestamp> {
        let since = self.run()?.since;
        self.stop(code, look.cx.now);
        if !self.may_restart(look.pod) {
            return None;
        }
        let wait = if later(since, FORGIVEN_AFTER_SECONDS) < look.cx.now { 0 } else { self.back_off };
        self.back_off = doubled(wait);
        let at = later(look.restart_at(), wait);
        self.state = if wait == 0 { State::Starting { at } } else { State::BackingOff { seconds: wait, until: at } };
        Some(at)
    }

    /// Whether it is time to try to start it.
    pub fn is_due(&self, spec: &Container, now: Timestamp) -> bool {
        match &self.state {
            State::Waiting => true,
            State::Starting { at }
            | State::BackingOff { until: at, .. }
            | State::Misconfigured { retry_at: at, .. } => *at <= now,
            // A mended image is tried at once.
            State::Unpulled { image, retry_at, .. } => *retry_at <= now || spec.image.as_ref() != Some(image),
            State::Running(_) | State::Ended => false,
        }
    }

    /// For one that is not due to start. Gives the time at which to look again.
    pub fn advance(&mut self, spec: &Container, health: Health, look: &mut Look<'_, '_>) -> Option<Timestamp> {
        let now = look.cx.now;
        match &mut self.state {
            State::Waiting | State::Ended => None,
            State::Starting { at }
            | State::BackingOff { until: at, .. }
            | State::Misconfigured { retry_at: at, .. } => Some(*at),
            State::Unpulled { is_fresh, retry_at, .. } => {
                let backs_off_at = *retry_at - Duration::from_secs((self.pull_back_off - FRESH_SECONDS).unsigned_abs());
                *is_fresh = now < backs_off_at;
                Some(if *is_fresh { backs_off_at } else { *retry_at })
            }
            State::Running(run) if run.real.is_some() => {
                let is_outdated = run.image != spec.image;
                let real = run.real.as_mut().filter(|real| is_outdated || real.verdicts.is_dead)?;
                let grace = look.pod.spec.as_ref().and_then(|pod| pod.termination_grace_period_seconds);
                let killed_at = *real.killed_at.get_or_insert(later(now, grace.unwrap_or(0)));
                if killed_at > now { Some(killed_at) } else { self.exit(KILLED, look) }
            }
            State::Running(run) if run.done_at.is_some_and(|done| done <= now) => {
                let Script { exit_code, message, .. } = run.script.clone();
                let due = self.exit(exit_code, look);
                self.ending.iter_mut().for_each(|ending| ending.message.clone_from(&message));
                due
            }
            State::Running(run) if run.image != spec.image => {
                self.stop(0, now);
                let at = look.restart_at();
                self.state = State::Starting { at };
                Some(at)
            }
            State::Running(run) => {
                let due = run.probe(health, now).into_iter().chain(run.done_at).min();
                if run.has_failed_probe() { self.exit(KILLED, look) } else { due }
            }
        }
    }

    /// `lack` is what its environment lacks. Gives the time at which to look again.
    pub fn start(&mut self, spec: &Container, lack: Option<&String>, look: &mut Look<'_, '_>) -> Timestamp {
        let (now, always) = (look.cx.now, spec.image_pull_policy.as_deref() == Some("Always"));
        if let Some(image) = &spec.image
            && !look.cx.machines.pull(look.node, look.pod, image, always)
        {
            self.pull_back_off = doubled(self.pull_back_off);
            let retry_at = later(now, self.pull_back_off);
            self.state = State::Unpulled { image: image.clone(), is_fresh: true, retry_at };
            return later(now, FRESH_SECONDS);
        }
        self.pull_back_off = 0;
        if let Some(why) = lack {
            let retry_at = later(now, START_RETRY_SECONDS);
            self.state = State::Misconfigured { why: why.clone(), retry_at };
            return retry_at;
        }
        let script = look.cx.machines.scripts.as_ref().map_or_else(Script::default, |of| of(look.pod, spec));
        let done_at = match (script.runs_for, self.role) {
            _ if script.is_real => None,
            (Some(span), _) => Some(now.checked_add(span).unwrap_or(Timestamp::MAX)),
            (None, Role::Init) => Some(look.cx.after_millis(INIT_MILLIS)),
            (None, Role::Regular) if shakedown_ports::is_of_a_job(look.pod) => {
                Some(*look.job_done_at.get_or_insert_with(|| look.cx.after_millis(JOB_MILLIS)))
            }
            (None, _) => None,
        };
        self.state = State::Running(Box::new(Run::new(spec, script, now, done_at)));
        self.starts += 1;
        self.earlier_ending = self.ending.take();
        done_at.filter(|_| self.role == Role::Init).unwrap_or(now + FIRST_LOOK)
    }
}
