//! A look at the cluster before each deletion that one of its controllers makes.

use crate::{Simulator, api::Hold, engine::Shared};

/// While this lives, a controller that is about to delete something waits for [`Self::release`]. No time passes.
pub struct Deletions(Shared);

/// Where a controller is about to delete something.
pub struct HeldDeletion {
    /// Empty for an object that is in none.
    pub namespace: String,
    /// The cluster's resource version. The deletion gets a higher one.
    pub version: u64,
}

impl Simulator {
    /// There can be one at a time.
    pub fn hold_deletions(&self) -> Deletions {
        self.world.with(|world| world.api.hold = Hold::Armed);
        Deletions(self.world.clone())
    }
}

impl Deletions {
    /// Waits for the next.
    pub async fn next(&self) -> HeldDeletion {
        loop {
            let held = self.0.with(|world| match &world.api.hold {
                Hold::Holding(namespace) => {
                    Some(HeldDeletion { namespace: namespace.clone(), version: world.api.store.version() })
                }
                _ => None,
            });
            match held {
                Some(held) => return held,
                None => self.0.held().await,
            }
        }
    }

    /// Lets the controller make it, with any others of the same turn.
    pub fn release(&self) {
        self.0.with(|world| world.api.hold = Hold::Released);
    }
}

impl Drop for Deletions {
    fn drop(&mut self) {
        self.0.with(|world| world.api.hold = Hold::Off);
    }
}
