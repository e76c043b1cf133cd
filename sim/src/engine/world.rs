//! The whole cluster as one value, which advances a task at a time.

use std::{
    any::{Any, TypeId},
    sync::Arc,
};

use shakedown_ports::{Random, Seed, Timestamp};
use xxhash_rust::xxh3::Xxh3;

use super::{
    Actor, Context, Event, Machines, WebhookServer,
    agenda::{Agenda, Task},
    lag::Lag,
    later,
};
use crate::api::{
    Api, Change, Hold, ResourceId,
    admit::{Caller, WebhookCall},
};

/// How long an actor waits after an error.
const RETRY_SECONDS: i64 = 2;

/// Is told of each change to an object, and gives false once it wants no more.
pub type Watch = Box<dyn FnMut(&Change) -> bool + Send>;

struct ActorSlot {
    kind: TypeId,
    actor: Box<dyn Actor>,
    random: Random,
}

pub struct World {
    pub api: Api,
    pub machines: Machines,
    pub watches: Vec<Watch>,
    /// For the delays and choices of the network.
    pub random: Random,
    pub lag: Lag,
    pub webhook_server: Option<Arc<dyn WebhookServer>>,
    /// What actors' writes must ask of webhooks, each with the task to take up again once that is answered.
    pub(super) outbox: Vec<(WebhookCall, Task)>,
    pub(super) is_poisoned: bool,
    actors: Vec<ActorSlot>,
    pub(super) agenda: Agenda,
    /// The task that [`Hold`] broke off.
    held: Option<Task>,
    trace: Xxh3,
    events: u64,
    seed: Seed,
}

impl World {
    pub fn new(api: Api, actors: Vec<Box<dyn Actor>>, seed: Seed) -> Self {
        Self {
            api,
            machines: Machines::default(),
            watches: Vec::new(),
            random: seed.stream("network"),
            lag: Lag::new(seed.stream("control-plane-lag")),
            actors: actors
                .into_iter()
                .map(|actor| ActorSlot {
                    kind: (actor.as_ref() as &dyn Any).type_id(),
                    random: seed.stream(actor.name()),
                    actor,
                })
                .collect(),
            agenda: Agenda::default(),
            held: None,
            webhook_server: None,
            outbox: Vec::new(),
            is_poisoned: false,
            trace: Xxh3::new(),
            events: 0,
            seed,
        }
    }

    pub(crate) fn add_actor<A: Actor + Default>(&mut self) {
        if self.actors.iter().all(|slot| slot.kind != TypeId::of::<A>()) {
            let actor = Box::<A>::default();
            self.actors.push(ActorSlot { kind: TypeId::of::<A>(), random: self.seed.stream(actor.name()), actor });
        }
    }

    pub fn now(&self) -> Timestamp {
        self.api.admission.clock.now()
    }

    /// A digest of every change so far to an object other than an Event, with its time.
    pub fn trace_hash(&self) -> u64 {
        self.trace.digest()
    }

    /// How many events there have been, but for changes to Leases and Events, which come all the time and move nothing.
    pub fn events(&self) -> u64 {
        self.events
    }

    pub fn next_due(&self) -> Option<Timestamp> {
        match self.held {
            _ if self.api.hold.is_holding() => None,
            Some(_) => Some(self.now()),
            None => self.agenda.next_due(),
        }
    }

    /// Lends out the actor of type `A`, for a call that comes from outside the cluster.
    pub fn with_actor<A: Actor, T>(&mut self, call: impl FnOnce(&mut A, &mut Context<'_>) -> T) -> Option<T> {
        let index = self.actors.iter().rposition(|slot| slot.kind == TypeId::of::<A>())?;
        let (actor, mut cx) = self.slot(index, self.now());
        (actor as &mut dyn Any).downcast_mut().map(|actor| call(actor, &mut cx))
    }

    pub fn run_due_tasks(&mut self) {
        let now = self.now();
        while !self.api.hold.is_holding()
            && let Some(task) = self.held.take().or_else(|| self.agenda.take_due(now))
        {
            let (actor, mut cx) = self.slot(task.actor, now);
            cx.api.caller = Caller::Component(actor.name());
            let outcome = actor.act(&task.subject, &mut cx);
            cx.api.caller = Caller::Itself;
            let calls: Vec<_> =
                cx.api.webhook_calls.take_outbox().into_iter().map(|call| (call, task.clone())).collect();
            if cx.api.hold.is_holding() {
                self.held = Some(task);
            } else if let Err(error) = outcome {
                tracing::debug!(actor = actor.name(), subject = task.subject.key.name, %error, "will try again");
                cx.at(task.subject, later(now, RETRY_SECONDS));
            }
            self.outbox.extend(calls);
            if self.api.hold == Hold::Released {
                self.api.hold = Hold::Armed;
            }
            self.announce();
        }
    }

    /// Tells the actors and the watches what has happened since the last call.
    pub fn announce(&mut self) {
        while let Some(event) =
            self.machines.next_event().or_else(|| self.api.store.next_unannounced().map(Event::Object))
        {
            let now = self.now();
            let is_routine = |change: &Change| [ResourceId::Event, ResourceId::Lease].contains(&change.at.resource);
            self.events += u64::from(!matches!(&event, Event::Object(change) if is_routine(change)));
            if let Event::Object(change) = &event {
                let key = &change.at.key;
                tracing::trace!(resource = ?change.at.resource, key.namespace, key.name, gone = change.new.is_none(), "stored");
                self.watches.retain_mut(|watch| watch(change));
                // Events are named and timed by the wall clock, and no component acts on them.
                if change.at.resource == ResourceId::Event {
                    continue;
                }
                self.trace.update(&now.as_millisecond().to_le_bytes());
                change.states().for_each(|object| self.trace.update(object.uid().as_bytes()));
            }
            for index in 0..self.actors.len() {
                let (actor, mut cx) = self.slot(index, now);
                actor.notice(&event, &mut cx);
            }
        }
    }

    fn slot(&mut self, index: usize, now: Timestamp) -> (&mut dyn Actor, Context<'_>) {
        let ActorSlot { actor, random, .. } = &mut self.actors[index];
        let (api, machines, agenda) = (&mut self.api, &mut self.machines, &mut self.agenda);
        let (reaction, lag) = (actor.reaction(), actor.is_control_plane().then_some(&mut self.lag));
        (actor.as_mut(), Context { api, machines, random, now, agenda, actor: index, reaction, lag })
    }
}
