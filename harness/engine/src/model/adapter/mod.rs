//! Makes a system of a [`Model`]: a user's own, or the generic store.
//!
//! The model lives in the harness on both back ends, and follows the pods.

mod clients;
mod reader;
mod true_state;
mod write_log;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use async_trait::async_trait;
use bytes::Bytes;
use clients::{Connection, PrimacyLog};
use futures::future::join_all;
use http::{Request, Response};
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod};
use reader::SceneReader;
use serde::de::DeserializeOwned;
use shakedown_core::{
    backend::Backend,
    error::{Error, Result},
    history::{Replication, primacy::Primacy},
    kubernetes::{ObjectRef, PodUid, is_terminating},
    moment::Moment,
    parse::{ParseError, keys_of, read},
    registry::SystemType,
    state::{ActiveFaults, ChartSample, Depth, Margin, Removal, SystemName, Target, TrueState},
    system::{Loss, Output, RecordError, Records, System, SystemResource, SystemSpec},
};
use shakedown_ports::{Timings, network::DIAL_TIMEOUT};
use shakedown_sim::Health;
use tokio::{
    sync::{Mutex, MutexGuard},
    time::timeout,
};
use tokio_util::sync::CancellationToken;
use true_state::Snapshot;
use write_log::{Logged, WriteLog};

use super::{Dialer, Model, ProcessId, Scene};

/// So that a model that is always due cannot stop the clock.
const SHORTEST_WAIT: Duration = Duration::from_millis(1);

/// The type of system whose keys are deserialised into `M`.
pub const fn system_type<M: Model + DeserializeOwned>(name: &'static str) -> SystemType {
    SystemType::new(name, |keys| plan(read::<M>(keys)?), keys_of::<M>)
}

pub fn plan(model: impl Model) -> std::result::Result<Arc<dyn SystemSpec>, ParseError> {
    let resource = model.resource().map(str::parse).transpose();
    let resource = resource.map_err(|error: ParseError| error.within("resource"))?;
    Ok(Arc::new(ModelSpec { model, resource }))
}

#[derive(Debug)]
struct ModelSpec<M> {
    model: M,
    resource: Option<ObjectRef>,
}

impl<M: Model> SystemSpec for ModelSpec<M> {
    fn pods(&self) -> Vec<String> {
        self.model.pods()
    }

    fn pod_labels(&self) -> Option<&BTreeMap<String, String>> {
        self.model.pod_labels()
    }

    fn runs_on_kind(&self) -> bool {
        self.model.runs_on_kind()
    }

    fn namespace(&self) -> Option<&str> {
        Some(self.model.namespace())
    }

    fn has_controller(&self) -> bool {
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
        self.model.real_client().is_none()
    }

    fn real_replication(&self) -> Option<Replication> {
        Some(self.model.real_client()?.replication())
    }

    fn build(&self, _: SystemName, _: Timings, backend: Arc<dyn Backend>) -> Result<Arc<dyn System>> {
        let reader = SceneReader::new(self.model.namespace(), self.resource.clone(), backend.clone());
        let resource = self.resource.clone().map(|object| Target::Object { kind: object.kind, name: object.name });
        let state = State {
            model: self.model.clone(),
            scene: Arc::default(),
            seen: None,
            due: None,
            unready: BTreeSet::new(),
            connections: 0,
        };
        Ok(Arc::new(Modelled(Arc::new(Shared {
            reader,
            blank: self.model.clone(),
            backend,
            resource,
            state: Mutex::new(state),
            primacy: Default::default(),
            has_primary: self.model.has_primary(),
            obeys_full_disks: self.model.obeys_full_disks(),
            served: Default::default(),
            writes: Arc::default(),
        }))))
    }
}

struct Modelled<M>(Arc<Shared<M>>);

struct Shared<M> {
    reader: SceneReader,
    /// The model as the scenario has it.
    blank: M,
    backend: Arc<dyn Backend>,
    resource: Option<Target>,
    state: Mutex<State<M>>,
    primacy: parking_lot::Mutex<PrimacyLog>,
    has_primary: bool,
    obeys_full_disks: bool,
    /// Cancelled once it has served, or is not meant to.
    served: parking_lot::Mutex<CancellationToken>,
    writes: Arc<WriteLog>,
}

struct State<M> {
    model: M,
    scene: Arc<Scene>,
    /// What [`SceneReader::events`] was when the scene was taken.
    seen: Option<u64>,
    due: Option<Moment>,
    /// The processes whose probes the model last failed.
    unready: BTreeSet<ProcessId>,
    /// How many its clients have opened.
    connections: usize,
}

impl<M> State<M> {
    fn next_connection(&mut self) -> usize {
        self.connections += 1;
        self.connections
    }
}

/// One that is at its goal without serving has not been asked for.
fn serves(model: &impl Model, scene: &Scene) -> bool {
    (model.keeps_records() && model.read("").is_ok()) || model.shortfalls(scene).is_empty()
}

impl<M: Model> Shared<M> {
    /// Shows the model the cluster as it is.
    async fn refresh(&self, active_faults: &ActiveFaults) -> Result<MutexGuard<'_, State<M>>> {
        let mut state = self.state.lock().await;
        state.seen = Some(self.reader.events());
        let scene = Scene { write_error: self.writes.failure(), ..self.reader.read(active_faults).await? };
        let resource = scene.resource.as_ref().filter(|resource| !is_terminating(*resource));
        self.writes.note_owner(resource.and_then(|resource| resource.metadata.uid.clone()));
        state.due = state.model.observe(&scene).map(|due| Moment(due.max(scene.now + SHORTEST_WAIT)));
        if let Some(simulator) = self.reader.simulator() {
            let failing = scene.processes.iter().filter(|process| !state.model.is_ready(process));
            let unready: BTreeSet<_> = failing.map(|process| process.id).collect();
            // Only changes are told. Models that share a namespace would otherwise overrule each other for ever.
            for process in &scene.processes {
                let ready = !unready.contains(&process.id);
                if ready == state.unready.contains(&process.id) {
                    let health = Health { ready, live: true };
                    simulator.set_health(&PodUid::of(&process.pod).0, health).map_err(Error::of_simulator)?;
                }
            }
            state.unready = unready;
        }
        if self.has_primary {
            self.primacy.lock().observe(&state.model, &scene);
        }
        if !self.served.lock().is_cancelled() && serves(&state.model, &scene) {
            self.served.lock().cancel();
        }
        state.scene = Arc::new(scene);
        Ok(state)
    }

    /// As fresh as can be had at no cost. A failure to look is left for [`System::follow`] to meet.
    async fn current(&self) -> MutexGuard<'_, State<M>> {
        let is_behind = self.state.lock().await.seen != Some(self.reader.events());
        if is_behind && let Ok(state) = self.refresh(&ActiveFaults::default()).await {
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

    async fn follow(&self) -> Error {
        loop {
            let (seen, due) = match self.0.refresh(&ActiveFaults::default()).await {
                Ok(state) => (state.seen.unwrap_or_default(), state.due),
                Err(error) => return error,
            };
            tokio::select! {
                biased;
                () = self.0.reader.changed_since(seen) => {}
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
        Ok(self.0.reader.objects.api::<Pod>().get_opt(name).await?)
    }

    async fn primary(&self) -> Result<Option<Pod>> {
        let name = self.0.refresh(&ActiveFaults::default()).await?.model.primary().map(String::from);
        Ok(if let Some(name) = name { self.pod(&name).await? } else { None })
    }

    async fn connect(&self) -> std::result::Result<Box<dyn Records>, RecordError> {
        let Shared { blank, backend, state, writes, .. } = &*self.0;
        let Some(client) = blank.real_client() else { return Ok(Box::new(Connection::open(&self.0).await?)) };
        let turn = state.lock().await.next_connection();
        let records = writes.note(client.connect(Dialer::new(backend, blank.namespace(), turn))).await?;
        Ok(Box::new(Logged(records, writes.clone())))
    }

    async fn connect_to_members(&self) -> Vec<Box<dyn Records>> {
        let Shared { blank, backend, .. } = &*self.0;
        let Some(client) = blank.real_client() else { return Vec::new() };
        let state = self.0.current().await;
        let members = state.scene.processes.iter().filter(|process| state.model.owns(Removal::Pod(process.name())));
        let dialers: Vec<_> =
            members.map(|member| Dialer::new(backend, blank.namespace(), 0).only_to(member.pod.clone())).collect();
        drop(state);
        let attempts = dialers.into_iter().map(|dialer| timeout(DIAL_TIMEOUT, client.connect(dialer)));
        join_all(attempts).await.into_iter().flatten().flatten().collect()
    }

    async fn true_state(&self, active_faults: ActiveFaults, _: Depth) -> Result<Arc<dyn TrueState>> {
        let state = self.0.refresh(&active_faults).await?;
        let lost = active_faults.lost_for_good.first().cloned();
        Ok(Arc::new(Snapshot {
            model: state.model.clone(),
            scene: state.scene.clone(),
            lost,
            writes: self.0.writes.clone(),
        }))
    }

    async fn true_state_among(
        &self,
        active_faults: ActiveFaults,
        pods: Vec<Arc<Pod>>,
        pvcs: Vec<Arc<PersistentVolumeClaim>>,
    ) -> Option<Arc<dyn TrueState>> {
        let state = self.0.state.lock().await;
        let scene = self.0.reader.complete(Scene { pods, claims: pvcs, ..Scene::clone(&state.scene) }, &active_faults);
        let mut model = state.model.clone();
        model.observe(&scene);
        let lost = active_faults.lost_for_good.first().cloned();
        Some(Arc::new(Snapshot { model, scene: Arc::new(scene), lost, writes: self.0.writes.clone() }))
    }

    /// It looks anew, since it may have been at its goal only for want of its resource.
    async fn first_served(&self) {
        let served = CancellationToken::new();
        self.0.served.lock().clone_from(&served);
        self.0.reader.notify();
        served.cancelled().await;
        if self.0.blank.real_client().is_some() {
            self.0.writes.has_served.cancelled().await;
        }
    }

    async fn resource(&self) -> Result<Option<SystemResource>> {
        Ok(self.0.reader.resource().await?.cloned())
    }

    async fn has_member(&self, pod: &str) -> bool {
        self.0.current().await.model.pods().iter().any(|name| name == pod)
    }

    fn obeys_full_disks(&self) -> bool {
        self.0.obeys_full_disks
    }

    fn obeys_network_policies(&self) -> bool {
        true
    }

    fn primacy(&self) -> Option<Primacy> {
        self.0.has_primary.then(|| self.0.primacy.lock().primacy.clone())
    }

    /// As the model last saw things, since to show it the cluster again could change it.
    async fn chart_sample(&self, _: ActiveFaults) -> Result<ChartSample> {
        let State { model, scene, .. } = &*self.0.state.lock().await;
        Ok(ChartSample {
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
        self.0.reader.notify();
        output
    }

    async fn listens(&self, pod: &str, port: u16) -> bool {
        let State { model, scene, .. } = &*self.0.current().await;
        model.owns(Removal::Pod(pod)) && scene.process(pod).is_some_and(|process| model.listens(process, port))
    }

    async fn http(&self, pod: &str, port: u16, request: &Request<Bytes>) -> Option<Response<Bytes>> {
        let State { model, scene, .. } = &mut *self.0.current().await;
        let response = model.http(scene.process(pod)?, port, request);
        self.0.reader.notify();
        response
    }
}
