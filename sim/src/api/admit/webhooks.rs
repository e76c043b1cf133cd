//! Which webhooks a write is put to, and what their answers do to it.

use std::{collections::BTreeSet, time::Duration};

use k8s_openapi::{
    ByteString,
    api::admissionregistration::v1::{MatchCondition, WebhookClientConfig},
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Review, WebhookCall, expressions::Scope, matching::Criteria};
use crate::api::{Api, ApiError, OrBug, Resource, ResourceId, Result};

/// A webhook of either sort.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Webhook {
    name: String,
    client_config: WebhookClientConfig,
    failure_policy: String,
    timeout_seconds: u64,
    admission_review_versions: Vec<String>,
    reinvocation_policy: Option<String>,
    #[serde(default)]
    match_conditions: Vec<MatchCondition>,
    #[serde(flatten)]
    criteria: Criteria,
}

impl Api {
    /// Gives whether any has changed the object.
    pub(super) fn call_mutating(&mut self, review: &mut Review) -> Result<bool> {
        let hooks = self.webhooks(ResourceId::MutatingWebhooks);
        let (mut is_changed, mut called, mut owed) = (false, BTreeSet::new(), BTreeSet::new());
        for (is_again, (at, hook)) in
            [false, true].into_iter().flat_map(|round| hooks.iter().enumerate().map(move |hook| (round, hook)))
        {
            if is_again && !owed.contains(&at) {
                continue;
            }
            let mutate = |api: &mut Self, review: &mut Review, version: &Resource| {
                let response = api.call(hook, review, version)?;
                response.map(|response| patch(hook, &response, &mut review.object)).transpose()
            };
            let Some(has_changed) = self.in_version_of(hook, review, mutate)? else { continue };
            if has_changed {
                is_changed = true;
                owed.append(&mut called);
            }
            if hook.reinvocation_policy.as_deref() == Some("IfNeeded") {
                called.insert(at);
            }
        }
        Ok(is_changed)
    }

    pub(super) fn call_validating(&mut self, review: &mut Review) -> Result<()> {
        for hook in &self.webhooks(ResourceId::ValidatingWebhooks) {
            self.in_version_of(hook, review, |api, review, version| api.call(hook, review, version))?;
        }
        Ok(())
    }

    /// Does `work` with the review's objects in the version that the webhook wants. `None` if it is not for them.
    fn in_version_of<T>(
        &mut self,
        hook: &Webhook,
        review: &mut Review,
        work: impl FnOnce(&mut Self, &mut Review, &Resource) -> Result<Option<T>>,
    ) -> Result<Option<T>> {
        let Some(version) = hook.criteria.version_for(self, review) else { return Ok(None) };
        if !version.is_converted || version.version == review.resource.version {
            return work(self, review, &version);
        }
        let (object, old) = (review.object.clone(), review.old.clone());
        self.convert(&version, vec![&mut review.object, &mut review.old])?;
        let shown = review.object.clone();
        let outcome = work(self, review, &version)?;
        review.old = old;
        if review.object == shown {
            review.object = object;
        }
        self.convert(&review.resource, vec![&mut review.object]).map(|()| outcome)
    }

    /// Another object may be made under the same prefix at once, and must be put to the webhooks anew.
    pub(in crate::api) fn end_review(&mut self, review: &Review) {
        self.webhook_calls.forget(&review.id);
    }

    fn webhooks(&self, configurations: ResourceId) -> Vec<Webhook> {
        let read = |list| Option::<Vec<Webhook>>::deserialize(list).ok().or_bug("a stored webhook has its defaults");
        let lists = self.store.list(configurations, None).map(|(_, object)| object.to_value()["webhooks"].take());
        lists.filter_map(read).flatten().collect()
    }

    /// The response of a webhook that allows the write. `None` if its conditions do not hold, or it has failed and may.
    fn call(&mut self, hook: &Webhook, review: &mut Review, version: &Resource) -> Result<Option<Value>> {
        let may_fail = hook.failure_policy == "Ignore";
        if !hook.match_conditions.is_empty() {
            match Scope::new(self, review, version, Value::Null).all_hold(&hook.match_conditions)? {
                Ok(true) => {}
                Err(why) if !may_fail => return Err(ApiError::forbidden(&review.resource, &review.name, why)),
                _ => return Ok(None),
            }
        }
        let spoken = hook.admission_review_versions.iter().find(|one| ["v1", "v1beta1"].contains(&one.as_str()));
        let api_version = format!("admission.k8s.io/{}", spoken.map_or("v1", String::as_str));
        let (now, calls) = (self.admission.clock.now(), &mut self.webhook_calls);
        let uid = calls.next_uid();
        let answer = calls.ask(&review.id, review.asked, now, |ticket| {
            let mut request = review.request(version);
            request["uid"] = uid.into();
            request["object"] = review.shown(&review.object, version);
            request["oldObject"] = review.shown(&review.old, version);
            WebhookCall {
                ticket,
                webhook: hook.name.clone(),
                client: hook.client_config.clone(),
                timeout: Duration::from_secs(hook.timeout_seconds),
                review: json!({"apiVersion": api_version, "kind": "AdmissionReview", "request": request}),
            }
        })?;
        review.asked += 1;
        match answer {
            Ok(response) if response["allowed"] == true => Ok(Some(response)),
            Ok(response) => Err(denial(hook, &response["status"])),
            Err(_) if may_fail => Ok(None),
            Err(why) => Err(internal(format!("failed calling webhook {:?}: {why}", hook.name))),
        }
    }
}

fn internal(why: String) -> ApiError {
    ApiError::new(500, "InternalError", format_args!("Internal error occurred: {why}"))
}

fn denial(hook: &Webhook, status: &Value) -> ApiError {
    let [message, reason] = ["message", "reason"].map(|field| status[field].as_str().filter(|text| !text.is_empty()));
    let why = message.or(reason).map_or(" without explanation".into(), |why| format!(": {why}"));
    let code = status["code"].as_u64().and_then(|code| code.try_into().ok()).filter(|code| (400..600).contains(code));
    let message = format_args!("admission webhook {:?} denied the request{why}", hook.name);
    let mut error = ApiError::new(code.unwrap_or(400), reason.unwrap_or(""), message);
    error.0.details = serde_json::from_value(status["details"].clone()).ok();
    error
}

/// Gives whether that changed the object. No failure policy excuses a patch that does not apply.
fn patch(hook: &Webhook, response: &Value, object: &mut Value) -> Result<bool> {
    let failed =
        |why: &dyn ToString| internal(format!("the patch of the webhook {:?}: {}", hook.name, why.to_string()));
    let given = Option::<ByteString>::deserialize(&response["patch"]).map_err(|error| failed(&error))?;
    let Some(ByteString(bytes)) = given.filter(|patch| !patch.0.is_empty()) else { return Ok(false) };
    let operations: Option<json_patch::Patch> = serde_json::from_slice(&bytes).map_err(|error| failed(&error))?;
    let before = object.clone();
    operations
        .iter()
        .try_for_each(|operations| json_patch::patch(object, operations))
        .map_err(|error| failed(&error))?;
    Ok(*object != before)
}
