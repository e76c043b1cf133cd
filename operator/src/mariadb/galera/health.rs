//! The controller that declares an outage. Recovery is left to the Galera phase.

use std::{convert::Infallible, time::Duration};

use kube::{
    ResourceExt,
    api::{Patch, PatchParams},
};
use serde_json::json;
use shakedown_ports::Decision;
use tokio::time::{Instant, sleep};

use super::{recovery::is_large_enough, survey::condition};
use crate::mariadb::{
    HEALTH_INTERVAL, NAME, Routine,
    conditions::News,
    error::{Result, wrapped},
    outcomes,
    resource::MariaDb,
};

const TOPIC: &str = "health";
const PATIENCE: Duration = Duration::from_secs(30);

impl Routine {
    pub(in crate::mariadb) async fn watch_health(&self) -> Infallible {
        let mut last_well = Instant::now();
        loop {
            sleep(HEALTH_INTERVAL).await;
            if !self.is_ailing().await {
                last_well = Instant::now();
            } else if last_well.elapsed() >= PATIENCE
                && let Err(error) = self.declare_outage().await
            {
                self.note(TOPIC, Decision::Failed(error.to_string()));
            }
        }
    }

    fn is_watched(&self, resource: &MariaDb) -> bool {
        let conditions = resource.conditions();
        !conditions.has_outage()
            && (!conditions.is_resizing() || self.guards.any(|guard| guard.minds_health_during_resize()))
    }

    async fn is_ailing(&self) -> bool {
        let Some(resource) = self.resources.get(NAME).filter(|resource| self.is_watched(resource)) else {
            return false;
        };
        let mut ready = self.pods.list();
        ready.retain(|pod| condition(pod, "Ready").is_some_and(|condition| condition.status == "True"));
        !is_large_enough(&self.ask(ready.iter().map(AsRef::as_ref)).await, resource.spec.replicas)
    }

    /// It runs beside the passes, so it must not write back conditions that one has since changed.
    async fn declare_outage(&self) -> Result<()> {
        let api = self.api::<MariaDb>();
        let resource = api.get(NAME).await.map_err(wrapped("read the resource"))?;
        if self.is_watched(&resource) {
            outcomes::OUTAGE.reach();
            self.note(TOPIC, Decision::Act("declare an outage".into()));
            let patch = Patch::Merge(json!({
                "metadata": {"resourceVersion": resource.resource_version()},
                "status": {"conditions": resource.conditions().with(News::Outage)},
            }));
            api.patch_status(NAME, &PatchParams::default(), &patch).await.map_err(wrapped("declare an outage"))?;
        }
        Ok(())
    }
}
