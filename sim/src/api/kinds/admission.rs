//! Webhook configurations and admission policies.

use k8s_openapi::api::admissionregistration::v1::{
    MatchCondition, MatchResources, MutatingWebhookConfiguration, ValidatingAdmissionPolicy,
    ValidatingAdmissionPolicyBinding, ValidatingWebhookConfiguration, WebhookClientConfig,
};
use shakedown_ports::Field;

use crate::api::{
    Admission, Kind, Problems, ResourceId,
    cel::{CompileError, Program},
    object::spec_and_status,
};

fn or(field: &mut Option<String>, default: &str) {
    field.get_or_insert_with(|| default.into());
}

/// `MutatingWebhook` and `ValidatingWebhook` have these fields in common, but no trait.
macro_rules! configuration {
    ($kind:ident, $id:ident $(, $reinvocation:ident)?) => {
        impl Kind for $kind {
            const ID: ResourceId = ResourceId::$id;
            const HAS_GENERATION: bool = true;

            fn set_defaults(&mut self) {
                for hook in self.webhooks.iter_mut().flatten() {
                    or(&mut hook.failure_policy, "Fail");
                    or(&mut hook.match_policy, "Equivalent");
                    $(or(&mut hook.$reinvocation, "Never");)?
                    hook.namespace_selector.get_or_insert_default();
                    hook.object_selector.get_or_insert_default();
                    hook.timeout_seconds.get_or_insert(10);
                    hook.rules.iter_mut().flatten().for_each(|rule| or(&mut rule.scope, "*"));
                    hook.client_config.service.iter_mut().for_each(|service| _ = service.port.get_or_insert(443));
                    hook.client_config.ca_bundle.take_if(|bundle| bundle.0.is_empty());
                }
            }

            fn validate(&self, problems: &mut Problems) {
                let hooks = self.webhooks.as_deref().unwrap_or(&[]);
                for (at, hook) in hooks.iter().enumerate() {
                    let field = |name| format!("webhooks[{at}].{name}");
                    if hook.name.split('.').count() < 3 {
                        let why = "should be a domain with at least three segments separated by dots";
                        problems.invalid(&field("name"), &hook.name, why);
                    }
                    if hooks[..at].iter().any(|earlier| earlier.name == hook.name) {
                        problems.duplicate(&field("name"), &hook.name);
                    }
                    problems.one_of(&field("failurePolicy"), hook.failure_policy.as_deref(), &["Fail", "Ignore"]);
                    problems.one_of(&field("matchPolicy"), hook.match_policy.as_deref(), &["Equivalent", "Exact"]);
                    if hook.side_effects.is_empty() {
                        problems.required_because(&field("sideEffects"), "must specify one of None, NoneOnDryRun");
                    } else {
                        problems.one_of(&field("sideEffects"), Some(&hook.side_effects), &["None", "NoneOnDryRun"]);
                    }
                    if let Some(seconds) = hook.timeout_seconds.filter(|seconds| !(1..=30).contains(seconds)) {
                        let why = "the timeout value must be between 1 and 30 seconds";
                        problems.invalid(&field("timeoutSeconds"), seconds, why);
                    }
                    if hook.admission_review_versions.is_empty() {
                        problems.required_because(&field("admissionReviewVersions"), "must specify one of v1, v1beta1");
                    }
                    validate_client(&hook.client_config, &field("clientConfig"), problems);
                    validate_conditions(&hook.match_conditions, &field("matchConditions"), problems);
                }
            }

            fn same_spec(&self, other: &Self) -> bool {
                self.webhooks == other.webhooks
            }
        }
    };
}
configuration!(MutatingWebhookConfiguration, MutatingWebhooks, reinvocation_policy);
configuration!(ValidatingWebhookConfiguration, ValidatingWebhooks);

fn validate_client(client: &WebhookClientConfig, field: &str, problems: &mut Problems) {
    if client.url.is_some() == client.service.is_some() {
        problems.required_because(field, "exactly one of url or service is required");
    }
}

fn validate_conditions(conditions: &Option<Vec<MatchCondition>>, field: &str, problems: &mut Problems) {
    for (at, condition) in conditions.iter().flatten().enumerate() {
        validate_expression(&condition.expression, &format!("{field}[{at}].expression"), problems);
    }
}

fn validate_expression(text: &str, field: &str, problems: &mut Problems) {
    match Program::compile(text) {
        Ok(_) => {}
        Err(CompileError::Invalid(why)) => problems.invalid(field, text, format_args!("compilation failed: {why}")),
        Err(CompileError::NotModelled(why)) => problems.not_modelled_if(true, &format!("a CEL expression, as {why}")),
    }
}

fn default_matching(matching: &mut MatchResources) {
    or(&mut matching.match_policy, "Equivalent");
    matching.namespace_selector.get_or_insert_default();
    matching.object_selector.get_or_insert_default();
    let rules = matching.resource_rules.iter_mut().chain(&mut matching.exclude_resource_rules).flatten();
    rules.for_each(|rule| or(&mut rule.scope, "*"));
}

impl Kind for ValidatingAdmissionPolicy {
    const ID: ResourceId = ResourceId::Policy;
    const HAS_GENERATION: bool = true;
    spec_and_status!();

    fn set_defaults(&mut self) {
        let spec = self.spec.get_or_insert_default();
        or(&mut spec.failure_policy, "Fail");
        spec.match_constraints.iter_mut().for_each(default_matching);
    }

    fn admit(&mut self, _: &mut Admission) {
        self.status = Some(Default::default());
    }

    fn validate(&self, problems: &mut Problems) {
        let Some(spec) = &self.spec else { return };
        if spec.match_constraints.is_none() {
            problems.required("spec.matchConstraints");
        }
        validate_conditions(&spec.match_conditions, "spec.matchConditions", problems);
        for (at, variable) in spec.variables.iter().flatten().enumerate() {
            validate_expression(&variable.expression, &format!("spec.variables[{at}].expression"), problems);
        }
        for (at, validation) in spec.validations.iter().flatten().enumerate() {
            validate_expression(&validation.expression, &format!("spec.validations[{at}].expression"), problems);
        }
    }
}

impl Kind for ValidatingAdmissionPolicyBinding {
    const ID: ResourceId = ResourceId::PolicyBinding;
    const HAS_GENERATION: bool = true;

    fn set_defaults(&mut self) {
        self.spec.given_mut().match_resources.iter_mut().for_each(default_matching);
    }

    fn validate(&self, problems: &mut Problems) {
        let Some(spec) = self.spec.given() else { return };
        if spec.policy_name.given().is_none_or(String::is_empty) {
            problems.required("spec.policyName");
        }
        if spec.validation_actions.given().is_none_or(Vec::is_empty) {
            problems.required_because("spec.validationActions", "at least one validation action is required");
        }
    }

    fn same_spec(&self, other: &Self) -> bool {
        self.spec == other.spec
    }
}
