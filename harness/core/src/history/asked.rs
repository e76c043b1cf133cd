//! Whether a user asked for a member to go that the operator took.
//!
//! The harness does not know what the fields of a user's resource mean. So a step counts as asking for fewer members
//! only if it lowered a number that was their count and is named as one, and the member stays away until a later step
//! writes that field.

use std::{collections::BTreeSet, time::Duration};

use super::{Departure, Disruption, Edit, History, MembershipChange, Request};
use crate::{moment::Moment, state::Target};

/// How long after a request was taken back an operator may still be carrying it out.
const LAG: Duration = Duration::from_secs(300);

/// With the index of the step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Asked {
    No,
    /// The step changed something, and the member stayed away.
    Perhaps(usize),
    Fewer(usize),
    /// For no member at all.
    Nobody(usize),
}

/// What became of a member's place.
struct Absence<'a> {
    pod: &'a str,
    membership_changes: &'a [MembershipChange],
    began: Moment,
    ended: Option<Moment>,
    /// Asking for no more members than this asks for it.
    rank: usize,
    is_total: bool,
    /// A successor would have its name.
    is_named: bool,
}

impl History {
    pub fn asked_for(&self, disruption: &Disruption) -> Asked {
        self.answers(disruption).into_iter().map(|(asked, _)| asked).max().unwrap_or(Asked::No)
    }

    /// Whether a user's step has written such a text, and no later step has written that field.
    pub fn still_asks_for(&self, fits: impl Fn(&str) -> bool) -> bool {
        self.requests.iter().enumerate().any(|(index, request)| {
            request.texts.iter().any(|(path, text)| fits(text) && self.replaced(index, path).is_none())
        })
    }

    /// Whether the last that a step did to the object, given as `Kind/name`, was to delete it.
    pub fn stays_deleted(&self, object: &str) -> bool {
        self.requests.iter().rfind(|request| request.touches(&[object.into()])).is_some_and(|last| last.is_deletion)
    }

    /// For each field that asked for it, when a later step next wrote that field.
    pub(crate) fn withdrawals_of(&self, disruption: &Disruption) -> Vec<Option<Moment>> {
        let (asked, answers) = (self.asked_for(disruption), self.answers(disruption));
        answers.into_iter().filter(|(own, _)| *own == asked).map(|(_, replaced)| replaced).collect()
    }

    /// The same for a step that scaled or deleted something by itself.
    pub(crate) fn withdrawals_of_step(&self, step: usize) -> Vec<Option<Moment>> {
        let stops = |path: &[String]| path.len() == 1 || path[1..] == ["spec", "replicas"];
        let own = self.requests.iter().enumerate().filter(|(_, request)| request.step == step);
        own.flat_map(|(index, request)| request.edits.iter().map(move |(path, _)| (index, path)))
            .filter(|(_, path)| stops(path))
            .map(|(index, path)| self.replaced(index, path))
            .collect()
    }

    /// What each earlier edit says of it, and when that edit was replaced.
    fn answers(&self, disruption: &Disruption) -> Vec<(Asked, Option<Moment>)> {
        let Some(absence) = &self.absence(disruption) else { return Vec::new() };
        let earlier = self.requests.iter().enumerate().take_while(|(_, request)| request.at <= disruption.at);
        let answers = earlier.flat_map(|(index, request)| {
            request.edits.iter().map(move |(path, edit)| {
                let replaced = self.replaced(index, path);
                let counts_members = absence.is_counted_by(&self.requests[..=index], path);
                (absence.asked_by(request.step, *edit, counts_members, replaced), replaced)
            })
        });
        answers.collect()
    }

    /// When a request after the one with this index first wrote the field.
    fn replaced(&self, index: usize, path: &[String]) -> Option<Moment> {
        self.requests[index + 1..].iter().find(|later| later.touches(path)).map(|later| later.at)
    }

    fn absence<'a>(&'a self, disruption: &'a Disruption) -> Option<Absence<'a>> {
        let Target::Object { name: pod, .. } = &disruption.target else { return None };
        let (rank, replicas, is_named) = match disruption.departure {
            Departure::ScaledAway { rank, replicas, keeps_names } => (rank, Some(replicas), keeps_names),
            Departure::Unmanaged => (0, None, false),
            Departure::Temporary | Departure::Helper => return None,
        };
        let membership_changes = self.membership_changes.get(&disruption.system)?;
        let is_its_leaving = |one: &MembershipChange| !one.has_joined && one.pod == *pod && one.at >= disruption.sent;
        let leaving = membership_changes.iter().position(is_its_leaving)?;
        let (left, since) = (membership_changes[leaving].members, &membership_changes[leaving..]);
        let is_successor =
            |one: &MembershipChange| one.pod == *pod || (!is_named && one.members > left.max(replicas.unwrap_or(0)));
        let end = since.iter().position(|one| one.has_joined && is_successor(one));
        let is_empty = || since[..end.unwrap_or(since.len())].iter().any(|one| one.members == 0);
        Some(Absence {
            pod,
            membership_changes,
            began: disruption.at,
            ended: end.map(|end| since[end].at),
            rank: rank.max(left),
            is_named,
            is_total: replicas.map_or_else(is_empty, |replicas| replicas == 0),
        })
    }
}

impl Absence<'_> {
    /// Whether any of these requests shows that the field holds the number of members.
    fn is_counted_by(&self, requests: &[Request], path: &[String]) -> bool {
        let shows = |request: &Request, edit: &Edit| match edit {
            Edit::Members(_) => true,
            Edit::Count { from: Some(from), is_named: true, .. } => self.sizes_at(request.at).contains(from),
            _ => false,
        };
        requests.iter().any(|request| request.edits.iter().any(|(own, edit)| own == path && shows(request, edit)))
    }

    /// How many members there were, and at most had been: in all, and in the pod's own workload.
    fn sizes_at(&self, at: Moment) -> [usize; 4] {
        let workload = |pod: &str| pod.rsplit_once('-').map(|(stem, _)| stem.to_owned());
        let (mut siblings, mut sizes) = (BTreeSet::new(), [0; 4]);
        for change in self.membership_changes.iter().take_while(|change| change.at <= at) {
            if !change.has_joined {
                siblings.remove(&change.pod);
            } else if workload(&change.pod) == workload(self.pod) {
                siblings.insert(&change.pod);
            }
            sizes = [change.members, sizes[1].max(change.members), siblings.len(), sizes[3].max(siblings.len())];
        }
        sizes
    }

    /// `replaced` is when a later step wrote the same field.
    fn asked_by(&self, step: usize, edit: Edit, counts_members: bool, replaced: Option<Moment>) -> Asked {
        let stale = replaced.filter(|replaced| *replaced < self.began);
        let is_over = stale.is_some_and(|replaced| {
            let is_return = |one: &MembershipChange| one.has_joined && one.pod == self.pod && one.at >= replaced;
            self.began.since(replaced) > LAG
                || self.membership_changes.iter().any(|one| is_return(one) && one.at < self.began)
        });
        let stayed_away = self.ended.is_none_or(|ended| replaced.is_some_and(|replaced| replaced <= ended));
        // An operator may call a member back for a while, to recover the others.
        let mut its_own = self
            .membership_changes
            .iter()
            .filter(|one| one.pod == self.pod && replaced.is_none_or(|replaced| one.at < replaced));
        let left_again =
            self.is_named && its_own.next_back().is_some_and(|one| !one.has_joined && one.at >= self.began);
        let count = match edit {
            Edit::Members(count) => count,
            Edit::Count { from, to, .. } if from.is_none_or(|from| to < from) => to,
            Edit::Other if stayed_away && stale.is_none() => return Asked::Perhaps(step),
            _ => return Asked::No,
        };
        match count {
            _ if is_over || count > self.rank || !(stayed_away || (count > 0 && left_again)) => Asked::No,
            _ if !counts_members => Asked::Perhaps(step),
            0 if self.is_total => Asked::Nobody(step),
            _ => Asked::Fewer(step),
        }
    }
}
