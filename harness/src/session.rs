//! What the command line and the library both do around their runs.

use std::{
    fmt::Display,
    path::{Path, PathBuf},
    sync::Arc,
};

use itertools::Itertools;
use shakedown_core::{
    backend::{Image, ImageRole, Images},
    scenario::{Provider, Scenario},
    text::Plain,
};
use shakedown_engine::{chaos::ScenarioGenerator, search};
use shakedown_ports::Seed;
use shakedown_report::{results::Repetitions, status::Status};
use shakedown_sandbox::interpose::{self, Variables};
use tokio_util::sync::CancellationToken;

/// Each with the file that it is from.
pub type Scenarios = Vec<(PathBuf, Scenario)>;
pub type Result<T, E = CommandError> = std::result::Result<T, E>;

/// Why a command ended early.
pub struct CommandError {
    pub status: Status,
    pub messages: Vec<String>,
}

pub fn bad_input(errors: impl IntoIterator<Item: Display>) -> CommandError {
    CommandError { status: Status::BadInput, messages: errors.into_iter().map(|error| error.to_string()).collect() }
}

pub fn broken(error: impl Display) -> CommandError {
    CommandError { status: Status::Broken, messages: vec![error.to_string()] }
}

/// With these, `Client::try_default` and `Config::infer` fail, so that an operator under test cannot reach the user's
/// own cluster. No file can have that name, and an error that quotes it explains itself.
const NO_CLUSTER: Variables = &[
    c"KUBECONFIG=/dev/null/Shakedown hides your own cluster: use the client in the operator's Environment",
    c"KUBERNETES_SERVICE_HOST",
    c"KUBERNETES_SERVICE_PORT",
];

/// Hides the user's own cluster from the whole process while it does `work`. Only one such call goes on at a time.
pub fn hide_cluster_from_process<T>(work: impl FnOnce() -> T) -> T {
    let entries = NO_CLUSTER.iter().filter_map(|entry| entry.to_str().ok());
    let pairs = entries.map(|entry| entry.split_once('=').map_or((entry, None), |(name, value)| (name, Some(value))));
    temp_env::with_vars(pairs.collect_vec(), work)
}

/// Hides it only from `work`, and from the threads and subprocesses that it starts, where the system allows that.
pub fn hide_cluster_from_thread<T>(work: impl FnOnce() -> T) -> T {
    if interpose::is_supported() {
        interpose::with_variables(NO_CLUSTER, work)
    } else {
        hide_cluster_from_process(work)
    }
}

/// Gathers each scenario's objection, if any has one.
fn reject_any(scenarios: &Scenarios, objection: impl Fn(&Scenario) -> Option<String>) -> Result<()> {
    let errors =
        scenarios.iter().filter_map(|(path, scenario)| Some(located(path, &objection(scenario)?))).collect_vec();
    if errors.is_empty() { Ok(()) } else { Err(bad_input(errors)) }
}

fn located(path: &Path, text: &str) -> String {
    if path.as_os_str().is_empty() { text.into() } else { format!("{}: {text}", Plain(&path.to_string_lossy())) }
}

/// For what needs a seed to give the same run again.
pub fn require_determinism(scenarios: &Scenarios) -> Result<()> {
    reject_any(scenarios, |scenario| Some(format!("{}, so no run of it can be replayed", scenario.why_real_clock()?)))
}

/// Makes each scenario's random choices, by `seed` or else by its own.
pub fn generate(scenarios: Scenarios, seed: Option<Seed>, stop: &CancellationToken) -> Result<Scenarios> {
    let one =
        |(path, scenario): (PathBuf, _)| Ok((path.clone(), generate_many(&path, &scenario, seed, 1, stop)?.remove(0)));
    scenarios.into_iter().map(one).collect()
}

/// Under so many seeds, counted from `first` or else from its own.
fn generate_many(
    path: &Path,
    scenario: &Scenario,
    first: Option<Seed>,
    count: u64,
    stop: &CancellationToken,
) -> Result<Vec<Scenario>> {
    let (generator, Seed(first)) = (ScenarioGenerator::new(scenario, stop), first.unwrap_or(scenario.seed));
    let generated = (0..count).map(|step| generator.deal(Seed(first.wrapping_add(step)), stop));
    generated.try_collect().map_err(|error| bad_input([located(path, &error.to_string())]))
}

/// Runs so many seeds of each scenario twice. `None` if it is stopped first.
pub fn repeat(
    scenarios: &Scenarios,
    first: Option<Seed>,
    seeds: u64,
    stop: &CancellationToken,
) -> Result<Option<Repetitions>> {
    require_determinism(scenarios)?;
    let mut all = Repetitions::default();
    for (path, scenario) in scenarios {
        let Some(outcome) = search::repeat(&generate_many(path, scenario, first, seeds, stop)?, stop) else {
            return Ok(None);
        };
        let failed =
            |error| CommandError { status: Status::from(&error), ..broken(format!("{}: {error}", scenario.name)) };
        all.0.push((scenario.name.clone(), outcome.map_err(failed)?));
    }
    Ok(Some(all))
}

/// Reads `NAME=IMAGE`.
pub fn parse_override(text: &str) -> Result<(String, Image), String> {
    let (name, image) = text.split_once('=').ok_or("write it as minio=IMAGE")?;
    Ok((name.into(), image.parse::<Image>().map_err(|error| error.to_string())?))
}

/// The images that a user replaces on kind. `overrides` go by the name of a system's image, or of one under `images`.
pub fn images(scenarios: &Scenarios, node: Option<Image>, overrides: &[(String, Image)]) -> Result<Images> {
    let systems = scenarios.iter().take(1).flat_map(|(_, scenario)| &scenario.context.registry.systems);
    let own = scenarios.iter().flat_map(|(_, scenario)| &scenario.images).map(ImageRole::of_user);
    let roles = systems.filter_map(|system| system.image).chain(own).collect_vec();
    let mut images = Images(node.into_iter().map(|image| (ImageRole::NODE, image)).collect());
    for (name, image) in overrides {
        let role = roles.iter().find(|role| role.name == name).ok_or_else(|| {
            let known = roles.iter().map(|role| role.flag()).join(", ");
            bad_input([format!("no system or image is called {name:?}: write {known}")])
        })?;
        images.0.insert(*role, image.clone());
    }
    Ok(images)
}

/// Nothing is made until the first run.
#[cfg(feature = "kind")]
pub fn provider(scenarios: &Scenarios, images: Images, keep: bool) -> Result<Arc<dyn Provider>> {
    reject_any(scenarios, Scenario::why_not_on_kind)?;
    Ok(Arc::new(shakedown_kind::KindProvider::new(images, keep, scenarios.iter().map(|(_, scenario)| scenario))))
}

#[cfg(not(feature = "kind"))]
pub fn provider(_: &Scenarios, _: Images, _: bool) -> Result<Arc<dyn Provider>> {
    Err(bad_input(["this build has no kind back end: turn on shakedown's feature `kind`"]))
}
