//! A TCP connection from outside the cluster to a process in a pod.

use rand::seq::IndexedRandom;
use shakedown_ports::{
    NodeName,
    network::{Address, Caller, DIAL_TIMEOUT, End, NetworkError, SILENCE_TIMEOUT},
};

use super::{Machines, ProcessId, Shared, World};
use crate::api::Key;

pub struct Socket {
    world: Shared,
    caller: Caller,
    node: NodeName,
    pub process: ProcessId,
    pub port: u16,
}

/// A dead or cut-off node does not refuse: it says nothing.
fn answers(machines: &Machines, caller: Caller, node: &NodeName) -> bool {
    machines.is_powered(node)
        && (caller == Caller::Client || machines.cuts().allow(&End::Operator, &End::Node(node.clone())))
}

impl Socket {
    pub async fn connect(shared: &Shared, caller: Caller, address: &Address) -> Result<Self, NetworkError> {
        shared.travel().await;
        let route = |world: &mut World| {
            let target = match address {
                Address::Pod(target) => *target,
                Address::Service { namespace, name, port } => {
                    *world.machines.routes.get(&Key::new(namespace, name))?.get(port)?.choose(&mut world.random)?
                }
            };
            Some((target, world.machines.host_of(target.ip())?.clone()))
        };
        let (target, node) = shared.with(route).ok_or(NetworkError::Refused)?;
        let listener = |world: &mut World| {
            let machines = &world.machines;
            answers(machines, caller, &node).then(|| machines.listener(target.ip()))
        };
        let process = shared.deliver(DIAL_TIMEOUT, listener).await?.ok_or(NetworkError::Refused)?;
        Ok(Self { world: shared.clone(), caller, node, process, port: target.port() })
    }

    /// Sends a request, has `serve` answer it, and brings the answer back. The answer can be lost
    /// after the request has taken effect.
    pub async fn exchange<T>(&self, mut serve: impl FnMut(&mut World) -> T) -> Result<T, NetworkError> {
        let trip = self.world.round_trip();
        trip.go().await;
        let answer = self.arrive(&mut serve).await?;
        trip.come_back().await;
        self.arrive(|_| ()).await.map(|()| answer)
    }

    async fn arrive<T>(&self, mut arrive: impl FnMut(&mut World) -> T) -> Result<T, NetworkError> {
        let attempt = |world: &mut World| {
            // A machine with a process on it has power.
            let is_alive = world.machines.process(self.process).is_some();
            let gets_through =
                (is_alive && self.caller == Caller::Client) || answers(&world.machines, self.caller, &self.node);
            gets_through.then(|| is_alive.then(|| arrive(world)))
        };
        self.world.deliver(SILENCE_TIMEOUT, attempt).await?.ok_or(NetworkError::Reset)
    }
}
