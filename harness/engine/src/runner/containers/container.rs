//! One run of one real container: its files, its command, its hooks and its end.

use std::{convert::Infallible, env, fs, future::pending, io, path::PathBuf, rc::Rc};

use k8s_openapi::api::core::v1::Container as Spec;
use kube::ResourceExt;
use rustix::process::Signal;
use shakedown_core::{
    error::{Error, Result},
    history::Lane,
    scenario::{ImageSource, RealImage},
};
use shakedown_images::{ImageConfig, Unpacked, account_of};
use shakedown_ports::{all_containers, when_woken};
use shakedown_sandbox::{Container, Disk, Launch, Mount, TaskId};
use shakedown_sim::{CLUSTER_DOMAIN, RealContainer};
use tempfile::TempDir;
use tokio_util::sync::CancellationToken;

use super::{api, images, of_files, pod::PodSandbox, probes::Probes};
use crate::runner::in_pod::{
    NAME_SERVICES,
    environment::{expanded, service_links, variables},
    host_files,
    volumes::Volumes,
};

/// What a runtime gives an image that sets none.
const USUAL_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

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
        let (user, home) = self.account(spec, &image);
        let launch = self.launch(spec, entry, &image.config, home);
        let (folders, own) =
            (Vec::from_iter(self.disks.iter().map(Disk::folder)), TempDir::new_in(&pod.folder).map_err(of_files)?);
        let volumes = Volumes::mount(&pod.cx, &pod.simulator, place, spec, &launch.variables, &pod.folder, &folders);
        let (volumes, stop_signal) = (volumes.map_err(of_files)?, image.config.stop_signal);
        let mut mounts = self.own_files(entry, &own, user).map_err(of_files)?;
        mounts.extend(api::account_files(&pod.simulator, &place.pod, own.path()).map_err(of_files)?);
        mounts.extend(volumes.mounts.iter().cloned());
        let (changes, disks) = (own.path().join("changes"), self.disks.clone());
        let files = Container { image: image.root, changes, cache: image.scratch, mounts, disks, user };
        let is_stand_in = matches!(entry.source(), ImageSource::Host | ImageSource::Folder(_));
        let (added, ended) = pod.add(name, files, launch, is_stand_in)?;
        let probes = Probes { pod, place, spec };
        let output = tokio::select! {
            biased;
            output = ended => output,
            never = when_woken(self.stop_when_asked(&probes, added.first, stop_signal)) => match never {},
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

    async fn stop_when_asked(&self, probes: &Probes<'_>, first: Option<TaskId>, signal: Option<i32>) -> Infallible {
        self.term.cancelled().await;
        // It is stopped whatever becomes of its hook.
        _ = probes.run_hook(probes.spec.lifecycle.as_ref().and_then(|hooks| hooks.pre_stop.as_ref())).await;
        first
            .into_iter()
            .for_each(|task| self.pod.with(|sandbox| sandbox.stop(task, signal.unwrap_or(Signal::TERM.as_raw()))));
        pending().await
    }

    /// Writes what a kubelet puts over the image's own.
    fn own_files(&self, entry: &RealImage, own: &TempDir, (user, group): (u32, u32)) -> io::Result<Vec<Mount>> {
        let (place, host_name) = (&self.real.place, &self.pod.host_name);
        let (namespace, spec) = (place.pod.namespace().unwrap_or_default(), place.pod.spec.as_ref());
        let in_full = spec
            .and_then(|pod| pod.subdomain.as_ref())
            .map(|domain| format!("{host_name}.{domain}.{namespace}.svc.{CLUSTER_DOMAIN} "));
        let mut names = in_full.unwrap_or_default() + host_name;
        for alias in spec.iter().flat_map(|spec| spec.host_aliases.iter().flatten()) {
            names += &format!("\n{} {}", alias.ip, alias.hostnames.clone().unwrap_or_default().join(" "));
        }
        let is_host = entry.source() == ImageSource::Host;
        // An image would know the user that its pods run as.
        let accounts = fs::read_to_string("/etc/passwd")? + &format!("server:x:{user}:{group}::/tmp:/bin/sh\n");
        let of_host = [(NAME_SERVICES.0, NAME_SERVICES.1.into()), ("etc/passwd", accounts)];
        let files = host_files(&namespace, place.address, host_name, &names);
        let files = files.into_iter().chain(of_host.into_iter().filter(|_| is_host));
        ["changes", "etc", "tmp"].iter().try_for_each(|folder| fs::create_dir(own.path().join(folder)))?;
        let written = files.map(|(path, content)| fs::write(own.path().join(path), content).map(|()| path));
        // Programs that are installed under the host's /tmp must stay in sight.
        let needs_tmp = env::split_paths(&env::var_os("PATH").unwrap_or_default()).any(|path| path.starts_with("/tmp"));
        let paths = written.chain((is_host && !needs_tmp).then_some(Ok("tmp")));
        paths
            .map(|path| path.map(|path| Mount { path: format!("/{path}").into(), source: own.path().join(path) }))
            .collect()
    }

    /// Its user and its group, and that user's home in the image.
    fn account(&self, spec: &Spec, image: &Unpacked) -> ((u32, u32), Option<PathBuf>) {
        let outer = self.real.place.pod.spec.as_ref().and_then(|pod| pod.security_context.as_ref());
        let (inner, id) = (spec.security_context.as_ref(), |id: i64| u32::try_from(id).ok());
        let user = inner.and_then(|own| own.run_as_user).or(outer.and_then(|own| own.run_as_user)).and_then(id);
        let group = inner.and_then(|own| own.run_as_group).or(outer.and_then(|own| own.run_as_group)).and_then(id);
        let (own_group, home) = account_of(&image.root, user.unwrap_or(image.config.user.0)).unzip();
        let (user, usual_group) = user.map_or(image.config.user, |user| (user, own_group.unwrap_or(0)));
        ((user, group.unwrap_or(usual_group)), home)
    }

    fn launch(&self, spec: &Spec, entry: &RealImage, image: &ImageConfig, home: Option<PathBuf>) -> Launch {
        let (simulator, place) = (&self.pod.simulator, &self.real.place);
        // A kubelet knows nothing of the image's variables, so no reference is to one of those.
        let given = variables(simulator, place, spec, service_links(simulator, &place.pod), expanded);
        let of_pod = |words: &Option<Vec<String>>| {
            let words = words.as_ref().filter(|words| !words.is_empty())?;
            Some(words.iter().map(|word| expanded(word, &given)).collect::<Vec<_>>())
        };
        let (command, arguments) = match of_pod(&spec.command).or(entry.entrypoint.clone()) {
            Some(command) => (command, Vec::new()),
            None => (image.entrypoint.clone(), image.cmd.clone()),
        };
        let words = [command, of_pod(&spec.args).unwrap_or(arguments)].concat();
        let (path, home) = match entry.source() {
            ImageSource::Host => (env::var("PATH").ok(), "/tmp".into()),
            _ => (None, home.map_or("/".into(), |home| home.to_string_lossy().into())),
        };
        let usual = [
            ("PATH", path.unwrap_or(USUAL_PATH.into())),
            ("HOME", home),
            ("HOSTNAME", self.pod.host_name.clone()),
            ("TZ", "UTC".into()),
        ];
        let variables =
            usual.map(|(name, value)| (name.into(), value)).into_iter().chain(image.env.clone()).chain(given);
        let folder = spec.working_dir.as_ref().map(PathBuf::from).or(image.working_dir.clone()).unwrap_or_default();
        Launch { words, variables: variables.collect(), folder, input: Vec::new() }
    }
}
