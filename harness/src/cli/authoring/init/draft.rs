//! Watches an operator with no faults, and writes a scenario from what it did.

use std::{path::Path, sync::Arc, time::Duration};

use itertools::Itertools;
use serde_json::{Map, Value, json};
use shakedown_core::{
    checks::Verdict, history::StepOutcome, moment::Moment, parse::yaml::flow, registry::Registry, scenario::Document,
};
use shakedown_engine::runner::{Launch, Run};
use tokio_util::sync::CancellationToken;

use super::{
    edits::{Edit, Effect},
    observation::{KINDS, Objects},
    project::Project,
};
use crate::{
    cli::say,
    session::{Result, bad_input, broken},
};

/// By then the operator has had time to make its objects.
const EDITED_AT: Duration = Duration::from_secs(90);
/// The conditions that a resource has when it serves.
const READY: [&str; 3] = ["Ready", "Available", "Healthy"];

pub struct Draft<'a> {
    project: &'a Project,
    /// Where the scenario is to be.
    file: &'a Path,
    registry: &'a Arc<Registry>,
    stop: &'a CancellationToken,
    /// What is known so far.
    keys: Map<String, Value>,
    /// The sample, as a step names it.
    resource: String,
    namespace: &'a str,
}

/// A line of a list, and the comment above it.
type Entry = (String, Value);

impl<'a> Draft<'a> {
    /// `root` is the repository's, from the working folder.
    pub fn new(
        project: &'a Project,
        root: &Path,
        file: &'a Path,
        registry: &'a Arc<Registry>,
        stop: &'a CancellationToken,
    ) -> Self {
        let (sample, text) = (&project.sample.object, |value: &'a Value| value.as_str().unwrap_or_default());
        let (kind, name) = (text(&sample["kind"]), text(&sample["metadata"]["name"]));
        let manifests =
            project.manifests.iter().chain([&project.sample.file]).unique().map(|path| from_scenarios(path));
        let keys = [
            ("version", json!(1)),
            ("name", json!(kind.to_lowercase())),
            ("nodes", json!(5)),
            ("timings", json!("quick")),
            ("manifests", manifests.collect()),
            // Most exit when they lose their lease.
            (
                "operator",
                json!({"command": [root.join(&project.program).to_string_lossy()], "mayExit": true, "passInterval": "30s"}),
            ),
            ("duration", json!("4m")),
            ("settle", json!("6m")),
        ];
        let (keys, namespace) =
            (keys.map(|(key, value)| (key.into(), value)), sample["metadata"]["namespace"].as_str());
        let resource = format!("{kind}/{name}");
        Self {
            project,
            file,
            registry,
            stop,
            keys: keys.into_iter().collect(),
            resource,
            namespace: namespace.unwrap_or("default"),
        }
    }

    /// `None` if it is interrupted.
    pub fn write(mut self) -> Result<Option<String>> {
        let Some(first) = self.run(None)? else { return Ok(None) };
        let objects = Objects::at_the_end(&first.history, self.namespace);
        let troubles = first.findings.violations.iter().map(|one| &one.message).chain(&first.findings.doubts);
        troubles.for_each(|trouble| say(format_args!("warning: with no fault, {trouble}")));
        if let Some(place) = first.history.program.unanswered().next() {
            say(format_args!(
                "warning: nothing answered the operator at {place}. To run its servers, add `containers`"
            ));
        }
        if objects.of("Lease").next().is_none() {
            self.keys["operator"].as_object_mut().into_iter().for_each(|keys| _ = keys.remove("mayExit"));
        }
        match objects.members() {
            Some((set, size)) => {
                let mut store = json!({"statefulSet": set, "replicas": size, "resource": self.resource});
                objects.service_of(set).into_iter().for_each(|service| store["service"] = service.into());
                (self.namespace != "default").then(|| store["namespace"] = self.namespace.into());
                self.keys
                    .extend([("systems".into(), json!({"store": store})), ("nodes".into(), json!((size + 2).max(5)))]);
            }
            None => say(
                "warning: the operator made no StatefulSet, so no data is checked. If it has members, name them in `systems.store.pods`",
            ),
        }
        let kind = self.project.sample.object["kind"].as_str().unwrap_or_default();
        let stored = objects.of(kind).find(|(name, _)| self.project.sample.object["metadata"]["name"] == *name);
        let stored = stored.map_or(&self.project.sample.object, |(_, stored)| stored);
        let conditions = stored["status"]["conditions"].as_array().into_iter().flatten();
        let ready = conditions
            .filter(|one| one["status"] == "True")
            .find_map(|one| READY.into_iter().find(|name| one["type"] == *name));
        let mut assertions = Vec::from_iter(
            ready.map(|name| ("It was so with no faults.".into(), json!({"object": self.resource, "condition": name}))),
        );

        let mut actions = Vec::new();
        // An edit cannot be told to fail if the run does without it.
        for edit in Edit::candidates(stored).into_iter().filter(|_| first.findings.violations.is_empty()) {
            let Some(run) = self.run(Some(edit.action(&self.resource, &edit.to)))? else { return Ok(None) };
            self.learn(&edit, &run, &mut actions, &mut assertions);
        }
        let again =
            json!([{"delete": {"object": self.resource}}, {"apply": from_scenarios(&self.project.sample.file)}]);
        actions.push(("It is deleted, and made again.".into(), again));
        Ok(Some(self.text(&actions, &assertions)))
    }

    fn run(&self, action: Option<Value>) -> Result<Option<Run>> {
        let mut keys = self.keys.clone();
        let timed = |mut step: Value| {
            step["at"] = format!("{}s", EDITED_AT.as_secs()).into();
            json!([step])
        };
        keys.extend(action.map(|action| ("steps".into(), timed(action))));
        let mut scenario =
            Document::as_if_at(self.file, keys, self.registry).vet().map_err(|error| bad_input([error]))?;
        let kinds = KINDS.into_iter().chain(self.project.sample.object["kind"].as_str());
        scenario.recorded_kinds = kinds.flat_map(|kind| scenario.context.kinds.named(kind)).collect();
        let outcome = Launch::unwatched(self.stop).run(&scenario).outcome.transpose();
        outcome.map_err(|error| if error.is_bad_input() { bad_input([error]) } else { broken(error) })
    }

    fn learn(&mut self, edit: &Edit, run: &Run, actions: &mut Vec<Entry>, assertions: &mut Vec<Entry>) {
        let (history, field) = (&run.history, edit.field());
        let before = Objects::at(history, Moment(EDITED_AT - Duration::from_secs(1)), self.namespace);
        let effect = edit.effect(&before, &Objects::at_the_end(history, self.namespace));
        let is_taken = history.steps.iter().all(|step| matches!(step.fate, StepOutcome::TookHold(_)));
        let seen = match (run.findings.violations.first(), effect.in_words()) {
            _ if !is_taken => return say(format_args!("{field} is left out: the cluster refused {}", flow(&edit.to))),
            (Some(violation), _) => format!("fails {} with no fault", violation.reason.check),
            (None, Some(seen)) => seen,
            (None, None) => return say(format_args!("{field} is left out: {} changed nothing", flow(&edit.to))),
        };
        say(format_args!("{field} {seen}"));
        let [there, back] = [&edit.to, &edit.from].map(|value| edit.action(&self.resource, value));
        actions.push((format!("{field} {seen}."), there.clone()));
        // No volume can shrink.
        if !effect.grows_volumes && run.findings.verdict() != Verdict::Fail {
            actions.push(("The same, taken back.".into(), json!([there, back])));
        }
        let Effect { restarts, config_maps, copies, .. } = effect;
        if let (true, [name], Some(systems)) = (restarts, &config_maps[..], self.keys.get_mut("systems")) {
            systems["store"]["configMap"] = name.as_str().into();
        }
        assertions.extend(copies.into_iter().map(|(object, own)| {
            (
                format!("It followed {field}."),
                json!({"object": object, "field": own, "is": {"object": self.resource, "field": field}}),
            )
        }));
    }

    fn text(&self, actions: &[Entry], assertions: &[Entry]) -> String {
        let line = |key: &str| self.keys.get(key).map(|value| format!("{key}: {}\n", flow(value))).unwrap_or_default();
        let list = |indent: &str, entries: &[Entry]| -> String {
            let entry =
                |(comment, value): &Entry| format!("{indent}# {}\n{indent}- {}\n", comment.escape_debug(), flow(value));
            entries.iter().map(entry).collect()
        };
        let store = self.keys.get("systems").map(|systems| {
            format!(
                "systems:\n  # Its pods count as a replicated store, which clients write to.\n  store: {}\n",
                flow(&systems["store"])
            )
        });
        let assertions = (!assertions.is_empty()).then(|| format!("assert:\n{}", list("  ", assertions)));
        [
            "#\n# Written from runs with no faults. `shakedown explore` searches it.\n".into(),
            ["version", "name", "nodes", "timings", "manifests", "operator"].map(line).concat(),
            store.unwrap_or_default(),
            "chaos:\n  count: 4  # Up to so many faults in a run, of the usual kinds.\n  users:\n    actions:\n".into(),
            list("      ", actions),
            ["duration", "settle"].map(line).concat(),
            assertions.unwrap_or_default(),
        ]
        .concat()
    }
}

fn from_scenarios(path: &Path) -> Value {
    Path::new("..").join(path).to_string_lossy().into()
}
