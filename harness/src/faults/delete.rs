//! `delete`: a user deletes an object.

use async_trait::async_trait;
use kube::api::DeleteParams;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Fault, Injected, Result, accepted, refused};
use crate::{
    history::Harm,
    runner::{Stage, manifests},
    scenario::{Invalid, ObjectKind, ObjectRef, Scope},
};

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
    fn validate(&self, scope: &Scope<'_>) -> std::result::Result<(), Invalid> {
        if self.object.kind.name() == "Node" {
            return Err(Invalid::key("object", "a node has a machine behind it; use loseNode"));
        }
        scope.object(&self.object)
    }

    fn harm(&self) -> Harm {
        match self.object.kind {
            ObjectKind::CLAIM => Harm::Destructive,
            ObjectKind::POD => Harm::Passing,
            _ => Harm::None,
        }
    }

    async fn inject<'a>(&self, stage: &'a Stage) -> Result<Injected<'a>> {
        let ObjectRef { kind, name, namespace } = &self.object;
        let api = manifests::api_for(&stage.backend.admin(), &self.object).await.map_err(refused)?;
        if *kind == ObjectKind::POD {
            stage.own_deletions.announce(namespace.as_deref().unwrap_or("default"), name);
        }
        let options = match self.cascade {
            Cascade::Background => DeleteParams::background(),
            Cascade::Foreground => DeleteParams::foreground(),
            Cascade::Orphan => DeleteParams::orphan(),
        };
        api.delete(name, &options).await.map_err(refused)?;
        Ok(accepted(format!("delete {}", self.object)))
    }
}
