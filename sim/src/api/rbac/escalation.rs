//! Nobody may grant what they do not hold.

use std::collections::BTreeSet;

use k8s_openapi::api::rbac::v1::{ClusterRole, ClusterRoleBinding, PolicyRule, Role, RoleBinding, RoleRef};

use super::{Access, User};
use crate::api::{Api, ApiError, Object, Resource, ResourceId, Result};

impl Api {
    /// For a write of an object of any kind. `old` is what it replaces.
    pub(in crate::api) fn check_escalation(
        &self,
        resource: &Resource,
        object: &dyn Object,
        old: Option<&dyn Object>,
    ) -> Result<()> {
        let Some(user) = self.caller.user().filter(|user| resource.id.is_of_rbac() && !user.is_master()) else {
            return Ok(());
        };
        if old.is_some_and(|old| differs_only_for_the_collector(object, old)) {
            return Ok(());
        }
        let (group, namespace) = (&*resource.group, object.namespace());
        let may =
            |verb, resource, name| self.allows(user, &Access { verb, group, resource, namespace, name, path: None });
        let rules = match role_ref(object) {
            Some(named) => {
                let roles =
                    self.registry.get(if named.kind == "Role" { ResourceId::Role } else { ResourceId::ClusterRole });
                if self.allows(
                    user,
                    &Access { verb: "bind", group, resource: &roles.plural, namespace, name: &named.name, path: None },
                ) {
                    return Ok(());
                }
                self.role(named, namespace).ok_or_else(|| missing(resource, named))?.rules().to_vec()
            }
            // The call that creates a role has no name in its path.
            None if may("escalate", &resource.plural, old.map_or("", Object::name)) => return Ok(()),
            None => rules_of(object),
        };
        let lacking: BTreeSet<_> = rules.iter().flat_map(|rule| self.lacking(user, namespace, rule)).collect();
        if lacking.is_empty() {
            return Ok(());
        }
        let groups = user.groups.iter().map(|group| format!("{group:?}")).collect::<Vec<_>>().join(" ");
        let why = format!(
            "user {:?} (groups=[{groups}]) is attempting to grant RBAC permissions not currently held:\n{}",
            user.username,
            Vec::from_iter(lacking).join("\n")
        );
        Err(ApiError::forbidden(resource, object.name(), why))
    }

    /// The parts of the rule that the user does not hold, as a real server writes them.
    fn lacking(&self, user: &User, namespace: &str, rule: &PolicyRule) -> Vec<String> {
        let verbs = |access: Access<'_>| {
            let lacking = rule.verbs.iter().filter(|verb| !self.allows(user, &Access { verb, namespace, ..access }));
            let quoted: Vec<_> = lacking.map(|verb| format!("{verb:?}")).collect();
            (!quoted.is_empty()).then(|| quoted.join(" "))
        };
        let mut lines = Vec::new();
        for path in rule.non_resource_urls.iter().flatten() {
            let verbs = verbs(Access { path: Some(path), ..Access::default() });
            lines.extend(verbs.map(|verbs| format!("{{NonResourceURLs:[{path:?}], Verbs:[{verbs}]}}")));
        }
        let names = rule.resource_names.clone().filter(|names| !names.is_empty()).unwrap_or(vec![String::new()]);
        for group in rule.api_groups.iter().flatten() {
            for (resource, name) in
                rule.resources.iter().flatten().flat_map(|one| names.iter().map(move |name| (one, name)))
            {
                let only = if name.is_empty() { String::new() } else { format!(" ResourceNames:[{name:?}],") };
                let verbs = verbs(Access { group, resource, name, ..Access::default() });
                let line =
                    |verbs| format!("{{APIGroups:[{group:?}], Resources:[{resource:?}],{only} Verbs:[{verbs}]}}");
                lines.extend(verbs.map(line));
            }
        }
        lines
    }
}

/// A real server names the role as if it were of the binding's kind.
fn missing(bindings: &Resource, role: &RoleRef) -> ApiError {
    ApiError::not_found(bindings, &role.name)
}

fn role_ref(object: &dyn Object) -> Option<&RoleRef> {
    let of_cluster = || object.downcast::<ClusterRoleBinding>().map(|binding| &binding.role_ref);
    object.downcast::<RoleBinding>().map(|binding| &binding.role_ref).or_else(of_cluster)
}

/// An aggregated role can come to hold anything.
fn rules_of(object: &dyn Object) -> Vec<PolicyRule> {
    let all = || Some(vec!["*".to_owned()]);
    let rules = match object.downcast::<ClusterRole>() {
        Some(role) if role.aggregation_rule.is_some() => {
            let verbs = vec!["*".into()];
            Some(vec![PolicyRule {
                verbs,
                api_groups: all(),
                resources: all(),
                non_resource_urls: all(),
                resource_names: None,
            }])
        }
        Some(role) => role.rules.clone(),
        None => object.downcast::<Role>().and_then(|role| role.rules.clone()),
    };
    rules.into_iter().flatten().collect()
}

/// The garbage collector must be able to edit owners and finalizers.
fn differs_only_for_the_collector(object: &dyn Object, old: &dyn Object) -> bool {
    let mut copy = object.duplicate();
    let (meta, before) = (copy.meta_mut(), old.meta());
    meta.owner_references.clone_from(&before.owner_references);
    meta.finalizers.clone_from(&before.finalizers);
    meta.managed_fields.clone_from(&before.managed_fields);
    copy.same_as(old)
}
