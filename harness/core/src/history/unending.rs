//! Work on objects that shows no sign of ending.

use std::{collections::BTreeMap, time::Duration};

use derive_more::Display;

use super::{History, ObjectChange};
use crate::moment::Moment;

/// Two rollouts in a row can be owed to a user's edits. From the third, it is worth waiting to see.
const SUSPECT: usize = 3;
const ENDLESS: usize = 4;

#[derive(Clone, Copy, Debug, Display)]
pub enum Unending<'a> {
    #[display("{kind}/{name} has been deleted and made again {times} times since the last step, with no end in sight")]
    Replacement { kind: &'static str, name: &'a str, times: usize },
    #[display("{kind}/{name} is being deleted, and is still held by its finalizer {finalizer}")]
    Deletion { kind: &'static str, name: &'a str, finalizer: &'a str },
}

impl<'a> Unending<'a> {
    /// Replacements count from `since`.
    pub fn find(history: &'a History, since: Moment, now: Moment) -> Option<Self> {
        let followed = history.follows_objects.then_some(history)?;
        Self::replacement(followed, since, now).or_else(|| Self::deletion(followed))
    }

    pub fn is_proven(&self) -> bool {
        !matches!(self, Self::Replacement { times: ..ENDLESS, .. })
    }

    fn replacement(history: &'a History, since: Moment, now: Moment) -> Option<Self> {
        let is_lasting = |change: &ObjectChange| match change.kind {
            "Pod" => !change.is_short_lived(),
            kind => ["StatefulSet", "Deployment", "PersistentVolumeClaim"].contains(&kind),
        };
        let mut ends = BTreeMap::<_, Vec<Duration>>::new();
        for change in history.changes.iter().filter(|one| one.is_gone && one.at >= since.0 && is_lasting(one)) {
            ends.entry(change.id()).or_default().push(change.at);
        }
        let going_on = ends.into_iter().filter(|(_, ends)| {
            let longest = ends.array_windows().map(|[one, next]| next.saturating_sub(*one)).max().unwrap_or_default();
            ends.len() >= SUSPECT && now.0 <= ends[ends.len() - 1] + 2 * longest + Duration::from_secs(5)
        });
        let ((kind, _, name), ends) = going_on.max_by_key(|(_, ends)| ends.len())?;
        Some(Self::Replacement { kind, name, times: ends.len() })
    }

    fn deletion(history: &'a History) -> Option<Self> {
        let is_seen = |kind| history.blind_spots.get(kind).is_none_or(|spot| spot.lasting.is_none());
        let leaving = history.objects().into_values().filter(|one| one.is_terminating() && is_seen(one.kind));
        let held: Vec<_> = leaving.map(|one| (one, one.object["metadata"]["finalizers"][0].as_str())).collect();
        // A pod that only uses up its grace period may be what the others wait for.
        if held.iter().any(|(one, finalizer)| one.kind == "Pod" && finalizer.is_none()) {
            return None;
        }
        let (change, finalizer) = held.into_iter().find_map(|(one, finalizer)| Some((one, finalizer?)))?;
        Some(Self::Deletion { kind: change.kind, name: change.id().2, finalizer })
    }
}
