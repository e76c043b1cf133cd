//! Puts each write that a step makes down to that step, so that the operator is not blamed for what follows.

use std::sync::Arc;

use async_trait::async_trait;
use http::{Request, Response};
use kube::{
    Client,
    client::Body,
    core::{DynamicObject, ObjectList},
};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use shakedown_core::{
    backend::{WriteObserver, observe_writes},
    fault::Intent,
    history::{self, Harm},
    kubernetes::Verb,
};
use tower::BoxError;

use super::provenance::{BegunStep, STEP};
use crate::runner::{RunContext, call::Call, query::Query};

/// Does `work` in the name of the step with this index.
pub async fn as_step<T>(cx: &Arc<RunContext>, step: usize, harm: Harm, work: impl Future<Output = T>) -> T {
    let is_users = harm == Harm::None;
    cx.provenance.0.lock().steps.push(BegunStep { step, is_users, is_under_way: true });
    let outcome = STEP.scope(step, observe_writes(Arc::new(StepWrites { cx: cx.clone(), step, is_users }), work)).await;
    let mut records = cx.provenance.0.lock();
    records.steps.iter_mut().filter(|begun| begun.step == step).for_each(|begun| begun.is_under_way = false);
    outcome
}

/// Until this is dropped, what the tasks that steps spawn write is put down to a step too.
#[must_use]
pub fn observe_spawned(cx: &Arc<RunContext>) -> Arc<dyn WriteObserver> {
    let observer: Arc<dyn WriteObserver> = Arc::new(SpawnedWrites(cx.clone()));
    cx.backend.admin_client().observe_spawned(&observer);
    observer
}

/// Nothing says which step a task came from, but the operator has another client, so these writes are not its own.
struct SpawnedWrites(Arc<RunContext>);

#[async_trait]
impl WriteObserver for SpawnedWrites {
    async fn carry(&self, write: Request<Body>, onward: &Client) -> Result<Response<Body>, BoxError> {
        let latest = self.0.provenance.0.lock().steps.iter().max_by_key(|begun| begun.is_under_way).copied();
        let Some(BegunStep { step, is_users, is_under_way }) = latest else { return Ok(onward.send(write).await?) };
        let writes = StepWrites { cx: self.0.clone(), step, is_users: is_users && is_under_way };
        STEP.scope(step, writes.carry(write, onward)).await
    }
}

struct StepWrites {
    cx: Arc<RunContext>,
    step: usize,
    /// It is a user's action, and so may ask something of the operator. A fault asks for nothing.
    is_users: bool,
}

#[async_trait]
impl WriteObserver for StepWrites {
    async fn carry(&self, write: Request<Body>, onward: &Client) -> Result<Response<Body>, BoxError> {
        let (head, body) = write.into_parts();
        let body = body.collect_bytes().await?;
        let (call, path) = (Call::parse(&head, &body, &self.cx.context), head.uri.path().to_owned());
        let is_dry_run = call.options.is_dry_run || Query::of(&head.uri).first("dryRun").is_some();
        let collection = format!("{path}?{}", Query::of(&head.uri).without(&["watch"]).finish());
        let send = onward.send(Request::from_parts(head, body.into()));
        let doomed = match call.deleted_path() {
            _ if is_dry_run || !call.is_write() || call.commanded_pod().is_some() => return Ok(send.await?),
            Some(path) => Vec::from_iter(get(onward, path).await?),
            None if call.deletes_many() => {
                get::<ObjectList<DynamicObject>>(onward, &collection).await?.into_iter().flatten().collect()
            }
            None => {
                let before = if call.verb == Verb::Create { None } else { get(onward, &path).await? };
                let mut before = with_count(before.unwrap_or_default());
                if let Some(scaled) = path.strip_suffix("/scale")
                    && let Some(ordinals) =
                        get::<Value>(onward, scaled).await?.as_ref().and_then(|set| set["spec"].get("ordinals"))
                {
                    before["spec"]["ordinals"] = ordinals.clone();
                }
                return self.edited(&call, &before, send.await?).await;
            }
        };
        let mut pending = Vec::new();
        for object in &doomed {
            pending.push(self.cx.will_delete(object, !call.options.orphans).await?);
        }
        let response = send.await?;
        if response.status().is_success() {
            doomed.iter().for_each(|object| self.note_request(&call, &json!(object), &Value::Null));
        } else {
            pending.iter().for_each(|pending| self.cx.provenance.withdraw(pending));
        }
        Ok(response)
    }
}

impl StepWrites {
    async fn edited(&self, call: &Call, before: &Value, response: Response<Body>) -> Result<Response<Body>, BoxError> {
        if !response.status().is_success() {
            return Ok(response);
        }
        let (head, body) = response.into_parts();
        let body = body.collect_bytes().await?;
        let mut after = with_count(serde_json::from_slice(&body)?);
        // A Scale does not show them, and cannot change them.
        if let Some(ordinals) = before["spec"].get("ordinals").filter(|_| after["kind"] == "Scale") {
            after["spec"]["ordinals"] = ordinals.clone();
        }
        if self.cx.provenance.note_edit(before, &after) {
            self.cx.readings.note_activity();
        }
        self.note_request(call, before, &after);
        Ok(Response::from_parts(head, body.into()))
    }

    fn note_request(&self, call: &Call, before: &Value, after: &Value) {
        let Self { cx, step, .. } = self;
        let object = if after.is_null() { before } else { after };
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let name =
            call.object().unwrap_or_else(|| format!("{}/{}", text(&object["kind"]), text(&object["metadata"]["name"])));
        // Whoever takes the lease away cuts the operator from it as a fault would.
        if call.is_for_a_lease() {
            cx.operator.impacts.note_cut();
        }
        if self.is_users || !name.starts_with("Pod/") {
            cx.readings.note_activity();
        }
        let members = match cx.provenance.0.lock().intents.get(step) {
            Some(Intent::Members(members)) => Some(*members),
            None if self.is_users && !name.starts_with("Node/") => None,
            Some(Intent::Keys(..)) | None => return,
        };
        let request = history::Request::between(*step, name, before, after).asking_for(members);
        cx.recorder.with(|history| history.requests.push(request));
    }
}

/// A Scale leaves out a count of zero.
fn with_count(mut object: Value) -> Value {
    if object["kind"] == "Scale" && object["spec"]["replicas"].is_null() {
        object["spec"] = json!({"replicas": 0});
    }
    object
}

/// `None` if the server refuses, as it will then refuse the write or make the object.
async fn get<T: DeserializeOwned>(client: &Client, path: &str) -> Result<Option<T>, BoxError> {
    match client.request(Request::get(path).body(Vec::new())?).await {
        Err(kube::Error::Api(status)) if status.code < 502 => Ok(None),
        outcome => Ok(Some(outcome?)),
    }
}
