//! Which guards are on.

use std::{collections::BTreeSet, fmt, str::FromStr};

/// The two starting points of a policy.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum PolicyName {
    /// No guard: the routines as they are upstream, flaws included.
    Upstream,
    /// Every guard.
    #[default]
    Hardened,
}

impl fmt::Display for PolicyName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Upstream => "upstream",
            Self::Hardened => "hardened",
        })
    }
}

/// The name of a guard that exists, and what it is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct GuardName(pub(crate) &'static str, pub(crate) &'static str);

impl GuardName {
    /// What it does, in a line.
    pub fn purpose(self) -> &'static str {
        self.1
    }

    /// Every guard of every routine.
    pub fn all() -> impl Iterator<Item = Self> {
        crate::routines().into_iter().flat_map(|routine| routine.guards)
    }
}

impl fmt::Display for GuardName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)
    }
}

/// Text that names no guard.
#[derive(Debug, thiserror::Error)]
#[error("there is no guard {0:?}; the guards are {known}", known = GuardName::all().map(|name| name.0).collect::<Vec<_>>().join(", "))]
pub struct UnknownGuard(String);

impl FromStr for GuardName {
    type Err = UnknownGuard;

    fn from_str(text: &str) -> Result<Self, UnknownGuard> {
        Self::all().find(|name| name.0 == text).ok_or_else(|| UnknownGuard(text.into()))
    }
}

/// A starting point, less some guards.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Policy {
    /// The starting point.
    pub name: PolicyName,
    /// Guards that are off all the same.
    pub without: BTreeSet<GuardName>,
}

impl Policy {
    /// Whether the routines consult this guard.
    pub fn has(&self, guard: GuardName) -> bool {
        self.name == PolicyName::Hardened && !self.without.contains(&guard)
    }

    /// This policy, with these guards on too.
    #[must_use]
    pub fn with(&self, guards: &BTreeSet<GuardName>) -> Self {
        if guards.is_empty() {
            return self.clone();
        }
        let without = GuardName::all().filter(|guard| !self.has(*guard) && !guards.contains(guard)).collect();
        Self { name: PolicyName::Hardened, without }
    }

    /// Those of a routine's guards that are on, in their order.
    pub(crate) fn select<G: ?Sized>(&self, guards: &[(GuardName, &'static G)]) -> Vec<(GuardName, &'static G)> {
        guards.iter().inspect(|(name, _)| name.is_at_hand()).filter(|(name, _)| self.has(*name)).copied().collect()
    }
}

impl From<PolicyName> for Policy {
    fn from(name: PolicyName) -> Self {
        Self { name, without: BTreeSet::new() }
    }
}
