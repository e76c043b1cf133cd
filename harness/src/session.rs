//! What the command line and the library both do before anything runs.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use shakedown_ports::Seed;
use shakedown_sandbox::interpose::{self, Variables};
use tokio_util::sync::CancellationToken;

use crate::{
    backend::{Image, ImageRole, Images, Venue},
    chaos::Deck,
    extension::Extensions,
    report::Plain,
    scenario::{self, Diagnostic, Scenario},
    systems,
};

/// Everything that is wrong with the input.
pub type Refusal = Vec<String>;
/// Each with the file that it is from.
pub type Found = Vec<(PathBuf, Scenario)>;

/// With these, `Client::try_default` and `Config::infer` fail, so that an operator under test cannot reach the user's
/// own cluster. No file can have that name, and an error that quotes it explains itself.
const NO_CLUSTER: Variables = &[
    c"KUBECONFIG=/dev/null/Shakedown hides your own cluster: use the client in the operator's Environment",
    c"KUBERNETES_SERVICE_HOST",
    c"KUBERNETES_SERVICE_PORT",
];

/// Hides the user's own cluster from the whole process while it does `work`. Only one such call goes on at a time.
pub fn secluded<T>(work: impl FnOnce() -> T) -> T {
    let entries = NO_CLUSTER.iter().filter_map(|entry| entry.to_str().ok());
    let pairs = entries.map(|entry| entry.split_once('=').map_or((entry, None), |(name, value)| (name, Some(value))));
    temp_env::with_vars(pairs.collect::<Vec<_>>(), work)
}

/// Hides it only from `work`, and from the threads and subprocesses that it starts, where the system allows that.
pub fn secluded_thread<T>(work: impl FnOnce() -> T) -> T {
    if interpose::is_supported() { interpose::with_variables(NO_CLUSTER, work) } else { secluded(work) }
}

pub fn load(paths: &[PathBuf], extensions: &Arc<Extensions>) -> Result<Found, Refusal> {
    scenario::load(paths, extensions).map_err(refusal)
}

pub fn load_text(text: &str, extensions: &Arc<Extensions>) -> Result<Found, Refusal> {
    scenario::load_text(text.as_bytes(), extensions).map_err(refusal)
}

pub fn refusal(errors: Vec<Diagnostic>) -> Refusal {
    errors.iter().map(ToString::to_string).collect()
}

/// Gathers each scenario's objection, if any has one.
pub fn refuse(found: &Found, objection: impl Fn(&Scenario) -> Option<String>) -> Result<(), Refusal> {
    let all: Vec<_> = found.iter().filter_map(|(path, it)| Some(located(path, &objection(it)?))).collect();
    if all.is_empty() { Ok(()) } else { Err(all) }
}

fn located(path: &Path, text: &str) -> String {
    if path.as_os_str().is_empty() { text.into() } else { format!("{}: {text}", Plain(&path.to_string_lossy())) }
}

/// For what needs a seed to give the same run again.
pub fn require_determinism(found: &Found) -> Result<(), Refusal> {
    refuse(found, |scenario| Some(format!("{}, so no run of it can be replayed", scenario.why_real_clock()?)))
}

/// Each as `seed`, or else its own, deals it.
pub fn deal(found: Found, seed: Option<Seed>, stop: &CancellationToken) -> Result<Found, Refusal> {
    let one = |(path, scenario): (PathBuf, Scenario)| {
        let dealt = deal_many(&path, &scenario, seed, 1, stop)?;
        Ok(dealt.into_iter().map(|dealt| (path.clone(), dealt)).collect::<Found>())
    };
    Ok(found.into_iter().map(one).collect::<Result<Vec<_>, Refusal>>()?.concat())
}

/// Under so many seeds, counted from `first` or else from its own.
pub fn deal_many(
    path: &Path,
    scenario: &Scenario,
    first: Option<Seed>,
    count: u64,
    stop: &CancellationToken,
) -> Result<Vec<Scenario>, Refusal> {
    let (deck, Seed(first)) = (Deck::new(scenario, stop), first.unwrap_or(scenario.seed));
    let dealt = (0..count).map(|step| deck.deal(Seed(first.wrapping_add(step)), stop));
    dealt.collect::<Result<_, _>>().map_err(|error| vec![located(path, &error.to_string())])
}

/// What a user replaces on kind.
#[derive(Clone, Default)]
pub struct Replacements {
    pub node: Option<Image>,
    /// By the name of a system's image, or by that of one under a scenario's `images`.
    pub others: Vec<(String, Image)>,
}

/// Reads `NAME=IMAGE`.
pub fn replacement(text: &str) -> Result<(String, Image), String> {
    let (name, image) = text.split_once('=').ok_or("write it as minio=IMAGE")?;
    Ok((name.into(), image.parse::<Image>().map_err(|error| error.to_string())?))
}

impl Replacements {
    pub fn for_these(&self, found: &Found) -> Result<Images, Refusal> {
        let own = found.iter().flat_map(|(_, scenario)| &scenario.images).map(ImageRole::of_user);
        let roles: Vec<_> = systems::image_roles().chain(own).collect();
        let mut images = Images(self.node.iter().map(|image| (ImageRole::NODE, image.clone())).collect());
        for (name, image) in &self.others {
            let role = roles.iter().find(|role| role.name == name).ok_or_else(|| {
                let known = roles.iter().map(|role| role.flag()).collect::<Vec<_>>().join(", ");
                vec![format!("no system or image is called {name:?}: write {known}")]
            })?;
            images.0.insert(*role, image.clone());
        }
        Ok(images)
    }
}

/// Nothing is made until the first run.
pub fn venue(found: &Found, images: Images, keep: bool) -> Result<Arc<Venue>, Refusal> {
    refuse(found, |scenario| Some(format!("the {} runs only in the simulator", scenario.simulator_only()?)))?;
    Ok(Arc::new(Venue::new(images, keep, found.iter().map(|(_, scenario)| scenario))))
}
