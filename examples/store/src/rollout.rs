//! Restarts outdated members, one at a time.

use std::time::Duration;

use k8s_openapi::api::{apps::v1::StatefulSet, core::v1::Pod};
use kube::{
    Resource, ResourceExt,
    api::{DeleteParams, Preconditions},
    runtime::events::{Event, EventType},
};
use tokio::time::Instant;

use crate::{
    Context, Result, Store,
    children::{ordinal, owned_by},
};

/// An older look at the pods may have missed a failure.
const FRESH_FOR: Duration = Duration::from_secs(1);

/// A store's pods, from the API server and not from a cache.
pub struct Members {
    pods: Vec<Pod>,
    asked: Instant,
}

fn is_ready(pod: &Pod) -> bool {
    let mut conditions = pod.status.iter().flat_map(|status| status.conditions.iter().flatten());
    pod.metadata.deletion_timestamp.is_none() && conditions.any(|it| it.type_ == "Ready" && it.status == "True")
}

/// Whether Kubernetes has acted on the set's latest spec.
fn is_observed(set: &StatefulSet) -> bool {
    set.status.as_ref().is_some_and(|status| status.observed_generation == set.metadata.generation)
}

impl Members {
    pub async fn of(store: &Store, context: &Context) -> Result<Self> {
        let asked = Instant::now();
        Ok(Self { pods: context.api::<Pod>(store).list(&owned_by(store)).await?.items, asked })
    }

    pub fn has_unready(&self) -> bool {
        !self.pods.iter().all(is_ready)
    }

    pub fn is_leaving(&self, member: u16) -> bool {
        self.pods.iter().any(|pod| ordinal(pod) == member && pod.metadata.deletion_timestamp.is_some())
    }

    /// Whether there are just the pods that the set asks for, and all are ready.
    pub fn are_whole(&self, set: &StatefulSet) -> bool {
        let mut ordinals: Vec<_> = self.pods.iter().map(|pod| i32::from(ordinal(pod))).collect();
        ordinals.sort_unstable();
        let wanted = set.spec.as_ref().and_then(|spec| spec.replicas).unwrap_or_default();
        is_observed(set) && !self.has_unready() && ordinals.into_iter().eq(0..wanted)
    }
}

pub async fn advance(store: &Store, set: &StatefulSet, members: &Members, context: &Context) -> Result<()> {
    let latest = set.status.as_ref().and_then(|status| status.update_revision.as_ref());
    let is_outdated = |pod: &&Pod| is_observed(set) && pod.labels().get("controller-revision-hash") != latest;
    // One that has no node serves nobody, and its successor may be able to.
    let is_homeless = |pod: &&Pod| pod.spec.as_ref().is_some_and(|spec| spec.node_name.is_none());
    let next = members.pods.iter().filter(is_outdated).rfind(|pod| members.are_whole(set) || is_homeless(pod));
    let Some(pod) = next.filter(|_| members.asked.elapsed() < FRESH_FOR) else { return Ok(()) };
    let unchanged = Preconditions { uid: pod.uid(), resource_version: pod.resource_version() };
    context.api::<Pod>(store).delete(&pod.name_any(), &DeleteParams::default().preconditions(unchanged)).await?;
    let (reason, action, note) = ("Outdated".into(), "Restart".into(), Some(format!("restarted {}", pod.name_any())));
    let event = Event { type_: EventType::Normal, reason, action, note, secondary: None };
    Ok(context.events.publish(&event, &store.object_ref(&())).await?)
}
