//! `backup`: a user asks for a backup. The harness plays the controller that runs it.

use std::time::Duration;

use async_trait::async_trait;
use kube::{
    Api, ResourceExt,
    api::{Patch, PatchParams},
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use shakedown_operator::mysql::resources::{BackupState, ComponentState, PerconaServerMySQL, PerconaServerMySQLBackup};

use crate::{
    chaos::Dice,
    error,
    faults::{Fault, FaultError, Injected, Result, if_lasting},
    history::Harm,
    kubernetes::{create, eventually},
    runner::Stage,
    scenario::{Invalid, Scope, Span},
    systems::{
        SystemName, mariadb,
        mysql::{CLUSTER, Config, Installation},
    },
};

/// How long a backup with no `for` waits to start.
const PATIENCE: Duration = Duration::from_secs(600);

/// A user asks for a backup of a MySQL or MariaDB system.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a map with system and for")]
pub struct Backup {
    system: SystemName,
    /// How long it lasts. Without this it stays.
    #[serde(rename = "for")]
    lasts: Option<Span>,
}

#[async_trait]
impl Fault for Backup {
    fn validate(&self, scope: &Scope<'_>) -> std::result::Result<(), Invalid> {
        const TYPES: &str = "mysql or mariadb";
        let is_mariadb = scope.system_of::<mariadb::Config>(&self.system, TYPES).is_ok();
        if is_mariadb { Ok(()) } else { scope.system_of::<Config>(&self.system, TYPES).map(drop) }
    }

    fn draw(dice: &mut Dice<'_>) -> Option<Value> {
        let mysql = dice.system_of::<Config>().map(|(name, _)| name);
        let mariadb = dice.system_of::<mariadb::Config>().map(|(name, _)| name);
        let systems: Vec<_> = mysql.into_iter().chain(mariadb).collect();
        Some(json!({"system": dice.pick(&systems)?.as_str(), "for": dice.length()}))
    }

    fn lies_in_wait(&self) -> bool {
        true
    }

    fn harm(&self) -> Harm {
        if_lasting(self.lasts, Harm::Blocking)
    }

    fn lasts(&self) -> Option<Span> {
        self.lasts
    }

    async fn inject<'a>(&self, stage: &'a Stage) -> Result<Injected<'a>> {
        let patience = self.lasts.map_or(PATIENCE, |span| span.0);
        if let Ok(system) = stage.system::<mariadb::Installation>(&self.system) {
            return system.back_up(patience).await;
        }
        let system = stage.system::<Installation>(&self.system)?;
        let request = json!({
            "apiVersion": "ps.percona.com/v1alpha1",
            "kind": "PerconaServerMySQLBackup",
            "metadata": {"generateName": "backup-"},
            "spec": {"clusterName": CLUSTER},
        });
        let name = create(&system.objects.api::<PerconaServerMySQLBackup>(), request).await?.name_any();
        let started = name.clone();
        let start = async move {
            let is_ready = || async {
                let status = system.objects.api::<PerconaServerMySQL>().get(CLUSTER).await?.status;
                Ok(status.is_some_and(|status| status.mysql.state == ComponentState::Ready))
            };
            if !eventually(patience, is_ready).await? {
                return Err(FaultError::NoEffect("the cluster was never ready for it".into()));
            }
            enter(system.objects.api(), &started, BackupState::Running).await?;
            Ok("it is running".into())
        };
        let finish = async move { enter(system.objects.api(), &name, BackupState::Succeeded).await };
        Ok(Injected::new(format!("back up {}", self.system), start).healed_by(finish))
    }
}

async fn enter(backups: Api<PerconaServerMySQLBackup>, name: &str, state: BackupState) -> error::Result<()> {
    backups.patch_status(name, &PatchParams::default(), &Patch::Merge(json!({"status": {"state": state}}))).await?;
    Ok(())
}
