//! ResourceQuotas on the number of pods. Usage is counted at each admission, so a quota has no status.

use k8s_openapi::api::core::v1::{Pod, ResourceQuota};

use super::pod::PodExt;
use crate::api::{Api, ApiError, Kind, Object, Problems, Resource, ResourceId, Result, quantity::thousandths};

const PODS: &str = "pods";

impl Kind for ResourceQuota {
    const ID: ResourceId = ResourceId::Quota;

    fn validate(&self, problems: &mut Problems) {
        let Some(spec) = &self.spec else { return };
        problems.not_modelled_if(spec.scopes.is_some() || spec.scope_selector.is_some(), "a quota's scopes");
        for (name, amount) in spec.hard.iter().flatten() {
            problems.not_modelled_if(name != PODS, "a quota on anything but pods");
            if thousandths(amount).is_none_or(|amount| name == PODS && amount % 1000 != 0) {
                problems.invalid(&format!("spec.hard[{name}]"), amount, "must be a whole number, and not negative");
            }
        }
    }
}

impl Api {
    pub(in crate::api) fn enforce_quotas(&self, resource: &Resource, object: &dyn Object) -> Result<()> {
        if resource.id != ResourceId::Pod {
            return Ok(());
        }
        for quota in self.within::<ResourceQuota>(object.namespace()) {
            let limit = quota.spec.as_ref().and_then(|spec| thousandths(spec.hard.as_ref()?.get(PODS)?));
            let used = self.within::<Pod>(object.namespace()).filter(|pod| !pod.has_finished()).count();
            if let Some(limit) = limit.map(|limit| limit / 1000).filter(|limit| used as u128 >= *limit) {
                let (pod, quota) = (object.name(), quota.name());
                let sums = format!("requested: pods=1, used: pods={used}, limited: pods={limit}");
                return Err(ApiError::forbidden(resource, pod, format_args!("exceeded quota: {quota}, {sums}")));
            }
        }
        Ok(())
    }
}
