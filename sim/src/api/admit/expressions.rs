//! The CEL of policies and of webhooks' conditions.

use cel::{Value as Cel, common::types::CelString};
use k8s_openapi::api::{admissionregistration::v1::MatchCondition, core::v1::Namespace};
use serde_json::{Value, json};

use super::Review;
use crate::api::{
    Api, ApiError, Key, Resource, Result,
    cel::{Boxed, Failure, Map, Program},
    schema::untyped,
};

/// The value of an expression, or the error that a real server would get too.
pub type Outcome<T> = std::result::Result<T, String>;

/// What an expression can name.
pub struct Scope {
    documents: [(&'static str, Value); 5],
    variables: Vec<(String, Cel)>,
}

impl Scope {
    pub fn new(api: &Api, review: &Review, version: &Resource, params: Value) -> Self {
        let namespace = api.get::<Namespace>(&Key::global(&review.namespace)).filter(|_| version.namespaced);
        let documents = [
            ("object", review.shown(&review.object, version)),
            ("oldObject", review.shown(&review.old, version)),
            ("request", review.request(version)),
            ("namespaceObject", json!(namespace)),
            ("params", params),
        ];
        Self { documents, variables: Vec::new() }
    }

    /// One that has no value is left out, so that only an expression which uses it fails.
    pub fn define(&mut self, name: &str, text: &str) -> Result<()> {
        let value = self.evaluate(text)?;
        self.variables.extend(value.map(|value| (name.into(), value)));
        Ok(())
    }

    pub fn evaluate(&self, text: &str) -> Result<Outcome<Cel>> {
        let not_modelled = |why: &dyn ToString| {
            ApiError::not_modelled(format_args!("the CEL expression {text:?} in admission: {}", why.to_string()))
        };
        let program = Program::compile(text).map_err(|error| not_modelled(&error))?;
        let entry = |(name, value): &(String, Cel)| -> Option<(Boxed<'_>, Boxed<'_>)> {
            Some((Box::new(CelString::from(name.clone())), value.clone().try_into().ok()?))
        };
        let variables: Boxed<'_> = Box::new(Map::new(self.variables.iter().filter_map(entry)));
        let documents = self.documents.iter().map(|(name, document)| (*name, untyped(document)));
        match program.evaluate_with(documents.chain([("variables", variables)])) {
            Err(Failure::NotModelled(why)) => Err(not_modelled(&why)),
            outcome => Ok(outcome.map_err(|error| format!("expression '{text}' resulted in error: {error}"))),
        }
    }

    pub fn holds(&self, text: &str) -> Result<Outcome<bool>> {
        Ok(self.evaluate(text)?.map(|value| value == Cel::Bool(true)))
    }

    /// One that is false decides, even if another has no value.
    pub fn all_hold(&self, conditions: &[MatchCondition]) -> Result<Outcome<bool>> {
        let mut verdict = Ok(true);
        for condition in conditions {
            match self.holds(&condition.expression)? {
                Ok(false) => return Ok(Ok(false)),
                Ok(true) => {}
                Err(why) => verdict = Err(why),
            }
        }
        Ok(verdict)
    }
}
