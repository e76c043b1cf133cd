//! The machine that a sandboxed program finds itself on. It is much like a pod, with the user's files around it.

use std::{
    fs, io,
    net::Ipv4Addr,
    path::{Path, PathBuf},
    time::SystemTime,
};

use shakedown_core::scenario::Program;
use shakedown_sandbox::{Config, Mount};
use shakedown_sim::API_ADDRESS;

use super::command;
use crate::{
    api_proxy::Credentials,
    pod_access::OPERATOR,
    runner::in_pod::{NAME_SERVICES, PATIENCE, host_files, network::API_PORT},
};

/// Where the program sees its own folder, whose real name differs in each run.
const OWN: &str = "/shakedown";
/// A shell changes them from one command to the next.
const UNSTEADY: [&str; 3] = ["_", "OLDPWD", "SHLVL"];

/// What sets one machine apart from another.
pub struct Machine<'a> {
    pub host_name: &'a str,
    pub address: Ipv4Addr,
    pub namespace: &'a str,
    /// Those of a pod, which has a `/tmp` of its own too.
    pub volumes: Option<&'a [Mount]>,
}

impl<'a> Machine<'a> {
    pub fn outside_the_cluster(namespace: &'a str) -> Self {
        Self { host_name: "operator", address: OPERATOR, namespace, volumes: None }
    }
}

/// Writes its files into `folder`.
pub fn set_up(
    program: &Program,
    machine: &Machine<'_>,
    folder: &Path,
    credentials: &Credentials,
    date: SystemTime,
) -> io::Result<Config> {
    let Machine { host_name, address, namespace, volumes } = *machine;
    // The host's own paths are what the program's calls give back.
    let folder = folder.canonicalize()?;
    let own = [
        (NAME_SERVICES.0, NAME_SERVICES.1.into()),
        ("kube/config", credentials.kubeconfig((API_ADDRESS, API_PORT).into(), namespace)),
        ("secrets/serviceaccount/namespace", namespace.into()),
        ("secrets/serviceaccount/token", credentials.token.clone()),
        ("secrets/serviceaccount/ca.crt", credentials.authority.clone()),
    ];
    let files: Vec<_> = host_files(namespace, address.into(), host_name, host_name).into_iter().chain(own).collect();
    _ = fs::remove_dir_all(folder.join("tmp"));
    for name in ["etc", "kube", "secrets/serviceaccount", "tmp"] {
        fs::create_dir_all(folder.join(name))?;
    }
    files.iter().try_for_each(|(name, content)| fs::write(folder.join(name), content))?;

    let mount = |path: PathBuf, source: &str| Mount { path, source: folder.join(source) };
    let mut mounts = Vec::new();
    if let Some(volumes) = volumes {
        let (at_tmp, others): (Vec<_>, Vec<_>) =
            volumes.iter().cloned().partition(|volume| volume.path == Path::new("/tmp"));
        mounts.extend(
            others.into_iter().chain(own_files_in_tmp(program)).chain(at_tmp).chain([mount("/tmp".into(), "tmp")]),
        );
    }
    mounts.push(Mount { path: OWN.into(), source: folder.clone() });
    let settings = files.iter().filter(|(name, _)| name.starts_with("etc/"));
    mounts.extend(settings.map(|(name, _)| mount(Path::new("/").join(name), name)));
    // These hide the user's own credentials, and what their kubectl has cached.
    mounts.extend(["/var/run", "/run"].map(|run| mount(Path::new(run).join("secrets/kubernetes.io"), "secrets")));
    mounts.extend(std::env::home_dir().map(|home| mount(home.join(".kube"), "kube")));

    let (host, port) = (API_ADDRESS.to_string(), API_PORT.to_string());
    let temporary = if volumes.is_some() { "/tmp".into() } else { format!("{OWN}/tmp") };
    // A container always has one, and controller-runtime does not start if neither that nor `/etc/passwd` names a home.
    let home = std::env::var_os("HOME").is_none().then_some(("HOME", &*temporary));
    let variables = [
        ("KUBERNETES_SERVICE_HOST", &*host),
        ("KUBERNETES_SERVICE_PORT", &port),
        ("HOSTNAME", host_name),
        ("TMPDIR", &temporary),
        ("TZ", "UTC"),
    ];
    let variables: Vec<_> = variables.into_iter().chain(home).collect();
    let mut command = command(program, &Path::new(OWN).join("kube/config"), &variables);
    UNSTEADY.iter().for_each(|name| _ = command.env_remove(name));
    Ok(Config { command, date, host_name: host_name.into(), address, mounts, scratch: folder, patience: PATIENCE })
}

/// The program, its working directory and its interpreter stay in sight, though they are under the host's `/tmp`.
fn own_files_in_tmp(program: &Program) -> impl Iterator<Item = Mount> {
    let search = program.env.get("PATH").map(Into::into).or_else(|| std::env::var_os("PATH")).unwrap_or_default();
    let words = program.command.iter().map(PathBuf::from).filter(|word| word.is_file());
    let paths: Vec<_> = words.chain(std::env::current_dir()).chain(std::env::split_paths(&search)).collect();
    paths.into_iter().filter_map(|path| {
        let top = Path::new("/tmp").join(path.strip_prefix("/tmp").ok()?.components().next()?);
        Some(Mount { path: top.clone(), source: top })
    })
}
