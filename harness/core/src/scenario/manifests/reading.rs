//! Reads the files and folders that a scenario names.

use std::{
    fmt,
    path::{Path, PathBuf},
    sync::Arc,
};

use serde_json::Value;

use super::Manifest;
use crate::{
    parse::{Focus, ParseError, limits, yaml},
    scenario::{ScenarioContext, files},
};

type Reading = Result<Manifest, ParseError>;

/// A path that starts with this starts in the working folder.
const WORKING_FOLDER: &str = "$(PWD)";

impl ScenarioContext {
    fn path_of(&self, name: &str) -> PathBuf {
        Path::new(name)
            .strip_prefix(WORKING_FOLDER)
            .map_or_else(|_| self.folder.join(name), |rest| Path::new(".").join(rest))
    }

    /// From the working folder if it is within that, so that it holds in another checkout too.
    pub(super) fn anchored(&self, name: &str) -> PathBuf {
        let path = self.path_of(name);
        let path = path.canonicalize().unwrap_or(path);
        let within = Path::new(".").canonicalize().ok().and_then(|root| path.strip_prefix(root).ok());
        within.map_or_else(|| path.clone(), |rest| Path::new(WORKING_FOLDER).join(rest))
    }

    pub(super) fn file(&self, name: &str) -> Result<Arc<[Manifest]>, ParseError> {
        let at_its_name = |reading: Reading| reading.map_err(|error| error.on_text(name));
        let read =
            || self.all_or_first_error(objects_at(&self.path_of(name)).into_iter().map(at_its_name)).map(Arc::from);
        self.files.lock().entry(name.into()).or_insert_with(read).clone()
    }

    /// The later errors of files are kept, to be reported with the first.
    pub(super) fn all_or_first_error<T>(
        &self,
        readings: impl IntoIterator<Item = Result<T, ParseError>>,
    ) -> Result<Vec<T>, ParseError> {
        let mut readings = readings.into_iter();
        let outcome = readings.by_ref().collect();
        for mut error in readings.filter_map(Result::err).filter(|error| matches!(error.0.focus, Focus::Text(_))) {
            // The file's name places it in the scenario.
            error.0.path.clear();
            self.further_errors.lock().insert(error.to_string(), error);
        }
        outcome
    }
}

fn bad(path: &Path, cause: impl fmt::Display) -> ParseError {
    ParseError::new(format_args!("{}: {cause}", path.display()))
}

/// Those of a file, or of a folder's files.
fn objects_at(path: &Path) -> Vec<Reading> {
    let is_folder = path.is_dir();
    let paths =
        if is_folder { files::entries_ending_in(&["json", "yaml", "yml"], path) } else { Ok(vec![path.into()]) };
    let of_file = |path: &PathBuf| match parse(path) {
        Ok(file) if is_folder && is_other_json(&file) => Vec::new(),
        Ok(file) => objects_in(&Arc::new(file)),
        Err(error) => vec![Err(error)],
    };
    let is_read = |entry: &&PathBuf| !(entry.is_dir() || (is_folder && is_kustomization(entry)));
    let readings: Vec<_> = match paths {
        Ok(paths) => paths.iter().filter(is_read).flat_map(of_file).collect(),
        Err(error) => vec![Err(bad(path, error))],
    };
    if readings.is_empty() { vec![Err(bad(path, "it holds no object"))] } else { readings }
}

fn parse(path: &Path) -> Result<yaml::File, ParseError> {
    let bytes = files::read(path, limits::MANIFEST_BYTES).map_err(|error| match error {
        files::Unreadable::Io(_) => bad(path, error).help(format!(
            "a path starts at the scenario's own folder, or with {WORKING_FOLDER}/ at the working folder"
        )),
        _ => bad(path, error),
    })?;
    Ok(yaml::File::parse_as_kubectl(path, &bytes)?)
}

/// By its name, since it need have no `kind`. kubebuilder keeps one among its samples.
fn is_kustomization(path: &Path) -> bool {
    path.file_stem().is_some_and(|stem| stem.eq_ignore_ascii_case("kustomization"))
}

/// Such as a schema or a dashboard that is kept beside the manifests.
fn is_other_json(file: &yaml::File) -> bool {
    let is_object = |value: &Value| ["apiVersion", "kind", "metadata"].iter().any(|key| value.get(key).is_some());
    let mut values = file.documents.iter().map(yaml::Node::value);
    files::ends_in("json", file.path()) && !values.any(|value| is_object(&value) || is_object(&value[0]))
}

fn objects_in(file: &Arc<yaml::File>) -> Vec<Reading> {
    let (mut readings, mut errors) = (Vec::new(), 0);
    for document in &file.documents {
        let written = document.value();
        for reading in Manifest::all_in(&written, Some(file)) {
            errors += usize::from(reading.is_err());
            readings.push(reading.map_err(|error| file.diagnose(document, &advise(error, &written, file)).into()));
            if errors == files::MOST_ERRORS {
                return readings;
            }
        }
    }
    readings
}

fn advise(error: ParseError, written: &Value, file: &yaml::File) -> ParseError {
    match written {
        Value::Array(_) => error.help("put several objects under `items` of a `kind: List`, or part them by `---`"),
        _ if written["kind"] == "Kustomization" || is_kustomization(file.path()) => {
            error.help("name a file with the output of `kubectl kustomize`")
        }
        _ => error,
    }
}
