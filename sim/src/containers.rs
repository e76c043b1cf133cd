//! The levers for whoever runs containers for real.

use crate::{
    RunningPod, Simulator, Verdicts,
    api::Object,
    engine::{Event, ProcessId, RealRun},
};

/// One run of a container whose [`Script`](crate::Script) says that it is real. It must be killed once it is not listed.
#[derive(Clone, Debug)]
pub struct RealContainer {
    /// Its name in its pod.
    pub name: String,
    /// Its pod. The id, and whether it is asked to stop, are its own.
    pub place: RunningPod,
}

impl Simulator {
    /// Those that should be running, in the order of starting.
    pub fn real_containers(&self) -> Vec<RealContainer> {
        self.world.with(|world| {
            let running = world.machines.real_runs.values().filter(|run| run.exit.is_none());
            running.map(|run| RealContainer { name: run.name.clone(), place: (&run.place).into() }).collect()
        })
    }

    /// Changes what the kubelet knows of the probes of the run with this id.
    pub fn judge_container(&self, id: u64, change: impl FnOnce(&mut Verdicts)) {
        self.tell_kubelet(id, |run| change(&mut run.verdicts));
    }

    /// Says that the run with this id has ended.
    pub fn end_container(&self, id: u64, code: i32, message: Option<String>) {
        self.tell_kubelet(id, |run| run.exit = Some((code, message)));
    }

    fn tell_kubelet(&self, id: u64, change: impl FnOnce(&mut RealRun)) {
        self.world.with(|world| {
            let Some(run) = world.machines.real_runs.get_mut(&ProcessId(id)) else { return };
            change(run);
            let pod = run.place.pod.key();
            world.machines.announce(Event::Container(pod));
        });
    }
}
