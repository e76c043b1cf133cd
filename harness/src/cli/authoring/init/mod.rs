//! `shakedown init`.

mod draft;
mod edits;
mod effect;
mod files;
mod install;
mod observation;
mod project;
mod setup;
mod stand_ins;

use std::{
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
    sync::Arc,
};

use clap::Args;
use draft::Draft;
use project::{Choices, Finding};
use setup::Player;
use shakedown_core::{
    registry::Registry,
    scenario::{Survey, schema},
    text::Plain,
};
use shakedown_report::status::Status;

use super::program;
use crate::{
    cli::{interrupted, output::print, say},
    interrupt,
    session::{Result, bad_input, broken},
};

const SCHEMA: &str = "schema.json";
/// For an operator that was found.
const DRAFT: &str = "chaos.yaml";

/// For the built-in controllers.
const STARTERS: &[(&str, &str)] = &[
    ("1-fault.yaml", include_str!("starters/fault.yaml")),
    ("2-known-bug.yaml", include_str!("starters/known-bug.yaml")),
    ("3-chaos.yaml", include_str!("starters/chaos.yaml")),
    ("4-own-objects.yaml", include_str!("starters/own-objects.yaml")),
];
/// For a program that has an operator of its own.
const OWN_STARTERS: &[(&str, &str)] = &[("own-operator.yaml", include_str!("starters/own-operator.yaml"))];

#[derive(Args)]
pub struct Options {
    /// An operator's repository, or any folder, in which to make `scenarios` [default: the working directory]
    #[arg(value_name = "DIR")]
    folder: Option<PathBuf>,
    #[command(flatten)]
    choices: Choices,
    /// A file with more keys for the scenario, such as `containers` or `operator.env`
    #[arg(long, value_name = "FILE")]
    with: Option<PathBuf>,
}

pub fn run(options: &Options, registry: &Arc<Registry>) -> Result<Status> {
    let root = options.folder.clone().unwrap_or_default();
    let folder = root.join("scenarios");
    let cannot = |path: &Path, error| broken(format_args!("cannot write {}: {error}", shown(path)));
    let Some(starters) = starters(&root, &folder, options, registry)? else { return Ok(interrupted()) };
    fs::create_dir_all(&folder).map_err(|error| cannot(&folder, error))?;

    let starters =
        starters.into_iter().map(|(name, text)| (name, format!("# yaml-language-server: $schema={SCHEMA}\n{text}")));
    for (name, text) in starters.chain([(SCHEMA, format!("{:#}\n", schema::of(registry)))]) {
        let path = folder.join(name);
        let line = match create(&path, &text) {
            Ok(()) => format!("wrote {}", shown(&path)),
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => format!("kept your {}", shown(&path)),
            Err(error) => return Err(cannot(&path, error)),
        };
        print(line).map_err(broken)?;
    }

    // A user's check may need kinds that only their own manifests define.
    Survey::of(&[folder], registry).errors.iter().for_each(|error| say(format_args!("warning: {error}")));
    let place = options.folder.as_deref().map(|folder| format!(", in {}", shown(folder))).unwrap_or_default();
    let program = Plain(program(&registry.front));
    print(format!("\nNext{place}:\n  {program} run\n  {program} explore")).map_err(broken)?;
    Ok(Status::AsExpected)
}

/// Each with its name. `None` if it is interrupted.
fn starters(
    root: &Path,
    folder: &Path,
    options: &Options,
    registry: &Arc<Registry>,
) -> Result<Option<Vec<(&'static str, String)>>> {
    let fixed =
        |all: &[(&'static str, &str)]| Ok(Some(all.iter().map(|(name, text)| (*name, (*text).into())).collect()));
    if registry.operator.is_some() {
        return fixed(OWN_STARTERS);
    }
    let project = match project::find(&Path::new(".").join(root), &options.choices) {
        Finding::NoOperator => return fixed(STARTERS),
        Finding::Incomplete(missing) => return Err(bad_input(missing)),
        Finding::Whole(project) => project,
    };
    let file = folder.join(DRAFT);
    if file.symlink_metadata().is_ok() {
        return fixed(&[(DRAFT, "")]);
    }
    project.notes.iter().for_each(|note| say(format_args!("note: {}", Plain(note))));
    // The paths of manifests lead through it.
    fs::create_dir_all(folder).map_err(|error| broken(format_args!("cannot write {}: {error}", shown(folder))))?;
    let stop = interrupt::listen()?;
    let own_keys =
        options.with.as_deref().map(|path| setup::read_keys(&root.join(path))).transpose()?.unwrap_or_default();
    let player = Player { file: &file, registry, stop: &stop, own_keys };
    let Some(setup) = setup::find(&project, root, &player)? else { return Ok(None) };
    Ok(Draft::write(setup, &player)?.map(|text| vec![(DRAFT, text)]))
}

/// Fails if anything has that name, even a link to nothing.
fn create(path: &Path, text: &str) -> io::Result<()> {
    // A later `init` would take half a file for the user's own.
    File::create_new(path)?.write_all(text.as_bytes()).inspect_err(|_| _ = fs::remove_file(path))
}

fn shown(path: &Path) -> String {
    Plain(&path.to_string_lossy()).to_string()
}
