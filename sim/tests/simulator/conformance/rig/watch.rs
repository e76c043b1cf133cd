//! A watch whose events are kept until a behaviour asks for them.

use std::{collections::BTreeSet, time::Duration};

use futures::{AsyncBufReadExt, StreamExt};
use serde_json::Value;
use tokio::{sync::mpsc, time::timeout};

use crate::support::*;

const PATIENCE: Duration = Duration::from_secs(120);
const SILENCE: Duration = Duration::from_secs(1);

pub struct Watch(mpsc::UnboundedReceiver<(String, Value)>);

impl Watch {
    pub async fn open(k: &Kubernetes, kind: &str, query: &str) -> Self {
        let request = http::Request::get(k.path(&format!("{kind}?watch=true&{query}"))).body(Vec::new()).unwrap();
        let mut lines = k.client.request_stream(request).await.unwrap().lines().boxed();
        let (sender, events) = mpsc::unbounded_channel();
        tokio::spawn(async move {
            while let Some(line) = lines.next().await {
                let mut event: Value = serde_json::from_str(&line.unwrap()).unwrap();
                if sender.send((text(&event["type"]).into(), event["object"].take())).is_err() {
                    return;
                }
            }
        });
        Self(events)
    }

    pub async fn after(k: &Kubernetes, kind: &str, version: u64) -> Self {
        Self::open(k, kind, &format!("resourceVersion={version}")).await
    }

    pub async fn from_now(k: &Kubernetes, kind: &str) -> Self {
        Self::after(k, kind, version(&k.read(kind).await.unwrap())).await
    }

    /// The type and object of the next event, or `None` once the server has ended the watch.
    pub async fn next(&mut self) -> Option<(String, Value)> {
        self.0.recv().await
    }

    /// The next event, which must come.
    pub async fn event(&mut self) -> (String, Value) {
        timeout(PATIENCE, self.next()).await.expect("the watch is silent").expect("the watch has ended")
    }

    /// All that arrives before a silence.
    pub async fn drain(&mut self) -> Vec<(String, Value)> {
        let mut events = Vec::new();
        while let Ok(Some(event)) = timeout(SILENCE, self.next()).await {
            events.push(event);
        }
        events
    }

    /// Asserts that these events come, written as `ADDED a`, and no more.
    pub async fn expect(&mut self, expected: &[&str]) {
        let mut events = Vec::new();
        for _ in expected {
            events.push(self.event().await);
        }
        events.extend(self.drain().await);
        let lines: Vec<_> = events.iter().map(|(event, object)| format!("{event} {}", name(object))).collect();
        assert_eq!(lines, expected);
    }

    /// What has happened to the watched pods, as lines such as `db-0 ready`.
    pub async fn pod_history(&mut self) -> Vec<String> {
        let (mut lines, mut told) = (Vec::new(), BTreeSet::new());
        for (event, pod) in self.drain().await {
            let what = match event.as_str() {
                "ADDED" => "created",
                "DELETED" => "gone",
                _ if is_terminating(&pod) => "deleted",
                _ if is_ready(&pod) => "ready",
                _ => continue,
            };
            if told.insert((uid(&pod).to_owned(), what)) {
                lines.push(format!("{} {what}", name(&pod)));
            }
        }
        lines
    }
}
