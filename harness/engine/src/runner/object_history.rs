//! Records every version of the objects that assertions and checks look at.

use std::{collections::BTreeSet, pin::pin};

use futures::{StreamExt, future::try_join_all};
use kube::{Api, ResourceExt, core::DynamicObject, runtime::watcher::Config};
use serde_json::json;
use shakedown_core::{
    assertion::Assertion,
    error::{Error, Result},
    history::{BlindSpot, ObjectChange},
    kubernetes::{ObjectKind, api_of, is_part_of_cluster, is_unserved},
    moment::Moment,
    scenario::Scenario,
};

use shakedown_ports::when_woken;

use super::{
    RunContext, until_error,
    watch::{Sight, Version, versions_telling},
};

/// Returns only if the harness fails.
pub async fn follow(scenario: &Scenario, cx: &RunContext) -> Error {
    let (context, asserted) = (&scenario.context, scenario.assertions.iter().flat_map(Assertion::kinds));
    let checked =
        context.registry.checks.iter().flat_map(|check| check.kinds()).flat_map(|kind| context.kinds.named(kind));
    let needed: BTreeSet<_> = asserted.chain(checked).collect();
    let kinds: BTreeSet<_> = needed.iter().copied().chain(scenario.followed_kinds()).collect();
    let watches = kinds.into_iter().map(|kind| when_woken(follow_kind(cx, kind, needed.contains(&kind))));
    until_error(try_join_all(watches)).await
}

async fn follow_kind(cx: &RunContext, kind: ObjectKind, is_needed: bool) -> Result<()> {
    let api = Api::<DynamicObject>::all_with(cx.backend.admin(), &kind.resource());
    let note = |sight| {
        cx.recorder.with(|history| {
            let spot: &mut BlindSpot = history.blind_spots.entry(kind.name()).or_default();
            spot.is_needed = is_needed;
            spot.has_gap |= matches!(sight, Sight::RegainedAfterGap);
            spot.lasting = if let Sight::Lost(why) = sight { Some(why) } else { None };
        });
    };
    let mut versions = pin!(versions_telling(api, Config::default(), note));
    while let Some(version) = versions.next().await {
        if version.is_err() && api_of(&cx.backend.admin(), &kind.in_full(), None).await.is_err_and(|e| is_unserved(&e))
        {
            continue;
        }
        let Version { object, is_gone, was_there, .. } = version?;
        if !is_part_of_cluster(kind.name(), &object.namespace().unwrap_or_default(), &object.name_any()) {
            let at = if was_there { Moment::default() } else { Moment::now() };
            let change = ObjectChange { at: at.0, kind: kind.name(), object: json!(*object), is_gone };
            cx.recorder.with(|history| history.add_change(change));
        }
    }
    Ok(())
}
