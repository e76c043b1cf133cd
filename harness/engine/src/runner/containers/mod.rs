//! Runs the containers that the scenario's `containers` names, as the simulated kubelets start and stop them.

mod api;
mod container;
mod disks;
mod images;
mod pod;
mod probes;
mod settings;

use std::{
    collections::{BTreeMap, btree_map::Entry},
    convert::Infallible,
    net::IpAddr,
    rc::Rc,
    sync::Arc,
};

use container::ContainerRun;
use disks::Disks;
use futures::{FutureExt, StreamExt, stream::FuturesUnordered};
pub use images::{PROGRESS_BARS, prepare};
use k8s_openapi::api::core::v1::{Namespace, Pod};
use kube::ResourceExt;
use pod::PodSandbox;
use shakedown_core::{
    error::{Error, Result},
    kubernetes::has_condition,
    ledger::{Ledger, Outcome},
    state::SystemName,
};
use shakedown_ports::when_woken;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::{RunContext, in_pod::ProcessGroup};
use crate::sim::containers::Containers;

/// They run for as long as `work` does.
pub async fn during<T>(cx: &Arc<RunContext>, work: impl Future<Output = Result<T>>) -> Result<T> {
    let Some(containers) = cx.containers() else { return work.await };
    tokio::select! {
        biased;
        Err(error) = when_woken(supervise(cx, &containers)) => Err(error),
        outcome = when_woken(work) => outcome,
    }
}

fn of_files(cause: std::io::Error) -> Error {
    Error::Part { part: "the containers' files", cause: cause.into() }
}

async fn supervise(cx: &Arc<RunContext>, containers: &Arc<Containers>) -> Result<Infallible> {
    let (simulator, group) = (&cx.simulator()?, ProcessGroup::start().map_err(of_files)?);
    let folder = &group.folder.path().canonicalize().map_err(of_files)?;
    let mut disks = Disks::new(folder.join("disks"), containers.clone());
    // To drop an entry of either is to kill it.
    let mut pods = BTreeMap::<IpAddr, (Rc<PodSandbox>, DropGuard)>::new();
    let mut runs = BTreeMap::<u64, (CancellationToken, DropGuard)>::new();
    let mut tasks = FuturesUnordered::new();
    loop {
        let (seen, wanted) = (simulator.events(), simulator.real_containers());
        runs.retain(|id, _| wanted.iter().any(|one| one.place.id == *id));
        pods.retain(|address, _| wanted.iter().any(|one| one.place.address == *address));
        containers.pods.lock().retain(|address, _| pods.contains_key(address));
        disks.follow(simulator).map_err(of_files)?;
        for real in wanted {
            let (id, address, is_asked_to_stop) = (real.place.id, real.place.address, real.place.is_asked_to_stop);
            let (pod, _) = match pods.entry(address) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => {
                    let (pod, requests) = PodSandbox::start(cx, containers, &real.place, folder)?;
                    let end = CancellationToken::new();
                    tasks.push(unless(end.clone(), pod.clone().drive(requests)).boxed_local());
                    new.insert((pod, end.drop_guard()))
                }
            };
            if let Entry::Vacant(new) = runs.entry(id) {
                let (term, kill) = <(CancellationToken, CancellationToken)>::default();
                new.insert((term.clone(), kill.clone().drop_guard()));
                let disks = disks.of(simulator, &real.place).map_err(of_files)?;
                let run = ContainerRun { pod: pod.clone(), real, disks, term, cache: folder.join("cache") };
                tasks.push(unless(kill, run.run()).boxed_local());
            }
            if is_asked_to_stop {
                runs[&id].0.cancel();
            }
        }
        tokio::select! {
            biased;
            () = simulator.event_after(seen) => {}
            Some(ended) = tasks.next() => ended?,
        }
    }
}

/// `work` takes no further step once `end` is cancelled.
async fn unless(end: CancellationToken, work: impl Future<Output = Result<()>>) -> Result<()> {
    tokio::select! {
        biased;
        () = end.cancelled() => Ok(()),
        outcome = work => outcome,
    }
}

/// A real server that never came up may only lack what a modelled init container was to prepare.
pub fn doubt_skipped_set_up(cx: &RunContext, ledgers: &BTreeMap<SystemName, Ledger>) {
    let (Some(containers), Ok(simulator)) = (cx.containers(), cx.simulator()) else { return };
    if ledgers.values().any(|ledger| ledger.count(Outcome::Acknowledged) > 0) {
        return;
    }
    let namespaces = simulator.objects::<Namespace>("");
    let pods = namespaces.iter().flat_map(|namespace| simulator.objects::<Pod>(&namespace.name_any()));
    for pod in pods.filter(|pod| containers.is_real(pod, None) && !has_condition(pod, "Ready", "True")) {
        let init = pod.spec.iter().flat_map(|spec| spec.init_containers.iter().flatten());
        for image in init.filter(|one| containers.image_of(&pod, one).is_none()).flat_map(|one| &one.image) {
            let doubt = format!(
                "a real server is not ready, and its init container did not run: name {image} under `containers`"
            );
            cx.recorder.with(|history| history.sandbox_gaps.insert(doubt));
        }
    }
}
