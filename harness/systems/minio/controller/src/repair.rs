//! Mends what an interrupted migration left behind.

use k8s_openapi::api::{
    apps::v1::Deployment,
    core::v1::{PersistentVolumeClaim, Pod, PodSpec, Service, Toleration},
};
use kube::{
    ResourceExt,
    api::{DeleteParams, PostParams},
};
use shakedown_ports::{
    Field,
    controller::{is_terminating, name_of, taints},
};

use crate::{
    Controller, PATIENCE,
    error::Result,
    objects::{OLD, OLD_PVC, Routing, is_stranded, pvc_of},
    outcomes,
};

const TOPIC: &str = "repair";
const CORDON: &str = "node.kubernetes.io/unschedulable";

/// What is left of the single server between reconciles, when no migration is running.
#[derive(Clone, Copy, Debug)]
pub struct Leftovers {
    pub routing: Option<Routing>,
    pub deployment: bool,
    /// The old PVC exists, and is not yet being deleted.
    pub pvc: bool,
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
    DeleteOldPvc,
    TolerateCordon,
    MoveBlocker,
}

/// A guard that repairs a state.
pub trait RepairGuard: Sync {
    fn repair(&self, leftovers: Leftovers) -> Option<Repair>;
}

fn tolerates_cordon(pod: &PodSpec) -> bool {
    pod.tolerations.iter().flatten().any(|toleration| toleration.key.as_deref() == Some(CORDON))
}

impl Controller {
    /// With the Deployment gone, a Service that was left disabled can only be meant for the new store.
    pub(super) async fn repair_service(&self) -> Result<()> {
        let service = self.reader.get(&self.api::<Service>(), OLD).await?;
        if Routing::of(&service) == Some(Routing::Nowhere) {
            outcomes::REPAIR_SERVICE.reach();
            self.act(TOPIC, "point the disabled Service at the new store");
            self.reroute(&service, Routing::New).await?;
        }
        Ok(())
    }

    pub(super) async fn repair_by_guards(&self) -> Result<()> {
        if self.guards.repair.is_empty() {
            return Ok(());
        }
        let Some(service) = self.find::<Service>(OLD).await? else { return Ok(()) };
        let pvcs = self.api::<PersistentVolumeClaim>();
        let deployment = self.find::<Deployment>(OLD).await?.is_some();
        let old_pvc = self.find::<PersistentVolumeClaim>(OLD_PVC).await?.filter(|pvc| !is_terminating(&**pvc));
        let pvc = old_pvc.is_some();
        let routing = Routing::of(&service);
        let healthy = routing == Some(Routing::New) && (deployment || pvc) && self.new_store_is_healthy().await;
        let shut_out = match old_pvc.filter(|_| deployment && routing != Some(Routing::New)) {
            Some(pvc) => self.is_shut_out(&pvc).await?,
            None => false,
        };
        let blocker = if deployment && routing == Some(Routing::Old) { self.blocker_of_format().await? } else { None };
        let leftovers = Leftovers { routing, deployment, pvc, healthy, shut_out, format_blocked: blocker.is_some() };
        let repair = self.guards.repair.iter().find_map(|(name, guard)| Some((name, guard.repair(leftovers)?)));
        let Some((guard, repair)) = repair else { return Ok(()) };
        guard.acted();
        match repair {
            Repair::RouteToOld => {
                self.act(TOPIC, format!("point the disabled Service back at the old store ({guard})"));
                self.reroute(&service, Routing::Old).await?;
            }
            Repair::DeleteDeployment => {
                self.act(TOPIC, format!("delete the Deployment that the migration left behind ({guard})"));
                self.api::<Deployment>().delete(OLD, &DeleteParams::default()).await?;
            }
            Repair::DeleteOldPvc => {
                self.act(TOPIC, format!("delete the PVC that the migration left behind ({guard})"));
                pvcs.delete(OLD_PVC, &DeleteParams::default()).await?;
            }
            Repair::TolerateCordon => {
                self.act(TOPIC, format!("let the old store back onto its cordoned node ({guard})"));
                self.tolerate_cordon().await?;
            }
            Repair::MoveBlocker => {
                let Some((pod, pvc)) = blocker.as_ref().and_then(|pod| Some((name_of(pod), pvc_of(pod)?))) else {
                    return Ok(());
                };
                self.act(TOPIC, format!("give up the drive of {pod}, so that the set can format ({guard})"));
                pvcs.delete(pvc, &DeleteParams::default()).await?;
                self.api::<Pod>().delete(pod, &DeleteParams::default()).await?;
            }
        }
        Ok(())
    }

    async fn is_shut_out(&self, pvc: &PersistentVolumeClaim) -> Result<bool> {
        let (pods, patience) = (self.pods_of(OLD).await?, self.timings.controller_wait(PATIENCE));
        let [pod] = &pods[..] else { return Ok(false) };
        if !is_stranded(pod, self.env.clock.now(), patience) || pod.spec.as_ref().is_some_and(tolerates_cordon) {
            return Ok(false);
        }
        let home = pvc.annotations().get("volume.kubernetes.io/selected-node");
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
