//! The images on each node, and the names that pods know them by.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use futures::future::try_join_all;
use parking_lot::Mutex;
use shakedown_ports::NodeName;

use super::{Image, ImageRole, KindError, Site, machines::Machines};

type Result<T> = std::result::Result<T, KindError>;

pub struct Stock {
    site: Arc<Site>,
    machines: Arc<Machines>,
    shelves: Mutex<BTreeMap<NodeName, Shelf>>,
    aliases: Mutex<BTreeMap<Image, ImageRole>>,
}

#[derive(Default)]
struct Shelf {
    roles: BTreeSet<ImageRole>,
    aliases: BTreeSet<Image>,
}

impl Stock {
    pub fn new(site: Arc<Site>, machines: Arc<Machines>) -> Self {
        Self { site, machines, shelves: Mutex::default(), aliases: Mutex::default() }
    }

    pub async fn load(&self, role: ImageRole, nodes: &[NodeName]) -> Result<()> {
        let lacks = |node: &&NodeName| self.shelves.lock().entry((*node).clone()).or_default().roles.insert(role);
        let containers = nodes.iter().filter(lacks).map(|node| Ok(self.machines.get(node)?.container));
        let containers = containers.collect::<Result<Vec<_>>>()?.join(",");
        if !containers.is_empty() {
            let archive = self.site.save(&self.site.equip(role).await?).await?;
            self.site.kind(["load", "image-archive", "--nodes", &containers]).args([&archive]).run().await?;
            std::fs::remove_file(archive)?;
        }
        Ok(())
    }

    /// Only the nodes know the name, so an image of the user's that has it is left alone.
    pub async fn alias(&self, role: ImageRole, name: Image) -> Result<()> {
        if name.in_full() == self.site.equipped(role).in_full() {
            return Ok(());
        }
        self.aliases.lock().insert(name, role);
        let workers = self.machines.workers();
        try_join_all(workers.iter().map(|node| self.catch_up(node))).await.map(drop)
    }

    /// Gives the node the names that were made while it was off.
    pub async fn catch_up(&self, node: &NodeName) -> Result<()> {
        let aliases = self.aliases.lock().clone();
        for (name, role) in aliases {
            let is_due = |shelf: &Shelf| shelf.roles.contains(&role) && !shelf.aliases.contains(&name);
            if !self.shelves.lock().get(node).is_some_and(is_due) {
                continue;
            }
            let script = format!(
                "for attempt in $(seq 60); do ctr --timeout 2s version >/dev/null 2>&1 && break; sleep 0.5; done
                ctr --namespace k8s.io images tag --force {} {}",
                self.site.equipped(role).in_full(),
                name.in_full(),
            );
            if self.machines.shell(node, &script).await?.is_some() {
                self.shelves.lock().entry(node.clone()).or_default().aliases.insert(name);
            }
        }
        Ok(())
    }
}
