//! A generic replicated store, for a user's pods.
//!
//! A write needs a quorum of members that have the leader's earlier writes, and reaches all such members that are in
//! touch. The store is as forgiving as one can be. While it elects its own leader by a majority, it loses a write only
//! when the last disk that has it goes, and until then it waits for that disk. So what it reports, any real store with
//! that quorum would suffer too.
#![allow(missing_docs, reason = "only what the `shakedown` crate exports is promised to users")]

mod clients;
mod goal;
mod keys;
mod leaders;
mod log;
mod members;
mod membership;
mod real;
mod safety;
mod services;

use std::{
    collections::BTreeMap,
    sync::{Arc, OnceLock},
    time::Duration,
};

use bytes::Bytes;
use http::{Request, Response, StatusCode};
use keys::{Effect, Keys};
use log::{Log, Position};
use members::Member;
use schemars::JsonSchema;
use shakedown_core::{
    checks::{CONVERGES, NO_UNSAFE_RESTART, Problem},
    parse::ParseError,
    registry::SystemType,
    state::{Reason, Removal},
    system::{Loss, Output, SystemSpec},
};
use shakedown_engine::model::{DiskId, Hook, Model, Process, ProcessId, RealClient, Scene, Unavailable};

const NOT_SERVING: &str = "this member does not serve\n";

pub const TYPE: SystemType =
    SystemType { reasons: Some(&REASONS), ..SystemType::new("store", read, Keys::json_schema) };

const REASONS: [Reason; safety::REASONS.len() + goal::REASONS.len()] = {
    let (mut all, mut index) = ([CONVERGES.reason(""); _], 0);
    while index < all.len() {
        all[index] = match index.checked_sub(safety::REASONS.len()) {
            None => NO_UNSAFE_RESTART.reason(safety::REASONS[index]),
            Some(index) => CONVERGES.reason(goal::REASONS[index]),
        };
        index += 1;
    }
    all
};

fn read(keys: &serde_json::Value) -> Result<Arc<dyn SystemSpec>, ParseError> {
    let keys = Arc::new(shakedown_core::parse::read::<Keys>(keys)?.completed()?);
    shakedown_engine::model::plan(Store { keys, state: State::default() })
}

#[derive(Clone, Debug)]
struct Store {
    keys: Arc<Keys>,
    state: State,
}

#[derive(Clone, Debug, Default)]
struct State {
    now: Duration,
    /// The uid of the resource whose data this is.
    owner: Option<String>,
    log: Log,
    /// The latest write that the store stands by.
    head: Position,
    held: BTreeMap<DiskId, Position>,
    membership: membership::Membership,
    members: BTreeMap<ProcessId, Member>,
    /// More than one only where a quorum is no majority.
    groups: Vec<leaders::Group>,
    /// The last command that each disk's member obeyed.
    told: BTreeMap<DiskId, Effect>,
    first_primary: Option<DiskId>,
    service: Option<clients::ChosenService>,
    /// Worked out when a client first connects after a change.
    open_members: OnceLock<Vec<ProcessId>>,
}

impl Store {
    /// Picks the answer that fits the member.
    fn by_state<'a>(
        &self,
        process: &Process,
        serving: &'a str,
        primary: Option<&'a str>,
        otherwise: Option<&'a str>,
    ) -> Option<&'a str> {
        match self.state.members.get(&process.id) {
            Some(member) if member.is_fit() && self.is_chosen(member) => primary.or(Some(serving)),
            Some(_) if self.keys.primary && self.leads(process.id) => primary.or(Some(serving)),
            Some(member) if self.is_serving(member) => Some(serving),
            _ => otherwise,
        }
    }

    fn leaders(&self) -> impl Iterator<Item = &str> {
        let leaders = self.working_groups().filter_map(|group| self.state.members.get(&group.members[0]));
        leaders.filter(|_| self.keys.primary).map(|member| member.process.name())
    }
}

impl Model for Store {
    fn pods(&self) -> Vec<String> {
        let ordinals = |set| (0..self.keys.replicas.get()).map(move |ordinal| format!("{set}-{ordinal}"));
        let named = self.keys.stateful_set.iter().flat_map(ordinals);
        named.chain(self.state.membership.known.iter().cloned()).collect()
    }

    fn pod_labels(&self) -> Option<&BTreeMap<String, String>> {
        self.keys.labels()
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
            Removal::Pod(name) => self.is_member(name),
            Removal::Claim(name) => self.state.membership.of_pvc(name).is_some(),
            Removal::Workload(name) => self.keys.stateful_set.as_deref() == Some(name),
            _ => true,
        }
    }

    fn obeys_full_disks(&self) -> bool {
        true
    }

    fn runs_on_kind(&self) -> bool {
        !self.keys.has_effects()
    }

    fn is_ready(&self, process: &Process) -> bool {
        self.state.members.get(&process.id).is_none_or(Member::is_fit)
    }

    fn wants_stdin(&self, process: &Process, command: &[String], _: &[u8]) -> bool {
        let first = self.keys.answers_to(command).next();
        self.is_member(process.name()) && first.is_some_and(|answers| answers.stdin.is_some())
    }

    fn exec_with_stdin(&mut self, process: &Process, command: &[String], stdin: &[u8]) -> Option<Output> {
        let (keys, stdin) = (self.keys.clone(), String::from_utf8_lossy(stdin));
        let mut candidates = keys.answers_to(command).filter(|_| self.is_member(process.name()));
        let answers = candidates.find(|answers| answers.stdin.as_ref().is_none_or(|text| stdin.contains(text)))?;
        let text = self.by_state(process, &answers.serving, answers.primary.as_deref(), answers.otherwise.as_deref());
        let text = self.obey(process, answers.does, &answers.serving, text);
        Some(text.map_or_else(|| Output::failure(1, NOT_SERVING), Output::success))
    }

    fn listens(&self, _: &Process, port: u16) -> bool {
        self.keys.http.iter().any(|endpoint| endpoint.port == port)
    }

    fn http(&mut self, process: &Process, port: u16, request: &Request<Bytes>) -> Option<Response<Bytes>> {
        let keys = self.is_member(process.name()).then(|| self.keys.clone())?;
        let asked = keys.http.iter().find(|endpoint| endpoint.port == port && endpoint.path == request.uri().path())?;
        let text = self.by_state(process, &asked.serving, asked.primary.as_deref(), asked.otherwise.as_deref());
        let text = self.obey(process, asked.does, &asked.serving, text);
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
        self.state.membership.has_served().then(|| (self.fit_members(scene), self.quorum()))
    }

    fn survives(&self, loss: Loss) -> bool {
        let (replicas, quorum) = (self.keys.replicas.get(), self.keys.quorum.map(|quorum| quorum.get()));
        let has_spare = quorum.map_or(replicas >= 3, |quorum| (2..replicas).contains(&quorum));
        has_spare && (loss == Loss::Disks || (loss == Loss::Node && self.keys.replaces_lost_nodes))
    }

    fn has_primary(&self) -> bool {
        self.keys.primary
    }

    fn primary(&self) -> Option<&str> {
        self.leaders().next()
    }

    fn primaries(&self, scene: &Scene) -> Vec<&str> {
        // There is only ever one majority, so with that for a quorum the check has nothing to find.
        // Nor does it learn which real server took a write.
        if !self.can_split() || self.keys.client.is_some() {
            scene.waive(Hook::Primaries);
        }
        self.leaders().collect()
    }

    fn primary_labels(&self) -> Option<&BTreeMap<String, String>> {
        self.keys.primary_labels.as_ref().map(|labels| &labels.0)
    }

    fn keeps_records(&self) -> bool {
        true
    }

    fn real_client(&self) -> Option<&dyn RealClient> {
        Some(self.keys.client.as_ref()?)
    }

    fn write(&mut self, key: &str, value: Option<u64>) -> Result<(), Unavailable> {
        self.commit(self.any_leader()?, key, value).map(drop)
    }

    fn read(&self, key: &str) -> Result<Option<u64>, Unavailable> {
        self.look_up(self.any_leader()?, key)
    }

    fn entrances(&self, scene: &Scene) -> Option<Vec<ProcessId>> {
        Some(self.state.open_members.get_or_init(|| self.open_members(scene)).clone())
    }

    fn write_through(&mut self, member: ProcessId, key: &str, value: Option<u64>) -> Result<ProcessId, Unavailable> {
        self.commit(member, key, value)
    }

    fn read_through(&self, member: ProcessId, key: &str) -> Result<Option<u64>, Unavailable> {
        self.look_up(member, key)
    }

    fn is_fragile(&self) -> bool {
        self.can_split()
    }

    fn holds(&self, scene: &Scene, key: &str, without: Option<Removal<'_>>) -> bool {
        let has =
            |write| safety::lasting(scene, without).any(|disk| self.state.log.includes(self.held_by(disk.id), write));
        self.state.log.last_write(key).is_some_and(has)
    }

    fn has_discarded(&self, key: &str) -> bool {
        self.state.log.was_discarded(key)
    }
}
