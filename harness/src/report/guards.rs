//! The list of guards, and what shows that each is needed.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use shakedown_operator::{GuardName, routines};

use super::{Plain, json, text::replay};
use crate::search::Proof;

pub enum GuardList {
    Plain,
    Verified(BTreeMap<GuardName, Proof>),
}

impl GuardList {
    pub fn unproven(&self) -> Vec<GuardName> {
        let Self::Verified(proofs) = self else { return Vec::new() };
        GuardName::all().filter(|guard| !proofs.contains_key(guard)).collect()
    }

    pub fn text(&self) -> String {
        let width = GuardName::all().map(|guard| guard.to_string().len()).max().unwrap_or_default();
        let mut lines = Vec::new();
        for routine in routines() {
            lines.push(routine.name.into());
            for guard in routine.guards {
                let about = match self {
                    Self::Plain => guard.purpose().into(),
                    Self::Verified(proofs) => proofs.get(&guard).map_or("NOT SHOWN TO BE NEEDED".into(), |proof| {
                        let reason = proof.violation.reason;
                        format!("without it, {} violates {} ({})", proof.path.display(), reason.check, reason.code)
                    }),
                };
                lines.push(format!("  {:width$}  {}", guard.to_string(), Plain(&about)));
            }
        }
        if let Self::Verified(proofs) = self {
            lines.push(format!("{} of {} guards are shown to be needed", proofs.len(), GuardName::all().count()));
        }
        lines.join("\n")
    }

    pub fn json(&self) -> String {
        let guards = routines().into_iter().flat_map(|it| it.guards.into_iter().map(move |guard| (it.name, guard)));
        let entry = |(routine, guard): (_, GuardName)| {
            let mut entry = json!({"name": guard.to_string(), "routine": routine, "purpose": guard.purpose()});
            if let Self::Verified(proofs) = self {
                entry["proof"] = proofs.get(&guard).map_or(Value::Null, |Proof { path, scenario, violation }| {
                    json!({
                        "scenario": scenario.name,
                        "path": path.to_string_lossy(),
                        "violation": json::violation(violation),
                        "replay": replay(path, scenario),
                    })
                });
            }
            entry
        };
        format!("{:#}", json!({"version": json::VERSION, "guards": guards.map(entry).collect::<Vec<_>>()}))
    }
}
