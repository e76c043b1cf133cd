//! Watches what edits do with no faults, and writes a scenario from that.

use std::{collections::VecDeque, num::NonZeroUsize, panic::resume_unwind, thread, time::Duration};

use serde_json::{Map, Value, json};
use shakedown_core::{
    checks::{SAME_END_STATE, Verdict},
    history::StepOutcome,
    moment::Moment,
    parse::{Span, yaml::flow},
    scenario::Scenario,
    text::{Plain, brief},
};
use shakedown_engine::runner::Run;

use super::{
    edits::{Edit, Purpose},
    effect,
    observation::Objects,
    project::Sample,
    setup::{Player, Setup},
    stand_ins::StandIns,
};
use crate::{
    cli::say,
    session::{Result, bad_input},
};

/// By then the operator has had time to make its objects.
const EDITED_AT: Duration = Duration::from_secs(120);
const TAKEN_BACK_AT: Duration = Duration::from_secs(180);

/// The keys that come first in the file.
const ORDER: [&str; 8] = ["version", "name", "nodes", "timings", "duration", "settle", "manifests", "operator"];

/// A line of a list, and the comment above it.
type Entry = (String, Value);

pub struct Draft<'a> {
    player: &'a Player<'a>,
    sample: &'a Sample,
    /// What is known so far.
    keys: Map<String, Value>,
    /// The sample, as a step names it.
    resource: Value,
    stand_ins: StandIns,
    actions: Vec<Entry>,
}

fn warn(text: impl std::fmt::Display) {
    say(format_args!("warning: {}", Plain(&brief(&text.to_string()))));
}

impl<'a> Draft<'a> {
    /// `None` if it is interrupted.
    pub fn write(Setup { sample, keys, run }: Setup<'a>, player: &'a Player<'a>) -> Result<Option<String>> {
        let (kind, name, namespace) = (&sample.object["kind"], &sample.object["metadata"]["name"], sample.namespace());
        let short = format!("{}/{}", kind.as_str().unwrap_or_default(), name.as_str().unwrap_or_default());
        let resource = if namespace == "default" {
            json!(short)
        } else {
            json!({"kind": kind, "name": name, "namespace": namespace})
        };
        let mut draft = Self { player, sample, keys, resource, stand_ins: StandIns::default(), actions: Vec::new() };
        let objects = Objects::at_the_end(&run.history, namespace);
        draft.describe(&objects, &short);
        draft.stand_ins.learn(&run.history, sample);

        let (mut scenario, plain) = loop {
            let scenario = draft.scenario()?;
            let Some(run) = player.run(&scenario) else { return Ok(None) };
            let run = run.map_err(|why| bad_input([why]))?;
            if !draft.stand_ins.learn(&run.history, sample) {
                break (scenario, run);
            }
        };
        let Run { history, findings, .. } = &plain;
        let troubles = findings.violations.iter().map(|one| &one.message).chain(&findings.doubts);
        troubles.take(3).for_each(|trouble| warn(format_args!("with no fault, {trouble}")));
        for place in history.program.unanswered().take(3) {
            warn(format_args!(
                "nothing answered the operator at {place}. To run its servers, give `containers` to --with"
            ));
        }
        let stored = objects.0.get(&short).unwrap_or(&sample.object);
        let mut edits = VecDeque::from(Edit::candidates(stored, schema_of(&scenario, &sample.object), objects.image()));
        while !edits.is_empty() {
            let jobs = thread::available_parallelism().map_or(1, NonZeroUsize::get);
            let some: Vec<_> = edits.drain(..jobs.min(edits.len())).collect();
            let Some(runs) = draft.probe_all(&scenario, &some) else { return Ok(None) };
            let learnt = runs.iter().flatten().filter(|run| draft.stand_ins.learn(&run.history, sample));
            if learnt.count() > 0 {
                scenario = draft.scenario()?;
                some.into_iter().rev().for_each(|edit| edits.push_front(edit));
                continue;
            }
            for (edit, run) in some.into_iter().zip(runs) {
                let members = run.as_ref().ok().and_then(|run| Self::members_before(&edit, run, &plain));
                match (run.and_then(|run| draft.seen_in(&edit, &run, &plain)), edit.second_try()) {
                    (Ok(seen), _) => draft.add(&edit, &seen, members),
                    (_, Some(next)) => edits.push_front(next),
                    (Err(why), _) => say(format_args!("{} is left out: {}", Plain(&edit.field()), Plain(&brief(&why)))),
                }
            }
        }
        let again = json!([{"delete": {"object": draft.resource}}, {"apply": sample.path()}]);
        draft.actions.push(("It is deleted, and made again.".into(), again));
        Ok(Some(draft.text()))
    }

    /// Fills in the members.
    fn describe(&mut self, objects: &Objects, resource: &str) {
        let by_set = objects.members().map(|(set, size)| {
            self.keys["nodes"] = (size + 2).max(5).into();
            let mut store = json!({"statefulSet": set, "replicas": size});
            objects.service_of(set).into_iter().for_each(|service| store["service"] = service.into());
            store
        });
        match by_set.or_else(|| Some(json!({"pods": {"labels": objects.member_labels(&self.sample.object)?}}))) {
            Some(mut store) => {
                store["resource"] = resource.into();
                (self.sample.namespace() != "default").then(|| store["namespace"] = self.sample.namespace().into());
                self.keys.insert("systems".into(), json!({"store": store}));
            }
            None => warn(
                "the operator made no members that Shakedown knows, so no data is checked. Name them in `systems.store.pods`",
            ),
        }
    }

    /// With the stand-ins and the user's own keys.
    fn all_keys(&self) -> Map<String, Value> {
        let mut keys = self.keys.clone();
        keys.extend(self.stand_ins.keys().map(|all| ("pods".into(), all)));
        self.player.with_own_keys(keys)
    }

    fn scenario(&self) -> Result<Scenario> {
        self.player.read(self.all_keys()).map_err(|why| bad_input([why]))
    }

    /// They run at once. `None` if it is interrupted.
    fn probe_all(&self, first: &Scenario, edits: &[Edit]) -> Option<Vec<Result<Run, String>>> {
        thread::scope(|scope| {
            let probes: Vec<_> = edits.iter().map(|edit| scope.spawn(|| self.probe(first, edit))).collect();
            probes.into_iter().map(|probe| probe.join().unwrap_or_else(|panic| resume_unwind(panic))).collect()
        })
    }

    /// It shares the first scenario's files and references. `None` if it is interrupted.
    fn probe(&self, first: &Scenario, edit: &Edit) -> Option<Result<Run, String>> {
        let back = (edit.purpose == Purpose::TooMuch).then(|| (TAKEN_BACK_AT, edit.back(&self.resource)));
        let timed = |(at, mut step): (Duration, Value)| {
            step["at"] = json!(Span(at));
            step
        };
        let mut document = first.document();
        let added = [(EDITED_AT, edit.there(&self.resource))].into_iter().chain(back).map(timed);
        document.set_steps(document.steps().iter().cloned().chain(added).collect());
        document.read().map_or_else(|error| Some(Err(error.to_string())), |scenario| self.player.run(&scenario))
    }

    /// What the edit did, or why it is of no use.
    fn seen_in(&self, edit: &Edit, Run { history, findings, .. }: &Run, plain: &Run) -> Result<String, String> {
        let until = if edit.purpose == Purpose::TooMuch { TAKEN_BACK_AT } else { Duration::MAX };
        let effect_in = |history| {
            let objects = |at: Duration| Objects::at(history, Moment(at), self.sample.namespace());
            effect::between(&objects(EDITED_AT - Duration::from_secs(1)), &objects(until))
        };
        // The operator may still be setting things up.
        let (effect, unedited) = (effect_in(history), plain.findings.verdict());
        let effect = effect.filter(|effect| effect_in(&plain.history).as_ref() != Some(effect));
        if let Some(why) = history
            .steps
            .iter()
            .find_map(|step| if let StepOutcome::NoEffect(why) = &step.fate { Some(why) } else { None })
        {
            return Err(why.clone());
        }
        let is_guess = edit.from.is_null() || edit.purpose == Purpose::Config;
        match (findings.violations.first(), history.ending.stuck_pods.first(), effect) {
            (_, Some(pod), _) if edit.purpose != Purpose::TooMuch => Err(pod.to_string()),
            (Some(violation), ..)
                if unedited != Verdict::Fail && (!is_guess || violation.reason.check == SAME_END_STATE) =>
            {
                Ok(format!("fails {} with no fault", violation.reason.check))
            }
            (None, ..) if unedited == Verdict::Pass && findings.verdict() != unedited => {
                Err(findings.doubts.join("; "))
            }
            (.., effect) => effect.ok_or_else(|| "it changed nothing".into()),
        }
    }

    /// How many members the store had, if the edit gave it more.
    fn members_before(edit: &Edit, run: &Run, plain: &Run) -> Option<usize> {
        let members = |run: &Run| Some(run.history.membership_changes.values().next()?.last()?.members);
        members(plain).filter(|before| edit.purpose == Purpose::Scale && members(run) > Some(*before))
    }

    fn add(&mut self, edit: &Edit, seen: &str, members: Option<usize>) {
        let (field, [there, mut back]) = (edit.field(), [edit.there(&self.resource), edit.back(&self.resource)]);
        members.into_iter().for_each(|members| back["patch"]["members"] = members.into());
        say(format_args!("{} {}", Plain(&field), Plain(seen)));
        if edit.purpose == Purpose::TooMuch {
            return self.actions.push((format!("{field} asks for too much, and is taken back."), json!([there, back])));
        }
        self.actions.push((format!("{field} {seen}."), there.clone()));
        // No volume can shrink, and few databases go back to an older release.
        if ![Purpose::Storage, Purpose::Release, Purpose::Resources].contains(&edit.purpose) {
            self.actions.push(("The same, taken back.".into(), json!([there, back])));
        }
    }

    fn text(&self) -> String {
        let comment = |key: &str| match key {
            "systems" => "# Its pods count as a replicated store, which clients write to.\n",
            "pods" if self.stand_ins.keys().is_some() => "# Stand-ins for what the operator runs in its pods.\n",
            _ => "",
        };
        let mut keys = Vec::from_iter(self.all_keys());
        keys.sort_by_key(|(key, _)| ORDER.iter().position(|known| known == key).unwrap_or(ORDER.len()));
        let lines = keys.iter().map(|(key, value)| format!("{}{key}: {}\n", comment(key), flow(value)));
        let entries =
            self.actions.iter().map(|(said, value)| format!("      # {}\n      - {}\n", Plain(said), flow(value)));
        [
            "#\n# Written from runs with no faults. `shakedown explore` searches it.\n".into(),
            lines.collect::<String>(),
            "chaos:\n  count: 3  # Up to so many faults in a run, of the usual kinds.\n  users:\n    actions:\n".into(),
            entries.collect(),
        ]
        .concat()
    }
}

/// That of the sample's version. Null if its CRD has none.
fn schema_of<'a>(scenario: &'a Scenario, sample: &Value) -> &'a Value {
    let crds = scenario
        .manifests
        .iter()
        .map(|manifest| &manifest.object["spec"])
        .filter(|crd| crd["names"]["kind"] == sample["kind"]);
    let mut versions =
        crds.flat_map(|crd| crd["versions"].as_array().into_iter().flatten().map(move |version| (crd, version)));
    let in_full =
        |crd: &Value, version: &Value| Some(format!("{}/{}", crd["group"].as_str()?, version["name"].as_str()?));
    let own = versions.find(|(crd, version)| in_full(crd, version).as_deref() == sample["apiVersion"].as_str());
    own.map_or(&Value::Null, |(_, version)| &version["schema"]["openAPIV3Schema"])
}
