//! Gives each aggregated ClusterRole the rules of those that it selects.

use k8s_openapi::api::rbac::v1::ClusterRole;

use super::{Controller, refs};
use crate::{
    api::{Change, Part, Ref, ResourceId, Result, rbac::aggregate},
    engine::Context,
};

pub struct RoleAggregator;

impl Controller for RoleAggregator {
    const NAME: &'static str = "clusterrole-aggregation-controller";

    fn on_change(&mut self, change: &Change, cx: &mut Context<'_>) {
        if change.at.resource == ResourceId::ClusterRole {
            cx.soon_each(refs(cx.api.all::<ClusterRole>().filter(|role| role.aggregation_rule.is_some())));
        }
    }

    fn reconcile(&mut self, subject: &Ref, cx: &mut Context<'_>) -> Result<()> {
        let all: Vec<_> = cx.api.all::<ClusterRole>().collect();
        cx.api.edit(&subject.key, Part::Main, |role: &mut ClusterRole| {
            if role.aggregation_rule.is_some() {
                role.rules = Some(aggregate(role, &all)).filter(|rules| !rules.is_empty());
            }
        })
    }
}
