//! Which writes a webhook or a policy is for.

use std::sync::Arc;

use k8s_openapi::{
    api::{admissionregistration::v1::MatchResources, core::v1::Namespace},
    apimachinery::pkg::apis::meta::v1::LabelSelector,
};
use serde::Deserialize;
use serde_json::Value;

use super::{Operation, Review};
use crate::api::{
    Api, Key, Resource, ResourceId,
    selector::{Labels, labels_of, selects},
};

/// What webhooks' rules and policies' rules have in common.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Rule {
    operations: Vec<String>,
    api_groups: Vec<String>,
    api_versions: Vec<String>,
    resources: Vec<String>,
    resource_names: Vec<String>,
    scope: String,
}

impl Rule {
    fn is_for(&self, review: &Review, version: &Resource) -> bool {
        let has = |list: &[String], word: &str| list.iter().any(|own| own == "*" || own == word);
        let (operation, part) = review.operation.spelled();
        let names_it = |own: &String| {
            let (plural, own_part) = own.split_once('/').unwrap_or((own, ""));
            ["*", &version.plural].contains(&plural) && ["*", part].contains(&own_part)
        };
        has(&self.operations, operation)
            && has(&self.api_groups, &version.group)
            && has(&self.api_versions, &version.version)
            && self.resources.iter().any(names_it)
            && self.scope != if version.namespaced { "Cluster" } else { "Namespaced" }
            && (self.resource_names.is_empty() || self.resource_names.contains(&review.name))
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Criteria {
    #[serde(alias = "resourceRules")]
    pub rules: Vec<Rule>,
    exclude_resource_rules: Vec<Rule>,
    match_policy: String,
    namespace_selector: LabelSelector,
    object_selector: LabelSelector,
}

impl Criteria {
    pub fn of(given: &Option<MatchResources>) -> Self {
        Self::deserialize(serde_json::json!(given)).unwrap_or_else(|_| Self::default())
    }

    /// The version in which they want to see the write, if they are for it.
    pub fn version_for(&self, api: &Api, review: &Review) -> Option<Arc<Resource>> {
        self.among(&self.rules, api, review).filter(|_| self.select(api, review))
    }

    /// All but their rules.
    pub fn select(&self, api: &Api, review: &Review) -> bool {
        let labels =
            |object: &Value| Labels::deserialize(&object["metadata"]["labels"]).unwrap_or_else(|_| Labels::new());
        let is_picked = |object: &&Value| !object.is_null() && selects(&self.object_selector, &labels(object));
        let is_own_namespace = review.resource.id == ResourceId::Namespace
            && matches!(review.operation, Operation::Create | Operation::Update);
        let is_in_namespace = match api.get::<Namespace>(&Key::global(&review.namespace)) {
            _ if is_own_namespace => selects(&self.namespace_selector, &labels(&review.object)),
            Some(namespace) => selects(&self.namespace_selector, labels_of(&*namespace)),
            None => true,
        };
        is_in_namespace
            && [&review.object, &review.old].iter().any(is_picked)
            && self.among(&self.exclude_resource_rules, api, review).is_none()
    }

    fn among(&self, rules: &[Rule], api: &Api, review: &Review) -> Option<Arc<Resource>> {
        let others = api.registry.versions(review.resource.id).filter(|_| self.match_policy != "Exact");
        let mut versions = [&review.resource].into_iter().chain(others);
        versions.find(|version| rules.iter().any(|rule| rule.is_for(review, version))).cloned()
    }
}
