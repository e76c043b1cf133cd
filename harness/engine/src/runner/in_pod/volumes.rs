//! A container's volumes, as folders that the sandbox shows at their mount paths.

use std::{
    cmp::Reverse,
    fs::{self, Permissions},
    io, mem,
    os::unix::fs::PermissionsExt,
    path::{Component, Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use k8s_openapi::api::core::v1::{Container, DownwardAPIVolumeFile, KeyToPath, Pod, Volume};
use kube::ResourceExt;
use shakedown_sandbox::Mount;
use shakedown_sim::{RunningPod, Simulator};
use tokio::time::timeout;
use walkdir::WalkDir;

use super::environment::{Data, Variables, config_map, expanded, field, resource, secret};
use crate::{api_proxy::Credentials, runner::RunContext};

/// A kubelet brings a pod's volumes up to date so often, and whenever the pod changes.
const SYNC_PERIOD: Duration = Duration::from_secs(60);
/// It does so too when it notices that a container has started. An operator that makes its own Secret relies on that.
const RELIST_PERIOD: Duration = Duration::from_secs(1);
/// The simulator's own has signed nothing.
const ROOT_CA: &str = "kube-root-ca.crt";

pub struct Volumes<'a> {
    simulator: &'a Simulator,
    process: &'a RunningPod,
    container: &'a Container,
    /// Those that Kubernetes fills, each with its folder.
    projected: Vec<(&'a Volume, PathBuf)>,
    credentials: Credentials,
    /// The innermost come first.
    pub mounts: Vec<Mount>,
    /// The paths of those that the container may not change.
    pub read_only: Vec<PathBuf>,
}

/// Whether the path stays within the folder that it is joined to.
fn is_inward(path: &str) -> bool {
    Path::new(path).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
}

impl<'a> Volumes<'a> {
    /// An `emptyDir` keeps what an earlier run of the container left in `folder`. `disks` are the folders of the
    /// pod's claims, in order, if it may have those.
    pub fn mount(
        cx: &RunContext,
        simulator: &'a Simulator,
        process: &'a RunningPod,
        container: &'a Container,
        variables: &Variables,
        folder: &Path,
        disks: &[&Path],
    ) -> io::Result<Self> {
        let (root, mut projected, mut mounts) = (folder.canonicalize()?.join("volumes"), Vec::new(), Vec::new());
        let (mut disks, mut read_only) = (disks.iter(), Vec::new());
        for (number, volume) in process.pod.spec.iter().flat_map(|spec| spec.volumes.iter().flatten()).enumerate() {
            let is_claim = volume.persistent_volume_claim.is_some() || volume.ephemeral.is_some();
            let disk = is_claim.then(|| disks.next()).flatten();
            let source = disk.map_or_else(|| root.join(number.to_string()), PathBuf::from);
            fs::create_dir_all(&source)?;
            let is_projected = volume.secret.is_some()
                || volume.config_map.is_some()
                || volume.downward_api.is_some()
                || volume.projected.is_some();
            for mount in container.volume_mounts.iter().flatten().filter(|mount| mount.name == volume.name) {
                if !is_projected && volume.empty_dir.is_none() && disk.is_none() {
                    cx.recorder.unmodelled(format!(
                        "volume {}, which is no Secret, ConfigMap, projection or emptyDir",
                        volume.name
                    ));
                }
                let within =
                    mount.sub_path.clone().or(mount.sub_path_expr.as_ref().map(|path| expanded(path, variables)));
                let source = source.join(within.as_deref().filter(|path| is_inward(path)).unwrap_or(""));
                let source: PathBuf = source.components().collect();
                // A program may have left a link there, and that must not lead to the user's files.
                if source.ancestors().any(Path::is_symlink) {
                    return Err(io::Error::other(format!("the subPath of {} leads through a link", mount.mount_path)));
                }
                if !is_projected && !source.exists() {
                    fs::create_dir_all(&source)?;
                }
                // In an image, one of these two is a link to the other.
                let (path, within) = (Path::new(&mount.mount_path), mount.mount_path.trim_start_matches("/var"));
                let aliases = [within.into(), format!("/var{within}")].map(PathBuf::from);
                let paths: Vec<_> = if within.starts_with("/run/") { aliases.into() } else { vec![path.to_owned()] };
                let is_pvc_read_only = volume.persistent_volume_claim.as_ref().and_then(|pvc| pvc.read_only);
                if is_projected || [mount.read_only, is_pvc_read_only].contains(&Some(true)) {
                    read_only.extend(paths.iter().cloned());
                }
                mounts.extend(
                    paths.into_iter().map(|path| Mount { path: path.components().collect(), source: source.clone() }),
                );
            }
            projected.extend(is_projected.then_some((volume, source)));
        }
        mounts.sort_by_key(|mount| Reverse(mount.path.components().count()));
        let credentials = Credentials::constant().map_err(io::Error::other)?;
        let volumes = Self { simulator, process, container, projected, credentials, mounts, read_only };
        volumes.write(process).map(|()| volumes)
    }

    /// Returns only if a file cannot be written.
    pub async fn keep_fresh(&self) -> io::Error {
        if self.projected.is_empty() {
            return std::future::pending().await;
        }
        let (namespace, name) = (self.process.pod.namespace().unwrap_or_default(), self.process.pod.name_any());
        let (look, mut known) = (|| self.simulator.object::<Pod>(&namespace, &name), self.process.clone());
        let mut period = RELIST_PERIOD;
        loop {
            let change = async {
                let differs =
                    |pod: Arc<Pod>| pod.annotations() != known.pod.annotations() || pod.labels() != known.pod.labels();
                self.simulator.until(|| look().is_some_and(differs)).await;
            };
            _ = timeout(mem::replace(&mut period, SYNC_PERIOD), change).await;
            known.pod = look().unwrap_or(known.pod);
            if let Err(error) = self.write(&known) {
                return error;
            }
        }
    }

    fn write(&self, process: &RunningPod) -> io::Result<()> {
        for (volume, folder) in &self.projected {
            let mut files = self.files_of(volume, process);
            files.retain(|path, _| is_inward(path));
            for entry in WalkDir::new(folder).into_iter().flatten().filter(|entry| entry.file_type().is_file()) {
                if !files.keys().any(|path| folder.join(path) == entry.path()) {
                    fs::remove_file(entry.path())?;
                }
            }
            for (name, content) in &files {
                let path = folder.join(name);
                if path.ancestors().any(Path::is_symlink) {
                    return Err(io::Error::other(format!("{name} of the volume {} has become a link", volume.name)));
                }
                if !fs::read(&path).is_ok_and(|present| present == *content) {
                    path.parent().map_or(Ok(()), fs::create_dir_all)?;
                    fs::write(&path, content)?;
                    fs::set_permissions(path, Permissions::from_mode(mode_of(volume, name)))?;
                }
            }
        }
        Ok(())
    }

    fn files_of(&self, volume: &Volume, process: &RunningPod) -> Data {
        let (simulator, namespace) = (self.simulator, &process.pod.namespace().unwrap_or_default());
        let of_secret = |name: &str, items| picked(secret(simulator, namespace, name), items);
        let of_map = |name: &str, items| match name {
            ROOT_CA => picked([("ca.crt".into(), self.credentials.authority.clone().into())].into(), items),
            _ => picked(config_map(simulator, namespace, name), items),
        };
        let of_pod = |items: &Option<Vec<DownwardAPIVolumeFile>>| -> Data {
            let value = |item: &DownwardAPIVolumeFile| match &item.field_ref {
                Some(named) => Some(field(process, &named.field_path)),
                None => resource(simulator, process, self.container, item.resource_field_ref.as_ref()?),
            };
            items.iter().flatten().filter_map(|item| Some((item.path.clone(), value(item)?.into()))).collect()
        };
        let mut files = Data::new();
        files.extend(
            volume.secret.iter().flat_map(|one| of_secret(one.secret_name.as_deref().unwrap_or_default(), &one.items)),
        );
        files.extend(volume.config_map.iter().flat_map(|one| of_map(&one.name, &one.items)));
        files.extend(volume.downward_api.iter().flat_map(|one| of_pod(&one.items)));
        for source in volume.projected.iter().flat_map(|projected| projected.sources.iter().flatten()) {
            files.extend(source.secret.iter().flat_map(|one| of_secret(&one.name, &one.items)));
            files.extend(source.config_map.iter().flat_map(|one| of_map(&one.name, &one.items)));
            files.extend(source.downward_api.iter().flat_map(|one| of_pod(&one.items)));
            files.extend(
                source
                    .service_account_token
                    .iter()
                    .map(|one| (one.path.clone(), self.credentials.token.clone().into())),
            );
        }
        files
    }
}

/// With no items, every key is a file of its name.
fn picked(data: Data, items: &Option<Vec<KeyToPath>>) -> Data {
    let Some(items) = items.as_ref().filter(|items| !items.is_empty()) else { return data };
    items.iter().filter_map(|item| Some((item.path.clone(), data.get(&item.key)?.clone()))).collect()
}

/// That of one of its files. Their owner may always write them, so that they can be brought up to date.
fn mode_of(volume: &Volume, path: &str) -> u32 {
    let Volume { secret, config_map, downward_api, projected, .. } = volume;
    let given = (secret.as_ref().map(|one| one.default_mode))
        .or(config_map.as_ref().map(|one| one.default_mode))
        .or(downward_api.as_ref().map(|one| one.default_mode))
        .or(projected.as_ref().map(|one| one.default_mode));
    let sources = projected.iter().flat_map(|one| one.sources.iter().flatten());
    let secrets =
        sources.clone().flat_map(|one| &one.secret).map(|one| &one.items).chain(secret.iter().map(|one| &one.items));
    let maps =
        sources.flat_map(|one| &one.config_map).map(|one| &one.items).chain(config_map.iter().map(|one| &one.items));
    let own = secrets.chain(maps).flatten().flatten().find(|item| item.path == path).and_then(|item| item.mode);
    own.or(given.flatten()).unwrap_or(0o644).unsigned_abs() & 0o777 | 0o600
}
