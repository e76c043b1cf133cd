//! A search's JSON report. Programs depend on it, so keys may be added but never changed or removed.

use std::path::Path;

use serde_json::{Map, Value, json};

use super::{Search, Searches};
use crate::{
    history::Moment,
    report::{
        json::{self, VERSION},
        program,
    },
    search::{Conclusion, Finding},
};

impl Searches {
    pub fn json(&self) -> String {
        format!("{:#}", json!({"version": VERSION, "scenarios": self.done.iter().map(search).collect::<Vec<_>>()}))
    }
}

fn search(Search { path, exploration, reproducers, .. }: &Search) -> Value {
    let (scenario, seeds, systematic) = (&exploration.scenario, exploration.seeds, exploration.systematic);
    let (coverage, why_not_deterministic) =
        (&exploration.coverage, program::why_not_deterministic(scenario, &exploration.program));
    let actions = coverage
        .actions
        .iter()
        .map(|(key, uses)| ((*key).into(), json!({"planned": uses.planned, "tookHold": uses.took_hold})));
    let (outcomes, guards) = (coverage.outcomes(), coverage.guards());
    let doubts = exploration.doubts.iter().map(|(seed, doubt)| json!({"seed": seed.0, "doubt": doubt}));
    json!({
        "scenario": scenario.name,
        "path": json::path(path),
        "policy": scenario.policy.name.to_string(),
        "without": names(&scenario.policy.without),
        "deterministic": why_not_deterministic.is_empty(),
        "notDeterministicBecause": why_not_deterministic,
        "unanswered": exploration.program.unanswered().collect::<Vec<_>>(),
        "asExpected": exploration.conclusion() == Conclusion::AsExpected,
        "shard": exploration.shard,
        "firstSeed": exploration.first_seed.0,
        "seeds": seeds.runs(),
        "passed": seeds.passed,
        "failed": seeds.failed,
        "inconclusive": seeds.inconclusive,
        "systematic": {
            "cases": exploration.systematic_cases,
            "runs": systematic.runs(),
            "passed": systematic.passed,
            "failed": systematic.failed,
            "inconclusive": systematic.inconclusive,
            "doubts": exploration.systematic_doubts.iter().map(|(case, doubt)| json!({"case": case, "doubt": doubt})).collect::<Vec<_>>(),
        },
        "simulatedSeconds": exploration.simulated.as_millis() as f64 / 1000.0,
        "traceHash": exploration.trace.to_string(),
        "findings": exploration.findings.iter().zip(reproducers).map(|(it, path)| finding(it, path)).collect::<Vec<_>>(),
        "doubts": doubts.collect::<Vec<_>>(),
        "checks": names(&exploration.applied),
        "outages": {
            "seeds": exploration.outages,
            "longestSeconds": exploration.longest_outage.map(|(length, _)| json::seconds(Moment(length))),
            "longestSeed": exploration.longest_outage.map(|(_, seed)| seed.0),
        },
        "coverage": {
            "actions": actions.collect::<Map<_, _>>(),
            "outcomes": {"reached": names(&outcomes.0), "neverReached": names(&outcomes.1)},
            "guards": {"reached": names(&guards.0), "neverReached": names(&guards.1)},
        },
    })
}

fn finding(finding: &Finding, path: &Path) -> Value {
    let reproducer = &finding.reproducer;
    json!({
        "check": reproducer.violation.reason.check.to_string(),
        "reason": reproducer.violation.reason.code,
        "message": reproducer.violation.message,
        "count": finding.count,
        "systematicCount": finding.systematic,
        "seed": finding.seed.0,
        "failingSeeds": finding.seeds.iter().map(|seed| seed.0).collect::<Vec<_>>(),
        "preventedBy": finding.is_studied.then(|| names(finding.cure.iter().flatten())),
        "reproducer": path.to_string_lossy(),
        "faults": reproducer.faults(),
        "otherSeeds": {"tried": reproducer.seeds_tried, "failed": reproducer.other_seeds.len()},
    })
}

fn names<T: ToString>(items: impl IntoIterator<Item = T>) -> Vec<String> {
    items.into_iter().map(|item| item.to_string()).collect()
}
