//! A user's Kubernetes objects, written in the scenario or in files that it names.

use std::{fmt, path::{Path, PathBuf}, sync::Arc};

use kube::core::{GroupVersionKind, TypeMeta};
use serde::{Deserialize, Deserializer, de::Error as _};
use serde_json::Value;

use super::{Document, ObjectKind, Setting, files, setting::intern, yaml};

const LARGEST_FILE: u64 = 8 << 20;

#[derive(Clone, Debug)]
pub struct Manifest {
    pub kind: GroupVersionKind,
    pub name: String,
    pub object: Value,
}

#[derive(Debug, thiserror::Error)]
pub enum BadManifest {
    #[error("an object needs {0}, as text")]
    Lacks(&'static str),
    #[error("{0} is neither an object nor the path of a file")]
    Shape(Value),
    #[error("{}: {cause}", path.display())]
    File { path: PathBuf, cause: String },
}

impl TryFrom<Value> for Manifest {
    type Error = BadManifest;

    fn try_from(object: Value) -> Result<Self, BadManifest> {
        let text = |value: &Value, key| {
            value.as_str().filter(|text| !text.is_empty()).map(String::from).ok_or(BadManifest::Lacks(key))
        };
        let types = TypeMeta { api_version: text(&object["apiVersion"], "apiVersion")?, kind: text(&object["kind"], "kind")? };
        let kind = GroupVersionKind::try_from(types).map_err(|_| BadManifest::Lacks("apiVersion"))?;
        Ok(Self { kind, name: text(&object["metadata"]["name"], "metadata.name")?, object })
    }
}

impl Manifest {
    pub fn namespace(&self) -> Option<&str> {
        self.object["metadata"]["namespace"].as_str()
    }

    /// The custom resource that it defines, at its stored version.
    pub fn defines(&self) -> Option<ObjectKind> {
        let spec = Some(&self.object["spec"]).filter(|_| self.kind.kind == "CustomResourceDefinition")?;
        let version = spec["versions"].as_array()?.iter().find(|version| version["storage"] == true)?;
        let [name, group, version, plural] =
            [&spec["names"]["kind"], &spec["group"], &version["name"], &spec["names"]["plural"]]
                .map(|part| part.as_str().map(intern));
        Some(ObjectKind::custom(name?, group?, version?, plural?))
    }
}

impl fmt::Display for Manifest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.kind.kind, self.name)
    }
}

/// An object, the path of a file or a folder, or a list of those.
#[derive(Clone, Debug, Default)]
pub struct Manifests(Vec<Arc<[Manifest]>>);

impl Manifests {
    pub fn iter(&self) -> impl Iterator<Item = &Manifest> {
        self.0.iter().flat_map(|some| some.iter())
    }

    fn read(value: Value, setting: &Setting) -> Result<Self, BadManifest> {
        let entry = |value| match value {
            Value::String(path) => setting.file(&path),
            Value::Object(_) => Ok([value.try_into()?].into()),
            other => Err(BadManifest::Shape(other)),
        };
        entries(value).into_iter().map(entry).collect::<Result<_, _>>().map(Self)
    }
}

fn entries(value: Value) -> Vec<Value> {
    match value {
        Value::Array(entries) => entries,
        Value::Null => Vec::new(),
        entry => vec![entry],
    }
}

impl<'de> Deserialize<'de> for Manifests {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::read(Value::deserialize(deserializer)?, &Setting::current()).map_err(D::Error::custom)
    }
}

impl Setting {
    /// Makes the kinds that the value of `manifests` defines known to the rest of the scenario.
    pub(super) fn learn_kinds(&self, manifests: &Value) -> Result<(), BadManifest> {
        let manifests = Manifests::read(manifests.clone(), self)?;
        self.kinds.lock().extend(manifests.iter().filter_map(Manifest::defines));
        Ok(())
    }

    fn file(&self, name: &str) -> Result<Arc<[Manifest]>, BadManifest> {
        if let Some(known) = self.files.lock().get(name) {
            return Ok(known.clone());
        }
        let path = self.folder.join(name);
        let bad = |path: &Path, cause: &dyn fmt::Display| BadManifest::File { path: path.into(), cause: cause.to_string() };
        let paths = if path.is_dir() { files::entries_of(&path) } else { Ok(vec![path.clone()]) };
        let mut manifests = Vec::new();
        for file in paths.map_err(|error| bad(&path, &error))?.iter().filter(|entry| !entry.is_dir()) {
            let bytes = files::read(file, LARGEST_FILE).map_err(|error| bad(file, &error))?;
            for mut object in yaml::values(&bytes).map_err(|error| bad(file, &error))? {
                for object in if object["kind"] == "List" { entries(object["items"].take()) } else { vec![object] } {
                    manifests.push(Manifest::try_from(object).map_err(|error| bad(file, &error))?);
                }
            }
        }
        if manifests.is_empty() {
            return Err(bad(&path, &"it holds no object"));
        }
        Ok(self.files.lock().entry(name.into()).or_insert(manifests.into()).clone())
    }
}

impl Document {
    /// For a file that will be read from another folder. It holds the objects of the files that this one names or,
    /// if that would make it too large, their absolute paths.
    #[must_use]
    pub fn portable(&self) -> Self {
        let setting = &self.1;
        let whole = self.with_paths(|name| {
            setting.file(name).iter().flat_map(|file| file.iter()).map(|manifest| manifest.object.clone()).collect()
        });
        if whole.to_yaml().len() as u64 <= files::LARGEST_SCENARIO {
            return whole;
        }
        self.with_paths(|name| {
            let path = setting.folder.join(name);
            vec![path.canonicalize().unwrap_or(path).to_string_lossy().into()]
        })
    }

    fn with_paths(&self, replace: impl Fn(&str) -> Vec<Value>) -> Self {
        let mut document = self.clone();
        let edit = |place: &mut Value| {
            let each = |entry: Value| entry.as_str().map(&replace).unwrap_or_else(|| vec![entry]);
            *place = entries(place.take()).into_iter().flat_map(each).collect();
        };
        document.0.get_mut("manifests").into_iter().for_each(edit);
        let steps = document.0.get_mut("steps").and_then(Value::as_array_mut).into_iter().flatten();
        steps.filter_map(|step| step.get_mut("apply")).filter(|value| !value.is_object()).for_each(edit);
        document
    }
}
