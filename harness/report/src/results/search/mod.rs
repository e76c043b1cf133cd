//! Tells what searches found, and saves each finding's reproducer.

mod entry;
mod excerpt;
mod html;
mod json;
mod text;

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

use itertools::Itertools;
use serde_json::json;
use shakedown_core::{backend::BackendName, paths::replace};
use shakedown_engine::{
    runner::Launch,
    search::{Conclusion, Exploration, Finding},
};
pub use text::preventing_guards;
use tokio_util::sync::CancellationToken;

use super::{
    Entry, EntryStatus, Report, ReportFiles, SavedReproducer, cannot_write,
    entry::STOPPED_BEFORE,
    json::VERSION,
    text::{replay_unchanged, tally},
};

const MAX_STEM_BYTES: usize = 100;
const MAX_DOUBTS: usize = 10;

pub struct Searches {
    folder: PathBuf,
    planned: usize,
    pub done: Vec<Search>,
    stems: BTreeSet<String>,
    interrupt: CancellationToken,
}

pub struct Search {
    pub(crate) path: PathBuf,
    pub(crate) exploration: Exploration,
    /// One for each finding.
    pub(crate) reproducers: Vec<SavedReproducer>,
    /// Likewise.
    excerpts: Vec<Vec<String>>,
    was_interrupted: bool,
}

impl Search {
    pub fn findings(&self) -> impl Iterator<Item = (&Finding, &SavedReproducer)> {
        self.exploration.findings.iter().zip(&self.reproducers)
    }
}

impl Searches {
    /// Once `interrupt` is cancelled, a search that is added counts as unfinished, and no reproducer is run again.
    pub fn new(folder: &Path, planned: usize, interrupt: &CancellationToken) -> Self {
        Self { folder: folder.into(), planned, done: Vec::new(), stems: BTreeSet::new(), interrupt: interrupt.clone() }
    }

    /// Gives its text, and whether its reproducers were saved.
    pub fn add(&mut self, path: &Path, exploration: Exploration) -> (String, Result<(), String>) {
        let (folder, mut reproducers, mut saved) = (self.folder.join("findings"), Vec::new(), Ok(()));
        for finding in &exploration.findings {
            let stem = self.stem(&exploration, finding);
            let mut document = finding.reproducer.document().portable();
            document.set("name", stem.clone());
            document.set("description", text::description(&exploration, finding));
            let (file, yaml) = (folder.join(format!("{stem}.yaml")), document.to_yaml().trim_end().to_owned());
            saved = saved.and(fs::create_dir_all(&folder).and_then(|()| replace(&file, &yaml)));
            reproducers.push(SavedReproducer {
                replay: replay_unchanged(&file, &finding.reproducer.scenario),
                file,
                yaml,
            });
        }
        let was_interrupted = self.interrupt.is_cancelled();
        let excerpts = exploration.findings.iter().map(|finding| excerpt::of(finding, &self.interrupt)).collect();
        let search = Search { path: path.into(), exploration, reproducers, excerpts, was_interrupted };
        let text = search.text(MAX_DOUBTS);
        self.done.push(search);
        (text, saved.map_err(|error| cannot_write(&self.folder, &error)))
    }

    /// A file name that is safe whatever the scenario is called, and that no other finding has.
    fn stem(&mut self, exploration: &Exploration, finding: &Finding) -> String {
        let code = finding.reproducer.violation.reason.code;
        let stem = [&*exploration.scenario.name, code].map(slug).join("-").trim_start_matches('-').to_owned();
        let mut numbered = (1..).map(|number| if number == 1 { stem.clone() } else { format!("{stem}-{number}") });
        numbered.find(|stem| self.stems.insert(stem.clone())).unwrap_or_default()
    }

    pub fn files(&self) -> ReportFiles<'_> {
        let unreached = (self.done.len() + 1..=self.planned).map(|number| {
            let name = format!("scenario {number} of {}", self.planned);
            Entry::new(&name, Path::new(""), EntryStatus::NoVerdict, STOPPED_BEFORE)
        });
        let details =
            self.done.iter().map(|search| Box::new(|| html::search(search, |finding| self.replay(finding))) as _);
        let explorations = self.done.iter().map(|search| &search.exploration);
        let outcomes = explorations.map(|done| (&*done.scenario.name, done.conclusion() == Conclusion::AsExpected));
        ReportFiles {
            command: "explore",
            json: json!({"version": VERSION, "scenarios": self.done.iter().map(json::search_json).collect_vec()}),
            texts: self.done.iter().map(|search| search.text(usize::MAX)).collect(),
            summary: tally(outcomes, self.planned),
            entries: self.done.iter().map(Search::entry).chain(unreached).collect(),
            details: details.collect(),
        }
    }

    /// A search's own runs have no charts, so the reproducer is run once more.
    fn replay(&self, finding: &Finding) -> Result<Report, &'static str> {
        let (scenario, violation) = (&finding.reproducer.scenario, &finding.reproducer.violation);
        if !scenario.is_deterministic() {
            return Err("its runs are not deterministic");
        }
        if !finding.is_studied {
            return Err("the run hung or could not be set up, or the search was stopped first");
        }
        let launch = Some(Launch::unwatched(&self.interrupt)).filter(|_| !self.interrupt.is_cancelled());
        let outcome =
            launch.and_then(|launch| launch.run_charted(scenario).outcome).ok_or("the search was interrupted")?;
        let report = Report::new(Path::new(""), scenario, BackendName::Sim, outcome.map_err(|_| "the harness failed")?);
        let recurs =
            report.violations().iter().any(|other| (other.reason, other.at) == (violation.reason, violation.at));
        if recurs { Ok(report) } else { Err("the run went otherwise when it was repeated; try `determinism`") }
    }
}

fn slug(text: &str) -> String {
    let mut name = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).join("-").to_lowercase();
    name.truncate(name.floor_char_boundary(MAX_STEM_BYTES));
    name
}
