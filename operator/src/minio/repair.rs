//! Mends what an interrupted migration left behind.

use k8s_openapi::api::{
    apps::v1::Deployment,
    core::v1::{PersistentVolumeClaim, Service},
};
use kube::api::{DeleteParams, PostParams};
use shakedown_ports::Decision;

use super::{
    Routine,
    error::Result,
    objects::{OLD, OLD_CLAIM, Routing},
    outcomes,
};

const TOPIC: &str = "repair";

/// What is left of the single server between passes, when no migration is running.
#[derive(Clone, Copy, Debug)]
pub struct Remains {
    pub routing: Option<Routing>,
    pub deployment: bool,
    /// The old claim exists, and is not yet being deleted.
    pub claim: bool,
    /// Clients use the new store, and it passes the cluster check. It is asked only if something remains.
    pub healthy: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Repair {
    RouteToOld,
    DeleteDeployment,
    DeleteOldClaim,
}

/// A guard that repairs a state.
pub trait RepairGuard: Sync {
    fn repair(&self, remains: Remains) -> Option<Repair>;
}

impl Routine {
    /// With the Deployment gone, a Service that was left disabled can only be meant for the new store.
    pub(super) async fn repair_service(&self) -> Result<()> {
        let service = self.reader.get(&self.api::<Service>(), OLD).await?;
        if Routing::of(&service) == Some(Routing::Nowhere) {
            outcomes::REPAIR_SERVICE.reach();
            self.note(TOPIC, Decision::Act("point the disabled Service at the new store".into()));
            self.reroute(&service, Routing::New).await?;
        }
        Ok(())
    }

    pub(super) async fn repair_by_guards(&self) -> Result<()> {
        if self.guards.repair.is_empty() {
            return Ok(());
        }
        let Some(service) = self.find::<Service>(OLD).await? else { return Ok(()) };
        let claims = self.api::<PersistentVolumeClaim>();
        let deployment = self.find::<Deployment>(OLD).await?.is_some();
        let claim = claims.get_opt(OLD_CLAIM).await?.is_some_and(|claim| claim.metadata.deletion_timestamp.is_none());
        let routing = Routing::of(&service);
        let healthy = routing == Some(Routing::New) && (deployment || claim) && self.new_store_is_healthy().await;
        let remains = Remains { routing, deployment, claim, healthy };
        let repair = self.guards.repair.iter().find_map(|(name, guard)| Some((name, guard.repair(remains)?)));
        match repair.inspect(|(name, _)| name.acted()) {
            Some((guard, Repair::RouteToOld)) => {
                self.note(TOPIC, Decision::Act(format!("point the disabled Service back at the old store ({guard})")));
                self.reroute(&service, Routing::Old).await
            }
            Some((guard, Repair::DeleteDeployment)) => {
                self.note(
                    TOPIC,
                    Decision::Act(format!("delete the Deployment that the migration left behind ({guard})")),
                );
                self.api::<Deployment>().delete(OLD, &DeleteParams::default()).await?;
                Ok(())
            }
            Some((guard, Repair::DeleteOldClaim)) => {
                self.note(TOPIC, Decision::Act(format!("delete the claim that the migration left behind ({guard})")));
                claims.delete(OLD_CLAIM, &DeleteParams::default()).await?;
                Ok(())
            }
            None => Ok(()),
        }
    }

    async fn reroute(&self, service: &Service, routing: Routing) -> Result<()> {
        let mut service = service.clone();
        service.spec.get_or_insert_default().selector = Some(routing.selector());
        self.api::<Service>().replace(OLD, &PostParams::default(), &service).await?;
        Ok(())
    }
}
