//! What keeps the store from being as its StatefulSet says.

use k8s_openapi::api::{apps::v1::StatefulSet, core::v1::PersistentVolumeClaim};
use kube::ResourceExt;
use shakedown_operator::mariadb::Size;
use shakedown_ports::Field;

use super::{Store, members::Member};
use crate::{
    extension::{Problem, Scene},
    kubernetes::is_terminating,
};

const NO_SET: &str = "statefulset-missing";
const MEMBER_DOWN: &str = "member-down";
const ROLLOUT: &str = "rollout-unfinished";
const CONFIG: &str = "config-outdated";
const CLAIM_TERMINATING: &str = "claim-terminating";
const NOT_GROWN: &str = "storage-not-grown";
pub const REASONS: [&str; 6] = [NO_SET, MEMBER_DOWN, ROLLOUT, CONFIG, CLAIM_TERMINATING, NOT_GROWN];

impl Store {
    pub(super) fn lacks(&self, scene: &Scene) -> Vec<Problem> {
        if self.is_unwanted() {
            return Vec::new();
        }
        let Some(set) = self.set(scene).filter(|set| !is_terminating(*set)) else {
            return vec![Problem::new(NO_SET, format!("there is no StatefulSet {}", self.keys.stateful_set))];
        };
        let is_wanted = |claim: &&PersistentVolumeClaim| {
            self.ordinal_of_claim(&claim.name_any()).is_some_and(|ordinal| ordinal < self.state.wanted)
        };
        let of_claims = scene.claims.iter().map(|it| &**it).filter(is_wanted).filter_map(|it| self.of_claim(set, it));
        let serving: Vec<_> = self.state.group.iter().filter_map(|id| self.state.members.get(id)).collect();
        let of_members = (0..self.state.wanted).filter_map(|ordinal| {
            match serving.iter().find(|member| member.ordinal == ordinal && !is_terminating(&*member.process.pod)) {
                Some(member) => self.of_member(scene, set, member),
                None => Some(Problem::new(MEMBER_DOWN, format!("{} does not serve", self.keys.pod(ordinal)))),
            }
        });
        let unread = self.keys.config_map.as_ref().filter(|_| self.config(scene).is_none());
        let of_config = unread.map(|name| Problem::new(CONFIG, format!("there is no ConfigMap {name}")));
        of_claims.chain(of_config).chain(of_members).collect()
    }

    fn of_member(&self, scene: &Scene, set: &StatefulSet, member: &Member) -> Option<Problem> {
        let (name, config) = (member.process.name(), self.config(scene));
        let strategy = set.spec.given().and_then(|spec| spec.update_strategy.as_ref()?.rolling_update.as_ref());
        let is_held = member.ordinal < strategy.and_then(|it| it.partition).unwrap_or(0).unsigned_abs();
        let latest = set.status.as_ref().and_then(|status| status.update_revision.as_ref());
        if !is_held && member.process.pod.labels().get("controller-revision-hash") != latest {
            return Some(Problem::new(ROLLOUT, format!("{name} does not have the StatefulSet's latest template")));
        }
        let [read, present] = [member.config.as_ref(), config].map(|map| map.map(|it| (&it.data, &it.binary_data)));
        (read != present)
            .then(|| Problem::new(CONFIG, format!("{name} has not been restarted since its ConfigMap changed")))
    }

    fn of_claim(&self, set: &StatefulSet, claim: &PersistentVolumeClaim) -> Option<Problem> {
        let name = claim.name_any();
        if is_terminating(claim) {
            return Some(Problem::new(CLAIM_TERMINATING, format!("{name} is in use, and is marked for deletion")));
        }
        let is_its =
            |it: &&PersistentVolumeClaim| name.starts_with(&format!("{}-{}-", it.name_any(), self.keys.stateful_set));
        let template = set.spec.given()?.volume_claim_templates.as_ref()?.iter().find(is_its)?;
        let wanted = template.spec.as_ref()?.resources.as_ref()?.requests.as_ref()?.get("storage")?;
        let present = claim.status.as_ref()?.capacity.as_ref()?.get("storage")?;
        let is_short = present.0.parse::<Size>().ok()? < wanted.0.parse().ok()?;
        is_short.then(|| {
            Problem::new(NOT_GROWN, format!("{name} has {}, and its template asks for {}", present.0, wanted.0))
        })
    }
}
