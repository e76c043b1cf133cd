//! Carries the API server's calls to webhooks across the network, by way of their Services.

use std::net::SocketAddr;

use k8s_openapi::api::{admissionregistration::v1::ServiceReference, core::v1::Service};
use rand::seq::IndexedRandom;
use serde_json::Value;
use shakedown_ports::network::End;
use tokio::time::timeout;

use super::{Shared, WebhookRequest, WebhookServer, World};
use crate::{
    addresses::API_ADDRESS,
    api::{
        Key,
        admit::{WebhookAnswer, WebhookCall},
    },
};

impl Shared {
    /// Leaves its answer for the write that made the call.
    pub async fn call_webhook(&self, call: WebhookCall) {
        let server = self.with(|world| world.webhook_server.clone());
        let mut is_barred = false;
        let answer = self.post(&call, server.as_deref(), &mut is_barred).await;
        let why = match &answer {
            Err(why) if is_barred => Some(format!("{why}, as a NetworkPolicy keeps the API server from its pod")),
            Err(why) => Some(why.clone()),
            Ok(response) if call.review["kind"] == "ConversionReview" && response["result"]["status"] != "Success" => {
                Some(format!("it answers that it has failed: {}", response["result"]["message"]))
            }
            Ok(_) => None,
        };
        match (server, why) {
            (Some(server), Some(why)) => server.note_failure(&call.webhook, &call.review, &why),
            (Some(server), None) => server.note_success(),
            (None, _) => {}
        }
        self.with(|world| {
            let now = world.now();
            world.api.webhook_calls.answer(call.ticket, answer, now);
        });
    }

    async fn post(
        &self,
        call: &WebhookCall,
        server: Option<&dyn WebhookServer>,
        is_barred: &mut bool,
    ) -> WebhookAnswer {
        self.travel().await;
        let Some(service) = &call.client.service else {
            let url = call.client.url.as_deref().unwrap_or("");
            return Err(format!("failed to call webhook: Post {url:?}: it is outside the simulated cluster"));
        };
        let host = &format!("{}.{}.svc", service.name, service.namespace);
        let path = &format!("{}?timeout={}s", service.path.as_deref().unwrap_or("/"), call.timeout.as_secs());
        let exchange = async {
            let address = self.with(|world| world.pick_endpoint(service))?;
            // A cut drops packets, so the call gets through if that heals in time.
            let reach = |world: &mut World| {
                let machines = &world.machines;
                let node = machines.host_of(address.ip()).filter(|node| machines.is_powered(node))?;
                let process = machines.listener(address.ip()).and_then(|id| machines.process(id));
                *is_barred = !world.permits(API_ADDRESS.into(), address, "TCP");
                let is_open = machines.cuts().allow(&End::Api, &End::Node(node.clone())) && !*is_barred;
                is_open.then(|| process.map(|one| one.pod.clone()))
            };
            let (pod, server) = self.until(reach).await.zip(server).ok_or(REFUSED)?;
            let ca_bundle = call.client.ca_bundle.as_ref().map_or(&[][..], |bundle| &bundle.0);
            let (webhook, port, review) = (&call.webhook, address.port(), &call.review);
            let body = server.post(WebhookRequest { webhook, pod, port, host, path, ca_bundle, review }).await;
            self.travel().await;
            body
        };
        let body = timeout(call.timeout, exchange).await.unwrap_or_else(|_| Err("context deadline exceeded".into()));
        let port = service.port.unwrap_or(443);
        let body =
            body.map_err(|why| format!("failed to call webhook: Post \"https://{host}:{port}{path}\": {why}"))?;
        response_in(&body, &call.review).map_err(|why| format!("received invalid webhook response: {why}"))
    }
}

const REFUSED: &str = "connect: connection refused";

impl World {
    fn pick_endpoint(&mut self, service: &ServiceReference) -> Result<SocketAddr, String> {
        let key = Key::new(&service.namespace, &service.name);
        self.api.get::<Service>(&key).ok_or_else(|| format!("service {:?} not found", service.name))?;
        let port = service.port.and_then(|port| u16::try_from(port).ok());
        let targets = self.machines.routes.get(&key).and_then(|ports| ports.get(&port?));
        targets.and_then(|targets| targets.choose(&mut self.random)).copied().ok_or_else(|| REFUSED.into())
    }
}

/// An answer in `v1beta1` need not say what it is, or what it answers.
fn response_in(body: &[u8], asked: &Value) -> WebhookAnswer {
    let mut review: Value = serde_json::from_slice(body).map_err(|error| error.to_string())?;
    let is_strict = asked["apiVersion"].as_str().is_some_and(|version| version.ends_with("/v1"));
    let (uid, given) = (&asked["request"]["uid"], &review["response"]["uid"]);
    if !review["response"].is_object() {
        Err("webhook response was absent".into())
    } else if is_strict && given != uid {
        Err(format!("expected response.uid={uid}, got {given}"))
    } else if is_strict && ["apiVersion", "kind"].iter().any(|field| review[field] != asked[field]) {
        Err(format!("expected webhook response of {}, Kind={}", asked["apiVersion"], asked["kind"]).replace('"', ""))
    } else {
        Ok(review["response"].take())
    }
}
