//! Answers in another version of the API than the one in which the objects are held.

use std::sync::Arc;

use bytes::Bytes;
use serde_json::Value;
use tokio::sync::mpsc;

use crate::{
    api::Resource,
    http::{Reply, answer_text},
};

pub fn convert(mut reply: Reply, resource: &Arc<Resource>) -> Reply {
    match &mut reply {
        Reply::Json { body, .. } => *body = rewrite(body, resource),
        Reply::Document { .. } | Reply::Unconverted(..) => {}
        Reply::Watch(subscription) => {
            let (sender, converted) = mpsc::unbounded_channel();
            let (mut held, resource) = (std::mem::replace(&mut subscription.lines, converted), resource.clone());
            tokio::spawn(async move {
                while let Some(line) =
                    tokio::select! { biased; () = sender.closed() => None, line = held.recv() => line }
                {
                    // A caller that has hung up ends the loop.
                    let _ = sender.send(rewrite(&line, &resource));
                }
            });
        }
    }
    reply
}

fn rewrite(json: &Bytes, resource: &Resource) -> Bytes {
    let Ok(mut answer) = serde_json::from_slice(json) else { return json.clone() };
    present_within(&mut answer, resource);
    answer_text(&answer)
}

/// Converts the objects in an answer, be it one object, a list, a table or an event of a watch.
fn present_within(answer: &mut Value, resource: &Resource) {
    if answer["kind"] == *resource.kind && answer["apiVersion"].as_str() == resource.held_as.as_deref() {
        *answer = resource.present(answer.take());
        return;
    }
    for field in ["items", "rows", "object"] {
        match answer.get_mut(field) {
            Some(Value::Array(items)) => items.iter_mut().for_each(|item| present_within(item, resource)),
            Some(object) => present_within(object, resource),
            None => {}
        }
    }
}
