//! `apply`: a user creates or changes objects, by server-side apply.

use std::time::Duration;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use shakedown_core::{
    fault::{Fault, FaultContext, ObjectEdit, Result, Scope},
    history::Harm,
    kubernetes::{api_of, eventually, is_terminating},
    moment::Moment,
    parse::{Diagnostic, ParseError},
    scenario::{Manifest, Manifests},
    system::{FaultError, Injected},
};

use super::accepted;
use crate::manifests;

/// From the end of `duration`, by when no passing fault keeps the operator from removing a finalizer.
const PATIENCE: Duration = Duration::from_secs(300);

/// A user creates or changes objects, by a forced server-side apply.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Apply(Manifests);

#[async_trait]
impl Fault for Apply {
    fn validate(&self, _: &Scope<'_>) -> std::result::Result<(), ParseError> {
        self.0.iter().next().map(drop).ok_or_else(|| ParseError::new("it needs an object, or a path"))
    }

    fn edit(&self) -> Option<ObjectEdit<'_>> {
        // A new install is an upgrade, and a new cluster is no measure for that.
        let is_install = self.0.iter().any(|one| one.defines().is_some());
        (!is_install).then(|| ObjectEdit::Apply(self.0.iter().map(|one| one.object.clone()).collect()))
    }

    fn harm(&self) -> Harm {
        Harm::None
    }

    async fn inject<'a>(&self, cx: &'a dyn FaultContext) -> Result<Injected<'a>> {
        let (admin, mut turn) = (cx.backend.admin(), Some(cx.users.lock().await));
        let objects = self.0.to_apply();
        for manifest in &objects {
            let refused = |error| refusal_of(manifest, error);
            let api = api_of(&admin, &manifest.kind, manifest.namespace()).await.map_err(refused)?;
            // What is applied to an object on its way out goes with it.
            let is_free =
                || async { Ok(!api.get_opt(&manifest.name).await.is_ok_and(|found| found.iter().any(is_terminating))) };
            if !is_free().await? {
                drop(turn.take());
                if !eventually(cx.end().since(Moment::now()) + PATIENCE, is_free).await? {
                    return Err(FaultError::NoEffect(format!("the former {manifest} never went")));
                }
            }
            manifests::apply(&api, manifest).await.map_err(refused)?;
        }
        let names: Vec<_> = objects.iter().map(ToString::to_string).collect();
        Ok(accepted(format!("apply {}", names.join(", "))))
    }
}

fn refusal_of(manifest: &Manifest, error: kube::Error) -> FaultError {
    match manifests::diagnose(manifest, error) {
        Ok(refusals) => FaultError::NoEffect(refusals.iter().map(Diagnostic::brief).collect::<Vec<_>>().join("; ")),
        Err(error) => FaultError::Harness(error),
    }
}
