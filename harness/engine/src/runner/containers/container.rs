//! One run of one real container: its files, its command, its hooks and its end.

use std::{convert::Infallible, future::pending, path::PathBuf, rc::Rc, time::Duration};

use k8s_openapi::api::core::v1::Container as Spec;
use kube::ResourceExt;
use rustix::process::Signal;
use shakedown_core::{
    backend::Output,
    error::{Error, Result},
    history::Lane,
    scenario::ImageSource,
};
use shakedown_ports::{all_containers, quantity::amount, when_woken};
use shakedown_sandbox::{Container, Disk, TaskId};
use shakedown_sim::RealContainer;
use tempfile::TempDir;
use tokio_util::sync::CancellationToken;

use super::{
    api, images, of_files,
    pod::{Added, CANNOT_START, PodSandbox},
    probes::Probes,
    settings::Settings,
};
use crate::runner::in_pod::volumes::Volumes;

/// Enough to reach past a stack trace to its cause.
const LINES_AT_AN_EXIT: usize = 60;
const MEMORY_INTERVAL: Duration = Duration::from_secs(5);

pub struct ContainerRun {
    pub pod: Rc<PodSandbox>,
    pub real: RealContainer,
    pub disks: Vec<Disk>,
    /// For copies of programs that are in no image.
    pub cache: PathBuf,
    /// Cancelled when its kubelet asks it to stop.
    pub term: CancellationToken,
}

impl ContainerRun {
    pub async fn run(self) -> Result<()> {
        let (pod, RealContainer { name, place }) = (&*self.pod, &self.real);
        let mut specs = place.pod.spec.iter().flat_map(all_containers);
        let found = specs
            .find(|spec| spec.name == *name)
            .and_then(|spec| Some((spec, pod.containers.image_of(&place.pod, spec)?)));
        let (spec, entry) = found.ok_or_else(|| Error::Bug(format!("the container {name} is not real")))?;
        let image = images::find(entry, spec.image.as_deref().unwrap_or_default(), &self.cache, &pod.cx.heartbeat)?;
        let settings = Settings { pod, place };
        let (user, home) = settings.account(spec, &image);
        let (own_rules, pod_rules) =
            (spec.security_context.as_ref(), place.pod.spec.as_ref().and_then(|pod| pod.security_context.as_ref()));
        let is_stand_in = matches!(entry.source(), ImageSource::Host | ImageSource::Folder(_));
        let bans_root = own_rules.and_then(|own| own.run_as_non_root).or(pod_rules.and_then(|own| own.run_as_non_root));
        if user.0 == 0 && bans_root == Some(true) {
            let why = "container has runAsNonRoot and image will run as root";
            if is_stand_in {
                pod.doubt(&format!("{name} has runAsNonRoot, and its image's user is not known: give it runAsUser"));
            }
            self.end(Output::failure(CANNOT_START, why));
            return Ok(());
        }
        let is_read_only = own_rules.and_then(|own| own.read_only_root_filesystem) == Some(true);
        let launch = settings.launch(spec, entry, &image.config, home);
        let (folders, own) =
            (Vec::from_iter(self.disks.iter().map(Disk::folder)), TempDir::new_in(&pod.folder).map_err(of_files)?);
        let volumes = Volumes::mount(&pod.cx, &pod.simulator, place, spec, &launch.variables, &pod.folder, &folders);
        let (volumes, stop_signal) = (volumes.map_err(of_files)?, image.config.stop_signal);
        let mut mounts = settings.own_files(entry, &own, user).map_err(of_files)?;
        mounts.extend(api::account_files(&pod.simulator, &place.pod, own.path()).map_err(of_files)?);
        mounts.extend(volumes.mounts.iter().cloned());
        let mut read_only = volumes.read_only.clone();
        if is_read_only {
            mounts.retain(|mount| mount.source != own.path().join("tmp"));
            read_only.push("/".into());
        }
        let (changes, disks) = (own.path().join("changes"), self.disks.clone());
        let files = Container { image: image.root, changes, cache: image.scratch, mounts, read_only, disks, user };
        let (added, ended) = pod.add(name, files, launch, is_stand_in)?;
        let probes = Probes { pod, place, spec };
        let output = tokio::select! {
            biased;
            output = ended => output,
            never = when_woken(self.stop_when_asked(&probes, added.first, stop_signal)) => match never {},
            never = when_woken(probes.keep_asking(&self.term)) => match never {},
            never = when_woken(self.watch_memory(spec, &added)) => match never {},
            error = when_woken(volumes.keep_fresh()) => return Err(of_files(error)),
        };
        self.end(output.map_err(|_| Error::Bug("a container's end was not told".into()))?);
        Ok(())
    }

    /// When Linux would kill it depends on the machine, and so on no seed.
    async fn watch_memory(&self, spec: &Spec, added: &Added<'_>) -> Infallible {
        let limit = spec.resources.as_ref().and_then(|resources| resources.limits.as_ref()?.get("memory"));
        if let Some((limit, most @ 1..)) = limit.and_then(|limit| Some((&limit.0, amount(&limit.0, 0)?))) {
            while u128::from(added.memory()) <= most {
                tokio::time::sleep(MEMORY_INTERVAL).await;
            }
            self.pod.doubt(&format!("{} uses more memory than its limit of {limit}, and would be killed", spec.name));
        }
        pending().await
    }

    fn end(&self, output: Output) {
        let (pod, RealContainer { name, place }) = (&*self.pod, &self.real);
        if output.code != 0 && !self.term.is_cancelled() {
            let log = pod.masked(&(pod.containers.log(&place.pod, name, false) + &output.stderr));
            let (pod_name, lines) = (place.pod.name_any(), Vec::from_iter(log.lines()));
            for line in &lines[lines.len().saturating_sub(LINES_AT_AN_EXIT)..] {
                pod.cx.recorder.log(format!("{pod_name}/{name}: {line}"));
            }
            let words = lines.last().copied().unwrap_or_default();
            pod.cx.recorder.tell(Lane::Cluster, format!("{name} of {pod_name} exits with {}: {words}", output.code));
        }
        pod.simulator.end_container(place.id, output.code.into(), Some(output.stderr).filter(|why| !why.is_empty()));
    }

    async fn stop_when_asked(&self, probes: &Probes<'_>, first: Option<TaskId>, signal: Option<i32>) -> Infallible {
        self.term.cancelled().await;
        // It is stopped whatever becomes of its hook.
        _ = probes.run_hook(probes.spec.lifecycle.as_ref().and_then(|hooks| hooks.pre_stop.as_ref())).await;
        first
            .into_iter()
            .for_each(|task| self.pod.with(|sandbox| sandbox.stop(task, signal.unwrap_or(Signal::TERM.as_raw()))));
        pending().await
    }
}
