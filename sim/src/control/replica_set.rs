//! The ReplicaSet controller. A terminating pod no longer counts, so it is replaced at once.

use k8s_openapi::api::{apps::v1::ReplicaSet, core::v1::Pod};
use shakedown_ports::Field;

use super::{count, ownership, unless_zero};
use crate::{
    api::{Deletion, Object, Part, Ref, ResourceId, Result, kinds::pod::PodExt},
    engine::{Actor, Context, Event},
};

pub struct ReplicaSets;

impl Actor for ReplicaSets {
    fn name(&self) -> &'static str {
        "replicaset-controller"
    }

    fn is_control_plane(&self) -> bool {
        true
    }

    fn notice(&mut self, event: &Event, cx: &mut Context<'_>) {
        if let Event::Object(change) = event {
            ownership::wake::<ReplicaSet>(change, ResourceId::Pod, cx);
        }
    }

    fn act(&mut self, subject: &Ref, cx: &mut Context<'_>) -> Result<()> {
        let Some(set) = cx.api.get::<ReplicaSet>(&subject.key) else { return Ok(()) };
        let Some((spec, template)) = set.spec.given().and_then(|spec| Some((spec, spec.template.as_ref()?))) else {
            return Ok(());
        };
        let mut pods = ownership::claim::<_, Pod>(cx.api, &*set, &spec.selector, |_| true)?;
        pods.retain(|pod| !pod.is_terminating() && !pod.has_finished());

        if !set.is_terminating() {
            let wanted = usize::try_from(spec.replicas.unwrap_or(1)).unwrap_or(0);
            // The pods that are furthest along, and then the oldest, are kept.
            if pods.len() > wanted {
                pods.sort_by_cached_key(|pod| {
                    let created = pod.meta().creation_timestamp.clone();
                    (!pod.is_ready(), pod.phase() != "Running", pod.node().is_none(), created)
                });
            }
            for surplus in pods.iter().skip(wanted) {
                cx.api.delete(&Ref::to::<Pod>(surplus.key()), &Deletion::default())?;
            }
            for _ in pods.len()..wanted {
                cx.api.create(ownership::pod_from(&*set, template))?;
            }
        }

        let available =
            count(pods.iter().filter(|pod| ownership::is_available(pod, spec.min_ready_seconds, subject, cx)));
        cx.api.edit(&subject.key, Part::Status, |set: &mut ReplicaSet| {
            let status = set.status.get_or_insert_default();
            status.observed_generation = set.metadata.generation;
            status.replicas = count(pods.iter());
            status.ready_replicas = unless_zero(count(pods.iter().filter(|pod| pod.is_ready())));
            status.available_replicas = unless_zero(available);
        })
    }
}
