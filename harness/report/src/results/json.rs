//! The JSON report. Programs depend on it, so keys may be added but never changed or removed.

use std::path::Path;

use itertools::Itertools;
use serde_json::{Value, json};
use shakedown_core::{
    checks::{Outage, Violation},
    moment::Moment,
};

use super::Report;

pub const VERSION: u32 = 1;

pub fn run_json(report: &Report) -> Value {
    let Report { scenario, findings, .. } = report;
    let lost = findings.lost.iter().map(|lost| {
        json!({
            "system": lost.system.as_str(),
            "key": lost.key.0,
            "reason": lost.reason.code,
            "acknowledgedAtSeconds": seconds(lost.acknowledged),
        })
    });
    json!({
        "scenario": scenario.name,
        "path": path_json(&report.path),
        "replay": report.replay(),
        "backend": report.backend.to_string(),
        "standIns": report.stand_ins(),
        "deterministic": report.is_deterministic(),
        "notDeterministicBecause": report.why_not_deterministic(),
        "missingRules": report.program.access.missing,
        "unanswered": report.program.unanswered().collect_vec(),
        "seed": scenario.seed.0,
        "policy": scenario.policy.name.to_string(),
        "without": names(&scenario.policy.without),
        "verdict": report.verdict().to_string(),
        "asExpected": report.is_as_expected(),
        "violations": findings.violations.iter().map(violation).collect_vec(),
        "excused": findings.excused.iter().map(violation).collect_vec(),
        "doubts": findings.doubts,
        "checks": names(findings.applied.iter().map(|(check, _)| check)),
        "outages": findings.outages.iter().map(outage).collect_vec(),
        "stuckPods": report.stuck_pods.iter().map(|pod| json!({"pod": pod.name, "cause": pod.why})).collect_vec(),
        "writes": {"acknowledged": report.acknowledged, "lost": findings.lost.len()},
        "lostWrites": lost.collect_vec(),
        "faultsInjected": report.faults_injected,
        "operatorActions": report.operator_actions,
        "convergedAtSeconds": report.converged.map(seconds),
        "simulatedSeconds": seconds(report.ended),
        "traceHash": report.trace.to_string(),
    })
}

fn outage(outage: &Outage) -> Value {
    json!({
        "system": outage.system.as_str(),
        "atSeconds": seconds(outage.time.start),
        "seconds": seconds(Moment(outage.length())),
        "askedFor": outage.was_asked_for,
    })
}

pub fn violation(violation: &Violation) -> Value {
    json!({
        "check": violation.reason.check.to_string(),
        "reason": violation.reason.code,
        "atSeconds": seconds(violation.at),
        "message": violation.message,
    })
}

/// A scenario that the library was given as text has none.
pub fn path_json(path: &Path) -> Value {
    json!(Some(path.to_string_lossy()).filter(|path| !path.is_empty()))
}

pub fn seconds(moment: Moment) -> f64 {
    moment.0.as_millis() as f64 / 1000.0
}

pub fn names(items: impl IntoIterator<Item: ToString>) -> Vec<String> {
    items.into_iter().map(|item| item.to_string()).collect()
}
