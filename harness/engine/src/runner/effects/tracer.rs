//! Watches one system's pods, PVCs and resource, and records each that stops or goes.

use std::{
    collections::{BTreeMap, BTreeSet},
    pin::pin,
    sync::Arc,
};

use futures::{StreamExt, stream};
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod};
use kube::{Resource, ResourceExt, core::DynamicObject, runtime::watcher::Config};
use shakedown_core::{
    error::Result,
    history::{Author, Cause, Departure, Discard, Disruption, Lane, MembershipChange, Way},
    kubernetes::{ObjectKind, container_status, is_terminating},
    moment::Moment,
    state::{SystemName, Target, TrueState},
    system::System,
};
use shakedown_ports::main_containers;

use super::attribution;
use crate::{
    runner::{
        RunContext,
        watch::{Version, versions},
    },
    sim::{Objects, pod_target, target},
};

enum Change {
    Pod(Version<Pod>),
    Pvc(Version<PersistentVolumeClaim>),
    Resource(ObjectKind, Version<DynamicObject>),
}

struct Tracer<'a> {
    cx: &'a RunContext,
    name: &'a SystemName,
    system: &'a dyn System,
    /// Those of the namespace, by name, as they were before the change at hand.
    pods: BTreeMap<String, Arc<Pod>>,
    pvcs: BTreeMap<String, Arc<PersistentVolumeClaim>>,
    /// The system's pods that are not on their way out.
    members: BTreeSet<String>,
}

/// Returns only if the harness fails.
pub async fn follow(cx: &RunContext, name: &SystemName) -> Result<()> {
    let (system, objects) = (&*cx.systems[name], Objects::within(cx.namespace_of(name), &cx.backend));
    let pods = versions(objects.api(), Config::default()).map(|version| version.map(Change::Pod));
    let pvcs = versions(objects.api(), Config::default()).map(|version| version.map(Change::Pvc));
    let resource = stream::iter(system.resource().await?).flat_map(|resource| {
        let only = Config::default().fields(&format!("metadata.name={}", resource.name));
        let changes = versions(resource.api, only).map(move |version| Ok(Change::Resource(resource.kind, version?)));
        // Its CRD may be deleted, and made again. The pods' watch tells if the API server itself has failed.
        changes.filter(|change| std::future::ready(change.is_ok()))
    });
    let mut changes = pin!(stream::select(stream::select(pvcs, resource), pods));
    let (pods, pvcs, members) = Default::default();
    let mut tracer = Tracer { cx, name, system, pods, pvcs, members };
    while let Some(change) = changes.next().await {
        match change? {
            Change::Pod(version) => tracer.follow_pod(version).await?,
            Change::Pvc(version) => {
                tracer.follow_object(ObjectKind::PVC, &version).await?;
                version.update(&mut tracer.pvcs);
            }
            Change::Resource(kind, version) => tracer.follow_object(kind, &version).await?,
        }
    }
    Ok(())
}

fn images(pod: &Pod) -> impl Iterator<Item = &Option<String>> {
    main_containers(pod).map(|container| &container.image)
}

/// Whether a main container that ran in `old` has ended by `new`.
fn has_ended(old: &Pod, new: &Pod) -> bool {
    let runs = |pod: &Pod| {
        let statuses = main_containers(pod).filter_map(|main| container_status(pod, &main.name));
        let running = statuses.filter(|status| status.state.as_ref().is_some_and(|state| state.running.is_some()));
        running.map(|status| (status.name.clone(), status.restart_count)).collect::<BTreeSet<_>>()
    };
    !runs(old).is_subset(&runs(new))
}

impl Tracer<'_> {
    async fn follow_pod(&mut self, version: Version<Pod>) -> Result<()> {
        let (pod, name) = (&*version.object, version.object.name_any());
        self.cx.readings.note_change();
        if self.members.contains(&name) || self.system.owns(&pod_target(pod)).await {
            self.cx.provenance.note_images(pod);
            let is_staying = !version.is_gone && !is_terminating(pod);
            match &version.before {
                _ if version.begins_to_go() => self.pod_goes(pod).await?,
                Some(old) if is_staying => self.pod_changes(old, pod).await?,
                _ => {}
            }
            let is_staying = is_staying && (self.members.contains(&name) || !self.is_helper(pod).await);
            let has_changed = if is_staying { self.members.insert(name.clone()) } else { self.members.remove(&name) };
            if has_changed {
                let (system, members) = (self.name.clone(), self.members.len());
                let change = MembershipChange { at: Moment::now(), pod: name, has_joined: is_staying, members };
                self.cx.recorder.with(|history| history.membership_changes.entry(system).or_default().push(change));
            }
        }
        version.update(&mut self.pods);
        Ok(())
    }

    async fn is_helper(&self, pod: &Pod) -> bool {
        let is_kept = pod
            .owner_references()
            .iter()
            .any(|owner| ["DaemonSet", "ReplicaSet", "StatefulSet"].contains(&&*owner.kind));
        !is_kept && !attribution::is_listed_or_has_pvc(self.cx, self.name, pod).await
    }

    async fn pod_goes(&self, pod: &Pod) -> Result<()> {
        let Self { cx, name, .. } = self;
        let target = pod_target(pod);
        let cause = match cx.provenance.cause_of_deletion(&pod.uid().unwrap_or_default()) {
            Some(cause) => cause,
            None => attribution::of_pod(cx, pod).await?,
        };
        cx.provenance.record_pod_deletion(pod, cause.author);
        if cause.way != Way::Call {
            let departure = attribution::departure_of(cx, name, pod).await?;
            self.record(&target, pod, cause, departure).await?;
        }
        cx.readings.note_restart(name, &target);
        cx.readings.note_removal(name, target, false);
        Ok(())
    }

    async fn pod_changes(&self, old: &Pod, pod: &Pod) -> Result<()> {
        let Self { cx, name, .. } = self;
        let target = pod_target(pod);
        if !images(old).eq(images(pod)) {
            let cause = Cause { author: cx.provenance.author_of(pod, "containers"), way: Way::NewImage };
            self.record(&target, pod, cause, Departure::Temporary).await?;
            cx.readings.note_removal(name, target, true);
        } else if has_ended(old, pod) {
            let is_known =
                [cx.readings.note_restart(name, &target), cx.provenance.take_kill(pod).is_some()].contains(&true);
            if !is_known && !shakedown_ports::is_of_a_job(pod) {
                let author = if cx.provenance.had_command(pod) { Author::Operator } else { Author::Failure };
                self.record(&target, pod, Cause { author, way: Way::Exit }, Departure::Temporary).await?;
            }
        }
        Ok(())
    }

    async fn follow_object(&self, kind: ObjectKind, version: &Version<impl ResourceExt>) -> Result<()> {
        let (cx, object) = (self.cx, &*version.object);
        let target = target(kind, object);
        if !version.begins_to_go() || !self.system.owns(&target).await {
            return Ok(());
        }
        let cause = match cx.provenance.cause_of_deletion(&object.uid().unwrap_or_default()) {
            Some(cause) => cause,
            None => (attribution::of_cascade(cx, kind, object.meta()).await?)
                .unwrap_or(Cause { author: Author::Operator, way: Way::GarbageCollection(None) }),
        };
        if let Author::Step(step) = cause.author
            && self.system.is_asked_for_by(&target)
        {
            let discard = Discard { at: Moment::now(), step, system: self.name.clone() };
            cx.recorder.with(|history| history.discards.push(discard));
        }
        if cause.way != Way::Call {
            self.record(&target, object, cause, Departure::Temporary).await?;
        }
        cx.readings.note_removal(self.name, target, false);
        Ok(())
    }

    async fn record(&self, target: &Target, object: &impl Resource, cause: Cause, departure: Departure) -> Result<()> {
        let Self { cx, name, .. } = self;
        // A Job's pod that is cleared away, say, stops no member.
        if departure == Departure::Helper && !cx.installs_itself(name) && matches!(cause.way, Way::Controller(_)) {
            return Ok(());
        }
        let (at, told) = (Moment::now(), cause.tell(target));
        cx.recorder.tell(Lane::Cluster, told.clone());
        if cause.author == Author::Failure {
            return Ok(());
        }
        cx.readings.note_activity();
        let version = object.meta().resource_version.as_ref().and_then(|version| version.parse().ok());
        let true_state = match self.true_state_before(target, version.unwrap_or(u64::MAX)).await? {
            Some(true_state) => true_state,
            None => {
                // A kubelet takes a moment to act on a new image, so that can still be judged.
                let is_too_late = cause.way != Way::NewImage && departure != Departure::Helper;
                let doubt = format!("{name}: {told}, and how the system stood before that could not be read");
                cx.recorder.with(|history| history.unjudged.extend(is_too_late.then_some(doubt)));
                cx.read_true_state(name).await?
            }
        };
        // With no operator to judge, the rolling update that a step begins is judged in its place.
        let is_judged = cause.author == Author::Operator
            || (!cx.has_external_operator && matches!(cause.way, Way::RollingUpdate(_)));
        let disruption =
            Disruption { sent: at, at, system: (*name).clone(), target: target.clone(), cause, departure, true_state };
        cx.recorder
            .with(|history| if is_judged { &mut history.disruptions } else { &mut history.requested }.push(disruption));
        Ok(())
    }

    async fn true_state_before(&self, target: &Target, version: u64) -> Result<Option<Arc<dyn TrueState>>> {
        let Self { cx, name, system, .. } = self;
        if cx.simulator().is_err() {
            let (pods, pvcs) = (self.pods.values().cloned().collect(), self.pvcs.values().cloned().collect());
            if let Some(true_state) = system.true_state_among(cx.active_faults_of(name), pods, pvcs).await {
                return Ok(Some(cx.readings.with_restarts(name, true_state)));
            }
        }
        Ok(cx.readings.before(name, target, version))
    }
}
