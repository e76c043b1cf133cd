//! FoundationDB: one database, and one or more operators that each own some of its pods.

mod actions;
mod config;
mod ground;
mod install;
mod port;
mod records;
mod servers;
mod stand_in;
mod survey;

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
pub(super) use config::TYPE;
use futures::future::{BoxFuture, join_all};
use k8s_openapi::api::core::v1::Pod;
use kube::{Api, core::DynamicObject};
use serde_json::{Map, Value};
use shakedown_operator::foundationdb::{Assignment, PASS_INTERVAL, Routine};
use shakedown_ports::{Reader, Timings, foundationdb::FoundationDb, network::Caller};

use super::{Depth, Ground, Objects, RecordError, Records, System, SystemName, Weather};
use crate::{backend::Backend, error::Result, faults, runner::Host, scenario::ObjectKind};

const CLUSTER: ObjectKind =
    ObjectKind::custom("FoundationDBCluster", "apps.foundationdb.org", "v1beta2", "foundationdbclusters");
const LOCK_KEY: &str = r"\xff\x02/org.foundationdb.kubernetes-operator/global";
const DENY_LIST: &str = r"\xff\x02/org.foundationdb.kubernetes-operator/denyList/";
/// The name in the lock of the operator that `holdLock` plays.
const OUTSIDER: &str = "elsewhere";
/// Under real timings.
const MINIMUM_UPTIME: Duration = Duration::from_secs(600);
const LEASE: Duration = Duration::from_secs(600);

/// The name of an operator's resource, which is also its pods' prefix and its name in the lock.
fn operator_name(number: u8) -> String {
    if number == 1 { "fdb".into() } else { format!("fdb{number}") }
}

struct Installation {
    name: SystemName,
    config: config::Config,
    timings: Timings,
    backend: Arc<dyn Backend>,
    objects: Objects,
    servers: Arc<dyn servers::Servers>,
    handicaps: port::Handicaps,
    reader: Reader,
}

impl Installation {
    fn clusters(&self) -> Api<DynamicObject> {
        Api::namespaced_with(self.backend.admin(), self.name.as_str(), &CLUSTER.resource())
    }

    fn database(&self, caller: Caller) -> Arc<dyn FoundationDb> {
        self.servers.port(caller)
    }

    fn assignment(&self, number: u8, database: Arc<dyn FoundationDb>) -> Assignment {
        let (clock, handicaps) = (self.backend.clock(), self.handicaps.clone());
        let wall_clock = Arc::new(move || handicaps.skew(number, clock.now()));
        Assignment { namespace: self.name.to_string(), name: operator_name(number), database, wall_clock }
    }
}

#[async_trait]
impl System for Installation {
    async fn install(&self) -> Result<()> {
        self.create_database().await
    }

    fn operate(&self, host: Host) -> BoxFuture<'static, ()> {
        let routine = |number| {
            let label = (self.config.operators > 1).then(|| operator_name(number));
            let job = self.assignment(number, Arc::new(port::Watched::new(self, number, host.clone())));
            Routine::new(host.environment(label.as_deref()), job, self.timings, &host.policy).run()
        };
        let routines: Vec<_> = self.config.operator_numbers().map(routine).collect();
        Box::pin(async { _ = join_all(routines).await })
    }

    fn pass_interval(&self) -> Duration {
        PASS_INTERVAL
    }

    async fn pod(&self, name: &str) -> Result<Option<Pod>> {
        Ok(self.objects.api().get_opt(name).await?)
    }

    async fn connect(&self) -> std::result::Result<Box<dyn Records>, RecordError> {
        Ok(Box::new(records::Keys(self.database(Caller::Client))))
    }

    async fn ground(&self, weather: Weather, depth: Depth) -> Result<Arc<dyn Ground>> {
        Ok(Arc::new(self.survey(weather, depth).await?))
    }

    async fn change(&self, keys: &Map<String, Value>) -> faults::Result<()> {
        Ok(self.patch_resources(keys).await?)
    }
}
