//! A stored object of any kind, and the hooks through which each kind states its own rules.

use std::{any::Any, borrow::Cow, cmp::Ordering, sync::Arc};

use k8s_openapi::{
    Metadata,
    apimachinery::pkg::apis::meta::v1::{ObjectMeta, OwnerReference},
};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::{Admission, OrBug, Problems, ResourceId, to_json};

/// An object's place within its resource. The namespace of a cluster-wide object is empty.
#[derive(Clone, Debug, Default)]
pub struct Key {
    pub namespace: String,
    pub name: String,
}

impl Ord for Key {
    fn cmp(&self, other: &Self) -> Ordering {
        compare(&self.namespace, &other.namespace).then_with(|| compare(&self.name, &other.name))
    }
}

impl PartialOrd for Key {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Key {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Key {}

/// The C library takes very long over an empty string, whose pointer dangles.
fn compare(one: &str, other: &str) -> Ordering {
    if one.is_empty() || other.is_empty() { one.len().cmp(&other.len()) } else { one.cmp(other) }
}

impl Key {
    pub fn new(namespace: &str, name: &str) -> Self {
        Self { namespace: namespace.into(), name: name.into() }
    }

    pub fn global(name: &str) -> Self {
        Self::new("", name)
    }

    /// Another object of the same namespace.
    pub fn sibling(&self, name: &str) -> Self {
        Self::new(&self.namespace, name)
    }
}

/// An object's place within the cluster.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ref {
    pub resource: ResourceId,
    pub key: Key,
}

impl Ref {
    pub fn to<K: Kind>(key: Key) -> Self {
        Self { resource: K::ID, key }
    }
}

/// The side of an object that a write is aimed at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Main,
    Status,
    /// Both at once, unchecked against the old spec: what the binding subresource does to a pod.
    Whole,
}

pub type Stored = Arc<dyn Object>;

/// What the server needs of an object whose kind it does not know.
pub trait Object: Any + Send + Sync {
    fn meta(&self) -> &ObjectMeta;
    fn meta_mut(&mut self) -> &mut ObjectMeta;
    fn to_json(&self) -> Vec<u8>;
    fn to_value(&self) -> Value;
    fn duplicate(&self) -> Box<dyn Object>;
    fn same_as(&self, other: &dyn Object) -> bool;
    /// Those of a custom object are in its schema.
    fn fill_in_defaults(&mut self) {}
    fn prepare_create(&mut self, admission: &mut Admission, problems: &mut Problems);
    /// Keeps what `part` may not change, and says whether the generation moves.
    fn prepare_update(&mut self, old: &dyn Object, part: Part, problems: &mut Problems) -> bool;
    fn selectable(&self, path: &str) -> Option<Cow<'_, str>>;

    /// Empty only until the object is stored, as is its uid.
    fn name(&self) -> &str {
        self.meta().name.as_deref().unwrap_or_default()
    }
    /// What a new object is known by before the server has named it.
    fn name_or_prefix(&self) -> &str {
        self.meta().name.as_deref().or(self.meta().generate_name.as_deref()).unwrap_or("Unknown")
    }
    fn namespace(&self) -> &str {
        self.meta().namespace.as_deref().unwrap_or_default()
    }
    fn uid(&self) -> &str {
        self.meta().uid.as_deref().unwrap_or_default()
    }
    fn key(&self) -> Key {
        Key::new(self.namespace(), self.name())
    }
    fn is_terminating(&self) -> bool {
        self.meta().deletion_timestamp.is_some()
    }
    fn label(&self, name: &str) -> Option<&str> {
        self.meta().labels.as_ref()?.get(name).map(String::as_str)
    }
    fn annotation(&self, name: &str) -> Option<&str> {
        self.meta().annotations.as_ref()?.get(name).map(String::as_str)
    }
    fn owners(&self) -> &[OwnerReference] {
        self.meta().owner_references.as_deref().unwrap_or(&[])
    }

    fn has_finalizer(&self, name: &str) -> bool {
        self.meta().finalizers.iter().flatten().any(|finalizer| finalizer == name)
    }
}

impl dyn Object {
    pub fn downcast<T: Object>(&self) -> Option<&T> {
        (self as &dyn Any).downcast_ref()
    }

    pub fn downcast_mut<T: Object>(&mut self) -> Option<&mut T> {
        (self as &mut dyn Any).downcast_mut()
    }
}

/// The fields that selectors may name, beyond the name and the namespace, each with the way to read it.
pub type Selectable<K> = &'static [(&'static str, fn(&K) -> Option<&str>)];

/// The rules of one built-in kind.
pub trait Kind:
    Metadata<Ty = ObjectMeta> + Clone + PartialEq + Serialize + DeserializeOwned + Send + Sync + 'static
{
    const ID: ResourceId;
    const HAS_STATUS: bool = false;
    const HAS_GENERATION: bool = false;
    const GENERATION_COUNTS_ANNOTATIONS: bool = false;
    const SELECTABLE: Selectable<Self> = &[];

    fn set_defaults(&mut self) {}
    /// Fills in what only a new object gets, its first status included.
    fn admit(&mut self, _admission: &mut Admission) {}
    fn validate(&self, _problems: &mut Problems) {}
    /// Carries over what the server allocated, and refuses changes to what is immutable.
    fn validate_change(&mut self, _old: &Self, _problems: &mut Problems) {}
    /// Fills in what a write to the status may not leave out.
    fn complete_status(&mut self, _old: &Self) {}
    fn copy_spec(&mut self, _from: &Self) {}
    fn copy_status(&mut self, _from: &Self) {}
    fn same_spec(&self, _other: &Self) -> bool {
        true
    }
    fn same_status(&self, _other: &Self) -> bool {
        true
    }
}

/// The part of [`Kind`] that is alike for every kind with a `spec` and a `status`.
macro_rules! spec_and_status {
    () => {
        const HAS_STATUS: bool = true;
        fn copy_spec(&mut self, from: &Self) {
            self.spec.clone_from(&from.spec);
        }
        fn copy_status(&mut self, from: &Self) {
            self.status.clone_from(&from.status);
        }
        fn same_spec(&self, other: &Self) -> bool {
            self.spec == other.spec
        }
        fn same_status(&self, other: &Self) -> bool {
            self.status == other.status
        }
    };
}
pub(super) use spec_and_status;

impl<K: Kind> Object for K {
    fn meta(&self) -> &ObjectMeta {
        self.metadata()
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        self.metadata_mut()
    }

    fn to_json(&self) -> Vec<u8> {
        to_json(self)
    }

    fn to_value(&self) -> Value {
        json!(self)
    }

    fn duplicate(&self) -> Box<dyn Object> {
        Box::new(self.clone())
    }

    fn same_as(&self, other: &dyn Object) -> bool {
        other.downcast() == Some(self)
    }

    fn fill_in_defaults(&mut self) {
        self.set_defaults();
    }

    fn prepare_create(&mut self, admission: &mut Admission, problems: &mut Problems) {
        self.metadata_mut().generation = K::HAS_GENERATION.then_some(1);
        self.set_defaults();
        self.admit(admission);
        self.validate(problems);
    }

    fn prepare_update(&mut self, old: &dyn Object, part: Part, problems: &mut Problems) -> bool {
        let old = old.downcast::<K>().or_bug("an object keeps its kind");
        match part {
            Part::Status => {
                if !self.same_spec(old) {
                    self.copy_spec(old);
                }
                self.complete_status(old);
            }
            Part::Whole => {}
            Part::Main => {
                self.copy_status(old);
                self.set_defaults();
                self.validate_change(old, problems);
                self.validate(problems);
            }
        }
        let is_annotated = K::GENERATION_COUNTS_ANNOTATIONS && self.meta().annotations != old.meta().annotations;
        K::HAS_GENERATION && part == Part::Main && (is_annotated || !self.same_spec(old))
    }

    fn selectable(&self, path: &str) -> Option<Cow<'_, str>> {
        let (_, read) = K::SELECTABLE.iter().find(|(known, _)| *known == path)?;
        read(self).map(Cow::Borrowed)
    }
}
