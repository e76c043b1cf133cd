//! Puts the restarts of a rolling update down to the operator, since it changed the template.
//!
//! Kubernetes deletes those pods, and cannot be made to wait while the ground is read. So the ground is read
//! at every change of a pod, which is what Kubernetes reacts to, and each deletion is judged on the last reading.
//! On kind a reading takes time and may already show the deletion, so the last that does not is used.

use std::{collections::BTreeMap, future::pending, pin::pin, time::Duration};

use futures::{StreamExt, future::try_join_all};
use k8s_openapi::api::{apps::v1::StatefulSet, core::v1::Pod};
use kube::{
    Api, ResourceExt,
    runtime::watcher::{Config, Event, watcher},
};
use parking_lot::Mutex;
use shakedown_ports::Field;
use tokio::time::sleep;

use super::Stage;
use crate::{
    error::{Error, Result},
    history::{Disruption, Lane, Moment, Target},
    kubernetes::{PodUid, has_condition, is_terminating},
    scenario::ObjectKind,
    systems::{Depth, System, SystemName},
};

const LOOK_INTERVAL: Duration = Duration::from_secs(1);
const READING_LASTS: Duration = Duration::from_secs(5);
/// How long a deletion may take from being announced to being seen.
const IN_FLIGHT: Duration = Duration::from_secs(10);

/// What is not the doing of a rollout that the operator began.
#[derive(Default)]
pub struct OwnDeletions {
    /// The pods that a step or the operator is deleting itself, by namespace and name.
    pods: Mutex<BTreeMap<(String, String), Moment>>,
    /// The uid and the generation of each object that a step wrote.
    edits: Mutex<Vec<(Option<String>, Option<i64>)>>,
}

impl OwnDeletions {
    pub fn announce_edit(&self, object: &impl ResourceExt) {
        self.edits.lock().push((object.uid(), object.meta().generation));
    }

    pub fn announce(&self, namespace: &str, pod: &str) {
        self.pods.lock().insert((namespace.into(), pod.into()), Moment::now());
    }

    fn include(&self, namespace: &str, pod: &str) -> bool {
        self.pods.lock().get(&(namespace.into(), pod.into())).is_some_and(|at| Moment::now().since(*at) < IN_FLIGHT)
    }
}

/// Returns only if the harness fails.
pub async fn follow(stage: &Stage) -> Error {
    match try_join_all(stage.systems.iter().map(|(name, system)| follow_system(stage, name, &**system))).await {
        Err(error) => error,
        Ok(_) => pending().await,
    }
}

async fn follow_system(stage: &Stage, name: &SystemName, system: &dyn System) -> Result<()> {
    let namespace = stage.namespace_of(name);
    let mut changes =
        pin!(watcher(Api::<StatefulSet>::namespaced(stage.backend.admin(), namespace), Config::default()));
    let mut sets = Sets::default();
    loop {
        while !sets.are_rolling() {
            sets.hear(changes.next().await).await;
        }
        let mut pods = pin!(watcher(Api::<Pod>::namespaced(stage.backend.admin(), namespace), Config::default()));
        let (mut judged, mut readings) = (Vec::new(), Vec::new());
        while sets.are_rolling() {
            let (began, ground) = (Moment::now(), system.ground(stage.weather(), Depth::Full).await?);
            let took_time = Moment::now() > began;
            readings.retain(|(at, _)| took_time && began.since(*at) < READING_LASTS);
            readings.push((began, ground));
            let pod = tokio::select! {
                biased;
                event = pods.next() => match event {
                    Some(Ok(Event::Apply(pod) | Event::Delete(pod))) => pod,
                    Some(Ok(_)) => continue,
                    _ => { sleep(LOOK_INTERVAL).await; continue }
                },
                change = changes.next() => { sets.hear(change).await; continue }
                () = sleep(LOOK_INTERVAL) => continue,
            };
            let target = Target::Object { kind: ObjectKind::POD, name: pod.name_any() };
            if !is_terminating(&pod) || !system.owns(&target).await || judged.contains(&PodUid::of(&pod)) {
                continue;
            }
            judged.push(PodUid::of(&pod));
            let is_another_s = has_condition(&pod, "DisruptionTarget", "True")
                || stage.own_deletions.include(namespace, &pod.name_any());
            let before = readings.iter().rfind(|(_, ground)| ground.weakens(&target).is_some());
            if let Some((_, ground)) = before.filter(|_| !is_another_s && sets.replace(&pod, &stage.own_deletions)) {
                stage.recorder.tell(Lane::Api, format!("delete {target} (by the rollout that the operator began)"));
                let disruption = Disruption {
                    sent: Moment::now(),
                    at: Moment::now(),
                    system: name.clone(),
                    target,
                    ground: ground.clone(),
                };
                stage.recorder.with(|history| history.disruptions.push(disruption));
            }
        }
    }
}

/// A namespace's StatefulSets, by name.
#[derive(Default)]
struct Sets(BTreeMap<String, Set>);

struct Set {
    latest: StatefulSet,
    /// The generation that brought a template which some pod may still lack.
    pending: Option<i64>,
    is_rolling: bool,
}

impl Sets {
    async fn hear<E>(&mut self, event: Option<std::result::Result<Event<StatefulSet>, E>>) {
        match event {
            Some(Ok(Event::InitApply(set) | Event::Apply(set))) => self.update(set),
            // Its template is kept, since a successor may adopt its pods and roll them.
            Some(Ok(Event::Delete(set))) => _ = self.0.entry(set.name_any()).and_modify(|it| it.is_rolling = false),
            Some(Ok(_)) => {}
            _ => sleep(LOOK_INTERVAL).await,
        }
    }

    fn update(&mut self, latest: StatefulSet) {
        let (spec, known) = (latest.spec.given(), self.0.get(&latest.name_any()));
        let has_new_template =
            known.is_some_and(|known| known.latest.spec.given().map(|it| &it.template) != spec.map(|it| &it.template));
        let rolls = spec.and_then(|it| it.update_strategy.as_ref()?.type_.as_deref()) != Some("OnDelete");
        let status = latest.status.as_ref();
        let is_behind = status.is_none_or(|status| {
            status.observed_generation < latest.metadata.generation
                || status.current_revision != status.update_revision
                || status.updated_replicas.unwrap_or(0) < status.replicas
        });
        let pending = if has_new_template { latest.metadata.generation } else { known.and_then(|known| known.pending) };
        let pending = pending.filter(|_| is_behind);
        self.0.insert(latest.name_any(), Set { latest, pending, is_rolling: rolls && pending.is_some() });
    }

    fn are_rolling(&self) -> bool {
        self.0.values().any(|set| set.is_rolling)
    }

    /// Whether the pod's set is rolling at the operator's bidding, and still wants a pod of its name, as after a
    /// scale-down it would not.
    fn replace(&self, pod: &Pod, own: &OwnDeletions) -> bool {
        let name = pod.name_any();
        let found =
            name.rsplit_once('-').and_then(|(set, ordinal)| Some((self.0.get(set)?, ordinal.parse::<i32>().ok()?)));
        found.is_some_and(|(set, ordinal)| {
            let is_wanted = ordinal < set.latest.spec.given().and_then(|it| it.replicas).unwrap_or(1);
            set.is_rolling && is_wanted && !own.edits.lock().contains(&(set.latest.uid(), set.pending))
        })
    }
}
