//! What holds whatever a user or an operator does. A breach panics, so that our bug is never taken for theirs.
//!
//! These are the rules for stored objects. The index, the agenda and the machines assert their own.

use k8s_openapi::api::core::v1::Pod;
use serde::Serialize;

use super::{Object, kinds::pod::PodExt};

/// For a value that only a bug of ours can leave out.
pub trait OrBug<T>: IntoIterator<Item = T> + Sized {
    #[track_caller]
    fn or_bug(self, invariant: &str) -> T {
        let Some(value) = self.into_iter().next() else { unreachable!("{invariant}") };
        value
    }
}

impl<T> OrBug<T> for Option<T> {}
impl<T, E> OrBug<T> for Result<T, E> {}

pub fn to_json(value: &impl Serialize) -> Vec<u8> {
    // Most objects fit, and growing to their size would copy them five times.
    let mut json = Vec::with_capacity(2048);
    serde_json::to_writer(&mut json, value).or_bug("our own types hold only what JSON can");
    json
}

/// Checks an object that is stored, in place of `old` if there was one.
pub(super) fn check_write(old: Option<&dyn Object>, new: &dyn Object) {
    let is_identified = !new.name().is_empty() && !new.uid().is_empty() && new.meta().creation_timestamp.is_some();
    assert!(is_identified, "a stored object has a name, a uid and a creationTimestamp");
    let Some(old) = old else { return };
    let [before, after] = [old, new].map(|object| object.meta().resource_version.as_ref()?.parse::<u64>().ok());
    assert!(before < after, "resource versions rise");
    let [before, after] = [old, new].map(|object| (object.uid(), object.name(), object.namespace()));
    assert_eq!(before, after, "an object keeps its identity");
    assert_eq!(old.meta().creation_timestamp, new.meta().creation_timestamp, "a creationTimestamp never changes");
    assert!(old.meta().generation <= new.meta().generation, "a generation never falls");
    assert!(new.is_terminating() || !old.is_terminating(), "a deletionTimestamp is never unset");
    let [before, after] = [old, new].map(|object| object.downcast::<Pod>()?.node());
    assert!(before.is_none() || before == after, "a pod never changes its node");
}

#[cfg(test)]
pub mod tests {
    use std::panic::{AssertUnwindSafe, catch_unwind};

    use serde_json::{Value, json};

    use super::*;
    use crate::api::{Ref, index::Index};

    #[track_caller]
    pub fn assert_breaks<T>(invariant: &str, breach: impl FnOnce() -> T) {
        let panic = catch_unwind(AssertUnwindSafe(breach)).err().expect(invariant);
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
        assert!(message.unwrap().contains(invariant), "{message:?}");
    }

    fn pod(version: &str, pointer: &str, value: Value) -> Pod {
        let time = "2025-01-01T00:00:00Z";
        let mut pod = json!({"spec": {"nodeName": "a", "containers": []}, "metadata": {
            "name": "a", "namespace": "a", "uid": "a", "resourceVersion": version, "generation": 2,
            "creationTimestamp": time, "deletionTimestamp": time,
        }});
        *pod.pointer_mut(pointer).unwrap() = value;
        serde_json::from_value(pod).unwrap()
    }

    #[test]
    fn each_invariant_of_the_store_can_fire() {
        let old = pod("9", "/spec/nodeName", json!("a"));
        check_write(Some(&old), &pod("10", "/metadata/generation", json!(3)));
        for (pointer, value, invariant) in [
            ("/metadata/uid", json!(null), "has a name, a uid"),
            ("/metadata/resourceVersion", json!("9"), "versions rise"),
            ("/metadata/uid", json!("b"), "keeps its identity"),
            ("/metadata/name", json!("b"), "keeps its identity"),
            ("/metadata/namespace", json!("b"), "keeps its identity"),
            ("/metadata/creationTimestamp", json!("2026-01-01T00:00:00Z"), "never changes"),
            ("/metadata/generation", json!(1), "never falls"),
            ("/metadata/deletionTimestamp", json!(null), "never unset"),
            ("/spec/nodeName", json!("b"), "never changes its node"),
        ] {
            assert_breaks(invariant, || check_write(Some(&old), &pod("10", pointer, value)));
        }
        assert_breaks("index agrees", || Index::default().update(&Ref::to::<Pod>(old.key()), [Some(&old), None]));
        assert_breaks("only what JSON can", || to_json(&std::collections::BTreeMap::from([((), ())])));
    }
}
