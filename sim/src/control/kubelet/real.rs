//! Keeps a pod's real containers in step with what their kubelet wants.

use std::{net::IpAddr, sync::Arc};

use shakedown_ports::Timestamp;

use super::container::{ContainerWorker, Look, Role, in_order};
use crate::{
    api::Object,
    engine::{Event, Health, Process, RealRun, Supervision, Verdicts, VolumeName},
};

/// Takes in their verdicts and their exits. Gives the time of the first restart.
pub fn hear(containers: &mut [ContainerWorker], is_stopping: bool, look: &mut Look<'_, '_>) -> Option<Timestamp> {
    let restart = |container: &mut ContainerWorker| {
        let real = container.real()?;
        let run = look.cx.machines.real_runs.get(&real.id?)?;
        real.verdicts = run.verdicts;
        let ((code, message), mut due) = (run.exit.clone()?, None);
        if is_stopping {
            container.stop(code, look.cx.now)
        } else {
            due = container.exit(code, look)
        }
        container.ending.as_mut()?.message = message;
        due
    };
    containers.iter_mut().filter_map(restart).min()
}

/// Sidecars are asked last. Gives whether any still runs.
pub fn ask_to_stop(containers: &mut [ContainerWorker], killed_at: Timestamp) -> bool {
    let is_served = containers.iter_mut().any(|one| one.role != Role::Sidecar && one.real().is_some());
    let first = containers.iter_mut().filter(|one| one.role != Role::Sidecar || !is_served);
    first.filter_map(ContainerWorker::real).fold(false, |_, real| {
        real.killed_at = Some(killed_at);
        true
    })
}

/// Lists those that have started, and strikes off those that have ended.
pub fn tell(containers: &mut [ContainerWorker], place: Option<(IpAddr, &[VolumeName])>, look: &mut Look<'_, '_>) {
    let (machines, mut running, mut is_news) = (&mut *look.cx.machines, Vec::new(), false);
    for (container, (_, spec)) in containers.iter_mut().zip(in_order(look.pod)) {
        let Some((real, (address, volumes))) = container.real().zip(place) else { continue };
        let id = *real.id.get_or_insert_with(|| machines.new_id());
        let run = machines.real_runs.entry(id).or_insert_with(|| {
            let (pod, node, volumes) = (Arc::new(look.pod.clone()), look.node.clone(), volumes.into());
            let (health, supervision) = (Health { ready: true, live: true }, Supervision::Modelled);
            let place = Process { id, pod, node, address, volumes, health, supervision, real_container: None };
            RealRun { name: spec.name.clone(), place, verdicts: Verdicts::default(), exit: None }
        });
        let supervision = if real.killed_at.is_some() { Supervision::AskedToStop } else { Supervision::Real };
        is_news |= std::mem::replace(&mut run.place.supervision, supervision) != supervision;
        running.push(id);
    }
    let is_over = |id: &_, run: &mut RealRun| run.place.pod.uid() == look.pod.uid() && !running.contains(id);
    if machines.real_runs.extract_if(.., is_over).count() > 0 || is_news {
        machines.announce(Event::Model);
    }
}
