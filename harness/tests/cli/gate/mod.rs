//! Baselines, shards and merges.

mod baseline;
mod shards;

use super::*;

impl Folder {
    /// `line` is a command's words.
    fn does(&self, line: &str) -> Outcome {
        let words: Vec<_> = line.split(' ').collect();
        self.shakedown(words[0], &words[1..]).output().unwrap().into()
    }

    fn text(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn edit(&self, name: &str, change: impl FnOnce(&mut Value)) {
        let mut value = serde_json::from_str(&self.text(name)).unwrap();
        change(&mut value);
        self.write(name, &value.to_string());
    }
}

/// With no fault it passes. Without `resume-resize`, a crash at the wrong write leaves it resizing for ever.
const RESIZE: &str = "timings: quick\nduration: 30s\nsettle: 40s\nsystems: {mariadb: {replicas: 1}}
steps:\n  - {at: 5s, change: {mariadb: {size: 2Gi}}}\n";
const CHAOS: &str = "chaos: {count: 3, faults: [crashOperator, failApi]}";

/// It fails under every seed, with `converges/status-untrue`.
const EPHEMERAL: &str = "timings: quick\nduration: 5s\nsettle: 10s\noperator: {without: [skip-ephemeral]}\nsystems: {mariadb: {ephemeral: true, replicas: 1}}\n";
