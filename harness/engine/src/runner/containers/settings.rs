//! What a real container starts with, from its pod and its image: its user, its command and its own files.

use std::{env, fs, io, path::PathBuf};

use k8s_openapi::api::core::v1::Container as Spec;
use kube::ResourceExt;
use shakedown_core::scenario::{ImageSource, RealImage};
use shakedown_images::{ImageConfig, Unpacked, account_of};
use shakedown_sandbox::{Launch, Mount};
use shakedown_sim::{CLUSTER_DOMAIN, RunningPod};
use tempfile::TempDir;

use super::pod::PodSandbox;
use crate::runner::in_pod::{
    NAME_SERVICES,
    environment::{expanded, service_links, variables},
    host_files,
};

/// What a runtime gives an image that sets none.
const USUAL_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

pub struct Settings<'a> {
    pub pod: &'a PodSandbox,
    pub place: &'a RunningPod,
}

impl Settings<'_> {
    /// Writes what a kubelet puts over the image's own.
    pub fn own_files(&self, entry: &RealImage, own: &TempDir, (user, group): (u32, u32)) -> io::Result<Vec<Mount>> {
        let (place, host_name) = (self.place, &self.pod.host_name);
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
        let accounts = if is_host { fs::read_to_string("/etc/passwd")? } else { String::new() }
            + &format!("server:x:{user}:{group}::/tmp:/bin/sh\n");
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
    pub fn account(&self, spec: &Spec, image: &Unpacked) -> ((u32, u32), Option<PathBuf>) {
        let outer = self.place.pod.spec.as_ref().and_then(|pod| pod.security_context.as_ref());
        let (inner, id) = (spec.security_context.as_ref(), |id: i64| u32::try_from(id).ok());
        let user = inner.and_then(|own| own.run_as_user).or(outer.and_then(|own| own.run_as_user)).and_then(id);
        let group = inner.and_then(|own| own.run_as_group).or(outer.and_then(|own| own.run_as_group)).and_then(id);
        let (own_group, home) = account_of(&image.root, user.unwrap_or(image.config.user.0)).unzip();
        let (user, usual_group) = user.map_or(image.config.user, |user| (user, own_group.unwrap_or(0)));
        ((user, group.unwrap_or(usual_group)), home)
    }

    pub fn launch(&self, spec: &Spec, entry: &RealImage, image: &ImageConfig, home: Option<PathBuf>) -> Launch {
        let (simulator, place) = (&self.pod.simulator, self.place);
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
