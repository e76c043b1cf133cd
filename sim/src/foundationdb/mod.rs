//! A model of FoundationDB, with one database to a namespace. No real FoundationDB was run to build it.
//!
//! A pod is a process group if its command is `fdbmonitor CLASS SERVERS CONFIG_MAP`. Its name is its
//! `instance_id`, its node its zone, and its image's tag the version that it first starts.

mod client;
mod database;
mod management;
mod monitor;
mod recovery;
mod report;
pub mod stand_in;
mod storage;
mod surroundings;
mod truth;
mod wire;

use std::{collections::BTreeMap, sync::Arc};

use database::Database;
use k8s_openapi::api::core::v1::Namespace;
use serde::{Deserialize, Serialize};
use shakedown_ports::{
    foundationdb::{FoundationDb, GroupId},
    network::Caller,
};
pub use storage::{Disk, Revision, Shard};
use surroundings::Surroundings;
pub use truth::{ServerTruth, Truth};

use crate::{
    Simulator,
    api::{Key, Object, Ref, Result},
    engine::{Actor, Context, Event, Shared},
};

pub(crate) fn actors() -> Vec<Box<dyn Actor>> {
    vec![Box::<Model>::default()]
}

/// A way in which one group's processes go wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Defect {
    /// Kill requests do not reach them.
    LosesKills,
    /// They report an argument that their configuration does not have.
    StrayArgument,
}

impl Simulator {
    /// The database in `namespace`, as `caller` reaches it.
    pub fn foundationdb(&self, namespace: &str, caller: Caller) -> Arc<dyn FoundationDb> {
        Arc::new(client::Client { world: self.world.clone(), namespace: namespace.into(), caller })
    }

    /// The true state of that database.
    pub fn foundationdb_truth(&self, namespace: &str) -> Truth {
        visit(&self.world, namespace, |database, cx| database.truth(cx.now)).unwrap_or_default()
    }

    /// Gives a group a defect, or takes away one that it was given.
    pub fn set_foundationdb_defect(&self, namespace: &str, group: &GroupId, defect: Defect, present: bool) {
        visit(&self.world, namespace, |database, _| {
            let entry = (group.clone(), defect);
            if present {
                database.defects.push(entry);
            } else if let Some(index) = database.defects.iter().position(|it| *it == entry) {
                database.defects.remove(index);
            }
        });
    }
}

/// `None` if the namespace has never had a FoundationDB pod.
fn visit<T>(world: &Shared, namespace: &str, call: impl FnOnce(&mut Database, &mut Context<'_>) -> T) -> Option<T> {
    let lend = |model: &mut Model, cx: &mut Context<'_>| {
        let database = model.databases.get_mut(namespace)?;
        let outcome = call(database, cx);
        book(database, cx);
        Some(outcome)
    };
    world.with(|world| world.with_actor(lend)).flatten()
}

fn book(database: &mut Database, cx: &mut Context<'_>) {
    if let Some(due) = database.due.take() {
        cx.at(Ref::to::<Namespace>(Key::global(&database.namespace)), due);
    }
}

fn advance(database: &mut Database, cx: &mut Context<'_>) {
    database.advance(&mut Surroundings::of(cx));
    book(database, cx);
}

#[derive(Default)]
struct Model {
    databases: BTreeMap<String, Database>,
}

impl Actor for Model {
    fn name(&self) -> &'static str {
        "foundationdb"
    }

    fn notice(&mut self, event: &Event, cx: &mut Context<'_>) {
        match event {
            Event::Started(process) => {
                let Some(monitor) = monitor::Monitor::recognise(process, cx) else { return };
                let namespace = process.pod.namespace();
                let database = self.databases.entry(namespace.into()).or_insert_with(|| Database::new(namespace));
                database.admit(process.id, monitor);
            }
            Event::Ended(process) => self.databases.values_mut().for_each(|database| database.dismiss(process.id)),
            Event::Erased(volume) => self.databases.values_mut().for_each(|database| database.erase(&volume.0)),
            Event::Network => {}
            _ => return,
        }
        self.databases.values_mut().for_each(|database| advance(database, cx));
    }

    fn act(&mut self, subject: &Ref, cx: &mut Context<'_>) -> Result<()> {
        let due = self.databases.values_mut().filter(|database| database.namespace == subject.key.name);
        due.for_each(|database| advance(database, cx));
        Ok(())
    }
}
