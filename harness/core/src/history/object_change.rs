//! The versions of objects that checks and assertions ask for.

use std::{collections::BTreeMap, time::Duration};

use serde_json::Value;

/// One version of an object, as the API server stored it. No fault delays or hides it.
#[derive(Clone, Debug)]
pub struct ObjectChange {
    /// Since the operator first started.
    pub at: Duration,
    /// Such as `Pod`.
    pub kind: &'static str,
    /// The whole object.
    pub object: Value,
    /// This is its last version, and it has gone.
    pub is_gone: bool,
}

/// A kind, a namespace and a name.
pub type ObjectId<'a> = (&'static str, &'a str, &'a str);

impl ObjectChange {
    pub(crate) fn id(&self) -> ObjectId<'_> {
        let [namespace, name] =
            ["namespace", "name"].map(|key| self.object["metadata"][key].as_str().unwrap_or_default());
        (self.kind, namespace, name)
    }

    pub(crate) fn uid(&self) -> &str {
        self.object["metadata"]["uid"].as_str().unwrap_or_default()
    }

    pub(crate) fn is_terminating(&self) -> bool {
        !self.object["metadata"]["deletionTimestamp"].is_null()
    }

    pub(crate) fn is_owned_by(&self, kind: &str) -> bool {
        self.object["metadata"]["ownerReferences"].as_array().into_iter().flatten().any(|owner| owner["kind"] == kind)
    }

    /// Whether it is a pod that is meant to end, or has.
    pub(crate) fn is_short_lived(&self) -> bool {
        let (policy, phase) = (&self.object["spec"]["restartPolicy"], &self.object["status"]["phase"]);
        let has_ended = !self.is_terminating() && !self.is_gone && (phase == "Succeeded" || phase == "Failed");
        self.kind == "Pod" && (policy != "Always" || has_ended)
    }
}

/// The last version of each object that is there after these changes.
pub(super) fn latest<'a>(changes: impl Iterator<Item = &'a ObjectChange>) -> BTreeMap<ObjectId<'a>, &'a ObjectChange> {
    let mut objects = BTreeMap::<_, &ObjectChange>::new();
    for change in changes {
        if !change.is_gone {
            objects.insert(change.id(), change);
        } else if objects.get(&change.id()).is_some_and(|known| known.uid() == change.uid()) {
            objects.remove(&change.id());
        }
    }
    objects
}
