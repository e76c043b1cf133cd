//! The StatefulSet controller. It never replaces a pod that still exists, terminating or not.

mod members;
mod retention;
mod revisions;

use std::collections::BTreeMap;

use k8s_openapi::api::{
    apps::v1::{StatefulSet, StatefulSetSpec},
    core::v1::Pod,
};
use members::{Member, wanted_ordinals};
use revisions::{Hashes, Revisions};
use shakedown_ports::Field;

use super::{Controller, count, ownership, pod_cache::PodCache, unless_zero};
use crate::{
    api::{Change, Deletion, Object, Ref, ResourceId, Result},
    engine::Context,
};

const REVISION_LABEL: &str = "controller-revision-hash";

#[derive(Default)]
pub struct StatefulSets {
    hashes: Hashes,
    pods: PodCache<Member>,
}

impl Controller for StatefulSets {
    const NAME: &'static str = "statefulset-controller";

    fn on_change(&mut self, change: &Change, cx: &mut Context<'_>) {
        ownership::wake::<StatefulSet>(change, ResourceId::Pod, cx);
        self.pods.notice::<StatefulSet>(change, cx.api);
        match change.at.resource {
            ResourceId::Pvc if change.new.is_none() => {
                for set in cx.api.within::<StatefulSet>(&change.at.key.namespace).collect::<Vec<_>>() {
                    self.pods.forget(&*set);
                    cx.soon(Ref::to::<StatefulSet>(set.key()));
                }
            }
            ResourceId::StatefulSet if change.new.is_none() => self.hashes.forget(&change.at.key),
            _ => {}
        }
    }

    fn reconcile(&mut self, subject: &Ref, cx: &mut Context<'_>) -> Result<()> {
        let Some(set) = cx.api.get::<StatefulSet>(&subject.key) else { return Ok(()) };
        let Some(spec) = set.spec.given() else { return Ok(()) };
        let fits = |pod: &Pod| members::ordinal(&set, pod).is_some();
        let owned = self.pods.sync(cx.api, &*set, &spec.selector, fits, |pod| Member::of(&set, pod))?;
        let members = owned.values().map(|member| (member.ordinal, member)).collect();
        if set.is_terminating() {
            return Ok(());
        }
        let revisions = Revisions::reconcile(cx.api, &set, spec, self.hashes.of(&set, spec), &members)?;
        let reconcile = Reconcile { subject, set: &set, spec, members, revisions };
        let outcome = reconcile.advance(cx);
        reconcile.report(cx).and(outcome)
    }
}

struct Reconcile<'a> {
    subject: &'a Ref,
    set: &'a StatefulSet,
    spec: &'a StatefulSetSpec,
    members: BTreeMap<i32, &'a Member>,
    revisions: Revisions,
}

impl Reconcile<'_> {
    fn replicas(&self) -> i32 {
        self.spec.replicas.unwrap_or(1)
    }

    /// How many of the lowest ordinals a rollout leaves alone, or `None` if pods are updated only when deleted.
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
        // The real controller reads this count from the status, which it has usually rewritten on seeing a pod
        // terminate. This one acts too late to see a pod that goes at once, so it counts afresh.
        let rank = ordinal - wanted_ordinals(self.spec).start;
        rank < if given { partition } else { self.running_at(self.revisions.current.name()) }
    }

    fn running_at(&self, revision: &str) -> i32 {
        count(self.members.values().filter(|member| !member.is_terminating && member.is_at(revision)))
    }

    fn is_available(&self, member: &Member, cx: &mut Context<'_>) -> bool {
        member.readiness.is_available(self.spec.min_ready_seconds, self.subject, cx)
    }

    fn is_healthy(&self, member: &Member, cx: &mut Context<'_>) -> bool {
        !member.is_terminating && self.is_available(member, cx)
    }

    fn advance(&self, cx: &mut Context<'_>) -> Result<()> {
        let ordered = self.spec.pod_management_policy.as_deref() != Some("Parallel");
        let delete = |member: &Member, cx: &mut Context<'_>| {
            cx.api.delete(&Ref::to::<Pod>(member.pod.key()), &Deletion::default())
        };

        retention::assign_pvcs(cx.api, self.set, self.spec, self.members.values().copied())?;

        let wanted = wanted_ordinals(self.spec);
        let mut present = self.members.range(wanted.start..).map(|(_, member)| *member).peekable();
        for ordinal in wanted.clone() {
            let member = present.next_if(|member| member.ordinal == ordinal);
            match member {
                None => {
                    let revision =
                        if self.is_held_back(ordinal) { &self.revisions.current } else { &self.revisions.update };
                    if members::ensure_pvcs(cx.api, self.set, self.spec, ordinal)? {
                        let template = self.revisions.template_of(revision, self.spec)?;
                        cx.api.create(members::pod(self.set, self.spec, ordinal, revision.name(), &template))?;
                    }
                }
                Some(member) if member.has_finished => delete(member, cx)?,
                Some(member) if member.may_lack_pvcs.get() => {
                    members::ensure_pvcs(cx.api, self.set, self.spec, ordinal)?;
                    member.may_lack_pvcs.set(false);
                }
                Some(_) => {}
            }
            if ordered && !member.is_some_and(|member| self.is_healthy(member, cx)) {
                return Ok(());
            }
        }

        let first_unhealthy =
            self.members.values().find(|member| !self.is_healthy(member, cx)).map(|member| member.ordinal);
        for (ordinal, member) in self.members.range(..wanted.start).chain(self.members.range(wanted.end..)).rev() {
            if !member.is_terminating && (!ordered || first_unhealthy == Some(*ordinal) || self.is_healthy(member, cx))
            {
                delete(member, cx)?;
            }
            if ordered {
                return Ok(());
            }
        }

        for ordinal in (wanted.start.saturating_add(self.partition().unwrap_or(i32::MAX))..wanted.end).rev() {
            let Some(member) = self.members.get(&ordinal) else { break };
            if !member.is_at(self.revisions.update.name()) && !member.is_terminating {
                return delete(member, cx);
            }
            if !self.is_healthy(member, cx) {
                break;
            }
        }
        Ok(())
    }

    fn report(&self, cx: &mut Context<'_>) -> Result<()> {
        let members = || self.members.values();
        let update = self.revisions.update.name();
        let (ready, updated) = (count(members().filter(|member| member.readiness.is_ready())), self.running_at(update));
        let available = count(members().filter(|member| self.is_available(member, cx)));
        // Only a rolling update ever completes: under OnDelete the current revision stays as it was.
        let complete = self.partition().is_some() && updated >= self.replicas() && ready >= self.replicas();
        let current = if complete { update } else { self.revisions.current.name() };
        cx.api.edit_status(&self.subject.key, |set: &mut StatefulSet| {
            let status = set.status.get_or_insert_default();
            status.observed_generation = self.set.metadata.generation;
            status.collision_count = Some(0);
            status.replicas = count(members());
            status.ready_replicas = unless_zero(ready);
            status.available_replicas = Some(available);
            status.current_replicas = unless_zero(if current == update { updated } else { self.running_at(current) });
            status.updated_replicas = unless_zero(updated);
            status.current_revision = Some(current.into());
            status.update_revision = Some(update.into());
        })
    }
}
