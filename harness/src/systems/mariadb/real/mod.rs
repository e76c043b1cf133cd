//! Real MariaDB servers with Galera on kind, each under a small program of our own.

mod client;
#[cfg(test)]
mod conformance;
mod keeper;
mod ledger;
mod mariadbd;
mod wire;

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use async_trait::async_trait;
use k8s_openapi::api::core::v1::PersistentVolumeClaim;
use kube::ResourceExt;
use ledger::Ledger;
use parking_lot::Mutex;
use serde_json::json;
use shakedown_operator::mariadb::NAME;
use shakedown_ports::{
    NodeName, Timestamp,
    galera::{Galera, Role},
    network::Caller,
};
use shakedown_sim::galera::{DataDirectory, MemberReport};
use tokio_util::task::AbortOnDropHandle;
use wire::{Look, Request, Rows};

use super::{claim_of, servers::Servers};
use crate::{
    backend::{DefaultImage, ImageRole, Kind},
    error::Result,
    kubernetes::selected_node,
    pod::{self, Finder, Program},
    systems::{Depth, Objects},
};

pub const IMAGE: ImageRole = ImageRole {
    name: "mariadb",
    default: DefaultImage::Pulled("mariadb:11.8"),
    commands: &[("mariadbd", r#"exec in-pod mariadb-server -- "$@""#), ("healthcheck.sh", "test -e /tmp/readiness")],
};

pub const PROGRAMS: &[Program] = &[Program { name: "mariadb-server", run: |call| Box::pin(keeper::run(call)) }];

const LOOK_INTERVAL: Duration = Duration::from_secs(1);

pub struct Real {
    watch: Arc<Watch>,
    _watching: AbortOnDropHandle<()>,
}

struct Watch {
    finder: Finder,
    ledger: Arc<Mutex<Ledger>>,
    /// By the name of the volume, or the uid of a pod that has none. One whose server is down holds what it was last
    /// seen to, unless its node's disks were destroyed.
    directories: Mutex<BTreeMap<String, Directory>>,
}

struct Directory {
    node: NodeName,
    erasures: u32,
    look: Look,
    reading: Option<Reading>,
}

struct Reading {
    rows: Rows,
    at: Timestamp,
    was_synced: bool,
}

impl Real {
    pub fn new(kind: Arc<Kind>, objects: Objects) -> Self {
        let (ledger, directories) = Default::default();
        let watch = Arc::new(Watch { finder: Finder::new(kind, objects), ledger, directories });
        Self { _watching: AbortOnDropHandle::new(tokio::spawn(watch.clone().keep())), watch }
    }
}

impl Watch {
    async fn keep(self: Arc<Self>) {
        loop {
            if let Err(error) = self.look().await {
                return self.finder.kind.raise(error);
            }
            tokio::time::sleep(LOOK_INTERVAL).await;
        }
    }

    async fn look(&self) -> Result<()> {
        let (kind, at) = (&self.finder.kind, pod::now());
        let looks = self.finder.poll::<(Look, Option<Rows>)>(Caller::Client, NAME, &Request::Rows).await?;
        let claims = self.finder.objects.all::<PersistentVolumeClaim>().await?;
        let mut directories = self.directories.lock();
        directories.retain(|_, it| it.erasures == kind.erasures(&it.node));
        directories.values_mut().for_each(|directory| directory.look.role = None);
        for (pod, (look, rows)) in looks {
            let claim = claims
                .iter()
                .find(|it| it.name_any() == claim_of(&pod.name) && selected_node(it).as_ref() == Some(&pod.node));
            let name = claim.and_then(|claim| claim.spec.as_ref()?.volume_name.clone()).unwrap_or(pod.uid.0);
            let last = directories
                .remove(&name)
                .and_then(|it| it.reading)
                .filter(|_| look.role.is_none() || look.position.is_some());
            let reading = rows.map(|rows| Reading { rows, at, was_synced: look.role == Some(Role::Synced) }).or(last);
            directories.insert(name, Directory { erasures: kind.erasures(&pod.node), node: pod.node, look, reading });
        }
        Ok(())
    }
}

#[async_trait]
impl Servers for Real {
    async fn prepare(&self) -> Result<()> {
        let finder = &self.watch.finder;
        finder.kind.alias(IMAGE, "library/mariadb:11.8".into()).await?;
        finder.introduce(wire::PEERS_SERVICE, json!({"app.kubernetes.io/name": "mariadb"})).await
    }

    async fn refresh(&self) -> Result<()> {
        self.watch.look().await
    }

    fn port(&self, caller: Caller) -> Arc<dyn Galera> {
        Arc::new(client::Dialler { doors: self.watch.finder.kind.clone(), caller, ledger: self.watch.ledger.clone() })
    }

    fn report(&self, directory: DataDirectory<'_>, depth: Depth) -> MemberReport {
        let (DataDirectory::Volume(name) | DataDirectory::Pod(name), all) = (directory, self.watch.directories.lock());
        let Some(Directory { look, reading, .. }) = all.get(name) else { return MemberReport::default() };
        let reading = reading.as_ref().filter(|_| depth == Depth::Full);
        // One that is synced still has also had what was acknowledged since it was read.
        let until = |it: &Reading| if look.role == Some(Role::Synced) { pod::now() } else { it.at };
        let current = reading.map(|it| self.watch.ledger.lock().current(&it.rows, it.at..until(it), it.was_synced));
        MemberReport { role: look.role, membership: look.membership, current: current.unwrap_or_default() }
    }
}
