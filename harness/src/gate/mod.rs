//! Holds a command's results against a committed baseline.

mod baseline;
mod judgement;
mod rise;
mod ruling;
mod showing;
#[cfg(test)]
mod tests;

use std::{
    collections::BTreeMap,
    io,
    path::{self, Path, PathBuf},
};

pub use baseline::BadBaseline;
use baseline::{Baseline, Entry};
pub use judgement::Judgement;
pub use ruling::{RemarkKind, Ruling};
pub use showing::Showing;

use crate::{backend::BackendName, scenario::Scenario, status::Status};

pub const USUAL_BASELINE: &str = "reports/baseline.json";

/// A baseline keeps each apart, since the figures of one say nothing of another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Section {
    Runs(BackendName),
    Searches,
}

/// A baseline, and the scenarios that a command has been given.
pub struct Gate {
    file: PathBuf,
    baseline: Baseline,
    section: Section,
    /// Each with its file.
    names: BTreeMap<String, PathBuf>,
}

impl Gate {
    /// One that is to be updated need not exist yet.
    pub fn open(
        file: &Path,
        may_be_new: bool,
        section: Section,
        scenarios: &[(PathBuf, Scenario)],
    ) -> Result<Self, BadBaseline> {
        let baseline = match Baseline::read(file) {
            Err(BadBaseline::Missing(_)) if may_be_new => Baseline::default(),
            read => read?,
        };
        let mut names = BTreeMap::new();
        for (path, scenario) in scenarios {
            if let Some(first) = names.insert(scenario.name.clone(), path.clone()) {
                return Err(BadBaseline::SharedName { name: scenario.name.clone(), first, second: path.clone() });
            }
        }
        Ok(Self { file: file.into(), baseline, section, names })
    }

    pub fn file(&self) -> &Path {
        &self.file
    }

    pub fn judge(&self, showings: &[Showing], otherwise: Status) -> Judgement {
        let (entries, rise) = (self.baseline.section(self.section), &self.baseline.allowed_rise);
        let rulings = showings.iter().map(|showing| Ruling::on(showing, entries.get(&showing.scenario), rise));
        Judgement {
            file: self.file.clone(),
            rulings: rulings.chain(self.vanished()).collect(),
            left_out: self.absent().filter(|(_, entry)| !self.has_vanished(entry)).count(),
            otherwise,
            was_updated: false,
        }
    }

    /// A scenario has vanished if its file is gone, or no longer holds it. One in a file that the command was not
    /// given has only been left out.
    fn vanished(&self) -> Vec<Ruling> {
        let gone = self.absent().filter(|(_, entry)| self.has_vanished(entry));
        gone.map(|(name, entry)| Ruling::on_vanished(name, &entry.path)).collect()
    }

    fn absent(&self) -> impl Iterator<Item = (&String, &Entry)> {
        self.baseline.section(self.section).iter().filter(|(name, _)| !self.names.contains_key(*name))
    }

    fn has_vanished(&self, entry: &Entry) -> bool {
        let file = resolved(&self.folder().join(&entry.path));
        !file.exists() || self.names.values().any(|given| resolved(given) == file)
    }

    /// Paths start here, so that the file means the same in every checkout and from every working directory.
    pub fn folder(&self) -> PathBuf {
        resolved(self.file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new(".")))
    }

    /// Makes these results the baseline's, and forgets what has vanished.
    pub fn update(&mut self, showings: &[Showing]) -> io::Result<()> {
        let (folder, vanished) = (self.folder(), self.vanished());
        let entries = self.baseline.section_mut(self.section);
        entries.retain(|name, _| !vanished.iter().any(|ruling| ruling.scenario == *name));
        for showing in showings {
            let file = resolved(&showing.path);
            let path = pathdiff::diff_paths(&file, &folder).unwrap_or(file).to_string_lossy().into();
            let old = entries.remove(&showing.scenario);
            entries.insert(showing.scenario.clone(), Entry::of(showing, path, old));
        }
        self.baseline.write(&self.file)
    }
}

/// Absolute, and through any links if it exists.
fn resolved(path: &Path) -> PathBuf {
    path.canonicalize().or_else(|_| path::absolute(path)).unwrap_or_else(|_| path.into())
}
