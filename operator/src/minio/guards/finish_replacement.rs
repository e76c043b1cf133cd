//! A deleted claim lasts only as long as its pod, and would vanish unchecked at the next restart. So
//! that replacement is finished, under the usual checks, before another is begun.

use std::collections::BTreeSet;

use k8s_openapi::api::core::v1::Pod;

use crate::kubernetes::name_of;
use crate::minio::rebalance::{Cause, Question, RebalanceGuard, Replacement, Snapshot, Stop, claim_of};

pub struct FinishReplacement;

fn doomed_pod(snapshot: &Snapshot) -> Result<Option<&Pod>, Question> {
    let deleted = snapshot.claims()?.iter().filter(|claim| claim.metadata.deletion_timestamp.is_some());
    let deleted: BTreeSet<_> = deleted.filter_map(|claim| claim.metadata.name.as_deref()).collect();
    Ok(snapshot.pods.iter().find(|pod| {
        pod.metadata.deletion_timestamp.is_none() && claim_of(pod).is_some_and(|claim| deleted.contains(claim))
    }))
}

impl RebalanceGuard for FinishReplacement {
    fn propose<'a>(&self, snapshot: &'a Snapshot) -> Result<Option<Replacement<'a>>, Question> {
        Ok(doomed_pod(snapshot)?.map(|pod| Replacement { pod, cause: Cause::Unfinished }))
    }

    fn vet(&self, snapshot: &Snapshot, replacement: Replacement<'_>) -> Result<(), Stop> {
        match doomed_pod(snapshot)? {
            Some(pod) if replacement.cause == Cause::Crowded => {
                Err(Stop::Veto(format!("{} is half replaced", name_of(pod))))
            }
            _ => Ok(()),
        }
    }
}
