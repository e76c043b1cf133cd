//! One run of a container, and what its probes make of it.

use k8s_openapi::api::core::v1::{Container, Probe};
use shakedown_ports::Timestamp;

use super::probe::Prober;
use crate::engine::{Health, ProcessId, Script, Verdicts};

pub struct Run {
    pub image: Option<String>,
    pub script: Script,
    pub since: Timestamp,
    /// When it will end by itself.
    pub done_at: Option<Timestamp>,
    pub real: Option<Real>,
    startup: Option<Startup>,
    readiness: Option<Prober>,
    liveness: Option<Prober>,
}

/// What a kubelet knows of a real container, which is probed for it.
#[derive(Default)]
pub struct Real {
    /// There is none until the machine has been told of it.
    pub id: Option<ProcessId>,
    pub verdicts: Verdicts,
    /// It has been asked to stop, and is killed then.
    pub killed_at: Option<Timestamp>,
}

/// A startup probe that has yet to pass. It can end in either verdict.
struct Startup {
    passing: Prober,
    failing: Prober,
}

impl Run {
    pub fn new(container: &Container, script: Script, since: Timestamp, done_at: Option<Timestamp>) -> Self {
        let prober = |probe: &Option<Probe>, verdict| probe.as_ref().map(|probe| Prober::new(probe, since, verdict));
        let [passing, failing] = [false, true].map(|verdict| prober(&container.startup_probe, verdict));
        Self {
            image: container.image.clone(),
            real: script.is_real.then(Real::default),
            script,
            since,
            done_at,
            startup: passing.zip(failing).map(|(passing, failing)| Startup { passing, failing }),
            readiness: prober(&container.readiness_probe, false),
            liveness: prober(&container.liveness_probe, true),
        }
    }

    pub fn has_started(&self) -> bool {
        self.real.as_ref().map_or(self.startup.is_none(), |real| real.verdicts.has_started)
    }

    pub fn is_ready(&self) -> bool {
        let modelled = || self.readiness.as_ref().is_none_or(Prober::verdict);
        self.has_started() && self.real.as_ref().map_or_else(modelled, |real| real.verdicts.is_ready)
    }

    /// Whether a probe has given up on it.
    pub fn has_failed_probe(&self) -> bool {
        let judge = self.startup.as_ref().map(|startup| &startup.failing).or(self.liveness.as_ref());
        judge.is_some_and(|prober| !prober.verdict())
    }

    /// Takes in what the process would answer now. Gives the time at which to ask again, if any.
    pub fn probe(&mut self, health: Health, now: Timestamp) -> Option<Timestamp> {
        if let Some(Startup { passing, failing }) = &mut self.startup {
            let (to_pass, to_fail) = (passing.advance(health.live, now), failing.advance(health.live, now));
            if !passing.verdict() {
                return to_pass.or(to_fail);
            }
            self.startup = None;
        }
        let readiness =
            self.readiness.as_mut().and_then(|prober| prober.advance(health.ready && !self.script.is_unready, now));
        let liveness = self.liveness.as_mut().and_then(|prober| prober.advance(health.live, now));
        readiness.into_iter().chain(liveness).min()
    }
}
