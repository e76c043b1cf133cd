//! Mends what an interrupted migration left behind.

use k8s_openapi::api::{
    apps::v1::Deployment,
    core::v1::{PersistentVolumeClaim, Pod, PodSpec, Service, Toleration},
};
use kube::{
    ResourceExt,
    api::{DeleteParams, PostParams},
};
use shakedown_ports::{Decision, Field};

use super::{
    PATIENCE, Routine,
    error::Result,
    objects::{OLD, OLD_CLAIM, Routing},
    outcomes,
    rebalance::{claim_of, is_stranded},
};
use crate::kubernetes::{is_terminating, name_of, taints};

const TOPIC: &str = "repair";
const CORDON: &str = "node.kubernetes.io/unschedulable";

/// What is left of the single server between passes, when no migration is running.
#[derive(Clone, Copy, Debug)]
pub struct Remains {
    pub routing: Option<Routing>,
    pub deployment: bool,
    /// The old claim exists, and is not yet being deleted.
    pub claim: bool,
    /// Clients use the new store, and it passes the cluster check. It is asked only if something remains.
    pub healthy: bool,
    /// The single server still holds the data, and a cordon has long kept it from its drive.
    pub shut_out: bool,
    /// Clients use the single server, and the new set cannot format for want of a server that fits on no node.
    pub format_blocked: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Repair {
    RouteToOld,
    DeleteDeployment,
    DeleteOldClaim,
    TolerateCordon,
    MoveBlocker,
}

/// A guard that repairs a state.
pub trait RepairGuard: Sync {
    fn repair(&self, remains: Remains) -> Option<Repair>;
}

fn tolerates_cordon(pod: &PodSpec) -> bool {
    pod.tolerations.iter().flatten().any(|toleration| toleration.key.as_deref() == Some(CORDON))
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
        let old_claim = self.find::<PersistentVolumeClaim>(OLD_CLAIM).await?.filter(|claim| !is_terminating(&**claim));
        let claim = old_claim.is_some();
        let routing = Routing::of(&service);
        let healthy = routing == Some(Routing::New) && (deployment || claim) && self.new_store_is_healthy().await;
        let shut_out = match old_claim.filter(|_| deployment && routing != Some(Routing::New)) {
            Some(claim) => self.is_shut_out(&claim).await?,
            None => false,
        };
        let blocker = if deployment && routing == Some(Routing::Old) { self.blocker_of_format().await? } else { None };
        let remains = Remains { routing, deployment, claim, healthy, shut_out, format_blocked: blocker.is_some() };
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
            Some((guard, Repair::TolerateCordon)) => {
                self.note(TOPIC, Decision::Act(format!("let the old store back onto its cordoned node ({guard})")));
                self.tolerate_cordon().await
            }
            Some((guard, Repair::MoveBlocker)) => {
                let Some((pod, claim)) = blocker.as_ref().and_then(|pod| Some((name_of(pod), claim_of(pod)?))) else {
                    return Ok(());
                };
                self.note(
                    TOPIC,
                    Decision::Act(format!("give up the drive of {pod}, so that the set can format ({guard})")),
                );
                claims.delete(claim, &DeleteParams::default()).await?;
                self.api::<Pod>().delete(pod, &DeleteParams::default()).await?;
                Ok(())
            }
            None => Ok(()),
        }
    }

    async fn is_shut_out(&self, claim: &PersistentVolumeClaim) -> Result<bool> {
        let (pods, patience) = (self.pods_of(OLD).await?, self.timings.routine_wait(PATIENCE));
        let [pod] = &pods[..] else { return Ok(false) };
        if !is_stranded(pod, self.env.clock.now(), patience) || pod.spec.as_ref().is_some_and(tolerates_cordon) {
            return Ok(false);
        }
        let home = claim.annotations().get("volume.kubernetes.io/selected-node");
        let nodes = self.nodes().await?;
        let mut home = nodes.iter().filter(|node| node.metadata.name.as_ref() == home);
        Ok(home.any(|node| taints(node).any(|taint| taint.key == CORDON)))
    }

    async fn tolerate_cordon(&self) -> Result<()> {
        let deployments = self.api::<Deployment>();
        let mut deployment = deployments.get(OLD).await?;
        let pod = deployment.spec.given_mut().template.spec.get_or_insert_default();
        if !tolerates_cordon(pod) {
            let (key, operator, effect) = (Some(CORDON.into()), Some("Exists".into()), Some("NoSchedule".into()));
            pod.tolerations.get_or_insert_default().push(Toleration { key, operator, effect, ..Toleration::default() });
            deployments.replace(OLD, &PostParams::default(), &deployment).await?;
        }
        Ok(())
    }

    async fn reroute(&self, service: &Service, routing: Routing) -> Result<()> {
        let mut service = service.clone();
        service.spec.get_or_insert_default().selector = Some(routing.selector());
        self.api::<Service>().replace(OLD, &PostParams::default(), &service).await?;
        Ok(())
    }
}
