//! How to plug in what runs in pods.
//!
//! A model is an [`Actor`]: it hears of each process that starts or ends, and sets what that answers to its probes.
//! Its clients reach it over a [`Socket`], which obeys partitions and lost nodes.

use crate::Simulator;
pub use crate::{
    api::{Api, Key, Object, Ref, Result},
    engine::{
        Actor, Context, Event, Health, Machines, Process, ProcessId, RoundTrip, Shared, Socket, VolumeName, World,
        later,
    },
};

impl Simulator {
    /// Adds an actor of this type, unless there is one. It hears only of what happens from now on.
    pub fn plug_in<A: Actor + Default>(&self) -> Shared {
        self.world.with(World::add_actor::<A>);
        self.world.clone()
    }
}
