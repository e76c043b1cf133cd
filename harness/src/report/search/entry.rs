//! A search as an entry.

use super::{
    MOST_DOUBTS, Search,
    text::{counted, part, verdicts},
};
use crate::{
    report::{
        Entry, Standing,
        entry::Cause,
        runs::harms,
        text::{policy, replay},
    },
    search::{Conclusion, Exploration},
    status::Status,
};

impl Search {
    pub fn entry(&self) -> Entry {
        let Exploration { scenario, seeds, first_seed, findings, doubts, .. } = &self.exploration;
        let standing = match Status::from(self.exploration.conclusion()).into() {
            // The seeds that never ran might have failed.
            Standing::AsExpected | Standing::Inconclusive if self.was_interrupted => Standing::NoVerdict,
            standing => standing,
        };
        let found = findings.iter().zip(&self.recipes).map(|(finding, recipe)| Cause {
            reproducer: Some(recipe.clone()),
            ..Cause::from(&finding.reproducer.violation)
        });
        let doubts = if standing == Standing::Inconclusive { &doubts[..] } else { &[] };
        let doubted = doubts
            .iter()
            .take(MOST_DOUBTS)
            .map(|(seed, doubt)| Cause::from(format!("Seed {} is in doubt: {doubt}", seed.0)));
        let setting = format!(
            "{} from {}: {}; {}; expects {}.",
            counted(seeds.runs(), "seed"),
            first_seed.0,
            verdicts(*seeds),
            policy(scenario),
            scenario.expect
        );
        let aside = if standing == Standing::Inconclusive { Vec::new() } else { self.doubts(1) };
        let interrupted = self.was_interrupted.then(|| "The search was interrupted.".into());
        Entry {
            reasons: found.chain(doubted).collect(),
            notes: [setting]
                .into_iter()
                .chain(
                    self.scope()
                        .into_iter()
                        .chain(aside)
                        .map(|line| format!("{}{}.", line[..1].to_uppercase(), &line[1..])),
                )
                .chain(interrupted)
                .chain(self.exploration.shard.map(|it| format!("Note that {}.", part(it))))
                .collect(),
            replay: doubts.first().map(|(seed, _)| replay(&self.path, &scenario.with_seed(*seed))),
            ..Entry::new(&scenario.name, &self.path, standing, self.statement())
        }
    }

    fn statement(&self) -> String {
        let Exploration { scenario, seeds, systematic, findings, .. } = &self.exploration;
        let runs = counted(seeds.runs() + systematic.runs(), "run");
        let harms = harms(findings.iter().map(|finding| &finding.reproducer.violation));
        match (self.exploration.conclusion(), findings.len() as u64) {
            (Conclusion::BadInput, _) => "The scenario cannot be set up.".into(),
            (Conclusion::Inconclusive, _) if seeds.runs() == 0 => "The search was inconclusive: no seed ran.".into(),
            (Conclusion::Inconclusive, _) => {
                format!("The search was inconclusive: {} of {} seeds proved nothing.", seeds.inconclusive, seeds.runs())
            }
            (Conclusion::Unexpected, 0) => {
                format!("No finding in {runs}, but the scenario expects {}.", scenario.expect)
            }
            (_, 0) => format!("No finding in {runs}."),
            (_, count) => format!("{} in {runs}. {harms}", counted(count, "finding")),
        }
    }
}
