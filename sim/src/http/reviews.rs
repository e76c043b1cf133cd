//! Access and token reviews.
//!
//! The simulator authenticates nobody, so any token is the administrator's.

use http::Method;
use k8s_openapi::{
    Metadata,
    api::{
        authentication::v1::{SelfSubjectReview, TokenReview},
        authorization::v1::{
            LocalSubjectAccessReview, SelfSubjectAccessReview, SelfSubjectRulesReview, SubjectAccessReview,
        },
    },
    apimachinery::pkg::apis::meta::v1::ObjectMeta,
};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::{Reply, call::Call};
use crate::api::{
    Api, ApiError, Problems, Result,
    rbac::{Access, User},
};

const AUDIENCE: &str = "https://kubernetes.default.svc.cluster.local";

pub fn answer(api: &Api, call: &Call) -> Result<Reply> {
    if call.name.is_some() || call.resource.namespaced != call.namespace.is_some() {
        return Err(ApiError::no_such_path());
    }
    if call.method != Method::POST {
        return Err(ApiError::method_not_allowed());
    }
    let review = match call.resource.kind.as_str() {
        "LocalSubjectAccessReview" => access(api, call, read::<LocalSubjectAccessReview>(call)?)?,
        "SelfSubjectAccessReview" => access(api, call, read::<SelfSubjectAccessReview>(call)?)?,
        "SubjectAccessReview" => access(api, call, read::<SubjectAccessReview>(call)?)?,
        "SelfSubjectRulesReview" => rules(api, read::<SelfSubjectRulesReview>(call)?)?,
        "TokenReview" => token(read::<TokenReview>(call)?)?,
        _ => {
            let mut review = read::<SelfSubjectReview>(call)?;
            review["metadata"] = json!({"creationTimestamp": api.stamp()});
            with_status(review, json!({"userInfo": caller(api)}))
        }
    };
    Ok(Reply::value(201, &review))
}

/// The body, held to its type, in the namespace of the path.
fn read<K: DeserializeOwned + Serialize + Metadata<Ty = ObjectMeta>>(call: &Call) -> Result<Value> {
    let mut review: K =
        serde_json::from_slice(&call.body).map_err(|error| ApiError::unreadable(&call.resource, error))?;
    call.place(review.metadata_mut())?;
    Ok(json!(review))
}

fn with_status(mut review: Value, status: Value) -> Value {
    review["status"] = status;
    review
}

fn caller(api: &Api) -> User {
    api.caller.user().cloned().unwrap_or_else(User::administrator)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn access(api: &Api, call: &Call, review: Value) -> Result<Value> {
    let (spec, mut problems) = (&review["spec"], Problems::default());
    let (of_resource, of_path) = (&spec["resourceAttributes"], &spec["nonResourceAttributes"]);
    if of_resource.is_null() && of_path.is_null() {
        let why = "exactly one of nonResourceAttributes or resourceAttributes must be specified";
        problems.invalid("spec.resourceAttributes", of_resource, why);
    } else if !of_resource.is_null() && !of_path.is_null() {
        let why = "cannot be specified in combination with resourceAttributes";
        problems.invalid("spec.nonResourceAttributes", of_path, why);
    }
    if !call.resource.kind.starts_with("Self") && text(&spec["user"]).is_empty() && spec["groups"][0].is_null() {
        problems.invalid("spec.user", "", "at least one of user or group must be specified");
    }
    let mut metadata = review["metadata"].as_object().into_iter().flatten();
    if metadata.any(|(field, _)| !["namespace", "managedFields"].contains(&field.as_str())) {
        let exception = if call.resource.namespaced { " except for namespace" } else { "" };
        problems.invalid("metadata", &review["metadata"], format_args!("must be empty{exception}"));
    }
    if let Some(namespace) = &call.namespace {
        let asked = text(&of_resource["namespace"]);
        if !of_resource.is_null() && asked != namespace {
            problems.invalid("spec.resourceAttributes.namespace", asked, "must match metadata.namespace");
        }
        if !of_path.is_null() {
            problems.invalid("spec.nonResourceAttributes", of_path, "disallowed on this kind of request");
        }
    }
    problems.into_unnamed_result(&call.resource.group, "")?;
    let user = if call.resource.kind.starts_with("Self") {
        caller(api)
    } else {
        let groups = spec["groups"].as_array().into_iter().flatten().map(|group| text(group).into()).collect();
        User { username: text(&spec["user"]).into(), groups }
    };
    let [verb, group, plural, part, namespace, name] =
        ["verb", "group", "resource", "subresource", "namespace", "name"].map(|field| text(&of_resource[field]));
    let resource = &if part.is_empty() { plural.into() } else { format!("{plural}/{part}") };
    let access = match of_path {
        Value::Null => Access { verb, group, resource, namespace, name, path: None },
        _ => Access { verb: text(&of_path["verb"]), path: Some(text(&of_path["path"])), ..Access::default() },
    };
    let allowed = api.allows(&user, &access);
    Ok(with_status(review, json!({"allowed": allowed})))
}

fn rules(api: &Api, mut review: Value) -> Result<Value> {
    if text(&review["spec"]["namespace"]).is_empty() {
        return Err(ApiError::bad_request("no namespace on request"));
    }
    let rules = api.rules_of(&caller(api), text(&review["spec"]["namespace"]));
    let (of_paths, of_resources): (Vec<_>, Vec<_>) =
        rules.into_iter().partition(|rule| rule.non_resource_urls.is_some());
    review["spec"] = json!({});
    let status = json!({"resourceRules": of_resources, "nonResourceRules": of_paths, "incomplete": false});
    Ok(with_status(review, status))
}

fn token(review: Value) -> Result<Value> {
    if text(&review["spec"]["token"]).is_empty() {
        return Err(ApiError::bad_request("token is required for TokenReview in authentication"));
    }
    let asked = &review["spec"]["audiences"];
    let audiences = if asked[0].is_null() { json!([AUDIENCE]) } else { asked.clone() };
    Ok(with_status(review, json!({"authenticated": true, "user": User::administrator(), "audiences": audiences})))
}
