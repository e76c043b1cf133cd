//! Whom the failover agent makes the primary.

use std::{cmp::Reverse, collections::BTreeSet};

use serde::{Deserialize, Serialize};
use shakedown_ports::Timestamp;

use crate::systems::mysql::real::wire::{Look, Server};

/// Of two values, the one that was set later stands.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Setting<T> {
    pub value: T,
    set: Timestamp,
}

impl<T: PartialEq> Setting<T> {
    pub fn set(&mut self, value: T, now: Timestamp) {
        if self.value != value {
            *self = Self { value, set: now };
        }
    }

    fn merge(&mut self, other: Self) {
        if other.set > self.set {
            *self = other;
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Primary {
    pub uuid: String,
    pub host: String,
}

/// What the agents share.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Topology {
    /// The agents and the servers that there have ever been.
    pub agents: BTreeSet<String>,
    pub servers: BTreeSet<String>,
    pub primary: Setting<Option<Primary>>,
    /// The replica that a graceful takeover is waiting for.
    pub successor: Setting<Option<String>>,
    pub receipts: Setting<usize>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Move<'a> {
    Wait,
    /// Keep this primary from writing, until its successor has caught up.
    Fence(&'a str),
    Crown(&'a str),
}

fn up(looks: &[Look]) -> impl Iterator<Item = (&Look, &Server)> {
    looks.iter().filter_map(|look| Some((look, look.server.as_ref()?)))
}

impl Topology {
    pub fn merge(&mut self, other: Self) {
        self.agents.extend(other.agents);
        self.servers.extend(other.servers);
        self.primary.merge(other.primary);
        self.successor.merge(other.successor);
        self.receipts.merge(other.receipts);
    }

    pub fn follows(&self, server: &Server) -> bool {
        server.is_fed && server.source.as_ref() == self.primary.value.as_ref().map(|primary| &primary.host)
    }

    pub fn next_move<'a>(&self, looks: &'a [Look]) -> Move<'a> {
        let is_primary =
            |server: &Server| self.primary.value.as_ref().map_or(server.status.writable, |it| it.uuid == server.uuid);
        let Some((look, primary)) = up(looks).find(|(_, server)| is_primary(server)) else {
            return self.replace(looks);
        };
        match up(looks).find(|(look, it)| self.successor.value.as_ref() == Some(&look.host) && self.follows(it)) {
            Some((_, heir)) if primary.status.writable || !heir.status.executed.covers(&primary.received) => {
                Move::Fence(&look.host)
            }
            Some((heir, _)) => Move::Crown(&heir.host),
            None => Move::Crown(&look.host),
        }
    }

    /// Only when no replica hears the primary either, and one of those that answer must have every receipt.
    fn replace<'a>(&self, looks: &'a [Look]) -> Move<'a> {
        let witnesses = up(looks).filter(|(look, _)| look.memory.enrolled).count();
        let needed = if self.receipts.value == 0 { 1 } else { self.servers.len().saturating_sub(self.receipts.value) };
        let is_informed =
            self.primary.value.is_none() || witnesses >= needed || up(looks).count() >= self.servers.len();
        match up(looks).max_by_key(|(look, it)| (look.memory.enrolled, it.received.count(), Reverse(&it.uuid))) {
            _ if !is_informed || up(looks).any(|(_, server)| self.follows(server)) => Move::Wait,
            Some((look, best)) if best.status.executed.covers(&best.received) => Move::Crown(&look.host),
            _ => Move::Wait,
        }
    }
}
