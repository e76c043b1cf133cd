//! What keeps the store from being as its workloads say.

use std::collections::BTreeMap;

use k8s_openapi::api::{apps::v1::StatefulSet, core::v1::PersistentVolumeClaim};
use kube::ResourceExt;
use shakedown_core::kubernetes::has_condition;
use shakedown_core::{
    checks::{Problem, ROLLOUT_UNFINISHED},
    kubernetes::{first_ordinal, is_terminating},
};
use shakedown_engine::model::Scene;
use shakedown_ports::{Field, controller::name_of, quantity::amount};

use crate::{Store, members::Member};

const NO_SET: &str = "statefulset-missing";
const MEMBER_DOWN: &str = "member-down";
const CONFIG: &str = "config-outdated";
const PVC_TERMINATING: &str = "claim-terminating";
const NOT_GROWN: &str = "storage-not-grown";
const VOLUME_LOST: &str = "volume-lost";
const NO_PRIMARY: &str = "no-primary";
const MISROUTED: &str = "service-misrouted";
const NO_WRITES: &str = "writes-failing";
pub const REASONS: [&str; 10] = [
    NO_SET,
    MEMBER_DOWN,
    ROLLOUT_UNFINISHED,
    CONFIG,
    PVC_TERMINATING,
    NOT_GROWN,
    VOLUME_LOST,
    NO_PRIMARY,
    MISROUTED,
    NO_WRITES,
];

impl Store {
    pub(super) fn lacks(&self, scene: &Scene) -> Vec<Problem> {
        if self.is_unwanted() {
            return Vec::new();
        }
        if let Some(problem) = self.of_workloads(scene) {
            return vec![problem];
        }
        let membership = &self.state.membership;
        let set_of = |member_name: &str| {
            let (name, ordinal) = membership.set_of(member_name)?;
            Some((self.sets(scene).find(|set| name_of(*set) == name)?, ordinal))
        };
        let of_pvcs = scene.claims.iter().filter_map(|pvc| {
            let member_name = membership
                .of_pvc(pvc.metadata.name.as_ref()?)
                .filter(|member_name| membership.wanted.contains(*member_name))?;
            self.of_pvc(set_of(member_name).map(|(set, _)| set), pvc)
        });
        // Of two with one name, the older is first.
        let mut staying = BTreeMap::new();
        self.staying().for_each(|member| _ = staying.entry(member.process.name()).or_insert(member));
        let of_members = membership.wanted.iter().filter_map(|member_name| {
            match staying.get(member_name.as_str()) {
                // A real server's own probe knows better than the model.
                Some(member) if self.keys.client.is_some() && !has_condition(&member.process.pod, "Ready", "True") => {
                    Some(Problem::new(MEMBER_DOWN, format!("{member_name} is not ready")))
                }
                Some(member) => self.of_member(scene, set_of(member_name), member),
                None => Some(Problem::new(MEMBER_DOWN, format!("{member_name} does not serve"))),
            }
        });
        let unread = self.keys.config_map.as_ref().filter(|_| self.config(scene).is_none());
        let of_config = unread.map(|name| Problem::new(CONFIG, format!("there is no ConfigMap {name}")));
        let mut problems: Vec<_> = of_pvcs.chain(of_config).chain(of_members).chain(self.of_clients(scene)).collect();
        let failure = scene.write_error.as_ref().filter(|_| problems.is_empty() && !membership.wanted.is_empty());
        problems.extend(
            failure.map(|why| Problem::new(NO_WRITES, format!("its members are ready, and writes fail: {why}"))),
        );
        problems
    }

    /// Pods that never had a StatefulSet need none.
    fn of_workloads(&self, scene: &Scene) -> Option<Problem> {
        let membership = &self.state.membership;
        let exists = |name: &str| self.sets(scene).any(|set| name_of(set) == name && !is_terminating(set));
        let needed = membership.wanted.iter().filter_map(|member_name| Some(membership.set_of(member_name)?.0));
        let named = self.keys.stateful_set.as_deref().filter(|_| membership.wanted.is_empty());
        if let Some(name) = needed.chain(named).find(|name| !exists(name)) {
            return Some(Problem::new(NO_SET, format!("there is no StatefulSet {name}")));
        }
        let is_empty = membership.wanted.is_empty() && self.sets(scene).next().is_none();
        is_empty.then(|| Problem::new(MEMBER_DOWN, "no pod has the members' labels"))
    }

    /// Asked only of a store whose members serve.
    fn of_clients(&self, scene: &Scene) -> Option<Problem> {
        self.staying().next()?;
        if self.state.groups.is_empty() {
            return Some(Problem::new(NO_PRIMARY, "no member has been made primary, with a quorum to follow it"));
        }
        let service = self.service().filter(|_| self.any_leader().is_ok() && self.open_members(scene).is_empty())?;
        let exists = scene.services.iter().any(|known| known.name_any() == service);
        let trouble = if exists { "leads to no member that takes writes" } else { "is not there" };
        Some(Problem::new(MISROUTED, format!("the clients' Service {service} {trouble}")))
    }

    fn of_member(&self, scene: &Scene, set: Option<(&StatefulSet, u32)>, member: &Member) -> Option<Problem> {
        let (name, config) = (member.process.name(), self.config(scene));
        if let Some((set, ordinal)) = set {
            let strategy = set.spec.given().and_then(|spec| spec.update_strategy.as_ref()?.rolling_update.as_ref());
            let is_held = ordinal
                < first_ordinal(set) + strategy.and_then(|rolling| rolling.partition).unwrap_or(0).unsigned_abs();
            let latest = set.status.as_ref().and_then(|status| status.update_revision.as_ref());
            if !is_held && member.process.pod.labels().get("controller-revision-hash") != latest {
                return Some(Problem::new(
                    ROLLOUT_UNFINISHED,
                    format!("{name} does not have the StatefulSet's latest template"),
                ));
            }
        }
        let [read, present] = [member.config.as_ref(), config].map(|map| map.map(|map| (&map.data, &map.binary_data)));
        (read != present)
            .then(|| Problem::new(CONFIG, format!("{name} has not been restarted since its ConfigMap changed")))
    }

    fn of_pvc(&self, set: Option<&StatefulSet>, pvc: &PersistentVolumeClaim) -> Option<Problem> {
        let name = name_of(pvc);
        if is_terminating(pvc) {
            return Some(Problem::new(PVC_TERMINATING, format!("{name} is in use, and is marked for deletion")));
        }
        if pvc.status.as_ref().is_some_and(|status| status.phase.as_deref() == Some("Lost")) {
            return Some(Problem::new(VOLUME_LOST, format!("the PersistentVolume of {name} has been deleted")));
        }
        let set = set?;
        let is_own = |template: &&PersistentVolumeClaim| {
            [name_of(*template), "-", name_of(set), "-"].into_iter().try_fold(name, str::strip_prefix).is_some()
        };
        let template = set.spec.given()?.volume_claim_templates.as_ref()?.iter().find(is_own)?;
        let wanted = template.spec.as_ref()?.resources.as_ref()?.requests.as_ref()?.get("storage")?;
        let present = pvc.status.as_ref()?.capacity.as_ref()?.get("storage")?;
        let is_short = present != wanted && amount(&present.0, 0)? < amount(&wanted.0, 0)?;
        is_short.then(|| {
            Problem::new(NOT_GROWN, format!("{name} has {}, and its template asks for {}", present.0, wanted.0))
        })
    }
}
