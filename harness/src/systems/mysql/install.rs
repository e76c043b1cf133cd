//! Brings a cluster to the point where a run can begin.

use std::time::Duration;

use kube::{CustomResourceExt, api::PostParams};
use shakedown_operator::{
    Policy,
    mysql::{
        Routine,
        resources::{
            ClusterSpec, ClusterType, PerconaServerMySQL, PerconaServerMySQLBackup, ProxySpec, ServerSpec, Switch,
        },
    },
    role_labels::{CLUSTER_LABEL, ROLE_LABEL},
};
use shakedown_ports::{Environment, network::Caller};

use super::{
    CLUSTER, Installation, SET,
    config::{Proxy, Replication},
};
use crate::{
    error::{Error, Result},
    kubernetes::wait_for,
    runner::STORAGE_CLASS,
    systems::{Definition, Depth, Ground, System, Weather, installer},
};

const PATIENCE: Duration = Duration::from_secs(900);

static CLUSTERS: Definition = Definition::new(PerconaServerMySQL::crd);
static BACKUPS: Definition = Definition::new(PerconaServerMySQLBackup::crd);

impl Installation {
    pub(super) async fn create_resource(&self) -> Result<()> {
        self.objects.define(&CLUSTERS).await?;
        self.objects.define(&BACKUPS).await?;
        let (config, is_group) = (&self.config, self.config.replication == Replication::Group);
        let labels = [(config.role_labels, CLUSTER_LABEL, SET), (config.multi_master, ROLE_LABEL, "primary")];
        let mysql = ServerSpec {
            cluster_type: if is_group { ClusterType::GroupReplication } else { ClusterType::Async },
            size: config.replicas,
            configuration: config.revision.configuration(),
            labels: labels.into_iter().filter(|it| it.0).map(|(_, key, value)| (key.into(), value.into())).collect(),
            grace_period: None,
            storage_class: STORAGE_CLASS.into(),
            agents: config.role_labels,
            forbid_semi_sync: !config.allow_semi_sync,
            multi_primary: config.multi_master,
        };
        let switch = |proxy| Switch { enabled: config.proxy() == proxy };
        let spec = ClusterSpec {
            pause: false,
            update_strategy: config.strategy(),
            allow_unsafe_configurations: config.allow_unsafe,
            mysql,
            proxy: ProxySpec { haproxy: switch(Proxy::Haproxy), router: switch(Proxy::Router) },
        };
        let cluster = PerconaServerMySQL::new(CLUSTER, spec);
        self.objects.api().create(&PostParams::default(), &cluster).await?;
        Ok(())
    }

    /// A guard may leave a setting behind, so the routine that installs has none. The agents' guards leave nothing.
    pub(super) async fn operate_until_serving(&self) -> Result<()> {
        let (env, port) = (installer(&*self.backend), self.servers.port(Caller::Operator));
        let unguarded = shakedown_operator::PolicyName::Upstream.into();
        let routine = Routine::new(env.clone(), port, self.name.as_str(), CLUSTER, &unguarded).run();
        let guarded = Policy::default();
        let agents = self.keep_agents(&guarded, |client, _| Environment { client, ..env.clone() });
        let serves = || async {
            // Far cheaper to ask than the whole ground.
            let servers = self.servers.last_truth().servers;
            if servers.iter().filter(|server| server.standing.is_working()).count() < self.config.replicas.into() {
                return Ok(false);
            }
            Ok(self.survey(Weather::default(), Depth::Glance).await?.shortfalls().is_empty()
                && self.connect().await.is_ok())
        };
        let what = format!("{} to take writes", self.name);
        tokio::select! {
            biased;
            outcome = wait_for(&what, PATIENCE, serves) => outcome,
            _ = futures::future::join(routine, agents) => Err(Error::Bug("the routine that installs MySQL ended".into())),
        }
    }
}
