//! The clients of every system: they fill it, keep it busy all through a run, and read it all back.

mod client;
mod read_back;

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use client::Client;
use futures::future::{join, join_all, try_join_all};
use tokio_util::sync::CancellationToken;

use super::Stage;
use crate::{
    error::Result,
    history::{Ledger, Outcome},
    scenario::Scenario,
    systems::{RecordError, System, SystemName},
};

/// Half keep their connections open, and half make a new one for each write.
const CLIENTS: u32 = 4;
/// How long a client waits for an answer.
const CALL_TIMEOUT: Duration = Duration::from_secs(5);

pub struct Workload {
    crews: BTreeMap<SystemName, Crew>,
    /// Of each client.
    writes_per_second: f64,
}

struct Crew {
    system: Arc<dyn System>,
    clients: Vec<Client>,
    stored_beforehand: usize,
}

impl Workload {
    pub async fn prepare(scenario: &Scenario, stage: &Stage) -> Result<Self> {
        let mut crews = BTreeMap::new();
        for ((name, system), (_, blueprint)) in stage.systems.iter().zip(scenario.systems.iter()) {
            let client =
                |number| Client::new(system.clone(), number, stage.seed.stream(&format!("client/{name}/{number}")));
            let mut clients: Vec<_> = (0..CLIENTS).map(client).collect();
            let share = |number| (number..blueprint.stored_beforehand()).step_by(CLIENTS as usize);
            try_join_all(clients.iter_mut().zip(0..).map(|(client, number)| client.store(name, share(number)))).await?;
            let writes = clients.iter().flat_map(|client| client.writes.values().flatten());
            let stored_beforehand = writes.filter(|write| write.outcome == Outcome::Acknowledged).count();
            crews.insert(name.clone(), Crew { system: system.clone(), clients, stored_beforehand });
        }
        Ok(Self { crews, writes_per_second: scenario.workload.writes_per_second / f64::from(CLIENTS) })
    }

    /// Writes for as long as `work` takes. A write that is under way then is seen to its end.
    pub async fn during<T>(&mut self, work: impl Future<Output = T>) -> T {
        let stop = CancellationToken::new();
        let clients = self.crews.values_mut().flat_map(|crew| &mut crew.clients);
        let writing = join_all(clients.map(|client| client.write_until(&stop, self.writes_per_second)));
        let work = async {
            let _stop_when_done = stop.drop_guard_ref();
            work.await
        };
        join(work, writing).await.0
    }

    pub async fn read_back(self) -> BTreeMap<SystemName, Ledger> {
        let mut ledgers = BTreeMap::new();
        for (name, Crew { system, clients, stored_beforehand }) in self.crews {
            let writes = clients.into_iter().flat_map(|client| client.writes).collect();
            let mut ledger = Ledger { writes, stored_beforehand, ..Ledger::default() };
            read_back::fill(&mut ledger, &*system).await;
            ledgers.insert(name, ledger);
        }
        ledgers
    }
}

async fn in_time<T>(
    call: impl Future<Output = std::result::Result<T, RecordError>>,
) -> std::result::Result<T, RecordError> {
    tokio::time::timeout(CALL_TIMEOUT, call).await.unwrap_or_else(|_| Err(RecordError::Unanswered("timed out".into())))
}
