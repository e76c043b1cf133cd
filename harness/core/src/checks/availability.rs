//! `availability`: no system refuses its clients' writes for longer than `maxOutage`.

use std::{collections::BTreeMap, ops::Range, time::Duration};

use super::{Findings, Outage, Rule, Violation};
use crate::{
    history::{Asked, Author, Departure, Disruption, History},
    ledger::{Ledger, Outcome},
    moment::Moment,
    state::{CheckName, Reason, Removal, SystemName},
};

pub const NAME: CheckName = CheckName("availability");
const TOO_LONG: Reason = NAME.reason("outage-too-long");

pub(super) const CHECK: Rule = Rule { name: NAME, reasons: Some(&[TOO_LONG]), judge, proves };

/// One write that fails as its connection breaks is no outage.
const SHORTEST: Duration = Duration::from_secs(1);
/// How long after a user has asked for a system to go its clients may first notice.
const NOTICED_WITHIN: Duration = Duration::from_secs(30);
/// How long a client waits for an answer.
const UNDER_WAY: Duration = Duration::from_secs(5);

fn judge(history: &History, findings: &mut Findings) {
    for (system, ledger) in &history.ledgers {
        let stops = stops_asked_for(history, system);
        let outages: Vec<_> =
            stretches(ledger).into_iter().flat_map(|time| split(history, system, ledger, &stops, time)).collect();
        let counted = outages.iter().filter(|outage| !outage.was_asked_for);
        let may_be_asked_for =
            |outage: &&Outage| stops.iter().any(|stop| !stop.is_certain && stop.begins(&outage.time));
        if let Some(most) = history.max_outage
            && let Some(worst) = counted
                .filter(|outage| outage.length() > most.0)
                .max_by_key(|outage| (!may_be_asked_for(outage), outage.length()))
        {
            let message = format!("{worst}, and maxOutage is {most}");
            if may_be_asked_for(&worst) {
                findings.doubts.push(format!("{message}, but a step may have asked for it to stop"));
            } else {
                let violation = Violation::of(system, TOO_LONG, worst.time.start + most.0, String::new());
                findings.violations.push(Violation { message, ..violation });
            }
        }
        let shortest = history.max_outage.map_or(SHORTEST, |most| most.0.min(SHORTEST));
        findings.outages.extend(outages.into_iter().filter(|outage| outage.length() >= shortest));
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
    let mut stretches = BTreeMap::<usize, Range<Moment>>::new();
    for failure in &ledger.failures {
        let gap = acknowledged.partition_point(|at| *at <= failure.start);
        let end = acknowledged.get(gap).map_or(failure.end, |next| failure.end.min(*next));
        let stretch = stretches.entry(gap).or_insert(failure.start..end);
        *stretch = stretch.start.min(failure.start)..stretch.end.max(end);
    }
    stretches.into_iter().filter(|(gap, _)| *gap > 0).map(|(_, stretch)| stretch).collect()
}

/// A user's step asked for the whole system to stop.
struct Stop {
    at: Moment,
    /// When a later step wrote a field that had asked for it.
    taken_back: Option<Moment>,
    is_certain: bool,
}

impl Stop {
    fn begins(&self, outage: &Range<Moment>) -> bool {
        self.at <= outage.end && outage.start <= self.at + NOTICED_WITHIN
    }
}

/// In the order of their times.
fn stops_asked_for(history: &History, system: &SystemName) -> Vec<Stop> {
    let is_its_pod = |one: &&Disruption| one.system == *system && matches!(one.target.removal(), Some(Removal::Pod(_)));
    let empties = |one: &Disruption| matches!(one.departure, Departure::ScaledAway { replicas: 0, .. });
    let by_step = |at, step| (at, history.withdrawals_of_step(step), true);
    let by_kubernetes = history.requested.iter().filter(is_its_pod).filter_map(|one| match one.cause.author {
        Author::Step(step) if one.cause.way.follows_another() || empties(one) => Some(by_step(one.at, step)),
        _ => None,
    });
    let by_the_operator =
        history.disruptions.iter().filter(is_its_pod).filter_map(|one| match history.asked_for(one) {
            Asked::Nobody(_) => Some((one.at, history.withdrawals_of(one), true)),
            Asked::Perhaps(_) if empties(one) => Some((one.at, history.withdrawals_of(one), false)),
            _ => None,
        });
    let discards = history.discards.iter().filter(|discard| discard.system == *system);
    let mut stops = Vec::new();
    for (at, withdrawals, is_certain) in
        by_kubernetes.chain(by_the_operator).chain(discards.map(|discard| by_step(discard.at, discard.step)))
    {
        let taken_back = withdrawals.iter().flatten().min().copied();
        stops.push(Stop { at, taken_back, is_certain });
        // Several fields may have asked for it, and one of them still stands.
        let in_part = taken_back.filter(|_| withdrawals.iter().any(|own| *own != taken_back));
        stops.extend(in_part.map(|at| Stop { at, taken_back: None, is_certain: false }));
    }
    stops.sort_by_key(|stop| stop.at);
    stops
}

/// A stop excuses nothing before it. Once it is taken back, it excuses only a start that follows and succeeds.
fn split(history: &History, system: &SystemName, ledger: &Ledger, stops: &[Stop], time: Range<Moment>) -> Vec<Outage> {
    let part = |time, was_asked_for| Outage { system: system.clone(), time, was_asked_for };
    let own: Vec<_> = stops.iter().filter(|stop| stop.is_certain && stop.begins(&time)).collect();
    let (Some(first), Some(last)) = (own.first(), own.last()) else { return vec![part(time, false)] };
    // A write that was under way as the stop came was sent before it.
    let start = if first.at.since(time.start) > UNDER_WAY { first.at } else { time.start };
    let taken_back = last.taken_back.map_or(time.end, |at| at.clamp(start, time.end));
    let has_ended =
        ledger.writes.values().flatten().any(|write| write.outcome == Outcome::Acknowledged && write.at >= time.end);
    let mut changes = history.membership_changes.get(system).into_iter().flatten();
    let joined = changes.find(|change| change.has_joined && change.at >= taken_back).map(|change| change.at);
    let restarted = if has_ended { joined.map_or(taken_back, |at| at.min(time.end)) } else { time.end };
    let parts = if restarted.since(taken_back) <= history.max_outage.map_or(NOTICED_WITHIN, |most| most.0) {
        vec![part(time.start..start, false), part(start..time.end, true)]
    } else {
        let late = [part(taken_back..restarted, false), part(restarted..time.end, true)];
        [part(time.start..start, false), part(start..taken_back, true)].into_iter().chain(late).collect()
    };
    parts.into_iter().filter(|part| !part.time.is_empty()).collect()
}
