//! CronJobs. They can be listed and watched, as an operator that may own some does at its start, but none is run.

use k8s_openapi::api::batch::v1::CronJob;

use crate::api::{Kind, Problems, ResourceId, object::spec_and_status};

impl Kind for CronJob {
    const ID: ResourceId = ResourceId::CronJob;
    spec_and_status!();

    fn validate(&self, problems: &mut Problems) {
        problems.not_modelled_if(true, "CronJobs, beyond listing and watching them");
    }
}
