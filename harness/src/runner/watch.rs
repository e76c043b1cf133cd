//! Waits for an object to reach a state.

use std::{pin::pin, time::Duration};

use futures::StreamExt;
use kube::{
    Api, Client,
    core::DynamicObject,
    runtime::watcher::{self, Event, watcher},
};
use serde_json::json;

use crate::{
    error::{Error, Result},
    scenario::{Condition, ObjectPattern, ObjectRef},
};

const FAILURES_IN_A_ROW: u32 = 30;

/// A watch, so that a state that lasts only an instant is seen too.
pub async fn until(client: Client, pattern: &ObjectPattern) -> Result<()> {
    let ObjectRef { kind, name, namespace } = &pattern.object;
    let fields = namespace.iter().fold(format!("metadata.name={name}"), |own, it| format!("{own},metadata.namespace={it}"));
    let api = Api::<DynamicObject>::all_with(client, &kind.resource());
    let mut events = pin!(watcher(api, watcher::Config::default().fields(&fields)));
    let mut failures = 0;
    while let Some(event) = events.next().await {
        failures = if event.is_ok() { 0 } else { failures + 1 };
        match event {
            Ok(Event::InitApply(object) | Event::Apply(object)) if pattern.condition.holds_for(&json!(object)) => {
                return Ok(());
            }
            Ok(Event::Delete(_)) if pattern.condition == Condition::Deleted => return Ok(()),
            Ok(_) => {}
            Err(_) if failures < FAILURES_IN_A_ROW => tokio::time::sleep(Duration::from_secs(1)).await,
            Err(_) => break,
        }
    }
    let what = format!("a watch of {} that works", pattern.object);
    Err(Error::gave_up(what, Duration::from_secs(FAILURES_IN_A_ROW.into())))
}
