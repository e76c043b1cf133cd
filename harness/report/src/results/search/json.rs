//! A search's JSON report. Programs depend on it, so keys may be added but never changed or removed.

use itertools::Itertools;
use serde_json::{Map, Value, json};
use shakedown_core::moment::Moment;
use shakedown_engine::search::{Conclusion, Finding};

use super::Search;
use crate::results::{
    SavedReproducer,
    json::{names, path_json, seconds},
    program,
};

pub fn search_json(search: &Search) -> Value {
    let Search { path, exploration, .. } = search;
    let (scenario, seeds, systematic) = (&exploration.scenario, exploration.seeds, exploration.systematic);
    let why_not_deterministic = program::why_not_deterministic(scenario, &exploration.program);
    let (coverage, novelty) = (&exploration.coverage, &exploration.novelty);
    let actions = coverage.actions.iter();
    let actions =
        actions.map(|(key, uses)| ((*key).into(), json!({"planned": uses.planned, "tookHold": uses.took_hold})));
    let (outcomes, guards) = (coverage.outcomes(), coverage.guards());
    let doubts = exploration.doubts.iter().map(|(seed, doubt)| json!({"seed": seed.0, "doubt": doubt}));
    json!({
        "scenario": scenario.name,
        "path": path_json(path),
        "policy": scenario.policy.name.to_string(),
        "without": names(&scenario.policy.without),
        "deterministic": why_not_deterministic.is_empty(),
        "notDeterministicBecause": why_not_deterministic,
        "missingRules": exploration.program.access.missing,
        "unusedRights": exploration.program.access.unused(),
        "unanswered": exploration.program.unanswered().collect_vec(),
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
            "doubts": exploration.systematic_doubts.iter().map(|(case, doubt)| json!({"case": case, "doubt": doubt})).collect_vec(),
        },
        "simulatedSeconds": seconds(Moment(exploration.simulated)),
        "traceHash": exploration.trace.to_string(),
        "findings": search.findings().map(finding).collect_vec(),
        "doubts": doubts.collect_vec(),
        "checks": names(&exploration.applied),
        "outages": {
            "seeds": exploration.outages,
            "longestSeconds": exploration.longest_outage.map(|(length, _)| seconds(Moment(length))),
            "longestSeed": exploration.longest_outage.map(|(_, seed)| seed.0),
        },
        "coverage": {
            "actions": actions.collect::<Map<_, _>>(),
            "sequences": {"count": novelty.sequences(), "lastNewInRun": novelty.last_new, "exhausted": novelty.is_exhausted()},
            "outcomes": {"reached": names(&outcomes.0), "neverReached": names(&outcomes.1)},
            "guards": {"reached": names(&guards.0), "neverReached": names(&guards.1)},
        },
    })
}

fn finding((finding, saved): (&Finding, &SavedReproducer)) -> Value {
    let reproducer = &finding.reproducer;
    json!({
        "check": reproducer.violation.reason.check.to_string(),
        "reason": reproducer.violation.reason.code,
        "message": reproducer.violation.message,
        "otherReasons": finding.other_reasons().iter().map(|reason| reason.code).collect_vec(),
        "count": finding.count,
        "systematicCount": finding.systematic,
        "seed": finding.seed.0,
        "failingSeeds": finding.seeds.iter().map(|seed| seed.0).collect_vec(),
        "preventedBy": finding.is_studied.then(|| names(finding.cure.iter().flatten())),
        "reproducer": saved.file.to_string_lossy(),
        "faults": reproducer.faults(),
        "otherSeeds": {"tried": reproducer.seeds_tried, "failed": reproducer.other_seeds.len()},
    })
}
