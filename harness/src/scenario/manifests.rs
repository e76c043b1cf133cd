//! A user's Kubernetes objects, written in the scenario or in files that it names.

use std::{fmt, path::Path, sync::Arc};

use kube::core::{GroupVersionKind, TypeMeta};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::{Diagnostic, Document, Mistake, ObjectKind, Setting, files, limits, read, setting::intern, yaml};

#[derive(Clone, Debug)]
pub struct Manifest {
    pub kind: GroupVersionKind,
    pub name: String,
    pub object: Value,
}

impl TryFrom<Value> for Manifest {
    type Error = Mistake;

    fn try_from(object: Value) -> Result<Self, Mistake> {
        let text = |keys: &[&str]| match keys.iter().fold(&object, |value, key| &value[key]) {
            Value::String(text) if !text.is_empty() => Ok(text.clone()),
            Value::Null => Err(Mistake::new(format_args!("an object needs {}, as text", keys.join(".")))),
            _ => Err(keys.iter().rfold(Mistake::new("it must be text, and not empty"), |it, key| it.within(*key))),
        };
        let types = TypeMeta { api_version: text(&["apiVersion"])?, kind: text(&["kind"])? };
        let kind = GroupVersionKind::try_from(types).map_err(|error| Mistake::at("apiVersion", error))?;
        Ok(Self { kind, name: text(&["metadata", "name"])?, object })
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

    fn read(value: Value, setting: &Setting) -> Result<Self, Mistake> {
        let entry = |value| match value {
            Value::String(path) => setting.file(&path),
            Value::Object(_) => Ok([value.try_into()?].into()),
            _ => Err(Mistake::new("it is neither an object nor the path of a file")),
        };
        each(value, entry).map(Self)
    }
}

/// Reads a list's items, or a value that stands for a list of one.
fn each<T>(value: Value, read: impl Fn(Value) -> Result<T, Mistake>) -> Result<Vec<T>, Mistake> {
    let is_list = value.is_array();
    let one = |(index, entry): (usize, Value)| read(entry).map_err(|it| if is_list { it.within(index) } else { it });
    entries(value).into_iter().enumerate().map(one).collect()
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
        Self::read(Value::deserialize(deserializer)?, &Setting::current()).map_err(Mistake::raise)
    }
}

impl Setting {
    /// Makes the kinds that these define known to the rest of the scenario.
    pub(super) fn learn_kinds(&self, manifests: &Manifests) {
        self.kinds.lock().extend(manifests.iter().filter_map(Manifest::defines));
    }

    fn file(&self, name: &str) -> Result<Arc<[Manifest]>, Mistake> {
        self.files.lock().entry(name.into()).or_insert_with(|| objects_at(&self.folder.join(name))).clone()
    }
}

/// Those of a file, or of a folder's files.
fn objects_at(path: &Path) -> Result<Arc<[Manifest]>, Mistake> {
    let bad = |path: &Path, cause: &dyn fmt::Display| Mistake::new(format_args!("{}: {cause}", path.display()));
    let paths = if path.is_dir() { files::entries_of(path) } else { Ok(vec![path.into()]) };
    let mut manifests = Vec::new();
    for file in paths.map_err(|error| bad(path, &error))?.iter().filter(|entry| !entry.is_dir()) {
        let bytes = files::read(file, limits::MANIFEST_BYTES).map_err(|error| match error {
            files::Unreadable::Io(_) => bad(file, &error).help("a path starts at the scenario's own folder"),
            _ => bad(file, &error),
        })?;
        manifests.extend(objects_in(&yaml::File::parse(file, &bytes)?)?);
    }
    if manifests.is_empty() { Err(bad(path, &"it holds no object")) } else { Ok(manifests.into()) }
}

fn objects_in(file: &yaml::File<'_>) -> Result<Vec<Manifest>, Diagnostic> {
    let of_document = |document: &yaml::Node| match read::<Value>(&document.value())? {
        mut list if list["kind"] == "List" => {
            each(list["items"].take(), Manifest::try_from).map_err(|mistake| mistake.within("items"))
        }
        object => Ok(vec![object.try_into()?]),
    };
    let all = file.documents.iter().map(|it| of_document(it).map_err(|mistake| file.diagnose(it, &mistake)));
    Ok(all.collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect())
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
        if whole.to_yaml().len() <= limits::SCENARIO_BYTES {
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
