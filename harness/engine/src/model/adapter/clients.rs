//! A client's connection to a model, and the record of who acknowledged its writes.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use async_trait::async_trait;
use kube::ResourceExt;
use shakedown_core::{
    history::primacy::{Chosen, Primacy, Tenure},
    kubernetes::has_labels,
    ledger::{Change, Found, Key, Mark},
    moment::Moment,
    state::Removal,
    system::{RecordError, Records},
};
use tokio::time::sleep;

use super::{Shared, State};
use crate::model::{Model, ProcessId, Scene, Unavailable};

const ROUND_TRIP: Duration = Duration::from_millis(4);

pub struct Connection<M> {
    shared: Arc<Shared<M>>,
    /// Connections take turns among the members that they may go to.
    number: usize,
    member: Option<ProcessId>,
}

fn take_turn<T: Copy>(options: &[T], number: usize) -> Option<T> {
    options.get(number % options.len().max(1)).copied()
}

fn unavailable(Unavailable: Unavailable) -> RecordError {
    RecordError::Refused("the model does not serve".into())
}

impl<M: Model> Connection<M> {
    pub async fn open(shared: &Arc<Shared<M>>) -> Result<Self, RecordError> {
        let mut state = shared.current().await;
        let number = state.next_connection();
        let nobody = || RecordError::Refused("no member that serves can be reached".into());
        let member = state.model.entrances(&state.scene).map(|all| take_turn(&all, number).ok_or_else(nobody));
        Ok(Self { shared: shared.clone(), number, member: member.transpose()? })
    }
}

#[async_trait]
impl<M: Model> Records for Connection<M> {
    async fn read(&mut self, key: &Key) -> Result<Found, RecordError> {
        sleep(ROUND_TRIP).await;
        let model = &self.shared.current().await.model;
        let found = self.member.map_or_else(|| model.read(&key.0), |member| model.read_through(member, &key.0));
        Ok(found.map_err(unavailable)?.map_or(Found::Nothing, |mark| Found::Record(Mark(mark))))
    }

    async fn write(&mut self, key: &Key, change: Change) -> Result<(), RecordError> {
        sleep(ROUND_TRIP).await;
        let value = if let Change::Put(Mark(mark)) = change { Some(mark) } else { None };
        let State { model, scene, .. } = &mut *self.shared.current().await;
        let acknowledger = match self.member {
            Some(member) => Some(model.write_through(member, &key.0, value).map_err(unavailable)?),
            None => model.write(&key.0, value).map(|()| None).map_err(unavailable)?,
        };
        if model.has_primary() {
            let primaries = model.primaries(scene);
            let named =
                scene.processes.iter().find(|process| Some(process.id) == acknowledger).map(|process| process.name());
            let writer = named.filter(|pod| primaries.contains(pod)).or_else(|| take_turn(&primaries, self.number));
            writer.into_iter().for_each(|pod| self.shared.primacy.lock().note_write(pod));
        }
        Ok(())
    }
}

#[derive(Default)]
pub struct PrimacyLog {
    pub primacy: Primacy,
    /// The tenure of each pod that is primary now, by its index.
    open: BTreeMap<String, usize>,
}

impl PrimacyLog {
    fn note_write(&mut self, pod: &str) {
        let (now, tenures) = (Moment::now(), &mut self.primacy.tenures);
        let index = *self.open.entry(pod.into()).or_insert_with(|| {
            tenures.push(Tenure { pod: pod.into(), first: now, last: now });
            tenures.len() - 1
        });
        tenures[index].last = now;
    }

    pub fn observe(&mut self, model: &impl Model, scene: &Scene) {
        let primaries = model.primaries(scene);
        self.open.retain(|pod, _| primaries.contains(&pod.as_str()));
        let Some(labels) = model.primary_labels() else { return };
        let labelled = scene.pods.iter().filter(|pod| has_labels(&***pod, labels)).map(|pod| pod.name_any());
        let primary = model.primary().and_then(|pod| scene.process(pod));
        self.primacy.amend(Moment::now(), |present| {
            present.labelled = labelled.filter(|pod| model.owns(Removal::Pod(pod))).collect();
            present.chosen =
                primary.map(|process| Chosen { pod: process.name().into(), reaches_api: scene.reaches_api(process) });
        });
    }
}
