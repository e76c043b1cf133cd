//! The StatefulSet controller. It never replaces a pod that still exists, terminating or not.

mod members;
mod retention;
mod revisions;

use std::{collections::BTreeMap, sync::Arc};

use k8s_openapi::api::{
    apps::v1::{StatefulSet, StatefulSetSpec},
    core::v1::Pod,
};
use revisions::{Hashes, Revisions};
use shakedown_ports::Field;

use super::{count, ownership, refs, unless_zero};
use crate::{
    api::{Deletion, Object, Ref, ResourceId, Result, kinds::pod::PodExt},
    engine::{Actor, Context, Event},
};

const REVISION_LABEL: &str = "controller-revision-hash";

#[derive(Default)]
pub struct StatefulSets {
    hashes: Hashes,
}

impl Actor for StatefulSets {
    fn name(&self) -> &'static str {
        "statefulset-controller"
    }

    fn is_control_plane(&self) -> bool {
        true
    }

    fn notice(&mut self, event: &Event, cx: &mut Context<'_>) {
        let Event::Object(change) = event else { return };
        ownership::wake::<StatefulSet>(change, ResourceId::Pod, cx);
        if change.at.resource == ResourceId::Claim && change.new.is_none() {
            cx.soon_each(refs(cx.api.within::<StatefulSet>(&change.at.key.namespace)));
        }
    }

    fn act(&mut self, subject: &Ref, cx: &mut Context<'_>) -> Result<()> {
        let Some(set) = cx.api.get::<StatefulSet>(&subject.key) else { return Ok(()) };
        let Some(spec) = set.spec.given() else { return Ok(()) };
        let owned = ownership::claim(cx.api, &*set, &spec.selector, |pod| members::ordinal(&set, pod).is_some())?;
        let pods = owned.into_iter().filter_map(|pod| Some((members::ordinal(&set, &pod)?, pod))).collect();
        if set.is_terminating() {
            return Ok(());
        }
        let revisions = Revisions::reconcile(cx.api, &set, spec, self.hashes.of(&set, spec), &pods)?;
        let pass = Pass { subject, set: &set, spec, pods, revisions };
        let outcome = pass.advance(cx);
        pass.report(cx).and(outcome)
    }
}

struct Pass<'a> {
    subject: &'a Ref,
    set: &'a StatefulSet,
    spec: &'a StatefulSetSpec,
    pods: BTreeMap<i32, Arc<Pod>>,
    revisions: Revisions,
}

impl Pass<'_> {
    fn replicas(&self) -> i32 {
        self.spec.replicas.unwrap_or(1)
    }

    /// The lowest ordinal that a rollout reaches, or `None` if pods are updated only when deleted.
    fn partition(&self) -> Option<i32> {
        let strategy =
            self.spec.update_strategy.as_ref().filter(|strategy| strategy.type_.as_deref() != Some("OnDelete"))?;
        Some(strategy.rolling_update.as_ref().and_then(|rolling| rolling.partition).unwrap_or(0))
    }

    /// Whether a new pod gets the old revision. A strategy that gives only its type has no partition,
    /// and then that holds for the pods that the rollout has yet to reach.
    fn is_held_back(&self, ordinal: i32) -> bool {
        let Some(partition) = self.partition() else { return false };
        let given = self.spec.update_strategy.as_ref().is_some_and(|strategy| strategy.rolling_update.is_some());
        let not_reached = self.set.status.as_ref().and_then(|status| status.current_replicas).unwrap_or(0);
        ordinal < if given { partition } else { not_reached }
    }

    fn is_healthy(&self, pod: &Pod, cx: &mut Context<'_>) -> bool {
        !pod.is_terminating() && ownership::is_available(pod, self.spec.min_ready_seconds, self.subject, cx)
    }

    fn advance(&self, cx: &mut Context<'_>) -> Result<()> {
        let ordered = self.spec.pod_management_policy.as_deref() != Some("Parallel");
        let delete = |pod: &Pod, cx: &mut Context<'_>| cx.api.delete(&Ref::to::<Pod>(pod.key()), &Deletion::default());

        for (ordinal, pod) in &self.pods {
            retention::assign_claims(cx.api, self.set, self.spec, *ordinal, pod)?;
        }

        for ordinal in 0..self.replicas() {
            let pod = self.pods.get(&ordinal);
            match pod {
                None => {
                    let revision =
                        if self.is_held_back(ordinal) { &self.revisions.current } else { &self.revisions.update };
                    if members::ensure_claims(cx.api, self.set, self.spec, ordinal)? {
                        let template = self.revisions.template_of(revision, self.spec)?;
                        cx.api.create(members::pod(self.set, self.spec, ordinal, revision.name(), &template))?;
                    }
                }
                Some(pod) if pod.has_finished() => delete(pod, cx)?,
                Some(pod) if pod.phase() == "Pending" => {
                    _ = members::ensure_claims(cx.api, self.set, self.spec, ordinal)?
                }
                Some(_) => {}
            }
            if ordered && !pod.is_some_and(|pod| self.is_healthy(pod, cx)) {
                return Ok(());
            }
        }

        let first_unhealthy = self.pods.iter().find(|(_, pod)| !self.is_healthy(pod, cx)).map(|(ordinal, _)| *ordinal);
        for (ordinal, pod) in self.pods.range(self.replicas()..).rev() {
            if !pod.is_terminating() && (!ordered || first_unhealthy == Some(*ordinal) || self.is_healthy(pod, cx)) {
                delete(pod, cx)?;
            }
            if ordered {
                return Ok(());
            }
        }

        for ordinal in (self.partition().unwrap_or(i32::MAX)..self.replicas()).rev() {
            let Some(pod) = self.pods.get(&ordinal) else { break };
            if pod.label(REVISION_LABEL) != Some(self.revisions.update.name()) && !pod.is_terminating() {
                return delete(pod, cx);
            }
            if !self.is_healthy(pod, cx) {
                break;
            }
        }
        Ok(())
    }

    fn report(&self, cx: &mut Context<'_>) -> Result<()> {
        let pods = || self.pods.values();
        let running = |revision: &str| {
            count(pods().filter(|pod| !pod.is_terminating() && pod.label(REVISION_LABEL) == Some(revision)))
        };
        let update = self.revisions.update.name();
        let ready = count(pods().filter(|pod| pod.is_ready()));
        let available =
            count(pods().filter(|pod| ownership::is_available(pod, self.spec.min_ready_seconds, self.subject, cx)));
        // Only a rolling update ever completes: under OnDelete the current revision stays as it was.
        let complete = self.partition().is_some() && running(update) >= self.replicas() && ready >= self.replicas();
        let current = if complete { update } else { self.revisions.current.name() };
        cx.api.edit_status(&self.subject.key, |set: &mut StatefulSet| {
            let status = set.status.get_or_insert_default();
            status.observed_generation = self.set.metadata.generation;
            status.collision_count = Some(0);
            status.replicas = count(pods());
            status.ready_replicas = unless_zero(ready);
            status.available_replicas = Some(available);
            status.current_replicas = unless_zero(running(current));
            status.updated_replicas = unless_zero(running(update));
            status.current_revision = Some(current.into());
            status.update_revision = Some(update.into());
        })
    }
}
