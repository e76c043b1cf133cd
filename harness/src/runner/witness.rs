//! Records every version of the objects that assertions and users' checks look at.

use std::{
    collections::{BTreeMap, BTreeSet},
    future::pending,
    pin::pin,
    time::Duration,
};

use futures::{StreamExt, future::try_join_all};
use kube::{
    Api, ResourceExt,
    core::DynamicObject,
    runtime::watcher::{Config, Event, watcher},
};
use serde_json::json;

use super::Stage;
use crate::{
    error::{Error, Result},
    extension::ObjectChange,
    history::Moment,
    kubernetes::is_clusters_own,
    scenario::{Assertion, ObjectKind, Scenario},
};

const FAILURES_IN_A_ROW: u32 = 30;
const RETRY: Duration = Duration::from_secs(1);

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
    let note = |object: &DynamicObject, at: Moment, is_gone| {
        if !object.namespace().is_some_and(|namespace| is_clusters_own(&namespace)) {
            let change = ObjectChange { at: at.0, kind: kind.name(), object: json!(object), is_gone };
            stage.recorder.with(|history| history.add_change(change));
        }
    };
    let api = Api::<DynamicObject>::all_with(stage.backend.admin(), &kind.resource());
    let mut events = pin!(watcher(api, Config::default()));
    // A watch that had to list again is not told of what went meanwhile.
    let (mut present, mut unseen, mut failures) = (BTreeMap::new(), BTreeMap::new(), 0);
    // What the first list finds was there from the start.
    let mut has_listed = false;
    while let Some(event) = events.next().await {
        failures = if event.is_ok() { 0 } else { failures + 1 };
        let now = if has_listed { Moment::now() } else { Moment::default() };
        has_listed |= matches!(event, Ok(Event::InitDone));
        match event {
            Ok(Event::Init) => unseen.append(&mut present),
            Ok(Event::InitApply(object) | Event::Apply(object)) => {
                note(&object, now, false);
                unseen.remove(&object.uid());
                present.insert(object.uid(), object);
            }
            Ok(Event::InitDone) => std::mem::take(&mut unseen).values().for_each(|object| note(object, now, true)),
            Ok(Event::Delete(object)) => {
                note(&object, now, true);
                present.remove(&object.uid());
            }
            Err(_) if failures < FAILURES_IN_A_ROW => tokio::time::sleep(RETRY).await,
            Err(_) => break,
        }
    }
    Err(Error::gave_up(format!("a watch of {kind} that works"), RETRY * FAILURES_IN_A_ROW))
}
