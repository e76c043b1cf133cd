//! Who takes writes: elected by the members, or picked by the operator.

use std::{cmp::Reverse, collections::BTreeSet, time::Duration};

use k8s_openapi::api::core::v1::Pod;
use shakedown_core::kubernetes::has_labels;
use shakedown_engine::model::{Process, ProcessId, Scene};

use crate::{Store, keys::Effect, members::Member, services::selects};

const ELECTION: Duration = Duration::from_secs(5);
const PROMOTION: Duration = Duration::from_secs(1);

/// A quorum of members that have the same writes and reach their leader.
#[derive(Clone, Debug)]
pub struct Group {
    /// The leader is the first.
    pub members: Vec<ProcessId>,
    /// Until then a new primary takes no writes.
    pub serves_from: Duration,
}

impl Store {
    pub(super) fn quorum(&self) -> usize {
        self.quorum_of(self.state.membership.size())
    }

    fn quorum_of(&self, size: usize) -> usize {
        self.keys.quorum.map_or(size / 2 + 1, |quorum| quorum.get().into())
    }

    /// Whether a quorum takes every member, once those that are scaled away have left.
    pub(super) fn will_need_all(&self) -> bool {
        let size = self.state.membership.wanted.len();
        self.state.membership.loses_only_by_scale() && self.quorum_of(size) >= size
    }

    /// Whether two sides of a partition can each have a quorum.
    pub(super) fn can_split(&self) -> bool {
        2 * self.quorum() <= self.state.membership.size()
    }

    pub(super) fn group_of(&self, member: ProcessId) -> Option<&Group> {
        self.state.groups.iter().find(|group| group.members.contains(&member))
    }

    /// Those that take writes now.
    pub(super) fn working_groups(&self) -> impl Iterator<Item = &Group> {
        self.state.groups.iter().filter(|group| group.serves_from <= self.state.now)
    }

    pub(super) fn leads(&self, member: ProcessId) -> bool {
        self.working_groups().any(|group| group.members[0] == member)
    }

    /// Whether it would answer a query. Where the operator picks the primary, replicas do so while there is none.
    pub(super) fn is_serving(&self, member: &Member) -> bool {
        let awaits_primary = self.keys.primary_by.is_some() && self.state.groups.is_empty();
        self.group_of(member.process.id).is_some()
            || (awaits_primary && member.is_fit() && self.held_by(member.process.disk) == self.state.head)
    }

    pub(super) fn picks_as_primary(&self, scene: &Scene, pod: &Pod) -> bool {
        let Some(promotion) = &self.keys.primary_by else { return false };
        let mut named = scene.services.iter().filter(|service| service.metadata.name == promotion.service);
        promotion.labels.as_ref().is_some_and(|labels| has_labels(pod, &labels.0))
            || named.any(|service| selects(scene, service, pod))
    }

    pub(super) fn fenced_at(&self, member: &Member) -> Option<Duration> {
        Some(member.cut_since? + self.keys.primary_by.as_ref()?.fences_after?.0)
    }

    /// Whether it takes itself for the primary that the operator wants.
    pub(super) fn is_chosen(&self, member: &Member) -> bool {
        let Some(promotion) = &self.keys.primary_by else { return false };
        let is_picked =
            if promotion.labels.is_some() || promotion.service.is_some() { Some(member.is_picked) } else { None };
        let is_told = match self.state.told.get(&member.process.disk) {
            Some(Effect::Demote) => false,
            Some(Effect::Promote) => is_picked.unwrap_or(true),
            None => is_picked.unwrap_or(self.state.first_primary == Some(member.process.disk)),
        };
        is_told && self.fenced_at(member).is_none_or(|at| self.state.now < at)
    }

    /// Gives the answer. A member that has started obeys even while it is cut from the others. Its role is on its disk,
    /// so it outlasts a restart.
    pub(super) fn obey<'a>(
        &mut self,
        process: &Process,
        effect: Option<Effect>,
        done: &'a str,
        usual: Option<&'a str>,
    ) -> Option<&'a str> {
        let is_up = self.state.members.get(&process.id).is_some_and(Member::is_fit);
        let answer = usual.or(effect.filter(|_| is_up).map(|_| done));
        self.state.told.extend(answer.and(effect).map(|effect| (process.disk, effect)));
        answer
    }

    /// A leader stays while it has a quorum. Of two that meet, the one with more writes does, unless both were chosen.
    pub(super) fn elect(&mut self, scene: &Scene) {
        let first = self.keys.primary_by.as_ref().and_then(|promotion| scene.process(promotion.first.as_ref()?));
        self.state.first_primary = self.state.first_primary.or(first.map(|process| process.disk));
        let (is_picked, can_split) = (self.keys.primary_by.is_some(), self.can_split());
        let held = |member: &Member| self.held_by(member.process.disk);
        let may_lead = |member: &Member| match is_picked {
            true => self.is_chosen(member),
            false => held(member) == self.state.head || (can_split && self.group_of(member.process.id).is_some()),
        };
        let fit: Vec<_> = self.state.members.values().filter(|member| member.is_fit()).collect();
        let followers = |leader: &Member| {
            let follows = |member: &&&Member| {
                let is_rival = is_picked && can_split && self.is_chosen(member);
                let is_near = scene.are_in_touch(&leader.process, &member.process);
                member.process.id != leader.process.id && is_near && held(member) == held(leader) && !is_rival
            };
            fit.iter().filter(follows).map(|member| member.process.id).collect::<Vec<_>>()
        };
        let led_by = |leader: &Member| self.state.groups.iter().find(|group| group.members[0] == leader.process.id);
        let rank = |member: &Member| Reverse((led_by(member).is_some(), held(member).length));
        let mut candidates: Vec<_> = fit
            .iter()
            .filter(|member| fit.len() >= self.quorum() && may_lead(member))
            .map(|member| (rank(member), *member))
            .collect();
        candidates.sort_by_key(|(rank, _)| *rank);
        let (mut groups, mut leaders, mut taken) = (Vec::new(), Vec::<&Member>::new(), BTreeSet::new());
        // Counting followers is slow, and a leader that stays mostly leaves nobody to count them for.
        for equals in candidates.chunk_by(|one, other| one.0 == other.0) {
            let free = equals.iter().filter(|(_, member)| !taken.contains(&member.process.id));
            let mut free: Vec<_> = free.map(|(_, member)| (*member, followers(member))).collect();
            free.sort_by_key(|(member, followers)| (Reverse(followers.len()), member.process.name()));
            for (leader, followers) in free {
                let yields =
                    !is_picked && leaders.iter().any(|other| scene.are_in_touch(&other.process, &leader.process));
                let members: Vec<_> =
                    [leader.process.id].into_iter().chain(followers).filter(|id| !taken.contains(id)).collect();
                if !yields && !taken.contains(&leader.process.id) && members.len() >= self.quorum() {
                    let delay = if is_picked { PROMOTION } else { ELECTION * u32::from(self.keys.primary) };
                    taken.extend(members.iter().copied());
                    groups.push(Group {
                        members,
                        serves_from: led_by(leader).map_or(scene.now + delay, |group| group.serves_from),
                    });
                    leaders.push(leader);
                }
            }
        }
        let head = leaders.iter().rev().map(|leader| held(leader)).max_by_key(|held| held.length);
        let serving =
            taken.iter().filter_map(|id| self.state.members.get(id)).map(|member| member.process.name()).collect();
        self.state.membership.admit(serving);
        (self.state.groups, self.state.head) = (groups, head.unwrap_or(self.state.head));
    }
}
