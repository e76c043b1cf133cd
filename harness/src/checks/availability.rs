//! `availability`: no system refuses its clients' writes for longer than `maxOutage`.

use std::{fmt, ops::Range, time::Duration};

use super::{Check, CheckName, Findings, Reason, Violation};
use crate::{
    history::{Asked, Departure, Disruption, History, Ledger, Moment, Outcome},
    systems::SystemName,
};

pub const NAME: CheckName = CheckName("availability");
const TOO_LONG: Reason = NAME.reason("outage-too-long");

pub(super) const CHECK: Check = Check { name: NAME, reasons: &[TOO_LONG], judge, proves };

/// One write that fails as its connection breaks is no outage.
const SHORTEST: Duration = Duration::from_secs(1);
/// How long after a user has asked for a system to go its clients may first notice.
const NOTICED_WITHIN: Duration = Duration::from_secs(30);

/// From the first to the last of some failed writes, between which none was acknowledged.
#[derive(Clone, Debug)]
pub struct Outage {
    pub system: SystemName,
    pub time: Range<Moment>,
    /// A user had asked for the system to stop.
    pub was_asked_for: bool,
}

impl Outage {
    pub fn length(&self) -> Duration {
        self.time.end.since(self.time.start)
    }
}

impl fmt::Display for Outage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let asked = if self.was_asked_for { ", as a user had asked" } else { "" };
        write!(
            f,
            "{}: writes failed for {:.1} s from {}{asked}",
            self.system,
            self.length().as_secs_f64(),
            self.time.start
        )
    }
}

fn judge(history: &History, findings: &mut Findings) {
    for (system, ledger) in &history.ledgers {
        let outage = |time: Range<Moment>| Outage {
            system: system.clone(),
            was_asked_for: was_asked_for(history, system, &time),
            time,
        };
        let outages: Vec<_> = stretches(ledger).into_iter().map(outage).collect();
        let longest = outages.iter().filter(|outage| !outage.was_asked_for).max_by_key(|outage| outage.length());
        if let Some((longest, most)) =
            longest.zip(history.max_outage).filter(|(longest, most)| longest.length() > most.0)
        {
            let message = format!("{longest}, and maxOutage is {most}");
            findings.violations.push(Violation {
                message,
                ..Violation::of(system, TOO_LONG, longest.time.start + most.0, String::new())
            });
        }
        findings.outages.extend(
            outages
                .into_iter()
                .filter(|outage| outage.length() >= SHORTEST.min(history.max_outage.map_or(SHORTEST, |most| most.0))),
        );
    }
}

fn proves(history: &History) -> Option<String> {
    let most = history.max_outage.filter(|_| !history.ledgers.is_empty())?;
    Some(format!("no outage lasted longer than {most}"))
}

/// What fails before a system has first served is no outage.
fn stretches(ledger: &Ledger) -> Vec<Range<Moment>> {
    let writes = ledger.writes.values().flatten().filter(|write| write.outcome == Outcome::Acknowledged);
    let mut acknowledged: Vec<_> = writes.map(|write| write.at).collect();
    acknowledged.sort();
    let mut stretches = std::collections::BTreeMap::<usize, Range<Moment>>::new();
    for failure in &ledger.failures {
        let gap = acknowledged.partition_point(|at| *at <= failure.start);
        let end = acknowledged.get(gap).map_or(failure.end, |next| failure.end.min(*next));
        let stretch = stretches.entry(gap).or_insert(failure.start..end);
        *stretch = stretch.start.min(failure.start)..stretch.end.max(end);
    }
    stretches.into_iter().filter(|(gap, _)| *gap > 0).map(|(_, stretch)| stretch).collect()
}

fn was_asked_for(history: &History, system: &SystemName, outage: &Range<Moment>) -> bool {
    let is_near = |at: Moment| outage.start <= at + NOTICED_WITHIN && at <= outage.end;
    let is_its = |disruption: &&Disruption| disruption.system == *system && is_near(disruption.at);
    let empties = |disruption: &Disruption| {
        disruption.cause.way.follows_another()
            || matches!(disruption.departure, Departure::ScaledAway { replicas: 0, .. })
    };
    history.requested.iter().filter(is_its).any(empties)
        || history
            .disruptions
            .iter()
            .filter(is_its)
            .any(|disruption| matches!(history.asked_for(disruption), Asked::Nobody(_)))
        || history.discards.iter().any(|(at, discarded)| discarded == system && is_near(*at))
}
