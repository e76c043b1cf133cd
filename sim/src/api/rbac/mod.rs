//! Who may do what. A caller is an administrator unless it impersonates somebody.

mod escalation;
mod stock;

use std::{fmt, sync::Arc};

use k8s_openapi::api::rbac::v1::{ClusterRole, ClusterRoleBinding, PolicyRule, Role, RoleBinding, RoleRef, Subject};
use serde::Serialize;

use super::{
    Api, ApiError, Key, Object, Result,
    error::{details, qualified},
    selector::{labels_of, selects},
};

const MASTERS: &str = "system:masters";
const AUTHENTICATED: &str = "system:authenticated";
const ACCOUNT_PREFIX: &str = "system:serviceaccount:";

#[derive(Clone, Debug, Serialize)]
pub struct User {
    pub username: String,
    pub groups: Vec<String>,
}

impl User {
    pub fn administrator() -> Self {
        Self { username: "shakedown".into(), groups: vec![MASTERS.into(), AUTHENTICATED.into()] }
    }

    /// With the groups that a real server adds.
    pub fn impersonated(username: &str, mut groups: Vec<String>) -> Self {
        let account = username.strip_prefix(ACCOUNT_PREFIX).and_then(|rest| rest.split_once(':'));
        if let Some((namespace, _)) = account.filter(|_| groups.is_empty()) {
            groups = vec!["system:serviceaccounts".into(), format!("system:serviceaccounts:{namespace}")];
        }
        if !groups.iter().any(|group| group == AUTHENTICATED) {
            groups.push(AUTHENTICATED.into());
        }
        Self { username: username.into(), groups }
    }

    pub fn is_master(&self) -> bool {
        self.groups.iter().any(|group| group == MASTERS)
    }

    /// A ServiceAccount with no namespace is in that of its binding.
    fn is(&self, subject: &Subject, namespace: &str) -> bool {
        match &*subject.kind {
            "User" => subject.name == self.username,
            "Group" => self.groups.contains(&subject.name),
            _ => {
                let namespace = subject.namespace.as_deref().filter(|own| !own.is_empty()).unwrap_or(namespace);
                let account = self.username.strip_prefix(ACCOUNT_PREFIX).and_then(|rest| rest.split_once(':'));
                account == Some((namespace, &subject.name))
            }
        }
    }
}

/// What a call wants to do. A field that does not apply is empty.
#[derive(Clone, Copy, Debug, Default)]
pub struct Access<'a> {
    pub verb: &'a str,
    pub group: &'a str,
    /// With its subresource, as in `pods/exec`.
    pub resource: &'a str,
    pub namespace: &'a str,
    pub name: &'a str,
    /// Of a call that is for no resource.
    pub path: Option<&'a str>,
}

impl Access<'_> {
    fn is_granted_by(&self, rule: &PolicyRule) -> bool {
        let has = |list: &[String], word: &str| list.iter().any(|own| own == "*" || own == word);
        let [groups, resources, names, paths] =
            [&rule.api_groups, &rule.resources, &rule.resource_names, &rule.non_resource_urls]
                .map(|list| list.as_deref().unwrap_or(&[]));
        let is_any_part = |own: &String| {
            own.strip_prefix("*/").is_some_and(|part| self.resource.split_once('/').unzip().1 == Some(part))
        };
        has(&rule.verbs, self.verb)
            && match self.path {
                Some(path) => {
                    paths.iter().any(|own| own.strip_suffix('*').map_or(own == path, |start| path.starts_with(start)))
                }
                None => {
                    has(groups, self.group)
                        && (has(resources, self.resource) || resources.iter().any(is_any_part))
                        && (names.is_empty() || names.iter().any(|name| name == self.name))
                }
            }
    }

    fn refusal(&self, user: &User) -> ApiError {
        let why = format!("User {:?} cannot {self}", user.username);
        let plural = self.resource.split('/').next().unwrap_or(self.resource);
        let message = match (qualified(plural, self.group), self.name) {
            _ if self.path.is_some() => format!("forbidden: {why}"),
            (resource, "") => format!("{resource} is forbidden: {why}"),
            (resource, name) => format!("{resource} {name:?} is forbidden: {why}"),
        };
        ApiError::new(403, "Forbidden", message).with_details(details(self.group, plural, self.name))
    }
}

impl fmt::Display for Access<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { verb, group, resource, namespace, path, .. } = self;
        match (path, *namespace) {
            (Some(path), _) => write!(f, "{verb} path {path:?}"),
            (None, "") => write!(f, "{verb} resource {resource:?} in API group {group:?} at the cluster scope"),
            _ => write!(f, "{verb} resource {resource:?} in API group {group:?} in the namespace {namespace:?}"),
        }
    }
}

/// One of the two kinds of role.
enum AnyRole {
    Cluster(Arc<ClusterRole>),
    Namespaced(Arc<Role>),
}

impl AnyRole {
    fn rules(&self) -> &[PolicyRule] {
        match self {
            Self::Cluster(role) => role.rules.as_deref().unwrap_or(&[]),
            Self::Namespaced(role) => role.rules.as_deref().unwrap_or(&[]),
        }
    }
}

impl Api {
    pub fn allows(&self, user: &User, access: &Access<'_>) -> bool {
        let grants = |role: AnyRole| role.rules().iter().any(|rule| access.is_granted_by(rule));
        user.is_master() || self.roles_of(user, access.namespace).any(grants)
    }

    pub fn authorize(&self, user: &User, access: &Access<'_>) -> Result<()> {
        if self.allows(user, access) { Ok(()) } else { Err(access.refusal(user)) }
    }

    /// All that is bound to the user in the namespace, or in the whole cluster.
    pub fn rules_of(&self, user: &User, namespace: &str) -> Vec<PolicyRule> {
        self.roles_of(user, namespace).flat_map(|role| role.rules().to_vec()).collect()
    }

    fn roles_of<'a>(&'a self, user: &'a User, namespace: &'a str) -> impl Iterator<Item = AnyRole> {
        let bound = move |subjects: &Option<Vec<Subject>>, role: &RoleRef, namespace: &str| {
            subjects.iter().flatten().any(|subject| user.is(subject, namespace)).then(|| self.role(role, namespace))?
        };
        let everywhere =
            self.all::<ClusterRoleBinding>().filter_map(move |one| bound(&one.subjects, &one.role_ref, ""));
        let here = self.within::<RoleBinding>(namespace);
        everywhere.chain(here.filter_map(move |one| bound(&one.subjects, &one.role_ref, namespace)))
    }

    fn role(&self, role: &RoleRef, namespace: &str) -> Option<AnyRole> {
        match &*role.kind {
            "Role" => self.get(&Key::new(namespace, &role.name)).map(AnyRole::Namespaced),
            _ => self.get(&Key::global(&role.name)).map(AnyRole::Cluster),
        }
    }
}

/// The rules that an aggregated role should have, given all roles in the order of their names.
pub fn aggregate(role: &ClusterRole, all: &[impl AsRef<ClusterRole>]) -> Vec<PolicyRule> {
    let mut rules = Vec::new();
    for selector in role.aggregation_rule.iter().flat_map(|rule| rule.cluster_role_selectors.iter().flatten()) {
        let picked = all.iter().map(AsRef::as_ref);
        let picked = picked.filter(|other| other.name() != role.name() && selects(selector, labels_of(*other)));
        for rule in picked.flat_map(|other| other.rules.iter().flatten()) {
            if !rules.contains(rule) {
                rules.push(rule.clone());
            }
        }
    }
    rules
}
