//! The stop of a member or the loss of a disk, with the true state that it is judged on.

use std::{fmt, sync::Arc};

use super::{Author, Cause, Key, Moment};
use crate::{
    extension::Removal,
    scenario::ObjectKind,
    systems::{Danger, Ground, SystemName},
};

#[derive(Clone, Debug)]
pub struct Disruption {
    /// When the call left the operator, which could learn nothing more before it landed.
    pub sent: Moment,
    pub at: Moment,
    pub system: SystemName,
    pub target: Target,
    pub cause: Cause,
    pub departure: Departure,
    /// The system just before.
    pub ground: Arc<dyn Ground>,
}

/// Whether a pod that goes is meant to come back.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Departure {
    /// Its workload will make it again, or it is no pod.
    #[default]
    Temporary,
    /// Its workload now asks for `replicas` pods. One that asked for more than `rank` would keep it. A
    /// StatefulSet `keeps_names`.
    ScaledAway { rank: usize, replicas: usize, keeps_names: bool },
    /// Only the operator can bring it back.
    Unmanaged,
    /// It is only in the system's namespace: it has no workload, no PVC and no name that the system knows.
    Helper,
}

impl Disruption {
    pub fn dangers(&self) -> Vec<Danger> {
        match self.cause.way.is_in_place() {
            true => self.ground.restart_dangers(&self.target),
            false => self.ground.dangers(&self.target),
        }
    }

    /// Whether the last copy of the key's last write went with it.
    pub fn took_the_last_of(&self, key: &Key) -> bool {
        !self.cause.way.is_in_place() && self.ground.hangs_on(key, &self.target)
    }

    /// Whether the system is not at rest while such things go on.
    pub fn unsettles(&self) -> bool {
        self.departure != Departure::Helper
    }

    pub fn is_operator_s(&self) -> bool {
        self.cause.author == Author::Operator
    }
}

impl fmt::Display for Disruption {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cause.tell(&self.target))
    }
}

/// One of a system's pods came, or began to go.
#[derive(Clone, Debug)]
pub struct Turnover {
    pub at: Moment,
    pub pod: String,
    pub has_joined: bool,
    /// How many there then were.
    pub members: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Target {
    Object {
        kind: ObjectKind,
        name: String,
    },
    /// Killed through the data system by the routine called `by`. The system decides how both are named.
    Processes {
        by: String,
        names: Vec<String>,
    },
}

impl Target {
    /// What the operator does to it, in the past tense.
    pub fn fate(&self) -> &'static str {
        match self {
            Self::Object { .. } => "deleted",
            Self::Processes { .. } => "killed",
        }
    }

    pub fn removal(&self) -> Option<Removal<'_>> {
        match self {
            Self::Object { kind: ObjectKind::POD, name } => Some(Removal::Pod(name)),
            Self::Object { kind: ObjectKind::CLAIM, name } => Some(Removal::Claim(name)),
            Self::Object { kind: ObjectKind::STATEFUL_SET | ObjectKind::DEPLOYMENT, name } => {
                Some(Removal::Workload(name))
            }
            Self::Object { name, .. } => Some(Removal::Resource(name)),
            Self::Processes { .. } => None,
        }
    }

    /// How many pods, claims or processes it is.
    pub(super) fn size(&self) -> usize {
        match self {
            Self::Object { kind, .. } => [ObjectKind::POD, ObjectKind::CLAIM].contains(kind).into(),
            Self::Processes { names, .. } => names.len(),
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Object { kind, name } => write!(f, "{kind}/{name}"),
            Self::Processes { names, .. } if names.len() > 3 => write!(f, "{} processes", names.len()),
            Self::Processes { names, .. } => f.write_str(&names.join(", ")),
        }
    }
}
