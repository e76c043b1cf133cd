//! Records each change of primary and of primary label, however short-lived.

use std::{pin::pin, sync::OnceLock};

use futures::StreamExt;
use k8s_openapi::{api::core::v1::Pod, jiff::Timestamp};
use kube::{
    ResourceExt,
    runtime::watcher::{Config, Event, watcher},
};
use parking_lot::Mutex;
use shakedown_core::{
    history::primacy::{Chosen, Primacy, Tenure},
    moment::Moment,
};
use shakedown_mysql_controller::role_labels::ROLE_LABEL;
use shakedown_ports::Counted;

use crate::{MysqlSystem, model::Standing};

#[derive(Default)]
pub struct Observer {
    primacy: Mutex<Primacy>,
    /// The cluster's time of day when the run began.
    origin: OnceLock<Timestamp>,
}

impl MysqlSystem {
    /// Never ends.
    pub(super) async fn observe(&self) {
        self.observer.origin.get_or_init(|| self.backend.clock().now());
        // Without agents no pod has the label, and in multi-master mode every pod rightly does.
        if self.config.role_labels && !self.config.multi_master {
            futures::join!(self.observe_choices(), self.observe_labels());
        }
        std::future::pending().await
    }

    async fn observe_choices(&self) {
        loop {
            let (servers, changed) = (self.servers.last_truth().servers, self.servers.changed());
            let primary = servers.into_iter().find(|server| server.standing == Standing::Primary);
            let chosen = primary.map(|server| Chosen { pod: server.pod, reaches_api: server.reaches_api });
            self.observer.primacy.lock().amend(Moment::now(), |scene| scene.chosen = chosen);
            changed.await;
        }
    }

    /// The harness's own watch takes no time, and no fault touches it.
    async fn observe_labels(&self) {
        let mut events = pin!(watcher(
            Counted::api(self.objects.api::<Pod>()),
            Config::default().labels(&format!("{ROLE_LABEL}=primary"))
        ));
        while let Some(event) = events.next().await {
            self.observer.primacy.lock().amend(Moment::now(), |scene| match event {
                Ok(Event::Init) => scene.labelled.clear(),
                Ok(Event::InitApply(pod) | Event::Apply(pod)) => _ = scene.labelled.insert(pod.name_any()),
                Ok(Event::Delete(pod)) => _ = scene.labelled.remove(&pod.name_any()),
                Ok(Event::InitDone) | Err(_) => {}
            });
        }
    }

    pub(super) fn observed(&self) -> Primacy {
        let origin = self.observer.origin.get().copied().unwrap_or_default();
        let moment = |time: Timestamp| Moment(time.duration_since(origin).try_into().unwrap_or_default());
        let tenures = self.servers.tenures().into_iter();
        Primacy {
            scenes: self.observer.primacy.lock().scenes.clone(),
            tenures: tenures
                .map(|tenure| Tenure { pod: tenure.pod, first: moment(tenure.first), last: moment(tenure.last) })
                .collect(),
        }
    }
}
