//! Hands the simulated API server's calls to webhooks to the copy of the operator that they have reached.

use std::{
    future::pending,
    sync::{Arc, Weak},
};

use async_trait::async_trait;
use http::{
    Request,
    header::{ACCEPT, CONTENT_TYPE, HOST},
};
use kube::ResourceExt;
use parking_lot::Mutex;
use serde_json::Value;
use shakedown_core::{history::Lane, kubernetes::PodUid};
use shakedown_ports::network::{End, Link};
use shakedown_sim::{API_ADDRESS, WebhookRequest, WebhookServer};
use tower::BoxError;

use crate::{
    api_proxy::Trust,
    runner::{
        RunContext,
        in_pod::http::{REFUSED, Tls, send},
    },
};

const JSON: &str = "application/json";

/// A real cluster calls its webhooks itself.
pub fn serve_webhooks(cx: &Arc<RunContext>) {
    if let Ok(simulator) = cx.simulator() {
        simulator.set_webhook_server(Arc::new(Webhooks { cx: Arc::downgrade(cx), last_failure: Mutex::default() }));
    }
}

struct Webhooks {
    /// The run holds the simulator, which holds this.
    cx: Weak<RunContext>,
    /// A controller tries again every two seconds, and the timeline tells of it once.
    last_failure: Mutex<String>,
}

#[async_trait]
impl WebhookServer for Webhooks {
    async fn post(&self, request: WebhookRequest<'_>) -> Result<Vec<u8>, String> {
        let cx = self.cx.upgrade().ok_or(REFUSED)?;
        post(&cx, &request).await.map_err(|error| error.to_string())
    }

    fn note_success(&self) {
        self.last_failure.lock().clear();
    }

    fn note_failure(&self, webhook: &str, review: &Value, why: &str) {
        let request = &review["request"];
        let [operation, kind, name] = [&request["operation"], &request["kind"]["kind"], &request["name"]]
            .map(|text| text.as_str().unwrap_or_default());
        let cause = why.rsplit_once("\": ").map_or(why, |(_, cause)| cause);
        let text = match request["desiredAPIVersion"].as_str() {
            Some(version) => format!("the webhook of {webhook} cannot be asked to convert to {version}: {cause}"),
            None => {
                format!("the webhook {webhook} cannot be asked to {} {kind}/{name}: {cause}", operation.to_lowercase())
            }
        };
        let is_news = std::mem::replace(&mut *self.last_failure.lock(), text.clone()) != text;
        self.cx.upgrade().filter(|_| is_news).into_iter().for_each(|cx| cx.recorder.tell(Lane::Cluster, text.clone()));
    }
}

async fn post(cx: &RunContext, request: &WebhookRequest<'_>) -> Result<Vec<u8>, BoxError> {
    let WebhookRequest { webhook, pod, port, host, path, ca_bundle, review } = request;
    if cx.operator.blocked_webhooks.strike(webhook) {
        return pending().await;
    }
    let Some(replica) = cx.operator.replicas.lock().get(&PodUid::of(pod)).cloned() else {
        let owner = pod.metadata.generate_name.clone().unwrap_or_else(|| pod.name_any());
        cx.recorder
            .unmodelled(format!("webhook {webhook}, as no program runs in its pod {owner}: set operator.deployment"));
        return Err(REFUSED.into());
    };
    let (simulator, link) = (cx.simulator()?, Link { from: End::Operator, to: End::Api });
    while !simulator.carries(&link) {
        simulator.event_after(simulator.events()).await;
    }
    let head = Request::post(*path).header(HOST, *host).header(CONTENT_TYPE, JSON).header(ACCEPT, JSON);
    let tls = Tls { host, trust: Trust::Bundle(ca_bundle), now: cx.backend.clock().now() };
    let stream = replica.connect(API_ADDRESS.into(), *port).await.ok_or(REFUSED)?;
    let response = send(stream, Some(tls), head.body(review.to_string().into())?).await?;
    match response.status() {
        status if status.is_success() => Ok(response.into_body().into()),
        status => Err(format!("the server answered {status}").into()),
    }
}
