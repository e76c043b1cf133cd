//! The bugs that can be switched on, one at a time.

use serde::Deserialize;

/// A bug. Where the code asks for it, the other branch is its fix.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Flaw {
    /// It removes surplus claims by what its cache says of the store's size.
    TrustsCache,
    /// It finds a deleted store's claims by the store's name, which a successor may have.
    ClaimsByName,
    /// It grows the claims only in the pass that deletes the StatefulSet.
    ResizeOnce,
    /// It records that a restart is owed only in the pass that changes the ConfigMap.
    RestartOnce,
    /// It removes a member's claim only while it sees the member's pod terminating.
    MustSeeLeaving,
    /// It changes nothing while a pod is not ready.
    WaitsForReady,
}

impl Flaw {
    /// The one that `FLAW` names, as in `FLAW=resize-once`.
    pub fn from_env() -> serde_json::Result<Option<Self>> {
        serde_json::from_value(std::env::var("FLAW").ok().into())
    }
}
