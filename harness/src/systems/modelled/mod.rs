//! Makes a system of a [`Model`]: a user's own, or the generic store.
//!
//! The model lives in the harness on both back ends, and follows the pods.

mod clients;
mod ground;
mod survey;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use async_trait::async_trait;
use bytes::Bytes;
use clients::{Connection, PrimacyLog};
use futures::future::BoxFuture;
use http::{Request, Response};
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod};
use serde::de::DeserializeOwned;
use shakedown_ports::Timings;
use shakedown_sim::Health;
use survey::Surveyor;
use tokio::sync::{Mutex, MutexGuard};
use tokio_util::sync::CancellationToken;

use super::{
    Blueprint, Depth, Glimpse, Ground, Margin, RecordError, Records, Shapes, System, SystemName, SystemResource,
    Weather, blueprints::ReadSystem,
};
use crate::{
    backend::{Backend, ImageRole},
    error::{Error, Result},
    extension::{Loss, Model, Output, ProcessId, Removal, Scene},
    history::{Moment, Target, primacy::Primacy},
    kubernetes::PodUid,
    runner::Host,
    scenario::{self, Mistake, ObjectRef, schema},
};

/// So that a model that is always due cannot stop the clock.
const SHORTEST_WAIT: Duration = Duration::from_millis(1);

#[derive(Clone, Copy)]
pub struct ModelType {
    pub name: &'static str,
    pub read: ReadSystem,
    pub shapes: Shapes,
}

impl ModelType {
    pub const fn of<M: Model + DeserializeOwned>(name: &'static str) -> Self {
        Self {
            name,
            read: |keys| plan(scenario::read::<M>(keys)?),
            shapes: Shapes { keys: schema::keys_of::<M>, change: None },
        }
    }
}

pub fn plan(model: impl Model) -> std::result::Result<Arc<dyn Blueprint>, Mistake> {
    let resource = model.resource().map(str::parse).transpose();
    let resource = resource.map_err(|mistake: Mistake| mistake.within("resource"))?;
    Ok(Arc::new(Plan { model, resource }))
}

#[derive(Debug)]
struct Plan<M> {
    model: M,
    resource: Option<ObjectRef>,
}

impl<M: Model> Blueprint for Plan<M> {
    fn pods(&self) -> Vec<String> {
        self.model.pods()
    }

    fn pod_labels(&self) -> Option<&BTreeMap<String, String>> {
        self.model.pod_labels()
    }

    fn runs_on_kind(&self) -> bool {
        self.model.runs_on_kind()
    }

    fn image(&self) -> Option<ImageRole> {
        None
    }

    fn namespace(&self) -> Option<&str> {
        Some(self.model.namespace())
    }

    fn has_routine(&self) -> bool {
        false
    }

    fn keeps_records(&self) -> bool {
        self.model.keeps_records()
    }

    fn survives(&self, loss: Loss, _: u32) -> bool {
        self.model.survives(loss)
    }

    fn has_primary(&self) -> bool {
        self.model.has_primary()
    }

    fn is_stand_in(&self) -> bool {
        true
    }

    fn build(&self, _: SystemName, _: Timings, backend: Arc<dyn Backend>) -> Result<Arc<dyn System>> {
        let surveyor = Surveyor::new(self.model.namespace(), self.resource.clone(), backend);
        let resource = self.resource.clone().map(|it| Target::Object { kind: it.kind, name: it.name });
        let state = State {
            model: self.model.clone(),
            scene: Arc::default(),
            seen: None,
            due: None,
            unready: BTreeSet::new(),
            connections: 0,
        };
        Ok(Arc::new(Modelled(Arc::new(Shared {
            surveyor,
            resource,
            state: Mutex::new(state),
            primacy: Default::default(),
            has_primary: self.model.has_primary(),
            obeys_full_disks: self.model.obeys_full_disks(),
            served: CancellationToken::new(),
        }))))
    }
}

struct Modelled<M>(Arc<Shared<M>>);

struct Shared<M> {
    surveyor: Surveyor,
    resource: Option<Target>,
    state: Mutex<State<M>>,
    primacy: parking_lot::Mutex<PrimacyLog>,
    has_primary: bool,
    obeys_full_disks: bool,
    /// Cancelled once it has served, or is not meant to.
    served: CancellationToken,
}

struct State<M> {
    model: M,
    scene: Arc<Scene>,
    /// What [`Surveyor::events`] was when the scene was taken.
    seen: Option<u64>,
    due: Option<Moment>,
    /// The processes whose probes the model last failed.
    unready: BTreeSet<ProcessId>,
    /// How many its clients have opened.
    connections: usize,
}

/// One that is at its goal without serving has not been asked for.
fn serves(model: &impl Model, scene: &Scene) -> bool {
    (model.keeps_records() && model.read("").is_ok()) || model.shortfalls(scene).is_empty()
}

impl<M: Model> Shared<M> {
    /// Shows the model the cluster as it is.
    async fn refresh(&self, weather: &Weather) -> Result<MutexGuard<'_, State<M>>> {
        let mut state = self.state.lock().await;
        state.seen = Some(self.surveyor.events());
        let scene = self.surveyor.look(weather).await?;
        state.due = state.model.observe(&scene).map(|due| Moment(due.max(scene.now + SHORTEST_WAIT)));
        if let Some(simulator) = self.surveyor.simulator() {
            let failing = scene.processes.iter().filter(|process| !state.model.is_ready(process));
            let unready: BTreeSet<_> = failing.map(|process| process.id).collect();
            // Only changes are told. Models that share a namespace would otherwise overrule each other for ever.
            for process in &scene.processes {
                let ready = !unready.contains(&process.id);
                if ready == state.unready.contains(&process.id) {
                    simulator.set_health(&PodUid::of(&process.pod).0, Health { ready, live: true })?;
                }
            }
            state.unready = unready;
        }
        if self.has_primary {
            self.primacy.lock().observe(&state.model, &scene);
        }
        if !self.served.is_cancelled() && serves(&state.model, &scene) {
            self.served.cancel();
        }
        state.scene = Arc::new(scene);
        Ok(state)
    }

    /// As fresh as can be had at no cost. A failure to look is left for [`System::follow`] to meet.
    async fn current(&self) -> MutexGuard<'_, State<M>> {
        let is_behind = self.state.lock().await.seen != Some(self.surveyor.events());
        if is_behind && let Ok(state) = self.refresh(&Weather::default()).await {
            return state;
        }
        self.state.lock().await
    }
}

#[async_trait]
impl<M: Model> System for Modelled<M> {
    async fn install(&self) -> Result<()> {
        Ok(())
    }

    fn operate(&self, _: Host) -> BoxFuture<'static, ()> {
        Box::pin(std::future::pending())
    }

    fn pass_interval(&self) -> Duration {
        Duration::ZERO
    }

    async fn follow(&self) -> Error {
        loop {
            let (seen, due) = match self.0.refresh(&Weather::default()).await {
                Ok(state) => (state.seen.unwrap_or_default(), state.due),
                Err(error) => return error,
            };
            tokio::select! {
                biased;
                () = self.0.surveyor.news(seen) => {}
                () = due.unwrap_or_default().wait(), if due.is_some() => {}
            }
        }
    }

    async fn owns(&self, target: &Target) -> bool {
        match target.removal() {
            Some(Removal::Resource(_)) | None => self.is_asked_for_by(target),
            Some(removal) => self.0.current().await.model.owns(removal),
        }
    }

    fn is_asked_for_by(&self, target: &Target) -> bool {
        self.0.resource.as_ref() == Some(target)
    }

    async fn pod(&self, name: &str) -> Result<Option<Pod>> {
        Ok(self.0.surveyor.objects.api::<Pod>().get_opt(name).await?)
    }

    async fn primary(&self) -> Result<Option<Pod>> {
        let name = self.0.refresh(&Weather::default()).await?.model.primary().map(String::from);
        Ok(if let Some(name) = name { self.pod(&name).await? } else { None })
    }

    async fn connect(&self) -> std::result::Result<Box<dyn Records>, RecordError> {
        Ok(Box::new(Connection::open(&self.0).await?))
    }

    async fn ground(&self, weather: Weather, _: Depth) -> Result<Arc<dyn Ground>> {
        let state = self.0.refresh(&weather).await?;
        let lost = weather.lost_for_good.first().cloned();
        Ok(Arc::new(ground::Snapshot { model: state.model.clone(), scene: state.scene.clone(), lost }))
    }

    async fn ground_among(
        &self,
        weather: Weather,
        pods: Vec<Arc<Pod>>,
        claims: Vec<Arc<PersistentVolumeClaim>>,
    ) -> Option<Arc<dyn Ground>> {
        let state = self.0.state.lock().await;
        let scene = self.0.surveyor.complete(Scene { pods, claims, ..Scene::clone(&state.scene) }, &weather);
        let mut model = state.model.clone();
        model.observe(&scene);
        Some(Arc::new(ground::Snapshot { model, scene: Arc::new(scene), lost: weather.lost_for_good.first().cloned() }))
    }

    async fn first_served(&self) {
        self.0.served.cancelled().await;
    }

    async fn resource(&self) -> Result<Option<SystemResource>> {
        Ok(self.0.surveyor.resource().await?.cloned())
    }

    async fn has_member(&self, pod: &str) -> bool {
        self.0.current().await.model.pods().iter().any(|name| name == pod)
    }

    fn obeys_full_disks(&self) -> bool {
        self.0.obeys_full_disks
    }

    fn primacy(&self) -> Option<Primacy> {
        self.0.has_primary.then(|| self.0.primacy.lock().primacy.clone())
    }

    /// As the model last saw things, since to show it the cluster again could change it.
    async fn glimpse(&self, _: Weather) -> Result<Glimpse> {
        let State { model, scene, .. } = &*self.0.state.lock().await;
        Ok(Glimpse {
            margin: model.redundancy(scene).map(|(fit, needed)| Margin::of("members serving", fit, needed)),
            shortfall: model.shortfalls(scene).into_iter().next().map(|problem| problem.message),
        })
    }

    async fn wants_stdin(&self, pod: &str, command: &[String], read: &[u8]) -> bool {
        let State { model, scene, .. } = &*self.0.current().await;
        scene.process(pod).is_some_and(|process| model.wants_stdin(process, command, read))
    }

    async fn exec(&self, pod: &str, command: &[String], stdin: &[u8]) -> Option<Output> {
        let State { model, scene, .. } = &mut *self.0.current().await;
        let output = model.exec_with_stdin(scene.process(pod)?, command, stdin);
        self.0.surveyor.stir();
        output
    }

    async fn listens(&self, pod: &str, port: u16) -> bool {
        let State { model, scene, .. } = &*self.0.current().await;
        model.owns(Removal::Pod(pod)) && scene.process(pod).is_some_and(|process| model.listens(process, port))
    }

    async fn http(&self, pod: &str, port: u16, request: &Request<Bytes>) -> Option<Response<Bytes>> {
        let State { model, scene, .. } = &mut *self.0.current().await;
        let response = model.http(scene.process(pod)?, port, request);
        self.0.surveyor.stir();
        response
    }
}
