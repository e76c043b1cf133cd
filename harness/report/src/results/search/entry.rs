//! A search as an entry.

use itertools::chain;
use shakedown_engine::search::{Conclusion, Exploration};

use super::{MAX_DOUBTS, Search, text::part};
use crate::{
    results::{
        Cause, Entry, EntryStatus,
        text::{counted, describe_violations, policy, replay},
    },
    status::Status,
};

impl Search {
    pub fn entry(&self) -> Entry {
        let Exploration { scenario, shard, doubts, .. } = &self.exploration;
        let status = match Status::from(self.exploration.conclusion()).into() {
            // The seeds that never ran might have failed.
            EntryStatus::AsExpected | EntryStatus::Inconclusive if self.was_interrupted => EntryStatus::NoVerdict,
            status => status,
        };
        let found = self.findings().map(|(finding, saved)| Cause {
            reproducer: Some(saved.clone()),
            ..Cause::from(&finding.reproducer.violation)
        });
        let doubts = if status == EntryStatus::Inconclusive { &doubts[..] } else { &[] };
        let doubted = doubts.iter().map(|(seed, doubt)| Cause::from(format!("Seed {} is in doubt: {doubt}", seed.0)));
        let setting = format!("{}; {}; expects {}.", self.seed_verdicts(), policy(scenario), scenario.expect);
        let aside = if status == EntryStatus::Inconclusive { Vec::new() } else { self.doubts(1) };
        let interrupted = self.was_interrupted.then(|| "The search was interrupted.".into());
        let scope = chain!(self.scope(), aside).map(|line| format!("{}{}.", line[..1].to_uppercase(), &line[1..]));
        let shard = shard.map(|shard| format!("Note that {}.", part(shard)));
        Entry {
            reasons: found.chain(doubted.take(MAX_DOUBTS)).collect(),
            notes: chain!([setting], scope, interrupted, shard).collect(),
            replay: doubts.first().map(|(seed, _)| replay(&self.path, &scenario.with_seed(*seed))),
            ..Entry::new(&scenario.name, &self.path, status, self.statement())
        }
    }

    fn statement(&self) -> String {
        let Exploration { scenario, seeds, systematic, findings, suspect_runs, .. } = &self.exploration;
        let runs = counted(seeds.runs() + systematic.runs(), "run");
        let describe_violations = describe_violations(findings.iter().map(|finding| &finding.reproducer.violation));
        match (self.exploration.conclusion(), findings.len() as u64) {
            (Conclusion::BadInput, _) => "The scenario cannot be set up.".into(),
            (Conclusion::Inconclusive, _) if seeds.runs() == 0 => "The search was inconclusive: no seed ran.".into(),
            (Conclusion::Inconclusive, _) if *suspect_runs > 0 => {
                format!("The search was inconclusive: {suspect_runs} of {runs} may hide a violation.")
            }
            (Conclusion::Inconclusive, _) => {
                format!("The search was inconclusive: {} of {} seeds proved nothing.", seeds.inconclusive, seeds.runs())
            }
            (Conclusion::Unexpected, 0) => {
                format!("No finding in {runs}, but the scenario expects {}.", scenario.expect)
            }
            (_, 0) => format!("No finding in {runs}."),
            (_, count) => format!("{} in {runs}. {describe_violations}", counted(count, "finding")),
        }
    }
}
