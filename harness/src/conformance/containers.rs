//! Real servers in containers, on a Docker network of their own.
//!
//! `SHAKEDOWN_IMAGE_MINIO` and the like replace the default images. `SHAKEDOWN_IMAGE_NODE` is needed for its `nft`,
//! and MinIO's default lacks the shell that these need.

use std::{
    fs,
    net::{Ipv4Addr, SocketAddr},
    path::PathBuf,
    sync::Arc,
};

use async_trait::async_trait;
use shakedown_ports::network::{Address, Caller, NetworkError};
use testcontainers::{ContainerAsync, GenericImage, ImageExt, core::Mount, runners::AsyncRunner};

use super::{Bench, Blow, Subject};
use crate::{
    backend::{ImageRole, Images, Site, docker},
    history::{Recorder, Unwatched},
    pod::Doors,
};

/// Longer than any server takes to shut down.
const GRACE_SECONDS: i32 = 60;

pub struct Container {
    pub host: String,
    /// The further names that a cluster's DNS would give it.
    pub aliases: Vec<String>,
    pub command: String,
    pub variables: Vec<(&'static str, String)>,
    pub volume: &'static str,
}

/// The engine is on this machine, so a container's own address leads to it.
pub struct Identity;

#[async_trait]
impl Doors for Identity {
    async fn door(&self, _: Caller, to: &Address) -> Result<SocketAddr, NetworkError> {
        if let Address::Pod(address) = to { Ok(*address) } else { Err(NetworkError::Refused) }
    }
}

/// Removes all that was made, however the test ends.
pub struct Yard(Arc<Site>);

impl Drop for Yard {
    fn drop(&mut self) {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        runtime.block_on(self.0.remove(&Recorder::new(Arc::new(Unwatched)))).unwrap();
    }
}

struct Member {
    container: ContainerAsync<GenericImage>,
    address: Ipv4Addr,
    folder: PathBuf,
}

pub struct Containers {
    site: Arc<Site>,
    all: Vec<Member>,
}

impl Yard {
    pub fn new(subject: &Subject) -> Self {
        let given = |role: ImageRole| {
            Some((role, std::env::var(format!("SHAKEDOWN_IMAGE_{}", role.name.to_uppercase())).ok()?.parse().unwrap()))
        };
        let mut site =
            Site::new(Images([subject.image, ImageRole::NODE].into_iter().filter_map(given).collect())).unwrap();
        // Cargo puts a test in `deps`, and the package's executable beside that folder.
        site.program = site.program.ancestors().nth(2).unwrap().join("shakedown");
        Self(Arc::new(site))
    }

    pub async fn start(&self, subject: &Subject) -> Containers {
        let site = &self.0;
        for role in [subject.image, ImageRole::NODE] {
            site.fetch_image(role).await.unwrap();
        }
        let ([a, b, c, _], image) =
            (site.create_network().await.unwrap().octets(), site.equip(subject.image).await.unwrap());
        let (name, tag) = image.as_str().rsplit_once(':').unwrap_or((image.as_str(), "latest"));
        let label = site.label();
        let (label, _) = label.trim_start_matches("--label=").split_once('=').unwrap();
        let mut all = Vec::new();
        for (wanted, number) in subject.containers.iter().zip(100..) {
            let (address, folder) = (Ipv4Addr::new(a, b, c, number), site.file(&wanted.host));
            fs::create_dir(&folder).unwrap();
            // It waits until it has its names, and an address that stays through restarts.
            let script = format!("until test -e /named; do sleep 0.2; done; exec {}", wanted.command);
            let request = (GenericImage::new(name, tag).with_entrypoint("sh").with_cmd(["-c", &script]))
                .with_hostname(&wanted.host)
                .with_network(&site.name)
                .with_label(label, &site.name)
                .with_mount(Mount::bind_mount(folder.to_str().unwrap(), wanted.volume))
                .with_host_config_modifier(|config| config.publish_all_ports = Some(false));
            let request =
                wanted.variables.iter().fold(request, |request, (name, value)| request.with_env_var(*name, value));
            let container = request.start().await.unwrap();
            let aliases = wanted.aliases.iter().chain([&wanted.host]).map(|alias| format!("--alias={alias}"));
            docker(["network", "disconnect", &site.name, container.id()]).run().await.unwrap();
            let connect = docker(["network", "connect", &format!("--ip={address}")]).args(aliases);
            connect.args([&site.name, container.id()]).run().await.unwrap();
            all.push(Member { container, address, folder });
        }
        for member in &all {
            docker(["exec", member.container.id(), "touch", "/named"]).run().await.unwrap();
        }
        Containers { site: site.clone(), all }
    }
}

impl Containers {
    async fn filter(&self, member: &Member, rules: &str) {
        let (network, image) =
            (format!("--network=container:{}", member.container.id()), self.site.image(ImageRole::NODE));
        let options = ["run", "--rm", &self.site.label(), &network, "--cap-add=NET_ADMIN", "--entrypoint=nft"];
        docker(options).args([image.as_str(), rules]).run().await.unwrap();
    }
}

#[async_trait(?Send)]
impl Bench for Containers {
    async fn strike(&self, member: usize, blow: Blow) {
        let own = &self.all[member];
        match blow {
            Blow::Crash => drop(docker(["kill", own.container.id()]).run().await.unwrap()),
            Blow::Wipe => {
                self.strike(member, Blow::Crash).await;
                let (disk, image) =
                    (format!("--volume={}:/disk", own.folder.display()), self.site.image(ImageRole::NODE));
                let erase = [&disk, "--entrypoint=find", image.as_str(), "/disk", "-mindepth", "1", "-delete"];
                self.site.throwaway().args(erase).run().await.unwrap();
            }
            Blow::ShutDown => own.container.stop_with_timeout(Some(GRACE_SECONDS)).await.unwrap(),
            Blow::Start => own.container.start().await.unwrap(),
            Blow::Isolate => {
                let others = self.all.iter().map(|it| it.address).filter(|it| *it != own.address);
                let others = others.map(|it| it.to_string()).collect::<Vec<_>>().join(", ");
                let chain = |name, hook, field| {
                    format!(
                        "add chain ip cut {name} {{ type filter hook {hook} priority 0; }}; add rule ip cut {name} ip {field} {{ {others} }} drop"
                    )
                };
                self.filter(
                    own,
                    &format!(
                        "add table ip cut; {}; {}",
                        chain("coming", "input", "saddr"),
                        chain("going", "output", "daddr")
                    ),
                )
                .await;
            }
            Blow::Reconnect => self.filter(own, "delete table ip cut").await,
        }
    }

    async fn address(&self, member: usize, port: u16) -> Address {
        Address::Pod(SocketAddr::new(self.all[member].address.into(), port))
    }
}
