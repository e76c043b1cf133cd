//! Whether a user asked for a member to go that the operator took.
//!
//! The harness does not know what the fields of a user's resource mean. So a step counts as asking for fewer members
//! only if its change could say so, and the member stays away until a later step writes that same field.

use std::time::Duration;

use super::{Departure, Disruption, Edit, History, Moment, Request, Target, Turnover};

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
    turnovers: &'a [Turnover],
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
        let Some(absence) = self.absence(disruption) else { return Asked::No };
        let earlier = self.requests.iter().enumerate().take_while(|(_, request)| request.at <= disruption.at);
        let answers = earlier.flat_map(|(index, request)| {
            let (later, absence) = (&self.requests[index + 1..], &absence);
            request.edits.iter().map(move |(path, edit)| {
                absence.asked_by(request, *edit, later.iter().find(|later| later.touches(path)).map(|later| later.at))
            })
        });
        answers.max().unwrap_or(Asked::No)
    }

    fn absence<'a>(&'a self, disruption: &'a Disruption) -> Option<Absence<'a>> {
        let Target::Object { name: pod, .. } = &disruption.target else { return None };
        let (rank, replicas, is_named) = match disruption.departure {
            Departure::ScaledAway { rank, replicas, keeps_names } => (rank, Some(replicas), keeps_names),
            Departure::Unmanaged => (0, None, false),
            Departure::Temporary | Departure::Helper => return None,
        };
        let turnovers = self.turnovers.get(&disruption.system)?;
        let is_its_leaving = |one: &Turnover| !one.has_joined && one.pod == *pod && one.at >= disruption.sent;
        let leaving = turnovers.iter().position(is_its_leaving)?;
        let (left, since) = (turnovers[leaving].members, &turnovers[leaving..]);
        let is_successor =
            |one: &Turnover| one.pod == *pod || (!is_named && one.members > left.max(replicas.unwrap_or(0)));
        let end = since.iter().position(|one| one.has_joined && is_successor(one));
        let is_empty = || since[..end.unwrap_or(since.len())].iter().any(|one| one.members == 0);
        Some(Absence {
            pod,
            turnovers,
            began: disruption.at,
            ended: end.map(|end| since[end].at),
            rank: rank.max(left),
            is_named,
            is_total: replicas.map_or_else(is_empty, |replicas| replicas == 0),
        })
    }
}

impl Absence<'_> {
    /// `replaced` is when a later step wrote the same field.
    fn asked_by(&self, request: &Request, edit: Edit, replaced: Option<Moment>) -> Asked {
        let stale = replaced.filter(|replaced| *replaced < self.began);
        let is_over = stale.is_some_and(|replaced| {
            let is_return = |one: &Turnover| one.has_joined && one.pod == self.pod && one.at >= replaced;
            self.began.since(replaced) > LAG || self.turnovers.iter().any(|one| is_return(one) && one.at < self.began)
        });
        let stayed_away = self.ended.is_none_or(|ended| replaced.is_some_and(|replaced| replaced <= ended));
        // An operator may call a member back for a while, to recover the others.
        let mut its_own = self
            .turnovers
            .iter()
            .filter(|one| one.pod == self.pod && replaced.is_none_or(|replaced| one.at < replaced));
        let left_again =
            self.is_named && its_own.next_back().is_some_and(|one| !one.has_joined && one.at >= self.began);
        match edit {
            Edit::Lowered(count @ 1..) if count <= self.rank && left_again && !is_over => Asked::Fewer(request.step),
            _ if is_over || !stayed_away => Asked::No,
            Edit::Lowered(0) | Edit::Switched if self.is_total => Asked::Nobody(request.step),
            Edit::Lowered(count) if count <= self.rank => Asked::Fewer(request.step),
            Edit::Shortened => Asked::Fewer(request.step),
            Edit::Switched | Edit::Other if stale.is_none() => Asked::Perhaps(request.step),
            _ => Asked::No,
        }
    }
}
