//! Which pods started before the ConfigMaps and Secrets that they use came to hold what they now do.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use serde_json::Value;

use super::{
    Name,
    fields::{containers, content, items},
};
use crate::history::{History, ObjectChange, ObjectId};

/// A user's own write is seen by the watch and noted as a request within this of each other.
const ONE_WRITE: Duration = Duration::from_secs(1);

/// A ConfigMap or a Secret, and one of its keys.
pub type Setting = (Name, String);
type Content<'a> = BTreeMap<&'a str, u64>;

#[derive(Debug, Default)]
pub struct Configs {
    /// Each with the pods that run with an older value.
    pub stale: BTreeMap<Setting, Vec<String>>,
    /// Pods were restarted when these changed, before any user did anything else. So they are not reloaded.
    pub restarted_for: BTreeSet<Setting>,
}

/// A pod whose containers run.
struct Started<'a> {
    name: &'a str,
    restarts: u64,
    read: BTreeMap<ObjectId<'a>, Content<'a>>,
}

/// A change that pods may yet be restarted for.
struct Pending<'a> {
    source: ObjectId<'a>,
    key: &'a str,
    until: Duration,
    has_stopped_one: bool,
}

fn setting((kind, namespace, name): ObjectId<'_>, key: &str) -> Setting {
    (Name { kind, namespace: namespace.into(), name: name.into() }, key.into())
}

fn differing<'a>(one: &Content<'a>, other: &Content<'a>) -> BTreeSet<&'a str> {
    one.keys().chain(other.keys()).copied().filter(|key| one.get(key) != other.get(key)).collect()
}

fn sources(pod: &ObjectChange) -> impl Iterator<Item = ObjectId<'_>> {
    let spec = &pod.object["spec"];
    let volumes =
        items(&spec["volumes"]).flat_map(|volume| [volume].into_iter().chain(items(&volume["projected"]["sources"])));
    let variables =
        containers(spec).flat_map(|one| items(&one["envFrom"]).chain(items(&one["env"]).map(|env| &env["valueFrom"])));
    let keys = [
        ("ConfigMap", "configMap"),
        ("ConfigMap", "configMapRef"),
        ("ConfigMap", "configMapKeyRef"),
        ("Secret", "secret"),
        ("Secret", "secretRef"),
        ("Secret", "secretKeyRef"),
    ];
    volumes.chain(variables).flat_map(move |place| {
        keys.into_iter().filter_map(move |(kind, key)| {
            Some((kind, pod.id().1, place[key].get("secretName").unwrap_or(&place[key]["name"]).as_str()?))
        })
    })
}

/// `None` unless some container runs.
fn restarts(pod: &ObjectChange) -> Option<u64> {
    let statuses = || items(&pod.object["status"]["containerStatuses"]);
    let runs = !pod.is_gone && !pod.is_terminating() && statuses().any(|one| one["state"]["running"] != Value::Null);
    runs.then(|| statuses().filter_map(|one| one["restartCount"].as_u64()).sum())
}

impl Configs {
    pub fn of(history: &History, is_ignored: impl Fn(&str, &str) -> bool) -> Self {
        let (mut configs, mut pending) = (Self::default(), Vec::<Pending>::new());
        let (mut contents, mut pods) = (BTreeMap::<ObjectId, Content>::new(), BTreeMap::<&str, Started>::new());
        for change in history.changes.iter().filter(|one| !is_ignored(one.kind, one.id().2) && !one.is_short_lived()) {
            pending.retain(|one| change.at < one.until);
            match change.kind {
                "ConfigMap" | "Secret" if !change.is_gone => {
                    let (source, now) = (change.id(), content(&change.object).collect());
                    let next =
                        history.requests.iter().map(|request| request.at.0).find(|at| *at > change.at + ONE_WRITE);
                    let keys = contents.get(&source).into_iter().flat_map(|before| differing(before, &now));
                    let until = next.unwrap_or(Duration::MAX);
                    pending.extend(keys.map(|key| Pending { source, key, until, has_stopped_one: false }));
                    contents.insert(source, now);
                }
                "Pod" if pods.get(change.uid()).map(|pod| pod.restarts) != restarts(change) => {
                    if let Some(old) = pods.remove(change.uid()) {
                        pending.iter_mut().for_each(|one| one.has_stopped_one |= old.read.contains_key(&one.source));
                    }
                    let Some(restarts) = restarts(change) else { continue };
                    let read: BTreeMap<_, _> =
                        sources(change).filter_map(|id| Some((id, contents.get(&id)?.clone()))).collect();
                    let answered = pending.iter().filter(|one| one.has_stopped_one && read.contains_key(&one.source));
                    configs.restarted_for.extend(answered.map(|one| setting(one.source, one.key)));
                    pods.insert(change.uid(), Started { name: change.id().2, restarts, read });
                }
                _ => {}
            }
        }
        for Started { name, read, .. } in pods.into_values() {
            for (source, then) in read {
                for key in differing(&then, &contents[&source]) {
                    configs.stale.entry(setting(source, key)).or_default().push(name.into());
                }
            }
        }
        configs.stale.values_mut().for_each(|pods| pods.sort());
        configs
    }
}
