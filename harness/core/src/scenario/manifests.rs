//! A user's Kubernetes objects, written in the scenario or in files that it names.

mod exported;
mod field;
mod reading;

use std::{path::Path, sync::Arc};

use derive_more::Display;
use kube::core::{GroupVersionKind, TypeMeta};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use shakedown_ports::Seed;

use super::{Document, Scenario, ScenarioContext, choices, files};
use crate::{
    fault::ObjectEdit,
    kubernetes::{ObjectKind, ObjectRef},
    parse::{
        Diagnostic, ParseError, Unread, limits, read,
        yaml::{self, plain},
    },
    text::intern,
};

#[derive(Clone, Debug, Display)]
#[display("{}/{name}", kind.kind)]
pub struct Manifest {
    pub kind: GroupVersionKind,
    pub name: String,
    pub object: Value,
    /// For an object in a scenario, which is YAML 1.2: how kubectl would read it, if that differs.
    pub kubectl_reading: Option<Value>,
    /// Where it is written.
    file: Option<Arc<yaml::File>>,
}

impl Manifest {
    fn new(written: &Value, file: Option<&Arc<yaml::File>>) -> Result<Self, ParseError> {
        let object: Value = read(written)?;
        let text = |keys: &[&str]| match keys.iter().fold(&object, |value, key| &value[key]) {
            Value::String(text) if !text.is_empty() => Ok(text.clone()),
            Value::Null => Err(ParseError::new(format_args!("an object needs {}, as text", keys.join(".")))),
            _ => Err(keys.iter().copied().rfold(ParseError::new("it must be text, and not empty"), ParseError::within)),
        };
        let types = TypeMeta { api_version: text(&["apiVersion"])?, kind: text(&["kind"])? };
        let kind = GroupVersionKind::try_from(types).map_err(|error| ParseError::at("apiVersion", error))?;
        let kubectl_reading = Some(plain::meaning_to_kubectl(written)).filter(|other| *other != object);
        Ok(Self { kind, name: text(&["metadata", "name"])?, object, kubectl_reading, file: file.cloned() })
    }

    /// On kind, faults reach only the volumes of Shakedown's own provisioner. One that was exported is made anew.
    pub(super) fn is_storage_of_kind(&self) -> bool {
        match (&*self.kind.group, &*self.kind.kind) {
            ("storage.k8s.io", "StorageClass") => self.object["provisioner"] == shakedown_ports::LOCAL_PROVISIONER,
            ("", "PersistentVolume") => {
                self.object["metadata"]["annotations"].get("pv.kubernetes.io/provisioned-by").is_some()
            }
            _ => true,
        }
    }

    /// The object, or the items of a list such as `kubectl get` prints.
    fn all_in(written: &Value, file: Option<&Arc<yaml::File>>) -> Vec<Result<Self, ParseError>> {
        let kind = written["kind"].as_str().unwrap_or_default();
        // A custom kind may end in `List` too, but its objects have names.
        let of_items = kind.strip_suffix("List").filter(|of| of.is_empty() || written["metadata"]["name"].is_null());
        let Some(of_items) = of_items else { return vec![Self::new(written, file)] };
        let item = |(index, mut item): (usize, Value)| {
            // The API server leaves the kind out of the items of a list such as PodList.
            if let Some(keys) = item.as_object_mut().filter(|_| !of_items.is_empty()) {
                keys.entry("apiVersion").or_insert_with(|| written["apiVersion"].clone());
                keys.entry("kind").or_insert_with(|| of_items.into());
            }
            let all = Self::all_in(&item, file).into_iter();
            all.map(move |one| one.map_err(|error| error.within(index).within("items")))
        };
        entries(written["items"].clone()).into_iter().enumerate().flat_map(item).collect()
    }

    /// Shows `cause` where the object has `field`, which is spelled as the API server spells it.
    pub fn diagnose(&self, field: &str, cause: &str) -> Diagnostic {
        let path = field::segments(field, &self.object);
        let value = path.iter().fold(&self.object, |value, segment| segment.of(value));
        let mut error = ParseError::new(cause);
        if (value.is_boolean() || value.is_number()) && cause.contains("string") {
            error = error.help("if it is meant as text, put it in quotes");
        }
        let place = path.into_iter().rfold(ParseError::new(cause), ParseError::within);
        match self.file.as_ref().map(|file| (file, self.node_in(file))) {
            Some((file, Some(node))) => file.diagnose_at(node, &place, &error),
            Some((file, None)) => error.in_file(file.path()),
            None => error.in_file(Path::new(files::NO_FILE)),
        }
    }

    /// The closest match, since a draw or a list may have filled parts of it in.
    fn node_in<'a>(&self, file: &'a yaml::File) -> Option<&'a yaml::Node> {
        file.documents.iter().flat_map(|document| document.objects_named(&self.name)).min_by_key(|node| {
            let written = read::<Value>(&node.value()).unwrap_or_default();
            (written != self.object, ["kind", "metadata"].map(|key| written[key] != self.object[key]))
        })
    }

    fn is_named(&self, kind: &str, namespace: &str, name: &str) -> bool {
        self.kind.kind == kind && self.name == name && self.namespace().unwrap_or("default") == namespace
    }

    pub fn namespace(&self) -> Option<&str> {
        self.object["metadata"]["namespace"].as_str().filter(|namespace| !namespace.is_empty())
    }

    /// The custom resource that it defines, at its stored version, or if that is not served, at the first that is.
    pub fn defines(&self) -> Option<ObjectKind> {
        self.defines_at(None)
    }

    /// At `wanted`, if that is served.
    fn defines_at(&self, wanted: Option<&str>) -> Option<ObjectKind> {
        let spec = Some(&self.object["spec"]).filter(|_| self.kind.kind == "CustomResourceDefinition")?;
        let is_wanted = |version: &Value| wanted.is_some_and(|wanted| version["name"] == wanted);
        let rank = |version: &&Value| (version["served"] != true, !is_wanted(version), version["storage"] != true);
        let version = spec["versions"].as_array()?.iter().min_by_key(rank)?;
        let [name, group, version, plural] =
            [&spec["names"]["kind"], &spec["group"], &version["name"], &spec["names"]["plural"]]
                .map(|part| part.as_str().map(intern));
        Some(ObjectKind::custom(name?, group?, version?, plural?))
    }
}

/// An object, the path of a file or a folder, or a list of those.
#[derive(Clone, Debug, Default)]
pub struct Manifests(Vec<Arc<[Manifest]>>);

impl Manifests {
    pub fn iter(&self) -> impl Iterator<Item = &Manifest> {
        self.0.iter().flat_map(|some| some.iter())
    }

    /// Gives the object that `is_it` picks, if there is just one.
    fn take(&mut self, is_it: impl Fn(&Manifest) -> bool) -> Option<Manifest> {
        let [found] = <[_; 1]>::try_from(Vec::from_iter(self.iter().filter(|one| is_it(one)).cloned())).ok()?;
        for some in self.0.iter_mut().filter(|some| some.iter().any(&is_it)) {
            *some = some.iter().filter(|one| !is_it(one)).cloned().collect();
        }
        Some(found)
    }

    /// Makes them as if they had always had the edit. Gives false, and leaves them, if that cannot be done.
    pub fn fold(&mut self, edit: ObjectEdit<'_>) -> bool {
        let mut next = self.clone();
        let is_done = match edit {
            ObjectEdit::Apply(all) => {
                all.iter().all(|object| Manifest::new(object, None).map(|new| next.put(new)).is_ok())
            }
            ObjectEdit::Delete(object) => next.remove(object).is_some(),
            ObjectEdit::Patch(object, change) => next.remove(object).is_some_and(|mut manifest| {
                let fits = change(&mut manifest.object);
                next.put(manifest);
                fits
            }),
        };
        if is_done {
            *self = next;
        }
        is_done
    }

    fn remove(&mut self, object: &ObjectRef) -> Option<Manifest> {
        let namespace = object.namespace.as_deref().unwrap_or("default");
        self.take(|one| one.is_named(object.kind.name(), namespace, &object.name))
    }

    /// In place of any that it has of that name.
    fn put(&mut self, new: Manifest) {
        self.take(|old| old.is_named(&new.kind.kind, new.namespace().unwrap_or("default"), &new.name));
        self.0.push([new].into());
    }

    fn read(value: Value, context: &ScenarioContext) -> Result<Self, ParseError> {
        let is_list = value.is_array();
        let entry = |(index, entry): (usize, Value)| {
            let objects = match &*plain::meaning(&entry) {
                Value::String(path) => context.file(path),
                Value::Object(_) => Manifest::all_in(&entry, context.source.as_ref()).into_iter().collect(),
                _ => Err(ParseError::new("it is neither an object nor the path of a file")),
            };
            objects.map_err(|error| if is_list { error.within(index) } else { error })
        };
        context.all_or_first_error(entries(value).into_iter().enumerate().map(entry)).map(Self)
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
        Self::read(<Unread>::deserialize(deserializer)?.0, &ScenarioContext::current()).map_err(ParseError::raise)
    }
}

impl ScenarioContext {
    /// Makes the kinds that these define known to the rest of the scenario, each at the version of its first sample.
    pub(super) fn learn_kinds(&self, manifests: &Manifests) {
        let as_written = |definition: &Manifest| {
            let own = definition.defines()?.in_full();
            let sample = manifests.iter().find(|one| (&one.kind.group, &one.kind.kind) == (&own.group, &own.kind));
            let kind = definition.defines_at(sample.map(|sample| &*sample.kind.version))?;
            self.kinds.sampled.lock().extend(sample.map(|_| kind));
            Some(kind)
        };
        self.kinds.defined.lock().extend(manifests.iter().filter_map(as_written));
    }
}

impl Scenario {
    /// What each `apply` holds, of its steps and of its users' actions, whichever the seed may draw.
    pub fn applied(&self) -> Vec<Manifests> {
        fn gather(steps: &Value, found: &mut Vec<Value>) {
            found.extend(steps.get("apply").cloned());
            let within = steps.get(choices::KEY).unwrap_or(steps).as_array();
            within.into_iter().flatten().for_each(|step| gather(step, found));
        }

        let (keys, mut found) = (&self.source.0, Vec::new());
        let actions = keys.get("chaos").map(|chaos| &chaos["users"]["actions"]);
        keys.get("steps").into_iter().chain(actions).for_each(|steps| gather(steps, &mut found));
        let options = found.into_iter().flat_map(|open| choices::each_forced(&open).into_iter().chain([open]));
        let settled = options.filter_map(|mut value| {
            choices::settle(&mut value, &mut Seed(0).stream("applied"));
            Manifests::read(value, &self.context).ok()
        });
        settled.collect()
    }
}

impl Document {
    /// For a file that will be read from another folder. It holds the objects of the files that this one names or,
    /// if that would make it too large, paths that do not depend on where it is.
    #[must_use]
    pub fn portable(&self) -> Self {
        let whole = self.with_objects();
        if whole.to_yaml().len() <= limits::SCENARIO_BYTES {
            return whole;
        }
        self.with_paths(|name| vec![self.1.anchored(name).to_string_lossy().into()])
    }

    /// With the objects of the files that it names in their place.
    #[must_use]
    pub fn with_objects(&self) -> Self {
        self.with_paths(|name| {
            self.1.file(name).iter().flat_map(|file| file.iter()).map(|manifest| manifest.object.clone()).collect()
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
