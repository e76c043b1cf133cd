//! The clients of every system: they fill it, keep it busy all through a run, and read it all back.

mod client;
mod read_back;

use std::{collections::BTreeMap, panic::resume_unwind, sync::Arc, time::Duration};

use client::Client;
use futures::future::try_join_all;
use shakedown_core::{
    error,
    ledger::{Ledger, Outcome},
    scenario::Scenario,
    state::SystemName,
    system::{RecordError, System},
};
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

use super::RunContext;

/// Half keep their connections open, and half make a new one for each write.
const CLIENTS: u32 = 4;
/// How long a client waits for an answer.
const CALL_TIMEOUT: Duration = Duration::from_secs(5);

pub struct Workload {
    groups: BTreeMap<SystemName, SystemClients>,
    /// Of each client.
    writes_per_second: f64,
}

struct SystemClients {
    system: Arc<dyn System>,
    clients: Vec<Client>,
    stored_beforehand: usize,
}

impl Workload {
    pub async fn prepare(scenario: &Scenario, cx: &RunContext) -> error::Result<Self> {
        let mut groups = BTreeMap::new();
        let systems = cx.systems.iter().zip(scenario.systems.iter());
        for ((name, system), (_, spec)) in systems.filter(|(_, (_, spec))| spec.keeps_records()) {
            let client =
                |number| Client::new(system.clone(), number, cx.seed.stream(&format!("client/{name}/{number}")));
            let mut clients: Vec<_> = (0..CLIENTS).map(client).collect();
            let share = |number| (number..spec.stored_beforehand()).step_by(CLIENTS as usize);
            try_join_all(clients.iter_mut().zip(0..).map(|(client, number)| client.store(name, share(number)))).await?;
            let writes = clients.iter().flat_map(|client| client.ledger.writes.values().flatten());
            let stored_beforehand = writes.filter(|write| write.outcome == Outcome::Acknowledged).count();
            groups.insert(name.clone(), SystemClients { system: system.clone(), clients, stored_beforehand });
        }
        Ok(Self { groups, writes_per_second: scenario.workload.writes_per_second / f64::from(CLIENTS) })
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
            self.groups.values_mut().map(|group| group.clients.drain(..).map(start).collect()).collect();
        let outcome = work.await;
        stop.cancel();
        for (group, tasks) in self.groups.values_mut().zip(tasks) {
            for task in tasks {
                group.clients.push(task.await.unwrap_or_else(|error| resume_unwind(error.into_panic())));
            }
        }
        outcome
    }

    pub async fn read_back(self, is_control: bool) -> BTreeMap<SystemName, Ledger> {
        let mut ledgers = BTreeMap::new();
        for (name, SystemClients { system, clients, stored_beforehand }) in self.groups {
            let mut ledger = Ledger { stored_beforehand, ..Ledger::default() };
            for client in clients {
                ledger.writes.extend(client.ledger.writes);
                ledger.failures.extend(client.ledger.failures);
                ledger.write_error = client.ledger.write_error.or(ledger.write_error);
            }
            read_back::fill(&mut ledger, &*system).await;
            if is_control {
                read_back::search_members(&mut ledger, &*system).await;
            }
            ledgers.insert(name, ledger);
        }
        ledgers
    }
}

async fn in_time<T>(call: impl Future<Output = Result<T, RecordError>>) -> Result<T, RecordError> {
    tokio::time::timeout(CALL_TIMEOUT, call).await.unwrap_or_else(|_| Err(RecordError::Unanswered("timed out".into())))
}
