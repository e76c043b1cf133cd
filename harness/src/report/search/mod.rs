//! Tells what searches found, and saves each finding's reproducer.

mod json;
mod text;

use std::{
    collections::BTreeSet,
    fs, io,
    path::{Path, PathBuf},
};

use super::replace;
use crate::{checks::Violation, search::{Exploration, Finding}};

const LONGEST_STEM: usize = 100;

pub struct Searches {
    folder: PathBuf,
    planned: usize,
    done: Vec<Search>,
    stems: BTreeSet<String>,
}

struct Search {
    path: PathBuf,
    exploration: Exploration,
    /// One for each finding.
    reproducers: Vec<PathBuf>,
}

impl Searches {
    pub fn new(folder: &Path, planned: usize) -> Self {
        Self { folder: folder.into(), planned, done: Vec::new(), stems: BTreeSet::new() }
    }

    /// Gives its account, and whether its reproducers were saved.
    pub fn add(&mut self, path: &Path, exploration: Exploration) -> (String, io::Result<()>) {
        let (folder, mut reproducers, mut saved) = (self.folder.join("findings"), Vec::new(), Ok(()));
        for finding in &exploration.findings {
            let stem = self.stem(&exploration, finding);
            let mut document = finding.reproducer.document().portable();
            document.set("name", stem.clone());
            document.set("description", text::description(&exploration, finding));
            let file = folder.join(format!("{stem}.yaml"));
            saved = saved.and(fs::create_dir_all(&folder).and_then(|()| replace(&file, document.to_yaml().trim_end())));
            reproducers.push(file);
        }
        let search = Search { path: path.into(), exploration, reproducers };
        let text = search.text();
        self.done.push(search);
        (text, saved)
    }

    /// Each with its reproducer's file.
    pub fn findings(&self) -> impl Iterator<Item = (&Violation, &Path)> {
        let all = self.done.iter().flat_map(|search| search.exploration.findings.iter().zip(&search.reproducers));
        all.map(|(finding, file)| (&finding.reproducer.violation, file.as_path()))
    }

    /// A file name that is safe whatever the scenario is called, and that no other finding has.
    fn stem(&mut self, exploration: &Exploration, finding: &Finding) -> String {
        let code = finding.reproducer.violation.reason.code;
        let stem = [&*exploration.scenario.name, code].map(tame).join("-").trim_start_matches('-').to_owned();
        let mut numbered = (1..).map(|number| if number == 1 { stem.clone() } else { format!("{stem}-{number}") });
        numbered.find(|stem| self.stems.insert(stem.clone())).unwrap_or_default()
    }

    pub fn save(&self) -> io::Result<()> {
        let text = self.done.iter().map(Search::text).chain([self.summary()]).collect::<Vec<_>>().join("\n");
        super::save_both(&self.folder, &self.json(), &text)
    }
}

fn tame(text: &str) -> String {
    let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    let mut name = words.collect::<Vec<_>>().join("-").to_lowercase();
    name.truncate(name.floor_char_boundary(LONGEST_STEM));
    name
}
