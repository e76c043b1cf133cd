//! One run of one real container: its files, its command, its hooks and its end.

use std::{convert::Infallible, fs, future::pending, io, path::PathBuf, rc::Rc};

use k8s_openapi::api::core::v1::Container as Spec;
use kube::ResourceExt;
use rustix::process::Signal;
use shakedown_core::{
    error::{Error, Result},
    history::Lane,
    scenario::RealImage,
};
use shakedown_ports::when_woken;
use shakedown_sandbox::{Container, Disk, Launch, Mount, TaskId};
use shakedown_sim::{API_ADDRESS, CLUSTER_DOMAIN, RealContainer};
use tempfile::TempDir;
use tokio_util::sync::CancellationToken;

use super::{of_files, pod::PodSandbox, probes::Probes};
use crate::runner::in_pod::{
    environment::{expanded, variables},
    host_files,
    network::API_PORT,
    volumes::Volumes,
};

/// What a runtime gives an image that sets none.
const USUAL_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

pub struct ContainerRun {
    pub pod: Rc<PodSandbox>,
    pub real: RealContainer,
    pub disks: Vec<Disk>,
    pub cache: PathBuf,
    /// Cancelled when its kubelet asks it to stop.
    pub term: CancellationToken,
}

impl ContainerRun {
    pub async fn run(self) -> Result<()> {
        let (pod, RealContainer { name, place }) = (&*self.pod, &self.real);
        let mut specs =
            place.pod.spec.iter().flat_map(|spec| spec.containers.iter().chain(spec.init_containers.iter().flatten()));
        let found = specs
            .find(|spec| spec.name == *name)
            .and_then(|spec| Some((spec, pod.containers.image_of(&place.pod, spec)?)));
        let (spec, image) = found.ok_or_else(|| Error::Bug(format!("the container {name} is not real")))?;
        let (folders, own) =
            (Vec::from_iter(self.disks.iter().map(Disk::folder)), TempDir::new_in(&pod.folder).map_err(of_files)?);
        let volumes = Volumes::mount(&pod.cx, &pod.simulator, place, spec, &pod.folder, &folders).map_err(of_files)?;
        let files = self.files(spec, image, &own, &volumes.mounts).map_err(of_files)?;
        let (added, ended) = pod.add(name, files, self.launch(spec, image))?;
        let probes = Probes { pod, place, spec };
        let output = tokio::select! {
            biased;
            output = ended => output,
            never = when_woken(self.stop_when_asked(&probes, added.first)) => match never {},
            never = when_woken(probes.keep_asking(&self.term)) => match never {},
            error = when_woken(volumes.keep_fresh()) => return Err(of_files(error)),
        };
        let output = output.map_err(|_| Error::Bug("a container's end was not told".into()))?;
        if output.code != 0 && !self.term.is_cancelled() {
            let log = pod.containers.log(&place.pod, name, false) + &output.stderr;
            let (pod_name, words) = (place.pod.name_any(), log.lines().next_back().unwrap_or_default());
            pod.cx.recorder.tell(Lane::Cluster, format!("{name} of {pod_name} exits with {}: {words}", output.code));
        }
        pod.simulator.end_container(place.id, output.code.into(), Some(output.stderr).filter(|why| !why.is_empty()));
        Ok(())
    }

    async fn stop_when_asked(&self, probes: &Probes<'_>, first: Option<TaskId>) -> Infallible {
        self.term.cancelled().await;
        // It is stopped whatever becomes of its hook.
        _ = probes.run_hook(probes.spec.lifecycle.as_ref().and_then(|hooks| hooks.pre_stop.as_ref())).await;
        first.into_iter().for_each(|task| self.pod.with(|sandbox| sandbox.stop(task, Signal::TERM.as_raw())));
        pending().await
    }

    fn files(&self, spec: &Spec, image: &RealImage, own: &TempDir, volumes: &[Mount]) -> io::Result<Container> {
        let (place, host_name, mut mounts) = (&self.real.place, &self.pod.host_name, Vec::new());
        let (namespace, of_pod) = (place.pod.namespace().unwrap_or_default(), place.pod.spec.as_ref());
        let in_full = of_pod
            .and_then(|pod| pod.subdomain.as_ref())
            .map(|domain| format!("{host_name}.{domain}.{namespace}.svc.{CLUSTER_DOMAIN} "));
        for folder in ["changes", "etc", "tmp"] {
            fs::create_dir(own.path().join(folder))?;
        }
        let mut mount =
            |path: &str| mounts.push(Mount { path: format!("/{path}").into(), source: own.path().join(path) });
        for (path, content) in
            host_files(&namespace, place.address, host_name, &(in_full.unwrap_or_default() + host_name))
        {
            fs::write(own.path().join(path), content)?;
            mount(path);
        }
        if image.is_host() {
            fs::write(own.path().join("etc/nsswitch.conf"), "passwd: files\ngroup: files\nhosts: files dns\n")?;
            ["tmp", "etc/nsswitch.conf"].into_iter().for_each(mount);
        }
        let (inner, outer) = (spec.security_context.as_ref(), of_pod.and_then(|pod| pod.security_context.as_ref()));
        let user = inner.and_then(|own| own.run_as_user).or(outer.and_then(|own| own.run_as_user));
        let group = inner.and_then(|own| own.run_as_group).or(outer.and_then(|own| own.run_as_group));
        Ok(Container {
            image: image.root().into(),
            changes: own.path().join("changes"),
            cache: self.cache.clone(),
            mounts: mounts.into_iter().chain(volumes.iter().cloned()).collect(),
            disks: self.disks.clone(),
            user: [user, group].map(|id| id.and_then(|id| id.try_into().ok()).unwrap_or(0)).into(),
        })
    }

    fn launch(&self, spec: &Spec, image: &RealImage) -> Launch {
        let path = std::env::var("PATH").ok().filter(|_| image.is_host()).unwrap_or(USUAL_PATH.into());
        let usual = [
            ("PATH", path),
            ("HOME", "/tmp".into()),
            ("HOSTNAME", self.pod.host_name.clone()),
            ("TZ", "UTC".into()),
            ("KUBERNETES_SERVICE_HOST", API_ADDRESS.to_string()),
            ("KUBERNETES_SERVICE_PORT", API_PORT.to_string()),
        ];
        let usual = usual.map(|(name, value)| (name.into(), value)).into();
        let variables = variables(&self.pod.simulator, &self.real.place, spec, usual, expanded);
        let words = spec.command.as_ref().unwrap_or(&image.entrypoint).iter().chain(spec.args.iter().flatten());
        let (words, folder) =
            (words.map(|word| expanded(word, &variables)).collect(), spec.working_dir.iter().collect());
        Launch { words, variables, folder, input: Vec::new() }
    }
}
