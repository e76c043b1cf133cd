//! Finds scenario files, and reads them all before anything runs.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    io::{self, Read},
    path::{Path, PathBuf},
};

use super::{Scenario, yaml};

const LARGEST_FILE: u64 = 256 * 1024;

#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}", path.display())]
pub struct LoadError {
    path: PathBuf,
    cause: Cause,
}

#[derive(Debug, thiserror::Error)]
enum Cause {
    #[error("cannot read it: {0}")]
    Io(#[from] io::Error),
    #[error("it is larger than the limit of {} KiB", LARGEST_FILE / 1024)]
    TooLarge,
    #[error("there is no .yaml or .yml file in this folder")]
    NoFiles,
    #[error(transparent)]
    Content(#[from] yaml::BadFile),
}

/// The scenarios in these files and folders, or everything that is wrong with them.
pub fn load(paths: &[PathBuf]) -> Result<Vec<(PathBuf, Scenario)>, Vec<LoadError>> {
    let mut search = Search::default();
    for path in paths {
        if !search.visit(path) {
            search.errors.push(LoadError { path: path.clone(), cause: Cause::NoFiles });
        }
    }
    if search.errors.is_empty() { Ok(search.found) } else { Err(search.errors) }
}

#[derive(Default)]
struct Search {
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
        let mut entries = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
        entries.sort();
        let is_hidden = |path: &Path| path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
        let is_yaml = |path: &Path| {
            path.extension().is_some_and(|end| ["yaml", "yml"].iter().any(|x| end.eq_ignore_ascii_case(x)))
        };
        entries.retain(|path| !is_hidden(path) && (path.is_dir() || is_yaml(path)));
        Ok(entries.iter().filter(|path| self.visit(path)).count() > 0)
    }

    fn visit_file(&mut self, path: &Path) -> Result<(), Cause> {
        let mut bytes = Vec::new();
        if File::open(path)?.take(LARGEST_FILE + 1).read_to_end(&mut bytes)? as u64 > LARGEST_FILE {
            return Err(Cause::TooLarge);
        }
        self.found.extend(yaml::parse(&bytes)?.into_iter().map(|scenario| (path.into(), scenario)));
        Ok(())
    }
}
