//! A generic replicated store, for a user's StatefulSet.
//!
//! A write needs a quorum of members that have every earlier write, and reaches all such members that are in touch.
//! The store is as forgiving as one can be: it loses a write only when the last disk that has it goes. Until then it
//! waits for that disk. So what it reports, any real store with that quorum would suffer too.

mod goal;
mod keys;
mod log;
mod members;
mod safety;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use bytes::Bytes;
use http::{Request, Response, StatusCode};
use keys::Keys;
use log::{Length, Log};
use members::Member;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{ModelType, Shapes};
use crate::{
    checks::{CONVERGES, NO_UNSAFE_RESTART, Reason},
    extension::{DiskId, Loss, Model, Output, Problem, Process, ProcessId, Removal, Scene, Unavailable},
};

const NOT_SERVING: &str = "this member does not serve\n";

pub const TYPE: ModelType =
    ModelType { shapes: Shapes { keys: Keys::json_schema, change: None }, ..ModelType::of::<Store>("store") };

pub fn reasons() -> impl Iterator<Item = Reason> {
    let dangers = safety::REASONS.map(|code| NO_UNSAFE_RESTART.reason(code));
    dangers.into_iter().chain(goal::REASONS.map(|code| CONVERGES.reason(code)))
}

#[derive(Clone, Debug, Deserialize)]
#[serde(from = "Keys")]
struct Store {
    keys: Arc<Keys>,
    state: State,
}

#[derive(Clone, Debug, Default)]
struct State {
    /// The uid of the resource whose data this is.
    owner: Option<String>,
    log: Log,
    held: BTreeMap<DiskId, Length>,
    members: BTreeMap<ProcessId, Member>,
    /// What the StatefulSet asks for, or last did.
    wanted: u32,
    /// The names of its claim templates, likewise.
    templates: Vec<String>,
    /// The ordinals that count towards a majority. Empty until the store first serves.
    voters: BTreeSet<u32>,
    /// The members that take writes, with their leader first. Empty if there is no quorum.
    group: Vec<ProcessId>,
    /// Until then a new primary takes no writes.
    electing: Option<Duration>,
}

impl From<Keys> for Store {
    fn from(keys: Keys) -> Self {
        Self { keys: Arc::new(keys), state: State::default() }
    }
}

impl Store {
    /// A StatefulSet names a claim after its template and its pod.
    fn ordinal_of_claim(&self, claim: &str) -> Option<u32> {
        let mut pods =
            self.state.templates.iter().filter_map(|template| claim.strip_prefix(template)?.strip_prefix('-'));
        pods.find_map(|pod| self.keys.ordinal_of_pod(pod))
    }

    /// Picks the answer that fits the member.
    fn by_state<'a>(
        &self,
        member: &Process,
        serving: &'a str,
        primary: Option<&'a str>,
        otherwise: Option<&'a str>,
    ) -> Option<&'a str> {
        match self.state.group.iter().position(|id| *id == member.id) {
            Some(0) if self.primary().is_some() => primary.or(Some(serving)),
            Some(_) => Some(serving),
            None => otherwise,
        }
    }

    fn serves(&self) -> Result<(), Unavailable> {
        if self.state.group.is_empty() || self.state.electing.is_some() { Err(Unavailable) } else { Ok(()) }
    }
}

impl Model for Store {
    fn pods(&self) -> Vec<String> {
        (0..self.keys.replicas.get().into()).map(|ordinal| self.keys.pod(ordinal)).collect()
    }

    fn observe(&mut self, scene: &Scene) -> Option<Duration> {
        self.follow(scene)
    }

    fn namespace(&self) -> &str {
        &self.keys.namespace
    }

    fn resource(&self) -> Option<&str> {
        self.keys.resource.as_deref()
    }

    fn owns(&self, removal: Removal<'_>) -> bool {
        match removal {
            Removal::Pod(name) => self.keys.ordinal_of_pod(name).is_some(),
            Removal::Claim(name) => self.ordinal_of_claim(name).is_some(),
            Removal::Workload(name) => name == self.keys.stateful_set,
            Removal::Resource(_) => true,
        }
    }

    fn is_ready(&self, process: &Process) -> bool {
        self.state.members.get(&process.id).is_none_or(|member| member.busy_until.is_none())
    }

    fn wants_stdin(&self, process: &Process, command: &[String], _: &[u8]) -> bool {
        let first = self.keys.answers_to(process.name(), command).next();
        first.is_some_and(|answers| answers.stdin.is_some())
    }

    fn exec_with_stdin(&mut self, process: &Process, command: &[String], stdin: &[u8]) -> Option<Output> {
        let stdin = String::from_utf8_lossy(stdin);
        let mut candidates = self.keys.answers_to(process.name(), command);
        let answers = candidates.find(|answers| answers.stdin.as_ref().is_none_or(|text| stdin.contains(text)))?;
        let text = self.by_state(process, &answers.serving, answers.primary.as_deref(), answers.otherwise.as_deref());
        Some(text.map_or_else(|| Output::failure(1, NOT_SERVING), Output::success))
    }

    fn listens(&self, _: &Process, port: u16) -> bool {
        self.keys.http.iter().any(|endpoint| endpoint.port == port)
    }

    fn http(&mut self, process: &Process, port: u16, request: &Request<Bytes>) -> Option<Response<Bytes>> {
        self.keys.ordinal_of_pod(process.name())?;
        let asked =
            self.keys.http.iter().find(|endpoint| endpoint.port == port && endpoint.path == request.uri().path())?;
        let text = self.by_state(process, &asked.serving, asked.primary.as_deref(), asked.otherwise.as_deref());
        let status = if text.is_some() { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE };
        Response::builder().status(status).body(text.unwrap_or(NOT_SERVING).to_owned().into()).ok()
    }

    fn dangers(&self, scene: &Scene, removal: Removal<'_>) -> Vec<Problem> {
        Vec::from_iter(self.danger(scene, removal))
    }

    fn shortfalls(&self, scene: &Scene) -> Vec<Problem> {
        self.lacks(scene)
    }

    fn redundancy(&self, scene: &Scene) -> Option<(usize, usize)> {
        (!self.state.voters.is_empty()).then(|| (self.fit_members(scene), self.quorum()))
    }

    fn survives(&self, loss: Loss) -> bool {
        let (replicas, quorum) = (self.keys.replicas.get(), self.keys.quorum.map(|it| it.get()));
        let has_spare = quorum.map_or(replicas >= 3, |quorum| (2..replicas).contains(&quorum));
        has_spare && (loss == Loss::Disks || (loss == Loss::Node && self.keys.replaces_lost_nodes))
    }

    fn has_primary(&self) -> bool {
        self.keys.primary
    }

    fn primary(&self) -> Option<&str> {
        let leader = self.state.group.first().filter(|_| self.keys.primary && self.serves().is_ok())?;
        Some(self.state.members.get(leader)?.process.name())
    }

    fn keeps_records(&self) -> bool {
        true
    }

    fn write(&mut self, key: &str, value: Option<u64>) -> Result<(), Unavailable> {
        self.serves()?;
        let State { log, held, members, group, .. } = &mut self.state;
        log.append(key, value);
        held.extend(group.iter().filter_map(|id| Some((members.get(id)?.process.disk, log.length))));
        Ok(())
    }

    fn read(&self, key: &str) -> Result<Option<u64>, Unavailable> {
        self.serves().map(|()| self.state.log.value(key))
    }

    fn holds(&self, scene: &Scene, key: &str, without: Option<Removal<'_>>) -> bool {
        let place = self.state.log.place_of(key);
        place.is_some_and(|place| safety::lasting(scene, without).any(|disk| self.held_by(disk.id) >= place))
    }

    fn has_discarded(&self, key: &str) -> bool {
        self.state.log.was_discarded(key)
    }
}
