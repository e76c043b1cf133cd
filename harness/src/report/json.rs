//! The JSON report. Programs depend on it, so keys may be added but never changed or removed.

use std::path::Path;

use serde_json::{Value, json};

use super::Report;
use crate::{
    checks::{Outage, Violation},
    history::Moment,
};

pub const VERSION: u32 = 1;

pub fn runs(reports: &[Report]) -> String {
    format!("{:#}", json!({"version": VERSION, "runs": reports.iter().map(run).collect::<Vec<_>>()}))
}

pub fn run(report: &Report) -> Value {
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
        "path": path(&report.path),
        "replay": report.replay(),
        "backend": report.backend.to_string(),
        "standIns": report.stand_ins(),
        "deterministic": report.is_deterministic(),
        "notDeterministicBecause": report.why_not_deterministic(),
        "unanswered": report.program.unanswered().collect::<Vec<_>>(),
        "seed": scenario.seed.0,
        "policy": scenario.policy.name.to_string(),
        "without": scenario.policy.without.iter().map(ToString::to_string).collect::<Vec<_>>(),
        "verdict": report.verdict().to_string(),
        "asExpected": report.is_as_expected(),
        "violations": findings.violations.iter().map(violation).collect::<Vec<_>>(),
        "excused": findings.excused.iter().map(violation).collect::<Vec<_>>(),
        "doubts": findings.doubts,
        "checks": findings.applied.iter().map(|(check, _)| check.to_string()).collect::<Vec<_>>(),
        "outages": findings.outages.iter().map(outage).collect::<Vec<_>>(),
        "stuckPods": report.stuck_pods.iter().map(|pod| json!({"pod": pod.name, "cause": pod.why})).collect::<Vec<_>>(),
        "writes": {"acknowledged": report.acknowledged, "lost": findings.lost.len()},
        "lostWrites": lost.collect::<Vec<_>>(),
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
pub fn path(path: &Path) -> Value {
    json!(Some(path.to_string_lossy()).filter(|path| !path.is_empty()))
}

pub fn seconds(moment: Moment) -> f64 {
    moment.0.as_millis() as f64 / 1000.0
}
