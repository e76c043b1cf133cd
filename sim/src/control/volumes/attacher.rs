//! The attach and detach controller, for network volumes that one node can have at a time.
//!
//! Left out: VolumeAttachment objects, the Node's `volumesAttached` and `volumesInUse`, and limits for each node.

use std::{collections::BTreeMap, ops::Range};

use k8s_openapi::api::core::v1::{Node, PersistentVolume, PersistentVolumeClaim, Pod};
use shakedown_ports::{NodeName, Timestamp};

use crate::{
    api::{
        Api, Key, Object, PodExt, Ref, ResourceId, Result,
        kinds::{OUT_OF_SERVICE_TAINT, storage::bound_volume, taints, volume::VolumeExt},
    },
    control::kubelet::is_ready,
    engine::{Actor, Context, DiskPlace, Event, VolumeName, later},
};

/// How long a kubelet gets to unmount a volume that is no longer wanted there. No flag changes it.
const UNMOUNT_PATIENCE_SECONDS: i64 = 360;

#[derive(Default)]
pub struct Attacher {
    /// Each volume, with since when no pod on its node has wanted it.
    volumes: BTreeMap<Key, Option<Timestamp>>,
}

impl Actor for Attacher {
    fn name(&self) -> &'static str {
        "attachdetach-controller"
    }

    /// The storage takes this long over each call.
    fn reaction(&self) -> Range<u64> {
        1000..4000
    }

    fn is_control_plane(&self) -> bool {
        true
    }

    fn notice(&mut self, event: &Event, cx: &mut Context<'_>) {
        let concerned: Vec<_> = match event {
            Event::Object(change) if change.at.resource == ResourceId::Volume => {
                if change.new_state::<PersistentVolume>().is_none_or(VolumeExt::is_local) {
                    self.volumes.remove(&change.at.key);
                    return;
                }
                self.volumes.entry(change.at.key.clone()).or_default();
                vec![change.at.key.clone()]
            }
            _ if self.volumes.is_empty() => return,
            Event::Object(change) if change.at.resource == ResourceId::Pod => {
                change.new_state().or(change.old()).map(|pod| volumes_of(cx.api, pod)).into_iter().flatten().collect()
            }
            Event::Object(change) if change.at.resource != ResourceId::Node => return,
            Event::Object(_) | Event::Node(_) => self.volumes.keys().cloned().collect(),
            Event::Ended(process) => process.volumes.iter().map(|volume| Key::global(&volume.0)).collect(),
            _ => return,
        };
        cx.soon_each(concerned.into_iter().map(Ref::to::<PersistentVolume>).collect());
    }

    fn act(&mut self, subject: &Ref, cx: &mut Context<'_>) -> Result<()> {
        let disk = VolumeName(subject.key.name.as_str().into());
        let (Some(unwanted_since), Some(DiskPlace::Attached(holder))) =
            (self.volumes.get_mut(&subject.key), cx.machines.place_of_disk(&disk).cloned())
        else {
            return Ok(());
        };
        let wanting = nodes_wanting(cx.api, &subject.key);
        let Some(holder) = holder else {
            cx.machines.place_disk(disk, DiskPlace::Attached(wanting.into_iter().next()));
            return Ok(());
        };
        if wanting.contains(&holder) {
            *unwanted_since = None;
            return Ok(());
        }
        let node = cx.api.get::<Node>(&Key::global(holder.as_str()));
        let is_unmounted =
            cx.machines.is_online(&holder) && cx.machines.processes().all(|process| !process.volumes.contains(&disk));
        let is_given_up = node.iter().flat_map(|node| taints(node)).any(|taint| taint.key == OUT_OF_SERVICE_TAINT);
        let forced_at = later(*unwanted_since.get_or_insert(cx.now), UNMOUNT_PATIENCE_SECONDS);
        if is_unmounted || is_given_up || (forced_at <= cx.now && !node.is_some_and(|node| is_ready(&node))) {
            *unwanted_since = None;
            cx.machines.place_disk(disk, DiskPlace::Attached(None));
            cx.soon(subject.clone());
        } else if forced_at > cx.now {
            cx.at(subject.clone(), forced_at);
        }
        Ok(())
    }
}

fn volumes_of(api: &Api, pod: &Pod) -> Vec<Key> {
    let pvcs = pod.pvcs().filter_map(|name| api.get::<PersistentVolumeClaim>(&pod.key().sibling(&name)));
    pvcs.filter_map(|pvc| bound_volume(&pvc).map(Key::global)).collect()
}

/// A terminating pod still wants its volumes.
fn nodes_wanting(api: &Api, volume: &Key) -> Vec<NodeName> {
    let claim = api.get::<PersistentVolume>(volume).and_then(|volume| volume.claim()?.namespace.clone());
    let pods = claim.iter().flat_map(|namespace| api.within::<Pod>(namespace));
    let users = pods.filter(|pod| !pod.has_finished() && volumes_of(api, pod).contains(volume));
    users.filter_map(|pod| pod.node().map(NodeName::from)).collect()
}
