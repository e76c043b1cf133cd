//! ValidatingAdmissionPolicies. Only the action `Deny` has an effect.

use k8s_openapi::api::admissionregistration::v1::{
    ParamKind, ParamRef, ValidatingAdmissionPolicy, ValidatingAdmissionPolicyBinding, ValidatingAdmissionPolicySpec,
    Validation,
};
use kube::core::response::StatusCause;
use serde_json::Value;
use shakedown_ports::Field;

use super::{
    Review,
    expressions::{Outcome, Scope},
    matching::Criteria,
};
use crate::api::{
    Api, ApiError, Key, Object, Result,
    selector::{labels_of, selects},
};

/// Its message, and its reason if it has one.
type Denial = (String, Option<String>);

impl Api {
    pub(super) fn apply_policies(&self, review: &Review) -> Result<()> {
        for binding in self.all::<ValidatingAdmissionPolicyBinding>() {
            let Some(bound) = binding.spec.given() else { continue };
            let policy =
                bound.policy_name.given().and_then(|name| self.get::<ValidatingAdmissionPolicy>(&Key::global(name)));
            let Some((name, spec)) = policy.as_ref().and_then(|policy| Some((policy.name(), policy.spec.as_ref()?)))
            else {
                continue;
            };
            let narrowed = Criteria::of(&bound.match_resources);
            let is_bound = bound.validation_actions.given().into_iter().flatten().any(|action| action == "Deny")
                && if narrowed.rules.is_empty() {
                    narrowed.select(self, review)
                } else {
                    narrowed.version_for(self, review).is_some()
                };
            let Some(version) = Criteria::of(&spec.match_constraints).version_for(self, review).filter(|_| is_bound)
            else {
                continue;
            };
            if version.is_converted && version.version != review.resource.version {
                return Err(ApiError::not_modelled(format_args!("a conversion webhook, for the policy {name:?}")));
            }
            let outcomes = match self.params(spec.param_kind.as_ref().zip(bound.param_ref.as_ref()), review) {
                Ok(all) => all
                    .into_iter()
                    .map(|one| judge(spec, Scope::new(self, review, &version, one)))
                    .collect::<Result<_>>()?,
                Err(why) => vec![Err(why)],
            };
            let fails_closed = spec.failure_policy.as_deref() != Some("Ignore");
            let denial = |outcome: Outcome<_>| outcome.unwrap_or_else(|why| fails_closed.then_some((why, None)));
            if let Some((why, reason)) = outcomes.into_iter().find_map(denial) {
                let why = format!(
                    "ValidatingAdmissionPolicy '{name}' with binding '{}' denied request: {why}",
                    binding.name()
                );
                return Err(refusal(review, why, reason.as_deref().unwrap_or("Invalid")));
            }
        }
        Ok(())
    }

    /// The policy is applied once for each.
    fn params(&self, wanted: Option<(&ParamKind, &ParamRef)>, review: &Review) -> Outcome<Vec<Value>> {
        let Some((kind, reference)) = wanted else { return Ok(vec![Value::Null]) };
        let resource = kind.api_version.as_ref().zip(kind.kind.as_ref());
        let resource = resource.and_then(|(version, kind)| self.registry.by_kind(version, kind));
        let resource = resource.ok_or("failed to configure policy: failed to find resource referenced by paramKind")?;
        let namespace =
            if resource.namespaced { reference.namespace.as_ref().unwrap_or(&review.namespace) } else { "" };
        let is_wanted = |object: &dyn Object| match &reference.selector {
            Some(selector) => selects(selector, labels_of(object)),
            None => reference.name.as_deref() == Some(object.name()),
        };
        let all = self.store.list(resource.id, Some(namespace)).filter(|(_, object)| is_wanted(object.as_ref()));
        let found: Vec<_> = all.map(|(_, object)| resource.present(object.to_value())).collect();
        if found.is_empty() && reference.parameter_not_found_action.as_deref() == Some("Deny") {
            return Err(
                "failed to configure binding: no params found for policy binding with `Deny` parameterNotFoundAction"
                    .into(),
            );
        }
        Ok(found)
    }
}

fn judge(policy: &ValidatingAdmissionPolicySpec, mut scope: Scope) -> Result<Outcome<Option<Denial>>> {
    match scope.all_hold(policy.match_conditions.as_deref().unwrap_or(&[]))? {
        Ok(true) => {}
        other => return Ok(other.map(|_| None)),
    }
    policy.variables.iter().flatten().try_for_each(|variable| scope.define(&variable.name, &variable.expression))?;
    for validation in policy.validations.iter().flatten() {
        match scope.holds(&validation.expression)? {
            Ok(false) => return Ok(Ok(Some((message(validation, &scope)?, validation.reason.clone())))),
            Err(why) if policy.failure_policy.as_deref() != Some("Ignore") => return Ok(Err(why)),
            _ => {}
        }
    }
    Ok(Ok(None))
}

fn message(validation: &Validation, scope: &Scope) -> Result<String> {
    Ok(match validation.message_expression.as_ref().map(|text| scope.evaluate(text)).transpose()? {
        Some(Ok(cel::Value::String(text))) if !text.trim().is_empty() && !text.contains('\n') => text.trim().into(),
        _ => {
            validation.message.clone().unwrap_or_else(|| format!("failed expression: {}", validation.expression.trim()))
        }
    })
}

fn refusal(review: &Review, why: String, reason: &str) -> ApiError {
    let mut error = ApiError::forbidden(&review.resource, &review.name, &why);
    error.0.reason = reason.into();
    error.0.code = match reason {
        "Forbidden" => 403,
        "Unauthorized" => 401,
        "RequestEntityTooLarge" => 413,
        _ => 422,
    };
    let cause = StatusCause { reason: String::new(), message: why, field: String::new() };
    error.0.details.iter_mut().for_each(|details| details.causes.push(cause.clone()));
    error
}
