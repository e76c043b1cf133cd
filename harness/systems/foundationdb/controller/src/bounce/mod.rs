//! The bounce: kills outdated processes, which `fdbmonitor` starts again on what their pods have staged.

pub mod gate;
mod halt;
pub mod plan;
mod targets;

use std::time::Duration;

pub use halt::Halt;
use halt::Hold;
use shakedown_ports::{Decision, Journal};
use tokio::time::{Instant, sleep};

use crate::{
    error::Result, guards::Guards, locks::Locks, outcomes, port::ProcessAddress, report::Report, snapshot::Snapshot,
};

pub const TOPIC: &str = "bounce";
/// Upstream sends every kill twice, since requests can be lost.
const KILL_ROUNDS: u32 = 2;
const BETWEEN_ROUNDS: Duration = Duration::from_secs(1);
const AFTER_KILLING: Duration = Duration::from_secs(5);

/// What the reconcile does next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Done,
    /// It goes on, and is repeated.
    Defer,
    /// It ends, and is repeated after this long.
    Stop(Duration),
}

pub struct Bouncer<'a> {
    pub locks: &'a Locks<'a>,
    pub guards: &'a Guards,
    pub journal: &'a dyn Journal,
}

impl Bouncer<'_> {
    pub async fn run(&self, snapshot: Snapshot<'_>) -> Result<Outcome> {
        let (decision, outcome) = match self.attempt(snapshot).await {
            Ok(()) if snapshot.versions.is_upgrading() => (Decision::Rest, Outcome::Stop(Duration::ZERO)),
            Ok(()) | Err(Halt::NothingToDo) => (Decision::Rest, Outcome::Done),
            Err(Halt::Hold(Hold::Defer, why)) => (Decision::Wait(why), Outcome::Defer),
            Err(Halt::Hold(Hold::Stop(delay), why)) => (Decision::Wait(why), Outcome::Stop(delay)),
            Err(Halt::Failed(error)) => return Err(error),
        };
        self.journal.note(TOPIC, decision);
        Ok(outcome)
    }

    async fn attempt(&self, snapshot: Snapshot<'_>) -> halt::Result<()> {
        plan::select(snapshot, self.guards)?;
        if snapshot.is_shared_upgrade() {
            self.locks.register(snapshot.versions.desired, snapshot.groups).await?;
        }
        let asked = Instant::now();
        let has_lock = self.locks.take().await?;
        if !has_lock {
            outcomes::LOCK_REFUSED.reach();
            self.journal.note("lock", Decision::Wait("LockAcquisitionFailed: another operator holds it".into()));
        }
        let outcome = self.after_lock(snapshot, has_lock, asked).await;
        if has_lock {
            self.locks.release_or_log().await;
        }
        outcome
    }

    async fn after_lock(&self, cached: Snapshot<'_>, has_lock: bool, asked: Instant) -> halt::Result<()> {
        let fresh = if self.guards.any(|guard| guard.rereads_report()) {
            Some(Report::fetch(self.locks.database).await?)
        } else {
            None
        };
        let snapshot = Snapshot { report: fresh.as_deref().map_or(Ok(cached.report), Report::usable)?, ..cached };
        let pending = if snapshot.is_shared_upgrade() {
            Some(self.locks.pending(snapshot.versions.desired).await?)
        } else {
            None
        };
        let chosen = plan::choose(snapshot, pending.as_ref(), has_lock, self.guards)?;
        if pending.is_some() {
            self.locks.erase_pending().await?;
        }
        let targets = plan::spare_ignored(snapshot, chosen, self.guards)?;
        let delay = asked.elapsed();
        self.guards.vet(|guard| guard.vet_delay(delay)).map_err(Halt::defer)?;
        Ok(self.kill(snapshot, &targets).await?)
    }

    /// Nothing confirms the restarts.
    async fn kill(&self, snapshot: Snapshot<'_>, targets: &[ProcessAddress]) -> Result<()> {
        self.journal.note(TOPIC, Decision::Act(format!("BouncingProcesses: {} in all", targets.len())));
        let outcome = if snapshot.versions.is_upgrading() { outcomes::UPGRADE } else { outcomes::BOUNCE };
        outcome.reach();
        for round in 0..self.guards.amend(KILL_ROUNDS, |guard, rounds| guard.kill_rounds(rounds)) {
            if round > 0 {
                sleep(BETWEEN_ROUNDS).await;
            }
            self.locks.database.kill(snapshot.versions.running, targets).await?;
        }
        sleep(AFTER_KILLING).await;
        Ok(())
    }
}
