//! Reads the files and folders that a scenario names.

use std::{
    fmt,
    path::{Path, PathBuf},
    sync::Arc,
};

use serde_json::Value;

use super::Manifest;
use crate::scenario::{Mistake, Setting, files, limits, mistake::Focus, yaml};

type Reading = Result<Manifest, Mistake>;

impl Setting {
    pub(super) fn file(&self, name: &str) -> Result<Arc<[Manifest]>, Mistake> {
        let at_its_name = |reading: Reading| reading.map_err(|mistake| mistake.on_text(name));
        let read = || {
            self.all_or_first_mistake(objects_at(&self.folder.join(name)).into_iter().map(at_its_name)).map(Arc::from)
        };
        self.files.lock().entry(name.into()).or_insert_with(read).clone()
    }

    /// The later mistakes of files are kept, to be reported with the first.
    pub(super) fn all_or_first_mistake<T>(
        &self,
        readings: impl IntoIterator<Item = Result<T, Mistake>>,
    ) -> Result<Vec<T>, Mistake> {
        let mut readings = readings.into_iter();
        let outcome = readings.by_ref().collect();
        for mut mistake in readings.filter_map(Result::err).filter(|mistake| matches!(mistake.0.focus, Focus::Text(_)))
        {
            // The file's name places it in the scenario.
            mistake.0.path.clear();
            self.further_errors.lock().insert(mistake.to_string(), mistake);
        }
        outcome
    }
}

fn bad(path: &Path, cause: impl fmt::Display) -> Mistake {
    Mistake::new(format_args!("{}: {cause}", path.display()))
}

/// Those of a file, or of a folder's files.
fn objects_at(path: &Path) -> Vec<Reading> {
    let is_folder = path.is_dir();
    let paths =
        if is_folder { files::entries_ending_in(&["json", "yaml", "yml"], path) } else { Ok(vec![path.into()]) };
    let of_file = |path: &PathBuf| match parse(path) {
        Ok(file) if is_folder && is_other_json(&file) => Vec::new(),
        Ok(file) => objects_in(&Arc::new(file)),
        Err(mistake) => vec![Err(mistake)],
    };
    let readings: Vec<_> = match paths {
        Ok(paths) => paths.iter().filter(|entry| !entry.is_dir()).flat_map(of_file).collect(),
        Err(error) => vec![Err(bad(path, error))],
    };
    if readings.is_empty() { vec![Err(bad(path, "it holds no object"))] } else { readings }
}

fn parse(path: &Path) -> Result<yaml::File, Mistake> {
    let bytes = files::read(path, limits::MANIFEST_BYTES).map_err(|error| match error {
        files::Unreadable::Io(_) => bad(path, error).help("a path starts at the scenario's own folder"),
        _ => bad(path, error),
    })?;
    Ok(yaml::File::parse_as_kubectl(path, &bytes)?)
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
            readings.push(reading.map_err(|mistake| file.diagnose(document, &advise(mistake, &written)).into()));
            if errors == files::MOST_ERRORS {
                return readings;
            }
        }
    }
    readings
}

fn advise(mistake: Mistake, written: &Value) -> Mistake {
    match written {
        Value::Array(_) => mistake.help("put several objects under `items` of a `kind: List`, or part them by `---`"),
        _ if written["kind"] == "Kustomization" => mistake.help("name a file with the output of `kubectl kustomize`"),
        _ => mistake,
    }
}
