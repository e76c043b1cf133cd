//! The few objects of a kind that a controller has to go back to, kept up to date from the store's log.

use std::collections::BTreeSet;

use super::refs;
use crate::api::{Api, Kind, Ref};

#[derive(Default)]
pub struct Subset {
    members: BTreeSet<Ref>,
    version: u64,
}

impl Subset {
    /// The objects that now pass `test`, in key order. Every call must give the same test.
    pub fn current<K: Kind>(&mut self, api: &Api, test: fn(&K) -> bool) -> Vec<Ref> {
        match api.store.changes_since(self.version) {
            Ok(changes) => {
                for change in changes.filter(|change| change.at.resource == K::ID) {
                    if change.new_state().is_some_and(test) {
                        self.members.insert(change.at.clone());
                    } else {
                        self.members.remove(&change.at);
                    }
                }
            }
            Err(_) => self.members = refs(api.all::<K>().filter(|object| test(object))).into_iter().collect(),
        }
        self.version = api.store.version();
        self.members.iter().cloned().collect()
    }
}
