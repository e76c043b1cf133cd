//! Finds scenario files, and reads them all before anything runs.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    io::{self, Read},
    path::{Path, PathBuf},
    sync::Arc,
};

use super::{Scenario, Setting, yaml};
use crate::extension::Extensions;

pub(super) const LARGEST_SCENARIO: u64 = 256 * 1024;

#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}", path.display())]
pub struct LoadError {
    path: PathBuf,
    cause: Cause,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum Cause {
    #[error("cannot read it: {0}")]
    Io(#[from] io::Error),
    #[error("it is larger than the limit of {} KiB", .0 / 1024)]
    TooLarge(u64),
    #[error("there is no .yaml or .yml file in this folder")]
    NoFiles,
    #[error(transparent)]
    Content(#[from] yaml::BadFile),
}

/// The scenarios in these files and folders, or everything that is wrong with them.
pub fn load(paths: &[PathBuf], extensions: &Arc<Extensions>) -> Result<Vec<(PathBuf, Scenario)>, Vec<LoadError>> {
    let mut search = Search { extensions: extensions.clone(), ..Search::default() };
    for path in paths {
        if !search.visit(path) {
            search.errors.push(LoadError { path: path.clone(), cause: Cause::NoFiles });
        }
    }
    if search.errors.is_empty() { Ok(search.found) } else { Err(search.errors) }
}

/// Those of a text, whose paths start in the working directory. Each has an empty path.
pub fn load_text(text: &str, extensions: &Arc<Extensions>) -> Result<Vec<(PathBuf, Scenario)>, yaml::BadFile> {
    let scenarios = Setting::new(extensions.clone(), PathBuf::new()).enter(|| yaml::parse(text.as_bytes()))?;
    Ok(scenarios.into_iter().map(|scenario| (PathBuf::new(), scenario)).collect())
}

/// The folder's YAML files and its own folders, in order, but for hidden ones.
pub(super) fn entries_of(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut entries = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    entries.sort();
    let is_hidden = |path: &Path| path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    let is_yaml =
        |path: &Path| path.extension().is_some_and(|end| ["yaml", "yml"].iter().any(|x| end.eq_ignore_ascii_case(x)));
    entries.retain(|path| !is_hidden(path) && (path.is_dir() || is_yaml(path)));
    Ok(entries)
}

pub(super) fn read(path: &Path, limit: u64) -> Result<Vec<u8>, Cause> {
    let mut bytes = Vec::new();
    let length = File::open(path)?.take(limit + 1).read_to_end(&mut bytes)?;
    if length as u64 > limit { Err(Cause::TooLarge(limit)) } else { Ok(bytes) }
}

#[derive(Default)]
struct Search {
    extensions: Arc<Extensions>,
    /// So that a file named twice runs once, and a link to a parent folder is no loop.
    seen: BTreeSet<PathBuf>,
    found: Vec<(PathBuf, Scenario)>,
    errors: Vec<LoadError>,
}

impl Search {
    /// False if there was nothing there to read.
    fn visit(&mut self, path: &Path) -> bool {
        if !self.seen.insert(path.canonicalize().unwrap_or_else(|_| path.into())) {
            return true;
        }
        let outcome = if path.is_dir() { self.visit_folder(path) } else { self.visit_file(path).map(|()| true) };
        outcome.unwrap_or_else(|cause| {
            self.errors.push(LoadError { path: path.into(), cause });
            true
        })
    }

    fn visit_folder(&mut self, folder: &Path) -> Result<bool, Cause> {
        Ok(entries_of(folder)?.iter().filter(|path| self.visit(path)).count() > 0)
    }

    fn visit_file(&mut self, path: &Path) -> Result<(), Cause> {
        let bytes = read(path, LARGEST_SCENARIO)?;
        let setting = Setting::new(self.extensions.clone(), path.parent().unwrap_or(path).into());
        self.found.extend(setting.enter(|| yaml::parse(&bytes))?.into_iter().map(|scenario| (path.into(), scenario)));
        Ok(())
    }
}
