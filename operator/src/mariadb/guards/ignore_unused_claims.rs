//! A file system grows only while it is mounted, so a claim that a scale-down left behind never finishes.

use super::Guard;
use crate::mariadb::storage::Snapshot;

pub struct IgnoreUnusedClaims;

impl Guard for IgnoreUnusedClaims {
    fn narrow(&self, snapshot: &mut Snapshot) {
        snapshot.claims.retain(|claim| claim.in_use);
    }
}
