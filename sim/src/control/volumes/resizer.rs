//! Volume expansion: the back end grows the volume, and then the kubelet grows its file system.
//!
//! Both are work on the volume's node, so they wait until it reaches the API server.

use std::{collections::BTreeMap, ops::Range};

use k8s_openapi::{
    api::core::v1::{PersistentVolume, PersistentVolumeClaim, PersistentVolumeClaimCondition},
    apimachinery::pkg::api::resource::Quantity,
};
use shakedown_ports::Timestamp;

use crate::control::subset::Subset;
use crate::{
    api::{
        Key, Part, Ref, ResourceId, Result,
        kinds::storage::{bound_volume, capacity, requested_size},
        quantity::thousandths,
    },
    engine::{Actor, Context, Event, VolumeName},
};

const RESIZING: &str = "Resizing";
const FILE_SYSTEM_PENDING: &str = "FileSystemResizePending";
const BACK_END_MILLIS: Range<u64> = 2000..8000;
const FILE_SYSTEM_MILLIS: Range<u64> = 1000..10_000;

#[derive(Default)]
pub struct Resizer {
    /// When the step that is under way on each volume ends.
    busy: BTreeMap<VolumeName, Timestamp>,
    pub broken: BTreeMap<VolumeName, Breakage>,
    short: Subset,
}

#[derive(Default)]
pub struct Breakage {
    /// How many faults keep it broken.
    pub holds: u32,
    pub failures: u32,
}

fn is_short(pvc: &PersistentVolumeClaim) -> bool {
    capacity(pvc).is_some_and(|size| thousandths(size) < requested_size(pvc).and_then(thousandths))
}

fn step_of(pvc: &PersistentVolumeClaim) -> Option<&str> {
    Some(&pvc.status.as_ref()?.conditions.as_ref()?.first()?.type_)
}

impl Actor for Resizer {
    fn name(&self) -> &'static str {
        "volume-resizer"
    }

    fn is_control_plane(&self) -> bool {
        true
    }

    fn notice(&mut self, event: &Event, cx: &mut Context<'_>) {
        match event {
            Event::Object(change) if change.at.resource == ResourceId::Pvc => {
                let Some(pvc) = cx.api.get::<PersistentVolumeClaim>(&change.at.key) else { return };
                if is_short(&pvc) {
                    cx.soon(change.at.clone());
                }
            }
            Event::Node(_) | Event::Started(_) | Event::Model => {
                cx.soon_each(self.short.current(cx.api, is_short));
            }
            _ => {}
        }
    }

    fn act(&mut self, subject: &Ref, cx: &mut Context<'_>) -> Result<()> {
        let Some(pvc) = cx.api.get::<PersistentVolumeClaim>(&subject.key).filter(|pvc| is_short(pvc)) else {
            return Ok(());
        };
        let (Some(name), Some(request)) = (bound_volume(&pvc), requested_size(&pvc)) else { return Ok(()) };
        let (volume, volume_key) = (VolumeName(name.into()), Key::global(name));
        let is_online = cx.machines.place_of_disk(&volume).is_some() && cx.machines.reaches_disk(&volume);
        match step_of(&pvc) {
            None => report(subject, Some(RESIZING), None, cx),
            Some(RESIZING) => {
                if let Some(breakage) = self.broken.get_mut(&volume) {
                    breakage.failures += 1;
                }
                let can_work = is_online && !self.broken.contains_key(&volume);
                if !self.has_worked(&volume, can_work, BACK_END_MILLIS, subject, cx) {
                    return Ok(());
                }
                cx.api.edit(&volume_key, Part::Main, |volume: &mut PersistentVolume| {
                    volume.spec.get_or_insert_default().capacity = Some([("storage".into(), request.clone())].into());
                })?;
                report(subject, Some(FILE_SYSTEM_PENDING), None, cx)
            }
            Some(_) => {
                let is_mounted = cx.machines.processes().any(|process| process.volumes.contains(&volume));
                if !self.has_worked(&volume, is_online && is_mounted, FILE_SYSTEM_MILLIS, subject, cx) {
                    return Ok(());
                }
                cx.machines.set_full(&volume, false);
                // The request may have risen again meanwhile. That takes another round.
                let grown =
                    cx.api.get::<PersistentVolume>(&volume_key).and_then(|volume| volume.spec.clone()?.capacity);
                report(subject, None, grown, cx)
            }
        }
    }
}

impl Resizer {
    /// Whether a step that `takes` so long has ended. One that is found unable to go on starts afresh.
    fn has_worked(
        &mut self,
        volume: &VolumeName,
        can_work: bool,
        takes: Range<u64>,
        subject: &Ref,
        cx: &mut Context<'_>,
    ) -> bool {
        let begun = self.busy.remove(volume);
        if !can_work {
            return false;
        }
        let ends = begun.unwrap_or_else(|| cx.after_millis(takes));
        if ends > cx.now {
            self.busy.insert(volume.clone(), ends);
            cx.at(subject.clone(), ends);
        }
        ends <= cx.now
    }
}

fn report(
    subject: &Ref,
    step: Option<&str>,
    capacity: Option<BTreeMap<String, Quantity>>,
    cx: &mut Context<'_>,
) -> Result<()> {
    let condition = step.map(|step| PersistentVolumeClaimCondition {
        type_: step.into(),
        status: "True".into(),
        last_transition_time: Some(cx.api.stamp()),
        ..Default::default()
    });
    cx.api.edit(&subject.key, Part::Status, |pvc: &mut PersistentVolumeClaim| {
        let status = pvc.status.get_or_insert_default();
        status.conditions = condition.map(|condition| vec![condition]);
        status.capacity = capacity.or(status.capacity.take());
    })
}
