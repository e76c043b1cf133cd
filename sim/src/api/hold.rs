//! Lets an observer see the cluster as it is just before one of its controllers deletes something.

use super::{ApiError, Ref, ResourceId, Result};

#[derive(Default, PartialEq, Eq)]
pub enum Hold {
    #[default]
    Off,
    Armed,
    /// A controller wants to delete an object of this namespace. Nothing acts until it is released.
    Holding(String),
    /// That controller may now finish its turn.
    Released,
}

impl Hold {
    /// The error makes the controller start its turn again, which is safe since it works from the state that it finds.
    pub(super) fn admit(&mut self, at: &Ref) -> Result<()> {
        use ResourceId::{Endpoints, Revision, Volume};
        if *self == Self::Armed && !matches!(at.resource, Endpoints | Revision | Volume) {
            *self = Self::Holding(at.key.namespace.clone());
        }
        if self.is_holding() { Err(ApiError::new(503, "", "an observer is looking first")) } else { Ok(()) }
    }

    pub fn is_holding(&self) -> bool {
        matches!(self, Self::Holding(_))
    }
}
