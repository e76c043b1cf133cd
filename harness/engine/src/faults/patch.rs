//! `patch`: a user changes some fields of an object.

use async_trait::async_trait;
use kube::api::{Patch as Change, PatchParams};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use shakedown_core::{
    error::Error,
    fault::{Fault, FaultContext, Intent, ObjectEdit, Result, Scope},
    history::Harm,
    kubernetes::{ObjectRef, api_for},
    parse::{ParseError, yaml::flow},
    system::Injected,
};

use super::{accepted, refused};
use crate::manifests;

/// A user changes some fields of an object.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a map with object, and merge, strategic or json")]
#[schemars(extend("anyOf" = [{"required": ["merge"]}, {"required": ["strategic"]}, {"required": ["json"]}]))]
pub struct Patch {
    object: ObjectRef,
    /// The part of it to patch, in place of the object itself.
    subresource: Option<Subresource>,
    /// A JSON merge patch.
    merge: Option<Map<String, Value>>,
    /// A strategic merge patch.
    strategic: Option<Map<String, Value>>,
    /// The operations of a JSON patch.
    #[schemars(with = "Option<Vec<Map<String, Value>>>")]
    json: Option<json_patch::Patch>,
    /// How many members this change asks for, where Shakedown cannot tell from the change itself.
    members: Option<usize>,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
enum Subresource {
    Status,
    Scale,
}

impl Patch {
    fn change(&self) -> Option<(Change<Value>, Value)> {
        match (&self.merge, &self.strategic, &self.json) {
            (Some(keys), None, None) => Some((Change::Merge(json!(keys)), json!(keys))),
            (None, Some(keys), None) => Some((Change::Strategic(json!(keys)), json!(keys))),
            (None, None, Some(steps)) => Some((Change::Json(steps.clone()), json!(steps))),
            _ => None,
        }
    }
}

#[async_trait]
impl Fault for Patch {
    fn validate(&self, scope: &Scope<'_>) -> std::result::Result<(), ParseError> {
        self.change().ok_or_else(|| ParseError::new("it needs exactly one of merge, strategic and json"))?;
        scope.object(&self.object)
    }

    fn edit(&self) -> Option<ObjectEdit<'_>> {
        let change = |object: &mut Value| match (&self.merge, &self.json) {
            (Some(keys), _) => {
                json_patch::merge(object, &json!(keys));
                true
            }
            (_, Some(operations)) => json_patch::patch(object, operations).is_ok(),
            _ => false,
        };
        self.subresource.is_none().then(|| ObjectEdit::Patch(&self.object, Box::new(change)))
    }

    fn harm(&self) -> Harm {
        Harm::None
    }

    async fn inject<'a>(&self, cx: &'a dyn FaultContext) -> Result<Injected<'a>> {
        let (change, shown) = self.change().ok_or_else(|| Error::Bug("a patch got past validation".into()))?;
        let _turn = cx.users.lock().await;
        let api = api_for(&cx.backend.admin(), &self.object).await.map_err(refused)?;
        let options = PatchParams::apply(manifests::MANAGER).validation_strict();
        self.members.into_iter().for_each(|members| cx.declare(Intent::Members(members)));
        let name = &self.object.name;
        let (outcome, part) = match self.subresource {
            None => (api.patch(name, &options, &change).await.map(drop), ""),
            Some(Subresource::Status) => (api.patch_status(name, &options, &change).await.map(drop), "/status"),
            Some(Subresource::Scale) => (api.patch_scale(name, &options, &change).await.map(drop), "/scale"),
        };
        outcome.map_err(refused)?;
        Ok(accepted(format!("patch {}{part} with {}", self.object, flow(&shown))))
    }
}
