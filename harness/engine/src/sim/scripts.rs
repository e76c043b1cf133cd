//! Has simulated containers end, or fail their probes, as the scenario's `pods` say.

use std::{collections::BTreeSet, sync::Arc};

use k8s_openapi::api::core::v1::{Container, Pod};
use parking_lot::Mutex;
use shakedown_core::scenario::PodStandIn;
use shakedown_sim::Script;

pub struct Scripts {
    stand_ins: Vec<PodStandIn>,
    /// The positions of those that have had a say.
    used: Mutex<BTreeSet<usize>>,
}

fn is_scripted(stand_in: &PodStandIn) -> bool {
    stand_in.exit.is_some() || stand_in.ready == Some(false)
}

impl Scripts {
    pub fn new(stand_ins: &[PodStandIn]) -> Arc<Self> {
        Arc::new(Self { stand_ins: stand_ins.into(), used: Mutex::default() })
    }

    /// Of two that say the same thing, the first counts.
    pub fn of(&self, pod: &Pod, container: &Container) -> Script {
        let (mut script, all) = (Script::default(), self.stand_ins.iter().enumerate());
        let mut ready = None;
        for (at, stand_in) in all.filter(|(_, stand_in)| stand_in.is_for_container(pod, Some(&container.name))) {
            if let Some(exit) = stand_in.exit.as_ref().filter(|_| script.runs_for.is_none()) {
                (script.runs_for, script.exit_code) = (Some(exit.after.0), exit.code.into());
                script.message.clone_from(&exit.message);
                self.used.lock().insert(at);
            }
            ready = ready.or(stand_in.ready.map(|is_ready| (at, is_ready)));
            if ready == Some((at, false)) && container.readiness_probe.is_some() {
                script.is_unready = true;
                self.used.lock().insert(at);
            }
        }
        script
    }

    /// The scenario has not played what it meant to, if a stand-in was for no container that started.
    pub fn doubts(&self) -> Vec<String> {
        let idle =
            self.stand_ins.iter().enumerate().filter(|(at, one)| is_scripted(one) && !self.used.lock().contains(at));
        let doubt = |(at, stand_in): (usize, &PodStandIn)| {
            let needed = if stand_in.exit.is_some() { "" } else { " with a readiness probe" };
            format!("pods[{at}] had no effect: it fits no container{needed} that started")
        };
        idle.map(doubt).collect()
    }
}
