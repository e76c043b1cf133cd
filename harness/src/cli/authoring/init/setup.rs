//! Finds an install and a sample with which the operator gets to work.

use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
    sync::Arc,
};

use itertools::Itertools;
use serde_json::{Map, Value, json};
use shakedown_core::{
    parse::yaml::File,
    registry::Registry,
    scenario::{Document, Scenario},
    text::Plain,
};
use shakedown_engine::runner::{Launch, Run};
use tempfile::NamedTempFile;
use tokio_util::sync::CancellationToken;

use super::{
    install::Install,
    observation::{Objects, leaves},
    project::{Project, Sample},
};
use crate::{
    cli::say,
    session::{Result, bad_input, broken},
};

/// Hidden, so that it is taken for no scenario.
const RENDERED: &str = ".install.yaml";

/// Runs scenarios as if they were in one file.
pub struct Player<'a> {
    pub file: &'a Path,
    pub registry: &'a Arc<Registry>,
    pub stop: &'a CancellationToken,
    pub own_keys: Map<String, Value>,
}

pub fn read_keys(path: &Path) -> Result<Map<String, Value>> {
    let bytes = fs::read(path).map_err(|error| bad_input([format!("cannot read {}: {error}", path.display())]))?;
    let file = File::parse(path, &bytes).map_err(|error| bad_input([error]))?;
    match &Vec::from_iter(file.documents.iter().map(|node| node.value()))[..] {
        [Value::Object(keys)] if !keys.contains_key("chaos") => Ok(keys.clone()),
        _ => Err(bad_input([format!("{} must have one map of a scenario's keys, without `chaos`", path.display())])),
    }
}

impl Player<'_> {
    /// They come first in the lists that both have, and take the place of other values.
    pub fn with_own_keys(&self, keys: Map<String, Value>) -> Map<String, Value> {
        let mut all = keys;
        for (key, own) in &self.own_keys {
            match (all.entry(key).or_insert(Value::Null), own) {
                (Value::Array(found), Value::Array(own)) => _ = found.splice(..0, own.iter().cloned()),
                (found, own) => json_patch::merge(found, own),
            }
        }
        all
    }

    pub fn read(&self, keys: Map<String, Value>) -> Result<Scenario, String> {
        Document::as_if_at(self.file, keys, self.registry).vet().map_err(|error| error.to_string())
    }

    /// `None` if it is interrupted.
    pub fn run(&self, scenario: &Scenario) -> Option<Result<Run, String>> {
        Some(Launch::unwatched(self.stop).run(scenario).outcome?.map_err(|error| error.to_string()))
    }
}

/// A scenario with no faults, and how it went.
pub struct Setup<'a> {
    pub sample: &'a Sample,
    pub keys: Map<String, Value>,
    pub run: Run,
}

/// How far the operator got. The furthest comes last.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Progress {
    Dead,
    Idle,
    Stuck,
    Running,
}

impl Sample {
    pub fn namespace(&self) -> &str {
        self.object["metadata"]["namespace"].as_str().unwrap_or("default")
    }

    /// What it names, and a user's cluster would have.
    fn needs(&self) -> impl Iterator<Item = Value> {
        let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": self.namespace()}});
        let named = leaves(&self.object["spec"]).into_iter().filter_map(|(path, name)| {
            name.as_str().filter(|name| !["", "default", "standard"].contains(name))?;
            match &**path.last()? {
                "storageClass" | "storageClassName" => Some(json!({
                    "apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": {"name": name},
                    "provisioner": "rancher.io/local-path", "volumeBindingMode": "WaitForFirstConsumer",
                    "allowVolumeExpansion": true,
                })),
                "serviceAccountName" => Some(json!({
                    "apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": name, "namespace": self.namespace()},
                })),
                _ => None,
            }
        });
        (self.namespace() != "default").then_some(namespace).into_iter().chain(named)
    }

    pub fn path(&self) -> Value {
        from_scenarios(&self.file)
    }
}

/// The user may give only some of a store's keys, and the rest are not known yet.
fn without_systems(mut keys: Map<String, Value>) -> Map<String, Value> {
    keys.remove("systems");
    keys
}

fn from_scenarios(path: &Path) -> Value {
    Path::new("..").join(path).to_string_lossy().into()
}

impl Setup<'_> {
    /// With what is wrong, unless it is running.
    fn progress(&self) -> (Progress, String) {
        let Run { history, findings, .. } = &self.run;
        let objects = Objects::at_the_end(history, self.sample.namespace());
        let kind = &self.sample.object["kind"];
        let is_made = |object: &Value| {
            object["metadata"]["ownerReferences"].as_array().into_iter().flatten().any(|owner| owner["kind"] == *kind)
        };
        let has_workload =
            ["StatefulSet", "Deployment", "Pod"].iter().any(|kind| objects.of(kind).any(|(_, one)| is_made(one)));
        let last_words = || {
            history.timeline.iter().rfind(|event| event.text.to_lowercase().contains("error")).map(|event| &event.text)
        };
        match (findings.violations.first(), history.ending.stuck_pods.first()) {
            (Some(violation), _) if !has_workload => (Progress::Dead, violation.message.clone()),
            (_, Some(pod)) => (Progress::Stuck, pod.to_string()),
            _ if has_workload && objects.of("Pod").next().is_none() => (Progress::Stuck, "it has no pods".into()),
            _ if has_workload => (Progress::Running, String::new()),
            _ => {
                let why = last_words().or(findings.doubts.first()).map(|why| format!(" ({why})")).unwrap_or_default();
                (
                    if history.awaits_first_call { Progress::Dead } else { Progress::Idle },
                    format!("it made no workload{why}"),
                )
            }
        }
    }
}

fn keys_for(
    project: &Project,
    root: &Path,
    install: &[Value],
    subcommand: &[String],
    sample: &Sample,
) -> Map<String, Value> {
    let manifests = install.iter().cloned().chain(sample.needs()).chain([sample.path()]).unique();
    let program = Path::new(".").join(root).join(&project.program).components().collect::<PathBuf>();
    let program = program.strip_prefix(".").ok().filter(|rest| rest.components().count() > 1).unwrap_or(&program);
    let command: Value =
        [program.to_string_lossy().into_owned()].into_iter().chain(subcommand.iter().cloned()).collect();
    let keys = [
        ("version", json!(1)),
        ("name", json!(sample.object["kind"].as_str().unwrap_or_default().to_lowercase())),
        ("nodes", json!(5)),
        ("timings", json!("quick")),
        ("manifests", manifests.collect()),
        // Most exit when they lose their lease, or cannot start.
        ("operator", json!({"command": command, "mayExit": true, "passInterval": "20s"})),
        ("duration", json!("4m")),
        ("settle", json!("6m")),
    ];
    keys.into_iter().map(|(key, value)| (key.into(), value)).collect()
}

/// `root` is the repository's, from the working folder. `None` if it is interrupted.
pub fn find<'a>(project: &'a Project, root: &Path, player: &Player<'_>) -> Result<Option<Setup<'a>>> {
    let folder = player.file.parent().unwrap_or(player.file);
    let cannot = |error: std::io::Error| broken(format_args!("cannot write in {}: {error}", folder.display()));
    let (mut best, mut troubles) = (None::<(Progress, Setup<'a>, Option<Arc<NamedTempFile>>)>, Vec::new());
    'installs: for install in &project.installs {
        let (name, paths, rendered) = match install {
            Install::Files(files) => {
                (files[0].display().to_string(), files.iter().map(|path| from_scenarios(path)).collect(), None)
            }
            Install::Rendered { command, text } => {
                let mut file = tempfile::Builder::new().suffix(".yaml").tempfile_in(folder).map_err(cannot)?;
                write!(file, "# From `{command}`.\n{text}").map_err(cannot)?;
                let path = file.path().file_name().unwrap_or_default().to_string_lossy().into();
                (format!("`{command}`"), vec![path], Some(Arc::new(file)))
            }
        };
        let is_overridden = !project.subcommand.is_empty() && install.overrides_entry_point(root);
        let subcommand = if is_overridden { &[][..] } else { &project.subcommand };
        for sample in &project.samples {
            let (keys, attempt) =
                (keys_for(project, root, &paths, subcommand, sample), format!("{} with {name}", sample.file.display()));
            say(format_args!("trying {}", Plain(&attempt)));
            let Some(outcome) = player
                .read(without_systems(player.with_own_keys(keys.clone())))
                .map_or_else(|why| Some(Err(why)), |scenario| player.run(&scenario))
            else {
                return Ok(None);
            };
            let setup = outcome.map(|run| Setup { sample, keys, run });
            let (progress, why) = setup.as_ref().map_or_else(|why| (Progress::Idle, why.clone()), Setup::progress);
            let is_of_install =
                progress == Progress::Dead || (setup.is_err() && !why.contains(&*sample.file.to_string_lossy()));
            troubles.push(format!("{attempt}: {}", shakedown_core::text::brief(&why)));
            if let Some(setup) =
                setup.ok().filter(|_| progress >= Progress::Stuck && best.as_ref().is_none_or(|best| best.0 < progress))
            {
                best = Some((progress, setup, rendered.clone()));
            }
            match progress {
                Progress::Running => break 'installs,
                _ if is_of_install => break,
                _ => {}
            }
        }
    }
    let help = "the operator got to work with none of those: name others with --install, --sample and --program";
    let (_, mut setup, rendered) = best.ok_or_else(|| bad_input(troubles.into_iter().chain([help.into()])))?;
    if let Some(file) = rendered.and_then(Arc::into_inner) {
        let mut names =
            (1..).map(|number| if number == 1 { RENDERED.into() } else { format!(".install-{number}.yaml") });
        let name: String = names.find(|name| folder.join(name).symlink_metadata().is_err()).unwrap_or_default();
        file.persist_noclobber(folder.join(&name)).map_err(|error| cannot(error.error))?;
        setup.keys["manifests"][0] = name.into();
    }
    Ok(Some(setup))
}
