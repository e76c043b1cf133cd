//! Makes one search of its shards, or says why they are not the shards of one.

mod shard_file;
mod stored;

use std::{
    collections::{BTreeMap, BTreeSet},
    fs, io,
    path::{Path, PathBuf},
    sync::Arc,
};

use serde::Deserialize;
use shakedown_core::{
    parse::ParseError,
    registry::Registry,
    scenario::{Document, Scenario},
    text::intern,
};
use shakedown_ports::{Policy, PolicyName};
use shard_file::{RELEASE, SearchParams};
pub use shard_file::{ShardFile, ShardLog};
use stored::guards;
use tokio_util::sync::CancellationToken;

use super::{Exploration, Origin, RunPool, SearchObserver, Shard, Systematic, triage::Triage};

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
    Scenario(String, PathBuf, ParseError),
    #[error("{0} is not here what it was for the shards: it differs in {1}")]
    OtherPlace(String, &'static str),
}

/// Every shard of one search, once.
pub struct Merger {
    shards: Vec<(PathBuf, ShardFile)>,
    /// Each with the file that the shards read it from.
    pub scenarios: Vec<(PathBuf, Scenario)>,
}

impl Merger {
    /// `paths` are shards' files, or folders that hold them at any depth.
    pub fn read(paths: &[PathBuf], registry: &Arc<Registry>, stop: &CancellationToken) -> Result<Self, Vec<BadShards>> {
        let (mut shards, mut errors) = (Vec::new(), Vec::new());
        for file in paths.iter().flat_map(|path| files_of(path)) {
            match file.and_then(|file| Ok((read(&file)?, file))) {
                Ok((logs, file)) => shards.push((file, logs)),
                Err(error) => errors.push(error),
            }
        }
        shards.sort_by_key(|(_, logs)| logs.shard);
        if errors.is_empty() {
            errors = misfits(&shards);
        }
        if !errors.is_empty() {
            return Err(errors);
        }
        let first = shards.first().map_or(&[][..], |(_, first)| &first.scenarios);
        let scenarios = first.iter().map(|log| scenario_of(log, registry, stop));
        Ok(Self { scenarios: scenarios.collect::<Result<_, _>>().map_err(|error| vec![error])?, shards })
    }

    /// The search of the scenario at this position. What it finds is shrunk here.
    pub fn exploration(
        &self,
        position: usize,
        pool: &RunPool,
        observer: &dyn SearchObserver,
    ) -> Result<Exploration, BadShards> {
        let scenario = &self.scenarios[position].1;
        let logs = || self.shards.iter().map(|(file, logs)| (file, &logs.scenarios[position]));
        let damaged = |file: &Path, why| BadShards::Damaged(file.into(), why);
        let first_seed = logs().next().map_or(scenario.seed, |(_, log)| log.params.plan().first_seed);
        let mut exploration = Exploration::new(scenario, first_seed, None);
        let mut cases = BTreeMap::new();
        for (file, log) in logs() {
            add_coverage(&mut exploration, log).map_err(|why| damaged(file, why))?;
            cases.extend(log.cases.iter().map(|case| (case.entry.position, (file, case))));
        }
        let mut triage = Triage::new(pool, observer);
        for (file, case) in cases.into_values().take_while(|_| !pool.stop().is_cancelled()) {
            exploration.count(&case.entry);
            observer.ran(case.entry.position.origin);
            if let Some(case) = case.case(scenario).map_err(|why| damaged(file, why))? {
                exploration.weigh(&case);
                triage.file(&case);
            }
            if exploration.should_give_up() {
                break;
            }
        }
        exploration.findings = triage.findings;
        Ok(exploration)
    }
}

fn add_coverage(exploration: &mut Exploration, log: &ShardLog) -> Result<(), String> {
    exploration.systematic_cases = exploration.systematic_cases.max(log.systematic_cases);
    exploration.program.add(&log.program);
    let coverage = &mut exploration.coverage;
    let registry = coverage.registry.clone();
    for (key, uses) in &log.actions {
        let sum = coverage.actions.entry(intern(key)).or_default();
        sum.planned = sum.planned.saturating_add(uses.planned);
        sum.took_hold = sum.took_hold.saturating_add(uses.took_hold);
    }
    coverage.marks.at_hand.extend(guards::<Vec<_>>(&registry, &log.guards_at_hand)?);
    coverage.marks.acted.extend(guards::<Vec<_>>(&registry, &log.guards_that_acted)?);
    let outcomes = registry.controllers().flat_map(|controller| controller.outcomes);
    coverage.marks.outcomes.extend(outcomes.filter(|outcome| log.outcomes.contains(&outcome.to_string())));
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
    let found: Vec<_> = found.collect();
    if found.is_empty() { vec![Err(BadShards::NoneThere(path.into()))] } else { found }
}

fn read(file: &Path) -> Result<ShardFile, BadShards> {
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
    let logs: ShardFile = serde_json::from_slice(&bytes).map_err(malformed)?;
    if logs.was_interrupted {
        return Err(BadShards::Interrupted(file.into(), logs.shard));
    }
    if logs.scenarios.is_empty() || !logs.scenarios.iter().all(|log| has_its_cases(log, &logs)) {
        return Err(BadShards::Damaged(file.into(), "it does not hold just the cases that fall to it".into()));
    }
    Ok(logs)
}

fn has_its_cases(log: &ShardLog, ShardFile { shard, has_budget, .. }: &ShardFile) -> bool {
    let (params, positions) = (&log.params, BTreeSet::from_iter(log.cases.iter().map(|case| case.entry.position)));
    let has_share = |origin, planned| {
        positions.iter().filter(|position| position.origin == origin).count() as u64 == shard.share_of(planned)
    };
    let seeds = params.seeds.unwrap_or(u64::MAX);
    let systematic = match params.systematic {
        Systematic::InProportion => log.systematic_cases.min(seeds),
        Systematic::Of(_) => log.systematic_cases,
    };
    // Seeds end at the greatest number.
    let seeds = seeds.min((u64::MAX - params.first_seed).saturating_add(1));
    let may_be_short = *has_budget || log.cases.iter().any(|case| case.is_bad_input());
    positions.len() == log.cases.len()
        && positions.iter().all(|position| shard.has(position.number))
        && (may_be_short || has_share(Origin::Random, seeds) && has_share(Origin::Systematic, systematic))
}

/// `shards` are in their order.
fn misfits(shards: &[(PathBuf, ShardFile)]) -> Vec<BadShards> {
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
    let given: BTreeSet<_> = shards.iter().map(|(_, logs)| logs.shard).collect();
    let mut missing: Vec<_> = first.shard.all().filter(|shard| !given.contains(shard)).map(String::from).collect();
    if missing.len() > MOST_NAMED {
        let rest = format!("and {} more", missing.len() - MOST_NAMED);
        missing.splice(MOST_NAMED.., [rest]);
    }
    errors.extend((!missing.is_empty()).then(|| BadShards::Missing(missing.join(", "))));
    errors
}

fn difference(one: &ShardFile, other: &ShardFile) -> Option<String> {
    let general = [
        (one.shard.of == other.shard.of, "the number of shards"),
        (one.has_budget == other.has_budget, "--budget"),
        (one.scenarios.len() == other.scenarios.len(), "the number of scenarios"),
    ];
    let of_a_scenario = |(one, other): (&ShardLog, &ShardLog)| {
        Some(format!("{}, for {}", one.params.difference(&other.params)?, one.params.name))
    };
    let general = general.into_iter().find_map(|(is_same, what)| (!is_same).then(|| what.into()));
    general.or_else(|| one.scenarios.iter().zip(&other.scenarios).find_map(of_a_scenario))
}

/// The merge runs it too, to shrink what was found, so it must be here what it was there.
fn scenario_of(
    ShardLog { params, path, scenario, is_upstream, without, .. }: &ShardLog,
    registry: &Arc<Registry>,
    stop: &CancellationToken,
) -> Result<(PathBuf, Scenario), BadShards> {
    let path = PathBuf::from(path);
    let read = Document::as_if_at(&path, scenario.clone(), registry).read();
    let mut scenario = read.map_err(|error| BadShards::Scenario(params.name.clone(), path.clone(), error))?;
    scenario.policy = Policy {
        name: if *is_upstream { PolicyName::Upstream } else { PolicyName::Hardened },
        without: registry.guards().filter(|guard| without.contains(&guard.to_string())).collect(),
    };
    match params.difference(&SearchParams::of(&scenario, params.plan(), stop)).filter(|_| !stop.is_cancelled()) {
        Some(what) => Err(BadShards::OtherPlace(params.name.clone(), what)),
        None => Ok((path, scenario)),
    }
}
