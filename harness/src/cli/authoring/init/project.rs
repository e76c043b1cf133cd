//! What an operator's repository has: its install, its samples and its program.

use std::{
    cmp::Reverse,
    fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use clap::Args;
use itertools::Itertools;
use serde_json::Value;
use shakedown_core::history::is_count_name;

use super::{
    files::{self, Manifest, kind_of},
    install::{self, Install, Rendering},
    observation::leaves,
};

/// Each may cost a run for every install.
const MOST_SAMPLES: usize = 5;

/// What the user names is not looked for. Each path starts at the repository's root.
#[derive(Args)]
pub struct Choices {
    /// The operator's install, or its CRDs; repeat it for several files
    #[arg(long, value_name = "PATH")]
    install: Vec<PathBuf>,
    /// A file with the custom resource to test
    #[arg(long, value_name = "FILE")]
    sample: Option<PathBuf>,
    /// The operator's binary
    #[arg(long, value_name = "FILE")]
    program: Option<PathBuf>,
}

/// The likeliest of each come first, and each path starts at the repository's root.
pub struct Project {
    pub installs: Vec<Install>,
    pub samples: Vec<Sample>,
    pub program: PathBuf,
    /// What its image gives it before any arguments.
    pub subcommand: Vec<String>,
    /// Why some install could not be had.
    pub notes: Vec<String>,
}

pub struct Sample {
    pub file: PathBuf,
    pub object: Value,
}

pub enum Finding {
    NoOperator,
    /// Each says what is missing, and how to make it.
    Incomplete(Vec<String>),
    Whole(Project),
}

pub fn find(root: &Path, choices: &Choices) -> Finding {
    let named = || choices.install.iter().chain(&choices.sample).chain(&choices.program);
    let absent: Vec<_> = named()
        .filter(|path| !root.join(path).exists())
        .map(|path| format!("there is no {}", path.display()))
        .collect();
    if !absent.is_empty() {
        return Finding::Incomplete(absent);
    }
    let files = files::all_in(root);
    let all: Vec<_> = files.iter().chain(named()).unique().filter_map(|path| Manifest::read(root, path)).collect();
    let renderings = if choices.install.is_empty() { Rendering::all(root, &files) } else { Vec::new() };
    let (rendered, notes): (Vec<_>, Vec<_>) = renderings.iter().map(|rendering| rendering.run(root)).partition_result();
    let (rendered, objects): (Vec<_>, Vec<_>) =
        rendered.into_iter().filter(|(_, one)| one.defined_kinds().next().is_some()).unzip();
    let kinds: Vec<_> = all.iter().chain(&objects).flat_map(Manifest::defined_kinds).unique().collect();
    if kinds.is_empty() {
        let is_template = |path: &PathBuf| path.iter().any(|part| part == "templates") && install::has_crd(root, path);
        if named().next().is_none() && !files.iter().any(|path| path == Path::new("PROJECT") || is_template(path)) {
            return Finding::NoOperator;
        }
        let how = renderings.first().map_or("make manifests".into(), Rendering::advice);
        return Finding::Incomplete(notes.into_iter().chain([format!("no CRD was found: run `{how}`")]).collect());
    }
    let installs = match &choices.install[..] {
        [] => install::candidates(&all, rendered),
        paths => vec![Install::Files(paths.into())],
    };
    let sources = all.iter().filter(|file| choices.sample.as_ref().is_none_or(|named| *named == file.path));
    match (samples(sources, &kinds), choices.program.clone().map_or_else(|| program(root, &files), Ok)) {
        (Ok(samples), Ok(program)) => {
            Finding::Whole(Project { installs, samples, program, subcommand: subcommand(root), notes })
        }
        (samples, program) => Finding::Incomplete(samples.err().into_iter().chain(program.err()).collect()),
    }
}

/// Those of the kind with the most samples, which is likely the main one. Then the plainest with members and storage.
fn samples<'a>(all: impl Iterator<Item = &'a Manifest>, kinds: &[(&str, &str)]) -> Result<Vec<Sample>, String> {
    let is_own = |object: &&Value| {
        kind_of(object).is_some_and(|kind| kinds.contains(&kind)) && object["metadata"]["name"].is_string()
    };
    let found: Vec<_> = all.filter_map(|file| Some((file, file.objects.iter().find(is_own)?))).collect();
    let counts = found.iter().counts_by(|(_, object)| kind_of(object));
    let ranked = found.iter().sorted_by_cached_key(|(file, object)| {
        let fields = leaves(&object["spec"]);
        let has_members = fields
            .iter()
            .any(|(path, value)| path.last().is_some_and(|key| is_count_name(key)) && value.as_u64() >= Some(3));
        let has_storage = fields.iter().any(|(path, _)| {
            path.iter().any(|key| ["storage", "disk"].iter().any(|word| key.to_lowercase().contains(word)))
        });
        let is_apart = !["sample", "example", "deploy"].iter().any(|word| file.path.to_string_lossy().contains(word));
        (
            object["spec"].is_null(),
            is_apart,
            Reverse(counts[&kind_of(object)]),
            !has_members,
            !has_storage,
            fields.len(),
        )
    });
    let best: Vec<_> = ranked
        .take(MOST_SAMPLES)
        .map(|(file, object)| Sample { file: file.path.clone(), object: (*object).clone() })
        .collect();
    let names = || kinds.iter().map(|(_, kind)| kind).unique().join(" or ");
    if best.is_empty() {
        Err(format!("no sample was found: save a {} under config/samples", names()))
    } else {
        Ok(best)
    }
}

fn subcommand(root: &Path) -> Vec<String> {
    let recipe = fs::read_to_string(root.join("Dockerfile")).unwrap_or_default();
    let entry = recipe
        .lines()
        .rev()
        .find_map(|line| serde_json::from_str::<Vec<String>>(line.strip_prefix("ENTRYPOINT")?).ok());
    entry.into_iter().flatten().skip(1).take_while(|word| word.chars().all(char::is_alphanumeric)).collect()
}

/// A project's `bin` holds the tools that its Makefile downloads too.
fn program(root: &Path, files: &[PathBuf]) -> Result<PathBuf, String> {
    let is_program = |path: &&PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_named = ["manager", "operator", "controller"].iter().any(|word| name.ends_with(word));
        is_named && root.join(path).metadata().is_ok_and(|file| file.permissions().mode() & 0o111 != 0)
    };
    let mains =
        files.iter().filter(|path| path.ends_with("main.go") && (path.starts_with("cmd") || path.iter().count() == 1));
    let main = mains.min_by_key(|path| path.iter().count()).and_then(|path| path.parent()).unwrap_or(Path::new("cmd"));
    let found =
        files.iter().filter(is_program).min_by_key(|path| (*path != Path::new("bin/manager"), path.iter().count()));
    found
        .cloned()
        .ok_or(format!("no program was found: run `CGO_ENABLED=0 go build -o bin/manager ./{}`", main.display()))
}
