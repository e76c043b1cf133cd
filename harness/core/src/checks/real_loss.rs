//! Tells whether a real server's loss of a write can be put down to its operator.

use std::collections::BTreeMap;

use crate::{
    history::{Asked, ControlRun, Harm, History, Injection, RealServers, Replication},
    ledger::{Change, Found, LAG, Ledger, Outcome, Write},
    moment::Moment,
    state::SystemName,
};

pub struct LossExplanations<'a> {
    history: &'a History,
    ledger: &'a Ledger,
    servers: RealServers,
    /// When a member was last stopped because a user had asked for none.
    last_shutdown: Option<Moment>,
    /// When each server first acknowledged a write.
    first_writes: BTreeMap<u64, Moment>,
    /// Each fault, with when a write was first made after it that lasted.
    faults: Vec<(&'a Injection, Option<Moment>)>,
}

impl<'a> LossExplanations<'a> {
    /// `None` unless the system's servers are real.
    pub fn of(history: &'a History, system: &SystemName, ledger: &'a Ledger) -> Option<Self> {
        let servers = *history.real_servers.get(system)?;
        let lasting = ledger.writes.iter().filter_map(|(key, writes)| {
            let last =
                writes.last().filter(|last| last.outcome == Outcome::Acknowledged && last.change != Change::Delete);
            last.filter(|last| ledger.read_back.get(key) == Some(&Found::from(last.change)))
        });
        let faults = history
            .injections()
            .filter(|fault| fault.harm != Harm::None)
            .map(|fault| (fault, lasting.clone().filter(|write| write.sent > fault.at).map(|write| write.at).min()));
        let mut first_writes = BTreeMap::new();
        for write in ledger.writes.values().flatten().filter(|write| write.outcome == Outcome::Acknowledged) {
            first_writes.entry(write.server).and_modify(|at| *at = write.at.min(*at)).or_insert(write.at);
        }
        let stops = history.disruptions.iter().filter(|one| matches!(history.asked_for(one), Asked::Nobody(_)));
        let last_shutdown = stops.filter(|one| one.system == *system).map(|one| one.at).max();
        Some(Self { history, ledger, servers, last_shutdown, first_writes, faults: faults.collect() })
    }

    /// Why not, in words that go on from "some writes".
    pub fn for_loss_of(&self, write: &Write) -> Option<&'static str> {
        if !self.history.has_operator {
            return Some(match self.faults[..] {
                [] => {
                    "were lost with no fault and no operator, as when a Service leads to servers that do not replicate"
                }
                _ => "were destroyed by the faults alone",
            });
        }
        if self.last_shutdown.is_some_and(|at| write.sent <= at) {
            return Some("did not outlast a shutdown that a user's step asked for");
        }
        if self.servers.replication == Replication::Asynchronous && self.was_still_on_its_way(write) {
            return Some("were a lost primary's last, which asynchronous replication does not keep");
        }
        match self.servers.control? {
            ControlRun::Whole => None,
            ControlRun::Lossy => Some("were lost, and so are some with the operator paused"),
            ControlRun::Unclear => {
                Some("were lost, and a run with the operator paused did not show whose doing that is")
            }
        }
    }

    /// It came just before an outage. Or it came around a fault, to a server that was primary then, and before any other
    /// is known to have taken over. A primary that takes writes beside its successor has no such excuse.
    fn was_still_on_its_way(&self, write: &Write) -> bool {
        let since = self.first_writes.get(&write.server);
        let was_primary = |at| since.is_none_or(|since| *since <= at) || since == self.first_writes.values().min();
        self.ledger.precedes_outage(write.at)
            || self.faults.iter().any(|(fault, replaced)| {
                fault.began <= write.at + LAG && was_primary(fault.at) && replaced.is_none_or(|at| write.sent <= at)
            })
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::{
        history::{StepOutcome, StepRecord},
        ledger::{Key, Mark},
    };

    fn at(seconds: u64) -> Moment {
        Moment(Duration::from_secs(seconds))
    }

    fn write(server: u64, sent: u64) -> Write {
        let (change, outcome) = (Change::Put(Mark(1)), Outcome::Acknowledged);
        Write { server, sent: at(sent), at: at(sent), change, outcome }
    }

    /// A fault comes at 100 s, a write fails at 140 s, and one to server 1 at 160 s lasts.
    fn is_excused(replication: Replication, control: ControlRun, lost: Write) -> bool {
        let (system, key): (SystemName, _) = ("store".parse().unwrap(), Key("kept".into()));
        let fate = StepOutcome::TookHold(Injection { began: at(100), at: at(100), ..Injection::default() });
        let history = History {
            has_operator: true,
            steps: vec![StepRecord { label: String::new(), drawn: false, fate }],
            real_servers: [(system.clone(), RealServers { replication, control: Some(control) })].into(),
            ..History::default()
        };
        let ledger = Ledger {
            writes: [(key.clone(), vec![write(0, 10), lost, write(1, 160)])].into(),
            read_back: [(key, Found::Record(Mark(1)))].into(),
            failures: vec![at(140)..at(141)],
            ..Ledger::default()
        };
        LossExplanations::of(&history, &system, &ledger).unwrap().for_loss_of(&lost).is_some()
    }

    #[test]
    fn a_failover_may_drop_only_what_the_old_primary_took_from_the_fault_until_it_was_replaced() {
        let cases = [(0, 90, false), (0, 99, true), (0, 150, true), (1, 150, false), (1, 138, true), (0, 170, false)];
        for (server, sent, wanted) in cases {
            assert_eq!(is_excused(Replication::Asynchronous, ControlRun::Whole, write(server, sent)), wanted, "{sent}");
            assert!(!is_excused(Replication::Quorum, ControlRun::Whole, write(server, sent)));
        }
    }

    #[test]
    fn only_a_control_run_that_is_whole_blames_the_operator() {
        for control in [ControlRun::Lossy, ControlRun::Unclear] {
            assert!(is_excused(Replication::Quorum, control, write(0, 50)));
        }
    }
}
