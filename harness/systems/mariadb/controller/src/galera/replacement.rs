//! Moves a member whose node is lost or closed to another, where it starts blank and copies a peer.

use crate::port::Role;

#[derive(Clone, Debug)]
pub struct Survey {
    pub members: Vec<Member>,
    /// Some node takes pods and has no member.
    pub has_free_node: bool,
    pub is_backing_up: bool,
}

#[derive(Clone, Debug)]
pub struct Member {
    /// `None` if it gave no answer.
    pub role: Option<Role>,
    /// A member that serves counts it among its peers.
    pub in_primary: bool,
    /// It answers that it has no data, and is in no primary component.
    pub is_blank: bool,
    /// Its pod or its PVC is terminating.
    pub leaving: bool,
    /// A scale-down has left it out.
    pub retired: bool,
    /// What would have to go for it to move on.
    pub victim: Option<Victim>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Victim {
    /// It has long been terminating on an unreachable node.
    #[error("force-delete {}: its node has long been unreachable", .0.name)]
    StuckPod(Object),
    /// It has long kept its pod from being scheduled.
    #[error("delete {}: its pod cannot return to that node", .0.name)]
    PinnedPvc(Object),
    /// It is blank, and its pod has taken the node to which another member's data is tied.
    #[error("delete {}: it is blank, and its node is another member's", .0.name)]
    BlockingPvc(Object),
    /// It was scheduled just as its PVC was deleted, and keeps that from going.
    #[error("delete {}: its PVC is deleted", .0.name)]
    PodOfDeletedPvc(Object),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Object {
    pub name: String,
    pub uid: String,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Replacement {
    Rest,
    Wait(Wait),
    Delete(Victim),
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Wait {
    #[error("no other member is known to hold every write")]
    NoCopy,
    #[error("another member is leaving or catching up")]
    Outstanding,
    #[error("the member is still at work")]
    AtWork,
    #[error("a backup is running")]
    Backup,
    #[error("no node is free")]
    NoRoom,
}

pub fn plan(survey: &Survey) -> Replacement {
    let mut plan = Replacement::Rest;
    for (index, member) in survey.members.iter().enumerate() {
        let Some(victim) = &member.victim else { continue };
        match objection(survey, index, victim) {
            None => return Replacement::Delete(victim.clone()),
            Some(wait) => plan = Replacement::Wait(wait),
        }
    }
    plan
}

fn objection(survey: &Survey, index: usize, victim: &Victim) -> Option<Wait> {
    let member = &survey.members[index];
    let others = || survey.members.iter().enumerate().filter(|(other, _)| *other != index).map(|(_, other)| other);
    let serves = |other: &Member| other.role == Some(Role::Synced) && other.victim.is_none();
    let is_at_work = member.in_primary || member.role.is_some_and(|role| role != Role::NonPrimary);
    if !others().any(serves) {
        let costs_nothing = member.is_blank && matches!(victim, Victim::BlockingPvc(_) | Victim::PodOfDeletedPvc(_));
        (!costs_nothing).then_some(Wait::NoCopy)
    } else if others().any(|other| other.role == Some(Role::Joining) || (other.leaving && other.victim.is_none())) {
        Some(Wait::Outstanding)
    } else if is_at_work && survey.is_backing_up {
        Some(Wait::Backup)
    } else if matches!(victim, Victim::PodOfDeletedPvc(_)) {
        (is_at_work && !others().all(serves)).then_some(Wait::AtWork)
    } else if is_at_work {
        Some(Wait::AtWork)
    } else {
        // A retired member will free its node, but the StatefulSet may be waiting for the stuck pod to go first.
        let will_be_room = matches!(victim, Victim::StuckPod(_)) && others().any(|other| other.retired);
        (!survey.has_free_node && !member.retired && !will_be_room).then_some(Wait::NoRoom)
    }
}
