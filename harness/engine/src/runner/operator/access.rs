//! Has RBAC judge the operator's calls, and notes what its account lacks and what it never uses.

use std::collections::BTreeSet;

use http::{HeaderMap, HeaderName, Response, StatusCode};
use k8s_openapi::api::rbac::v1::{ClusterRole, ClusterRoleBinding, PolicyRule, Role, RoleBinding, RoleRef, Subject};
use kube::{Api, ResourceExt, api::ListParams, client::Body};
use parking_lot::Mutex;
use serde_json::Value;
use shakedown_core::{
    error::Result,
    history::{Lane, Right},
    kubernetes::Verb,
    scenario::Account,
};
use tower::BoxError;

use crate::runner::{RunContext, call::Call};

pub const IMPERSONATE_USER: HeaderName = HeaderName::from_static("impersonate-user");

#[derive(Default)]
pub struct AccessLog {
    /// The namespace and the name of each account that has made a call.
    accounts: Mutex<BTreeSet<(String, String)>>,
    /// The resource, the namespace and the name of each role and binding that it has written.
    written: Mutex<BTreeSet<(String, Option<String>, String)>>,
}

/// The harness is an administrator on both back ends, and so may speak for the account.
pub fn impersonate(cx: &RunContext, account: &Account, headers: &mut HeaderMap) -> std::result::Result<(), BoxError> {
    if headers.insert(IMPERSONATE_USER, account.user().parse()?).is_some() {
        cx.recorder.unmodelled("impersonation of another user".into());
    }
    Ok(())
}

pub async fn note_answer(
    cx: &RunContext,
    account: &Account,
    call: &Call,
    response: Response<Body>,
) -> std::result::Result<Response<Body>, BoxError> {
    let log = &cx.operator.access;
    log.accounts.lock().insert((account.namespace.clone(), account.name.clone()));
    if response.status() != StatusCode::FORBIDDEN {
        // An informer that streams its first list falls back on a plain one.
        let implied = match call.verb {
            Verb::Watch => Some(Verb::List),
            _ => (response.status() == StatusCode::CREATED).then_some(Verb::Create),
        };
        let implied = implied.map(|verb| Right { verb: verb.to_string(), ..call.right() });
        cx.recorder.with(|history| history.program.access.used.extend(implied.into_iter().chain([call.right()])));
        log.written.lock().extend(call.written_grant());
        return Ok(response);
    }
    let (head, body) = response.into_parts();
    let body = body.collect_bytes().await?;
    let status: Value = serde_json::from_slice(&body).unwrap_or_default();
    if let Some(rule) = status["message"].as_str().and_then(missing_rule) {
        let note = format!("the account {account} lacks {rule}");
        if cx.recorder.with(|history| history.program.access.add_missing(note.clone())) {
            cx.recorder.tell(Lane::Api, format!("RBAC refuses {call}: {note}"));
        }
    }
    Ok(Response::from_parts(head, body.into()))
}

/// From the API server's words, which name the very verb that it checked. Other refusals give `None`.
fn missing_rule(message: &str) -> Option<String> {
    if let Some((_, rules)) = message.split_once("RBAC permissions not currently held:\n") {
        return Some(format!("what it tries to grant: {}", rules.replace('\n', ", ")));
    }
    let (_, denied) = message.split_once("forbidden: User ")?.1.split_once(" cannot ")?;
    let words: Vec<_> = denied.split(':').next()?.split(' ').collect();
    Some(match words[..] {
        [verb, "path", path] => format!("the rule {{nonResourceURLs: [{path}], verbs: [{verb:?}]}}"),
        [verb, "resource", resource, "in", "API", "group", group, ref scope @ ..] => {
            format!("the rule {{apiGroups: [{group}], resources: [{resource}], verbs: [{verb:?}]}} {}", scope.join(" "))
        }
        _ => return None,
    })
}

/// At the end of a run. The operator must hold all that it grants to others, so that counts as used.
pub async fn note_grants(cx: &RunContext) -> Result<()> {
    let (accounts, written) = (cx.operator.access.accounts.lock().clone(), cx.operator.access.written.lock().clone());
    if accounts.is_empty() {
        return Ok(());
    }
    let (admin, all) = (cx.backend.admin(), ListParams::default());
    let roles = Api::<Role>::all(admin.clone()).list(&all).await?.into_iter();
    let cluster_roles = Api::<ClusterRole>::all(admin.clone()).list(&all).await?.into_iter();
    let roles: Vec<_> = (roles.map(|role| (("roles".to_owned(), role.namespace(), role.name_any()), role.rules)))
        .chain(cluster_roles.map(|role| (("clusterroles".into(), None, role.name_any()), role.rules)))
        .collect();
    let bindings = Api::<RoleBinding>::all(admin.clone()).list(&all).await?.into_iter();
    let cluster_bindings = Api::<ClusterRoleBinding>::all(admin).list(&all).await?.into_iter();
    let bindings = (bindings
        .map(|one| (("rolebindings".to_owned(), one.namespace(), one.name_any()), one.role_ref, one.subjects)))
    .chain(
        cluster_bindings.map(|one| (("clusterrolebindings".into(), None, one.name_any()), one.role_ref, one.subjects)),
    );

    let rules_of = |named: &RoleRef, namespace: &Option<String>| {
        let namespace = namespace.clone().filter(|_| named.kind == "Role");
        let found = roles.iter().filter(move |((_, own, _), _)| *own == namespace);
        found.filter(|((.., name), _)| *name == named.name).flat_map(|(_, rules)| rights(rules)).collect::<Vec<_>>()
    };
    cx.recorder.with(|history| {
        let notes = &mut history.program.access;
        notes.used.extend(roles.iter().filter(|(id, _)| written.contains(id)).flat_map(|(_, rules)| rights(rules)));
        for (id, role, subjects) in bindings {
            let is_its = |subject: &Subject| {
                let namespace = subject.namespace.clone().or(id.1.clone()).unwrap_or_default();
                subject.kind == "ServiceAccount" && accounts.contains(&(namespace, subject.name.clone()))
            };
            if written.contains(&id) {
                notes.used.extend(rules_of(&role, &id.1));
            } else if subjects.iter().flatten().any(is_its) {
                notes.granted.extend(rules_of(&role, &id.1));
            }
        }
    });
    Ok(())
}

/// Only an admission plugin that is off by default asks for `finalizers`, and no call has the verbs that are left out.
fn rights(rules: &Option<Vec<PolicyRule>>) -> Vec<Right> {
    let mut rights = Vec::new();
    for rule in rules.iter().flatten() {
        let resources = || rule.resources.iter().flatten().filter(|resource| !resource.ends_with("/finalizers"));
        for (group, resource) in
            rule.api_groups.iter().flatten().flat_map(|group| resources().map(move |one| (group, one)))
        {
            let verbs = rule.verbs.iter().filter(|verb| !["bind", "escalate", "use"].contains(&verb.as_str()));
            rights.extend(verbs.map(|verb| Right {
                group: group.clone(),
                resource: resource.clone(),
                verb: verb.clone(),
            }));
        }
    }
    rights
}

/// Under the account of a Deployment that is not its own, an operator may do no harm only because it can do nothing.
pub fn doubt_guess(cx: &RunContext, deployment: &str) {
    cx.recorder.with(|history| {
        if !history.program.access.missing.is_empty() {
            history.unjudged.push(format!(
                "RBAC refused the operator as the Deployment {deployment}, which was guessed to be its own: name that in \
                 operator.deployment, or set findDeployment: false"
            ));
        }
    });
}
