//! Stand-ins for the commands that an operator runs in its pods. Each succeeds, and prints nothing.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use shakedown_core::history::History;

use super::project::Sample;

/// Each that is added costs a run.
const MOST: usize = 12;

/// For a label and its value, the programs.
#[derive(Default)]
pub struct StandIns(BTreeMap<(String, String), BTreeSet<String>>);

impl StandIns {
    /// Gives whether the run had a command that is now answered.
    pub fn learn(&mut self, history: &History, sample: &Sample) -> bool {
        let naming_label = |pod: &str| {
            let is_it = |object: &&Value| object["kind"] == "Pod" && object["metadata"]["name"] == pod;
            let labels =
                history.changes.iter().map(|change| &change.object).find(is_it)?["metadata"]["labels"].as_object()?;
            let naming = labels.iter().find(|(_, value)| **value == sample.object["metadata"]["name"]);
            let (key, value) = naming.or_else(|| labels.iter().next())?;
            Some((key.clone(), value.as_str()?.into()))
        };
        let before = self.count();
        for (pod, program) in history.unanswered_commands.iter().filter(|_| before < MOST) {
            if let Some(label) = naming_label(pod) {
                self.0.entry(label).or_default().insert(program.clone());
            }
        }
        self.count() > before
    }

    fn count(&self) -> usize {
        self.0.values().map(BTreeSet::len).sum()
    }

    /// The value of `pods`.
    pub fn keys(&self) -> Option<Value> {
        let entries = self.0.iter().map(|((key, value), programs)| {
            json!({"selector": {key: value}, "exec": Value::from_iter(programs.iter().map(|one| json!({"command": [one]})))})
        });
        (!self.0.is_empty()).then(|| entries.collect())
    }
}
