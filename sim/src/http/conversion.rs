//! Has a CRD's webhook convert an answer. The call has taken effect by then, whatever becomes of this.

use std::sync::Arc;

use bytes::Bytes;
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::{Reply, answer_text, event_line, status_json};
use crate::{
    api::{ApiError, Resource, Result, admit::Caller},
    engine::Shared,
};

pub async fn convert(world: &Shared, reply: Reply, resource: Arc<Resource>) -> Reply {
    match reply {
        Reply::Json { code, body } => {
            rewrite(world, &body, &resource).await.map_or_else(Reply::from, |body| Reply::Json { code, body })
        }
        Reply::Watch(mut subscription) => {
            let (sender, converted) = mpsc::unbounded_channel();
            let stored = std::mem::replace(&mut subscription.lines, converted);
            // It could vouch for changes that are still with the webhook.
            subscription.bookmark = None;
            tokio::spawn(relay(world.clone(), stored, sender, resource));
            Reply::Watch(subscription)
        }
        other => other,
    }
}

/// The first event that cannot be converted ends the watch.
async fn relay(
    world: Shared,
    mut stored: mpsc::UnboundedReceiver<Bytes>,
    converted: mpsc::UnboundedSender<Bytes>,
    resource: Arc<Resource>,
) {
    while let Some(line) = tokio::select! { biased; () = converted.closed() => None, line = stored.recv() => line } {
        match rewrite(&world, &line, &resource).await {
            Ok(line) => _ = converted.send(line),
            Err(error) => return drop(converted.send(event_line("ERROR", &status_json(&error.0)))),
        }
    }
}

/// `json` is an object, a list or an event.
async fn rewrite(world: &Shared, json: &[u8], resource: &Resource) -> Result<Bytes> {
    let given: Value =
        serde_json::from_slice(json).map_err(|_| ApiError::not_modelled("the conversion of so deep an object"))?;
    let number = world.with(|world| world.api.webhook_calls.next_client());
    loop {
        let mut answer = json!(given);
        let (outcome, calls) = world.with(|world| {
            let api = &mut world.api;
            api.caller = Caller::Client(number, None);
            let outcome = match answer["kind"].as_str() {
                None => api.convert_cached(resource, vec![&mut answer["object"]]),
                Some(kind) if kind.strip_suffix("List") == Some(&resource.kind) => {
                    api.convert_cached(resource, answer["items"].as_array_mut().into_iter().flatten().collect())
                }
                Some(_) => api.convert(resource, vec![&mut answer]),
            };
            api.caller = Caller::Itself;
            (outcome, api.webhook_calls.take_outbox())
        });
        if calls.is_empty() {
            world.with(|world| world.api.webhook_calls.forget_client(number));
            return outcome.map(|()| answer_text(&answer));
        }
        for call in calls {
            world.call_webhook(call).await;
        }
    }
}
