//! How a run left the cluster, in a form that can be held against other runs.

mod compare;
mod config;
mod fields;

use std::collections::{BTreeMap, BTreeSet};

pub use compare::References;
use config::Configs;
use fields::{Field, Shown};

use crate::{
    history::{History, ObjectChange},
    moment::Moment,
};

/// With the custom kinds, those whose objects are compared. Jobs and ReplicaSets tell only of the past.
pub const KINDS: [&str; 15] = [
    "ConfigMap",
    "CronJob",
    "DaemonSet",
    "Deployment",
    "Ingress",
    "NetworkPolicy",
    "PersistentVolumeClaim",
    "Pod",
    "PodDisruptionBudget",
    "Role",
    "RoleBinding",
    "Secret",
    "Service",
    "ServiceAccount",
    "StatefulSet",
];
const PVC: &str = "PersistentVolumeClaim";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, derive_more::Display)]
#[display("{kind}/{name}")]
struct Name {
    kind: &'static str,
    namespace: String,
    name: String,
}

impl Name {
    fn of(change: &ObjectChange) -> Self {
        let (kind, namespace, name) = change.id();
        Self { kind, namespace: namespace.into(), name: name.into() }
    }
}

#[derive(Debug, Default)]
pub struct EndState {
    objects: BTreeMap<Name, BTreeMap<Field, Shown>>,
    /// Those that Kubernetes keeps to a template.
    managed_pods: BTreeSet<Name>,
    /// Those that had a volume.
    deleted_pvcs: BTreeSet<Name>,
    /// Those that took another value after a user's first edit.
    edited: BTreeSet<(Name, Field)>,
    /// Those that still changed long after the last step, as a heartbeat does.
    restless: BTreeSet<(Name, Field)>,
    /// Their objects still came or went then, as scheduled backups do, or could not be read.
    restless_kinds: BTreeSet<&'static str>,
    configs: Configs,
    has_stuck_pod: bool,
    has_deletion: bool,
    was_left_unanswered: bool,
    misses_server: bool,
    is_stalled: bool,
}

impl EndState {
    /// `is_ignored` is given a kind and a name.
    pub fn of(history: &History, is_ignored: impl Fn(&str, &str) -> bool) -> Self {
        let is_custom = |change: &ObjectChange| !KINDS.contains(&change.kind);
        let counts = |change: &&ObjectChange| {
            let is_compared = !is_custom(change) || fields::is_custom_resource(change);
            is_compared && !change.is_short_lived() && !is_ignored(change.kind, change.id().2)
        };
        let (end, last_step) = (history.ending.at, history.ending.last_step);
        let late = last_step + end.since(last_step) * 2 / 3;
        let first_edit = history.requests.first().map(|request| request.at);
        let mut state = Self {
            configs: Configs::of(history, &is_ignored),
            has_stuck_pod: !history.ending.stuck_pods.is_empty(),
            has_deletion: history.requests.iter().any(|request| request.is_deletion),
            was_left_unanswered: history.was_left_unanswered(),
            misses_server: history.misses_server(),
            is_stalled: history.is_stalled(),
            ..Self::default()
        };
        let blind = history.blind_spots.iter().filter(|(_, spot)| spot.lasting.is_some());
        state.restless_kinds.extend(blind.map(|(kind, _)| *kind));

        let mut known = BTreeMap::<&str, BTreeMap<Field, Shown>>::new();
        for change in history.changes.iter().filter(counts) {
            let (at, fields) = (Moment(change.at), fields::of(change));
            if at > late && (change.is_gone || !known.contains_key(change.uid())) {
                state.restless_kinds.insert(change.kind);
            }
            if let Some(before) = known.get(change.uid()).filter(|before| **before != fields) {
                let changed = before.keys().chain(fields.keys()).filter(|key| before.get(key) != fields.get(key));
                let changed = changed.map(|field| (Name::of(change), field.clone()));
                state.restless.extend(changed.clone().filter(|_| at > late));
                state.edited.extend(changed.filter(|_| first_edit.is_some_and(|first| at >= first)));
            }
            let had_volume = !change.object["spec"]["volumeName"].is_null() && !change.is_owned_by("Pod");
            if change.kind == PVC && had_volume && (change.is_gone || change.is_terminating()) {
                state.deleted_pvcs.insert(Name::of(change));
            }
            known.insert(change.uid(), fields);
        }
        for change in history.objects().into_values().filter(counts) {
            state.objects.insert(Name::of(change), known.remove(change.uid()).unwrap_or_default());
            if change.kind == "Pod" && change.is_owned_by("StatefulSet") {
                state.managed_pods.insert(Name::of(change));
            }
        }
        state
    }

    /// Whether some pod cannot start. Which of its fellows then run is a matter of luck.
    pub fn has_stuck_pod(&self) -> bool {
        self.has_stuck_pod
    }

    /// For an operator that is meant to replace the volumes of a node that stays away.
    pub fn allow_new_pvcs(&mut self) {
        self.deleted_pvcs.clear();
    }

    fn names_of(&self, kind: &str) -> impl Iterator<Item = &Name> {
        self.objects.keys().filter(move |name| name.kind == kind)
    }

    /// The outer `None` is for an object that is not there.
    fn value(&self, name: &Name, field: &Field) -> Option<Option<&Shown>> {
        Some(self.objects.get(name)?.get(field))
    }
}
