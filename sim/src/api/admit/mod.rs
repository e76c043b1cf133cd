//! Dynamic admission: mutating webhooks, then policies, then validating webhooks.
//!
//! The cluster cannot wait in the middle of a write. So a write that needs a webhook's answer leaves a call in the
//! outbox and fails, having changed nothing. It is made again from the start once the answer is there.

mod calls;
mod expressions;
mod matching;
mod policies;
mod request;
mod webhooks;

pub use calls::{Caller, WebhookAnswer, WebhookCall, WebhookCalls, WriteId};
pub use request::{Operation, Review};
use serde_json::Value;

use super::{Api, Commit, Object, Resource, ResourceId, Result, kinds::custom, to_json};

impl Api {
    pub fn has_dynamic_admission(&self) -> bool {
        let is_used = |id| self.store.list(id, None).next().is_some();
        [ResourceId::MutatingWebhooks, ResourceId::ValidatingWebhooks, ResourceId::PolicyBinding]
            .into_iter()
            .any(is_used)
    }

    /// `None` if nothing can have a say in the write. `object` is the new one, or the one that is to be deleted.
    pub fn begin_review(
        &self,
        resource: &Resource,
        operation: Operation,
        object: &dyn Object,
        old: Option<&dyn Object>,
        commit: Commit,
    ) -> Option<Review> {
        let is_exempt = matches!(self.caller, Caller::Itself) || ResourceId::OF_ADMISSION.contains(&resource.id);
        let resource = (!is_exempt && self.has_dynamic_admission()).then(|| self.registry.version_of(resource))?;
        Some(Review::new(&self.caller, resource, operation, object, old, commit))
    }

    /// Gives the object as the mutating webhooks leave it.
    pub(super) fn mutate(&mut self, review: &mut Review, mut object: Box<dyn Object>) -> Result<Box<dyn Object>> {
        let resource = review.resource.clone();
        object.fill_in_defaults();
        custom::shape(&resource, object.as_mut());
        review.object = resource.present(object.to_value());
        if !self.call_mutating(review)? {
            return Ok(object);
        }
        let mut mutated = resource.decode(&to_json(&review.object))?;
        // No webhook can move the write to another object.
        let (meta, given) = (mutated.meta_mut(), object.meta());
        meta.namespace.clone_from(&given.namespace);
        if review.operation != Operation::Create {
            meta.name.clone_from(&given.name);
        }
        Ok(mutated)
    }

    pub(super) fn validate(&mut self, review: &mut Review, object: &dyn Object) -> Result<()> {
        review.name = object.name().into();
        review.object = review.resource.present(object.to_value());
        self.apply_policies(review)?;
        self.call_validating(review)
    }

    /// For a deletion, or a call on a subresource that has a kind of its own. Gives the object as it is to be used.
    pub fn admit_document(&mut self, mut review: Review, object: Value) -> Result<Value> {
        review.object = object;
        self.call_mutating(&mut review)?;
        self.apply_policies(&review)?;
        self.call_validating(&mut review)?;
        Ok(review.object)
    }

    /// Does the work behind a subresource's call, which has been admitted as that.
    pub fn unreviewed<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let caller = std::mem::take(&mut self.caller);
        let outcome = work(self);
        self.caller = caller;
        outcome
    }
}
