//! The files and the settings that a real container starts from.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::{LazyLock, mpsc},
    thread,
};

use indicatif::MultiProgress;
use shakedown_core::{
    error::{Error, Result},
    scenario::{ImageSource, RealImage, Scenario},
};
use shakedown_images::{ImageCache, Unpacked};

use crate::runner::watchdog::Heartbeat;

/// All that are on standard error, so that an image's does not overwrite another.
pub static PROGRESS_BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// An image's name, and the archive that it is in.
type Wanted = (String, Option<PathBuf>);
/// A failure has its message, and whether it is the scenario's.
type Answer = Result<Unpacked, (String, bool)>;

/// A thread that outlasts the runs, since theirs have no real clock and no network. It looks each image up once, so
/// all the runs of a search have the same files.
static FETCHER: LazyLock<mpsc::Sender<(Wanted, mpsc::Sender<Answer>)>> = LazyLock::new(|| {
    let (sender, requests) = mpsc::channel::<(Wanted, mpsc::Sender<Answer>)>();
    let mut known = BTreeMap::new();
    let serve = move || {
        for (wanted, answer) in requests {
            _ = answer.send(known.entry(wanted).or_insert_with_key(fetch).clone());
        }
    };
    // Without it, each request finds its channel closed.
    _ = thread::Builder::new().name("images".into()).spawn(serve);
    sender
});

fn fetch((name, archive): &Wanted) -> Answer {
    let found = ImageCache::of_user().and_then(|cache| cache.get(name, archive.as_deref(), &PROGRESS_BARS));
    found.map_err(|error| (error.to_string(), error.is_bad_input()))
}

/// Call it before a run's thread starts.
pub fn prepare(scenario: &Scenario) {
    if !scenario.containers.is_empty() {
        LazyLock::force(&FETCHER);
    }
}

/// `scratch` lasts as long as the run. Simulated time stands still meanwhile.
pub fn find(entry: &RealImage, name: &str, scratch: &Path, heartbeat: &Heartbeat) -> Result<Unpacked> {
    let plain = |root: &Path| Ok(Unpacked { root: root.into(), scratch: scratch.into(), ..Unpacked::default() });
    let archive = match entry.source() {
        ImageSource::Host => return plain(Path::new("/")),
        ImageSource::Folder(root) => return plain(root),
        ImageSource::Archive(path) => Some(path.into()),
        ImageSource::Named => None,
    };
    let (sender, answer) = mpsc::channel();
    _ = FETCHER.send(((name.into(), archive), sender));
    let found = heartbeat.of_a_download(|| answer.recv()).map_err(|_| Error::Bug("images are not fetched".into()))?;
    found.map_err(|(why, is_bad_input)| Error::Image { cause: why.into(), is_bad_input })
}
