//! `delete`: a user deletes an object.

use async_trait::async_trait;
use kube::api::DeleteParams;
use schemars::JsonSchema;
use serde::Deserialize;
use shakedown_core::{
    fault::{Fault, FaultContext, ObjectEdit, Result, Scope},
    history::Harm,
    kubernetes::{ObjectKind, ObjectRef, api_for},
    parse::ParseError,
    system::Injected,
};

use super::{accepted, refused};

/// A user deletes an object.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a map with object, and perhaps cascade")]
pub struct Delete {
    object: ObjectRef,
    /// What becomes of the objects that it owns. The default is background.
    #[serde(default)]
    cascade: Cascade,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Cascade {
    #[default]
    Background,
    Foreground,
    Orphan,
}

#[async_trait]
impl Fault for Delete {
    fn validate(&self, scope: &Scope<'_>) -> std::result::Result<(), ParseError> {
        if self.object.kind.name() == "Node" {
            return Err(ParseError::at("object", "a node has a machine behind it; use loseNode"));
        }
        scope.object(&self.object)
    }

    fn edit(&self) -> Option<ObjectEdit<'_>> {
        (!matches!(self.cascade, Cascade::Orphan)).then_some(ObjectEdit::Delete(&self.object))
    }

    fn harm(&self) -> Harm {
        match self.object.kind {
            ObjectKind::PVC => Harm::Destructive,
            ObjectKind::POD => Harm::Passing,
            _ => Harm::None,
        }
    }

    async fn inject<'a>(&self, cx: &'a dyn FaultContext) -> Result<Injected<'a>> {
        let _turn = cx.users.lock().await;
        let api = api_for(&cx.backend.admin(), &self.object).await.map_err(refused)?;
        let options = match self.cascade {
            Cascade::Background => DeleteParams::background(),
            Cascade::Foreground => DeleteParams::foreground(),
            Cascade::Orphan => DeleteParams::orphan(),
        };
        api.delete(&self.object.name, &options).await.map_err(refused)?;
        Ok(accepted(format!("delete {}", self.object)))
    }
}
