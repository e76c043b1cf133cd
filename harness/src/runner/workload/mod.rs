//! The clients of every system: they fill it, keep it busy all through a run, and read it all back.

mod client;
mod read_back;

use std::{collections::BTreeMap, panic::resume_unwind, sync::Arc, time::Duration};

use client::Client;
use futures::future::try_join_all;
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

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
        let systems = stage.systems.iter().zip(scenario.systems.iter());
        for ((name, system), (_, blueprint)) in systems.filter(|(_, (_, blueprint))| blueprint.keeps_records()) {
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
        // A task for each, or every packet of theirs would poll the operator and the steps too.
        let start = |mut client: Client| {
            let (stop, rate) = (stop.child_token(), self.writes_per_second);
            AbortOnDropHandle::new(tokio::spawn(async move {
                client.write_until(&stop, rate).await;
                client
            }))
        };
        let tasks: Vec<Vec<_>> =
            self.crews.values_mut().map(|crew| crew.clients.drain(..).map(start).collect()).collect();
        let outcome = work.await;
        stop.cancel();
        for (crew, tasks) in self.crews.values_mut().zip(tasks) {
            for task in tasks {
                crew.clients.push(task.await.unwrap_or_else(|error| resume_unwind(error.into_panic())));
            }
        }
        outcome
    }

    pub async fn read_back(self) -> BTreeMap<SystemName, Ledger> {
        let mut ledgers = BTreeMap::new();
        for (name, Crew { system, clients, stored_beforehand }) in self.crews {
            let mut ledger = Ledger { stored_beforehand, ..Ledger::default() };
            for client in clients {
                ledger.writes.extend(client.writes);
                ledger.failures.extend(client.failures);
                ledger.write_error = client.last_error.or(ledger.write_error);
            }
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
