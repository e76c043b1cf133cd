//! Makes one search of its shards, or says why they are not the shards of one.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs, io,
    path::{Path, PathBuf},
    sync::Arc,
};

use serde::Deserialize;
use shakedown_operator::{GuardName, Policy, PolicyName, routines};
use tokio_util::sync::CancellationToken;

use super::{
    Logbook, Logbooks, Shard,
    logbook::{RELEASE, Terms},
    stored::{Damage, guards},
};
use crate::{
    extension::Extensions,
    scenario::{BadFile, Document, Scenario, intern},
    search::{Exploration, Lab, Onlooker, Origin, Systematic, Triage},
};

/// No more of the missing shards are named.
const MOST_NAMED: usize = 20;

#[derive(Debug, thiserror::Error)]
pub enum BadShards {
    #[error("{file}: cannot read it: {1}", file = .0.display())]
    Unreadable(PathBuf, io::Error),
    #[error("{}: there is no shard-I-of-N.json in this folder; `explore --shard I/N` writes one to its --out", .0.display())]
    NoneThere(PathBuf),
    #[error("{file}: it is not a whole shard-I-of-N.json, as `explore --shard I/N` writes: {1}", file = .0.display())]
    Malformed(PathBuf, serde_json::Error),
    #[error("{file}: it is damaged: {1}", file = .0.display())]
    Damaged(PathBuf, String),
    #[error("{file}: Shakedown {1} wrote it, and only that release can merge it; this is {RELEASE}", file = .0.display())]
    OtherRelease(PathBuf, String),
    #[error("{file}: shard {1} was interrupted; run it again", file = .0.display())]
    Interrupted(PathBuf, Shard),
    #[error("shard {0} is given twice: {file} and {other}", file = .1.display(), other = .2.display())]
    Doubled(Shard, PathBuf, PathBuf),
    #[error("of the shards, these are missing: {0}")]
    Missing(String),
    #[error("{file} and {other} are of different searches: they differ in {2}", file = .0.display(), other = .1.display())]
    Mismatched(PathBuf, PathBuf, String),
    #[error("the shards' scenario {0}, from {file}, cannot be read here: {2}", file = .1.display())]
    Scenario(String, PathBuf, BadFile),
    #[error("{0} is not here what it was for the shards: it differs in {1}")]
    OtherPlace(String, &'static str),
}

/// Every shard of one search, once.
pub struct Merger {
    shards: Vec<(PathBuf, Logbooks)>,
    /// Each with the file that the shards read it from.
    pub scenarios: Vec<(PathBuf, Scenario)>,
}

impl Merger {
    /// `paths` are shards' files, or folders that hold them at any depth.
    pub fn read(
        paths: &[PathBuf],
        extensions: &Arc<Extensions>,
        stop: &CancellationToken,
    ) -> Result<Self, Vec<BadShards>> {
        let (mut shards, mut errors) = (Vec::new(), Vec::new());
        for file in paths.iter().flat_map(|path| files_of(path)) {
            match file.and_then(|file| Ok((read(&file)?, file))) {
                Ok((logbooks, file)) => shards.push((file, logbooks)),
                Err(error) => errors.push(error),
            }
        }
        shards.sort_by_key(|(_, logbooks)| logbooks.shard);
        if errors.is_empty() {
            errors = misfits(&shards);
        }
        if !errors.is_empty() {
            return Err(errors);
        }
        let first = shards.first().map_or(&[][..], |(_, first)| &first.scenarios);
        let scenarios = first.iter().map(|logbook| scenario_of(logbook, extensions, stop));
        Ok(Self { scenarios: scenarios.collect::<Result<_, _>>().map_err(|error| vec![error])?, shards })
    }

    /// The search of the scenario at this position. What it finds is shrunk here.
    pub fn exploration(&self, position: usize, lab: &Lab, onlooker: &dyn Onlooker) -> Result<Exploration, BadShards> {
        let scenario = &self.scenarios[position].1;
        let logbooks = || self.shards.iter().map(|(file, logbooks)| (file, &logbooks.scenarios[position]));
        let damaged = |file: &Path, damage: Damage| BadShards::Damaged(file.into(), damage.to_string());
        let first_seed = logbooks().next().map_or(scenario.seed, |(_, logbook)| logbook.terms.plan().first_seed);
        let mut exploration = Exploration::new(scenario, first_seed, None);
        let mut cases = BTreeMap::new();
        for (file, logbook) in logbooks() {
            add_coverage(&mut exploration, logbook).map_err(|damage| damaged(file, damage))?;
            cases.extend(logbook.cases.iter().map(|case| (case.position(), (file, case))));
        }
        let mut triage = Triage::new(lab, onlooker);
        for (file, case) in cases.into_values().take_while(|_| !lab.stop().is_cancelled()) {
            exploration.count(&case.entry());
            onlooker.ran(case.position().origin);
            if let Some(suspect) = case.suspect(scenario).map_err(|damage| damaged(file, damage))? {
                exploration.weigh(&suspect);
                triage.file(&suspect);
            }
        }
        exploration.findings = triage.into_findings();
        Ok(exploration)
    }
}

fn add_coverage(exploration: &mut Exploration, logbook: &Logbook) -> Result<(), Damage> {
    exploration.systematic_cases = exploration.systematic_cases.max(logbook.systematic_cases);
    exploration.program.add(&logbook.program);
    let coverage = &mut exploration.coverage;
    for (key, uses) in &logbook.actions {
        let sum = coverage.actions.entry(intern(key)).or_default();
        sum.planned = sum.planned.saturating_add(uses.planned);
        sum.took_hold = sum.took_hold.saturating_add(uses.took_hold);
    }
    coverage.marks.at_hand.extend(guards::<Vec<_>>(&logbook.guards_at_hand)?);
    coverage.marks.acted.extend(guards::<Vec<_>>(&logbook.guards_that_acted)?);
    let outcomes = routines().into_iter().flat_map(|routine| routine.outcomes);
    coverage.marks.outcomes.extend(outcomes.filter(|outcome| logbook.outcomes.contains(&outcome.to_string())));
    Ok(())
}

fn files_of(path: &Path) -> Vec<Result<PathBuf, BadShards>> {
    if !path.is_dir() {
        return vec![Ok(path.into())];
    }
    let is_a_shard = |name: &str| name.starts_with("shard-") && name.ends_with(".json");
    let found = walkdir::WalkDir::new(path).sort_by_file_name().into_iter().filter_map(|entry| match entry {
        Ok(entry) => entry.file_name().to_str().is_some_and(is_a_shard).then(|| Ok(entry.into_path())),
        Err(error) => Some(Err(BadShards::Unreadable(error.path().unwrap_or(path).into(), error.into()))),
    });
    Some(found.collect::<Vec<_>>())
        .filter(|found| !found.is_empty())
        .unwrap_or_else(|| vec![Err(BadShards::NoneThere(path.into()))])
}

fn read(file: &Path) -> Result<Logbooks, BadShards> {
    /// Read first, since another release may have other keys.
    #[derive(Deserialize)]
    struct Head {
        shakedown: String,
    }

    let malformed = |error| BadShards::Malformed(file.into(), error);
    let bytes = fs::read(file).map_err(|error| BadShards::Unreadable(file.into(), error))?;
    let Head { shakedown } = serde_json::from_slice(&bytes).map_err(malformed)?;
    if shakedown != RELEASE {
        return Err(BadShards::OtherRelease(file.into(), shakedown));
    }
    let logbooks: Logbooks = serde_json::from_slice(&bytes).map_err(malformed)?;
    if logbooks.was_interrupted {
        return Err(BadShards::Interrupted(file.into(), logbooks.shard));
    }
    if logbooks.scenarios.is_empty() || !logbooks.scenarios.iter().all(|it| has_its_cases(it, &logbooks)) {
        return Err(BadShards::Damaged(file.into(), "it does not hold just the cases that fall to it".into()));
    }
    Ok(logbooks)
}

fn has_its_cases(logbook: &Logbook, Logbooks { shard, has_budget, .. }: &Logbooks) -> bool {
    let (terms, positions) = (&logbook.terms, BTreeSet::from_iter(logbook.cases.iter().map(|case| case.position())));
    let has_share = |origin, planned| {
        positions.iter().filter(|position| position.origin == origin).count() as u64 == shard.share_of(planned)
    };
    let seeds = terms.seeds.unwrap_or(u64::MAX);
    let systematic = match terms.systematic {
        Systematic::InProportion => logbook.systematic_cases.min(seeds),
        Systematic::Of(_) => logbook.systematic_cases,
    };
    // Seeds end at the greatest number.
    let seeds = seeds.min((u64::MAX - terms.first_seed).saturating_add(1));
    let may_be_short = *has_budget || logbook.cases.iter().any(|case| case.is_bad_input());
    positions.len() == logbook.cases.len()
        && positions.iter().all(|position| shard.has(position.number))
        && (may_be_short || has_share(Origin::Random, seeds) && has_share(Origin::Systematic, systematic))
}

/// `shards` are in their order.
fn misfits(shards: &[(PathBuf, Logbooks)]) -> Vec<BadShards> {
    let Some((first_file, first)) = shards.first() else { return Vec::new() };
    let mismatched = shards.iter().filter_map(|(file, other)| {
        Some(BadShards::Mismatched(first_file.clone(), file.clone(), difference(first, other)?))
    });
    let mut errors: Vec<_> = mismatched.collect();
    if !errors.is_empty() {
        return errors;
    }
    for [(file, one), (other_file, other)] in shards.array_windows() {
        if one.shard == other.shard {
            errors.push(BadShards::Doubled(one.shard, file.clone(), other_file.clone()));
        }
    }
    let given: BTreeSet<_> = shards.iter().map(|(_, logbooks)| logbooks.shard).collect();
    let mut missing: Vec<_> = first.shard.all().filter(|shard| !given.contains(shard)).map(String::from).collect();
    if missing.len() > MOST_NAMED {
        let rest = format!("and {} more", missing.len() - MOST_NAMED);
        missing.splice(MOST_NAMED.., [rest]);
    }
    errors.extend((!missing.is_empty()).then(|| BadShards::Missing(missing.join(", "))));
    errors
}

fn difference(one: &Logbooks, other: &Logbooks) -> Option<String> {
    let general = [
        (one.shard.of == other.shard.of, "the number of shards"),
        (one.has_budget == other.has_budget, "--budget"),
        (one.scenarios.len() == other.scenarios.len(), "the number of scenarios"),
    ];
    let of_a_scenario = |(one, other): (&Logbook, &Logbook)| {
        Some(format!("{}, for {}", one.terms.difference(&other.terms)?, one.terms.name))
    };
    let general = general.into_iter().find_map(|(is_same, what)| (!is_same).then(|| what.into()));
    general.or_else(|| one.scenarios.iter().zip(&other.scenarios).find_map(of_a_scenario))
}

/// The merge runs it too, to shrink what was found, so it must be here what it was there.
fn scenario_of(
    Logbook { terms, path, scenario, is_upstream, without, .. }: &Logbook,
    extensions: &Arc<Extensions>,
    stop: &CancellationToken,
) -> Result<(PathBuf, Scenario), BadShards> {
    let path = PathBuf::from(path);
    let read = Document::as_if_at(&path, scenario.clone(), extensions).read();
    let mut scenario = read.map_err(|error| BadShards::Scenario(terms.name.clone(), path.clone(), error))?;
    scenario.policy = Policy {
        name: if *is_upstream { PolicyName::Upstream } else { PolicyName::Hardened },
        without: GuardName::all().filter(|guard| without.contains(&guard.to_string())).collect(),
    };
    match terms.difference(&Terms::of(&scenario, terms.plan(), stop)).filter(|_| !stop.is_cancelled()) {
        Some(what) => Err(BadShards::OtherPlace(terms.name.clone(), what)),
        None => Ok((path, scenario)),
    }
}
