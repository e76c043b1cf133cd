//! Tells what searches found, and saves each finding's reproducer.

mod entry;
mod json;
mod text;

use std::{
    collections::BTreeSet,
    fs, io,
    path::{Path, PathBuf},
};

pub use text::{counted, cure, sturdiness, verdicts};
use tokio_util::sync::CancellationToken;

use super::{
    Entry, Publication, Report, Standing,
    entry::{Recipe, STOPPED_BEFORE},
    html,
    publication::replace,
    text::replay_as_it_is,
};
use crate::{
    backend::BackendName,
    checks::Violation,
    runner::Launch,
    search::{Exploration, Finding},
};

const LONGEST_STEM: usize = 100;
const MOST_DOUBTS: usize = 10;

pub struct Searches {
    folder: PathBuf,
    planned: usize,
    done: Vec<Search>,
    stems: BTreeSet<String>,
    interrupt: CancellationToken,
}

pub struct Search {
    path: PathBuf,
    pub exploration: Exploration,
    /// One for each finding.
    reproducers: Vec<PathBuf>,
    /// Likewise.
    pub recipes: Vec<Recipe>,
    was_interrupted: bool,
}

impl Searches {
    pub fn new(folder: &Path, planned: usize) -> Self {
        let interrupt = CancellationToken::new();
        Self { folder: folder.into(), planned, done: Vec::new(), stems: BTreeSet::new(), interrupt }
    }

    /// Once `interrupt` is cancelled, a search that is added counts as unfinished, and no reproducer is run again.
    #[must_use]
    pub fn heeding(self, interrupt: &CancellationToken) -> Self {
        Self { interrupt: interrupt.clone(), ..self }
    }

    /// Gives its account, and whether its reproducers were saved.
    pub fn add(&mut self, path: &Path, exploration: Exploration) -> (String, io::Result<()>) {
        let (folder, mut reproducers, mut saved) = (self.folder.join("findings"), Vec::new(), Ok(()));
        let mut recipes = Vec::new();
        for finding in &exploration.findings {
            let stem = self.stem(&exploration, finding);
            let mut document = finding.reproducer.document().portable();
            document.set("name", stem.clone());
            document.set("description", text::description(&exploration, finding));
            let (file, yaml) = (folder.join(format!("{stem}.yaml")), document.to_yaml().trim_end().to_owned());
            saved = saved.and(fs::create_dir_all(&folder).and_then(|()| replace(&file, &yaml)));
            recipes.push(Recipe { yaml, replay: replay_as_it_is(&file, &finding.reproducer.scenario) });
            reproducers.push(file);
        }
        let was_interrupted = self.interrupt.is_cancelled();
        let search = Search { path: path.into(), exploration, reproducers, recipes, was_interrupted };
        let text = search.text(MOST_DOUBTS);
        self.done.push(search);
        (text, saved)
    }

    /// Each with its reproducer's file.
    pub fn findings(&self) -> impl Iterator<Item = (&Violation, &Path)> {
        let all = self.done.iter().flat_map(|search| search.exploration.findings.iter().zip(&search.reproducers));
        all.map(|(finding, file)| (&finding.reproducer.violation, file.as_path()))
    }

    /// The command that replays each reproducer of the search that was added last.
    pub fn last_replays(&self) -> impl Iterator<Item = &str> {
        self.done.last().into_iter().flat_map(|search| &search.recipes).map(|recipe| &*recipe.replay)
    }

    /// A file name that is safe whatever the scenario is called, and that no other finding has.
    fn stem(&mut self, exploration: &Exploration, finding: &Finding) -> String {
        let code = finding.reproducer.violation.reason.code;
        let stem = [&*exploration.scenario.name, code].map(tame).join("-").trim_start_matches('-').to_owned();
        let mut numbered = (1..).map(|number| if number == 1 { stem.clone() } else { format!("{stem}-{number}") });
        numbered.find(|stem| self.stems.insert(stem.clone())).unwrap_or_default()
    }

    pub fn save(&self) -> io::Result<()> {
        self.publication().save(&self.folder)
    }

    pub fn publication(&self) -> Publication<'_> {
        let unreached = (self.done.len() + 1..=self.planned).map(|number| {
            let name = format!("scenario {number} of {}", self.planned);
            Entry::new(&name, Path::new(""), Standing::NoVerdict, STOPPED_BEFORE)
        });
        let details = self.done.iter().map(|search| Box::new(|| html::search(search, |it| self.replay(it))) as _);
        Publication {
            command: "explore",
            json: self.json(),
            text: self
                .done
                .iter()
                .map(|search| search.text(usize::MAX))
                .chain([self.summary()])
                .collect::<Vec<_>>()
                .join("\n"),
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
        let recurs = report.violations().iter().any(|it| (it.reason, it.at) == (violation.reason, violation.at));
        if recurs { Ok(report) } else { Err("the run went otherwise when it was repeated; try `determinism`") }
    }
}

fn tame(text: &str) -> String {
    let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    let mut name = words.collect::<Vec<_>>().join("-").to_lowercase();
    name.truncate(name.floor_char_boundary(LONGEST_STEM));
    name
}
