//! Records every version of the objects that assertions and users' checks look at.

use std::{collections::BTreeSet, future::pending, pin::pin};

use futures::{StreamExt, future::try_join_all};
use kube::{Api, ResourceExt, core::DynamicObject, runtime::watcher::Config};
use serde_json::json;

use super::{
    Stage,
    watch::{Version, versions},
};
use crate::{
    error::{Error, Result},
    extension::ObjectChange,
    history::Moment,
    kubernetes::is_clusters_own,
    scenario::{Assertion, ObjectKind, Scenario},
};

/// Returns only if the harness fails.
pub async fn follow(scenario: &Scenario, stage: &Stage) -> Error {
    let (setting, asserted) = (&scenario.setting, scenario.assertions.iter().flat_map(Assertion::kinds));
    let checked = setting.extensions.checks.iter().flat_map(|check| check.kinds()).flat_map(|kind| setting.kind(kind));
    let kinds: BTreeSet<_> = asserted.chain(checked).collect();
    match try_join_all(kinds.into_iter().map(|kind| follow_kind(stage, kind))).await {
        Err(error) => error,
        Ok(_) => pending().await,
    }
}

async fn follow_kind(stage: &Stage, kind: ObjectKind) -> Result<()> {
    let api = Api::<DynamicObject>::all_with(stage.backend.admin(), &kind.resource());
    let mut versions = pin!(versions(api, Config::default()));
    while let Some(Version { object, is_gone, was_there, .. }) = versions.next().await.transpose()? {
        if !object.namespace().is_some_and(|namespace| is_clusters_own(&namespace)) {
            let at = if was_there { Moment::default() } else { Moment::now() };
            let change = ObjectChange { at: at.0, kind: kind.name(), object: json!(*object), is_gone };
            stage.recorder.with(|history| history.add_change(change));
        }
    }
    Ok(())
}
