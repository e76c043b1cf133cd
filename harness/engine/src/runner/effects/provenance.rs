//! Who wrote what. Only the operator and the steps write specs, so what no step wrote is the operator's.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use k8s_openapi::{
    api::core::v1::{ContainerStatus, PersistentVolumeClaim, Pod},
    apimachinery::pkg::apis::meta::v1::{ObjectMeta, OwnerReference},
};
use kube::{Resource, ResourceExt, core::DynamicObject};
use parking_lot::Mutex;
use serde::Serialize;
use serde_json::{Value, json};
use shakedown_core::{
    backend::Image,
    error::Result,
    fault::Intent,
    history::{Author, Cause, Way},
    kubernetes::{is_terminating, owner},
    moment::Moment,
};
use shakedown_ports::all_containers;

use crate::{runner::RunContext, sim::Objects};

tokio::task_local! {
    /// The index of the step that is being taken.
    pub static STEP: usize;
}

/// The fields by which a write makes Kubernetes stop pods.
const DISRUPTIVE_FIELDS: [&str; 5] = ["replicas", "template", "containers", "taints", "labels"];
/// How long after a command a process's end is put down to it.
const COMMAND_LASTS: Duration = Duration::from_secs(15);
/// Owners may form a cycle.
const MOST_GENERATIONS: usize = 8;

pub(super) fn caller() -> Author {
    STEP.try_get().map_or(Author::Operator, Author::Step)
}

#[derive(Default)]
pub struct Provenance(pub(super) Mutex<Records>);

/// The uids that a deletion has accounted for, in case it is refused.
#[derive(Default)]
pub struct PendingDeletion(Vec<String>);

#[derive(Clone, Copy)]
pub(super) struct BegunStep {
    pub step: usize,
    pub is_users: bool,
    pub is_under_way: bool,
}

/// All by uid.
#[derive(Default)]
pub(super) struct Records {
    /// What a call names, and what must go with that.
    deletions: BTreeMap<String, Cause>,
    /// The value that a step last gave to one of [`DISRUPTIVE_FIELDS`].
    edits: BTreeMap<(String, &'static str), (Value, Author)>,
    /// The pods whose end a step has told, until their statuses show it.
    killed: BTreeMap<String, Moment>,
    /// When the operator last ran a command in each pod. This is by namespace and name.
    commands: BTreeMap<(String, String), Moment>,
    /// Who deleted each namespace or CRD, by `Kind/name`, with the uid that it had.
    cascade_roots: BTreeMap<String, (String, Author)>,
    /// The images that the systems' containers have run, by namespace and container.
    images: BTreeMap<(String, String), BTreeSet<Image>>,
    /// In the order in which they began.
    pub(super) steps: Vec<BegunStep>,
    /// What steps have declared. This is by their index.
    pub(super) intents: BTreeMap<usize, Intent>,
}

impl Provenance {
    fn expect_deletions(&self, all: impl IntoIterator<Item = (String, Way)>) -> PendingDeletion {
        let (mut records, mut uids) = (self.0.lock(), Vec::new());
        for (uid, way) in all {
            if way == Way::Call || !records.deletions.contains_key(&uid) {
                records.deletions.insert(uid.clone(), Cause { author: caller(), way });
                uids.push(uid);
            }
        }
        PendingDeletion(uids)
    }

    pub fn withdraw(&self, pending: &PendingDeletion) {
        let mut records = self.0.lock();
        records.deletions.retain(|uid, _| !pending.0.contains(uid));
        records.cascade_roots.retain(|_, (uid, _)| !pending.0.contains(uid));
    }

    /// Gives whether the write changed one of [`DISRUPTIVE_FIELDS`].
    pub(super) fn note_edit(&self, before: &Value, after: &Value) -> bool {
        let uid = after["metadata"]["uid"].as_str().unwrap_or_default();
        let changed = DISRUPTIVE_FIELDS.into_iter().filter(|field| value_of(before, field) != value_of(after, field));
        let edits: Vec<_> =
            changed.map(|field| ((uid.to_owned(), field), (value_of(after, field), caller()))).collect();
        let is_disruptive = !edits.is_empty();
        self.0.lock().edits.extend(edits);
        is_disruptive
    }

    /// What the pod owns goes for the same reason, as a PVC does under a retention policy.
    pub(super) fn record_pod_deletion(&self, pod: &Pod, author: Author) {
        let cause = Cause { author, way: Way::Call };
        self.0.lock().deletions.entry(pod.uid().unwrap_or_default()).or_insert(cause);
    }

    /// Why it goes, if a deletion accounts for that.
    pub(super) fn cause_of_deletion(&self, uid: &str) -> Option<Cause> {
        self.0.lock().deletions.get(uid).cloned()
    }

    /// Who deleted the namespace or the CRD, which is given as `Kind/name`.
    pub(super) fn deleter_of(&self, whole: &str) -> Author {
        self.0.lock().cascade_roots.get(whole).map_or(Author::Operator, |(_, author)| *author)
    }

    /// Who gave that field of the object its present value.
    pub(super) fn author_of(&self, object: &(impl Resource + Serialize), field: &'static str) -> Author {
        let records = self.0.lock();
        let edit = records.edits.get(&(object.meta().uid.clone().unwrap_or_default(), field));
        edit.filter(|(value, _)| value_of(&json!(object), field) == *value)
            .map_or(Author::Operator, |(_, author)| *author)
    }

    /// Whether the Node's taint is one that a step put there, and whose.
    pub(super) fn author_of_taint(&self, node: &impl Resource, key: &str) -> Author {
        let records = self.0.lock();
        let edit = records.edits.get(&(node.meta().uid.clone().unwrap_or_default(), "taints"));
        let has_it = |taints: &Value| taints.as_array().into_iter().flatten().any(|taint| taint["key"] == key);
        edit.filter(|(taints, _)| has_it(taints)).map_or(Author::Operator, |(_, author)| *author)
    }

    pub(super) fn note_images(&self, pod: &Pod) {
        let Some((spec, status)) = pod.spec.as_ref().zip(pod.status.as_ref()) else { return };
        let statuses = || status.init_container_statuses.iter().chain(&status.container_statuses).flatten();
        for container in all_containers(spec) {
            let image = Image::own(container.image.clone().unwrap_or_default());
            // For a moment after an image is changed in place, the status still tells of the old one.
            let has_run = |one: &ContainerStatus| {
                one.name == container.name
                    && one.state.as_ref().is_some_and(|state| state.waiting.is_none())
                    && Image::own(one.image.clone()).in_full() == image.in_full()
            };
            if statuses().any(has_run) {
                let key = (pod.namespace().unwrap_or_default(), container.name.clone());
                self.0.lock().images.entry(key).or_default().insert(image);
            }
        }
    }

    /// Those that a container of this name has run in any of the namespace's members.
    pub fn images_of(&self, namespace: &str, container: &str) -> BTreeSet<Image> {
        self.0.lock().images.get(&(namespace.into(), container.into())).cloned().unwrap_or_default()
    }

    pub(super) fn note_kill(&self, pod: &Pod) {
        self.0.lock().killed.extend(pod.uid().map(|uid| (uid, Moment::now())));
    }

    /// When a step told of the end that the pod's status now shows, if one has.
    pub fn take_kill(&self, pod: &Pod) -> Option<Moment> {
        self.0.lock().killed.remove(&pod.uid().unwrap_or_default())
    }

    pub fn note_command(&self, namespace: &str, pod: &str) {
        self.0.lock().commands.insert((namespace.into(), pod.into()), Moment::now());
    }

    pub(super) fn had_command(&self, pod: &Pod) -> bool {
        let last = self.0.lock().commands.get(&(pod.namespace().unwrap_or_default(), pod.name_any())).copied();
        last.is_some_and(|at| Moment::now().since(at) < COMMAND_LASTS)
    }
}

impl RunContext {
    /// A call is about to delete the object. Its dependents are found now, while their owners can still be read.
    pub async fn will_delete(&self, object: &DynamicObject, cascades: bool) -> Result<PendingDeletion> {
        let (uid, name) = (object.uid().unwrap_or_default(), name_of(object));
        if name.starts_with("Namespace/") || name.starts_with("CustomResourceDefinition/") {
            // Its contents go by the first deletion. A second adds nothing.
            if is_terminating(object) {
                return Ok(PendingDeletion::default());
            }
            self.provenance.0.lock().cascade_roots.insert(name.clone(), (uid.clone(), caller()));
        }
        let mut deletions = vec![(uid.clone(), Way::Call)];
        if cascades {
            let dependents = self.dependents_of(&uid).await?.into_iter();
            deletions.extend(dependents.map(|uid| (uid, Way::GarbageCollection(Some(name.clone())))));
        }
        Ok(self.provenance.expect_deletions(deletions))
    }

    /// The systems' pods, PVCs and resources that descend from it, and the owners in between.
    async fn dependents_of(&self, root: &str) -> Result<BTreeSet<String>> {
        let (mut dependents, mut parents) = (BTreeSet::new(), BTreeMap::<String, Vec<OwnerReference>>::new());
        for (name, system) in &self.systems {
            let namespace = self.namespace_of(name);
            let objects = Objects::within(namespace, &self.backend);
            let (pods, pvcs) = (objects.all::<Pod>().await?, objects.all::<PersistentVolumeClaim>().await?);
            let resource = match system.resource().await? {
                Some(resource) => resource.api.get_opt(&resource.name).await?,
                None => None,
            };
            let leaves = pods.iter().map(|pod| pod.meta()).chain(pvcs.iter().map(|pvc| pvc.meta()));
            for leaf in leaves.chain(resource.iter().map(Resource::meta)) {
                let mut lines = vec![(vec![leaf.uid.clone().unwrap_or_default()], owners_of(leaf))];
                while let Some((line, owners)) = lines.pop() {
                    for reference in owners {
                        if reference.uid == root {
                            dependents.extend(line.iter().cloned());
                        } else if line.len() < MOST_GENERATIONS {
                            if !parents.contains_key(&reference.uid) {
                                let found = owner(&self.backend.admin(), namespace, &reference).await?;
                                let above = found.map(|found| owners_of(found.meta())).unwrap_or_default();
                                parents.insert(reference.uid.clone(), above);
                            }
                            let above = parents.get(&reference.uid).cloned().unwrap_or_default();
                            lines.push(([&line[..], &[reference.uid]].concat(), above));
                        }
                    }
                }
            }
        }
        Ok(dependents)
    }
}

/// Of one of [`DISRUPTIVE_FIELDS`].
fn value_of(object: &Value, field: &str) -> Value {
    match field {
        // Together they say which pods a StatefulSet has.
        "replicas" => json!([object["spec"]["replicas"], object["spec"]["ordinals"]["start"].as_u64().unwrap_or(0)]),
        "labels" if object["kind"] == "Node" => object["metadata"]["labels"].clone(),
        _ => object["spec"][field].clone(),
    }
}

fn owners_of(meta: &ObjectMeta) -> Vec<OwnerReference> {
    meta.owner_references.clone().unwrap_or_default()
}

fn name_of(object: &DynamicObject) -> String {
    format!("{}/{}", object.types.as_ref().map_or("", |types| &types.kind), object.name_any())
}
