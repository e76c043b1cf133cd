//! What answers the calls to webhooks in pods.

use std::sync::Arc;

use async_trait::async_trait;
use k8s_openapi::api::core::v1::Pod;
use serde_json::Value;

/// A call that has reached a running pod.
pub struct WebhookRequest<'a> {
    /// The webhook's name.
    pub webhook: &'a str,
    /// Where it has arrived.
    pub pod: Arc<Pod>,
    /// The pod's own port.
    pub port: u16,
    /// The name that the pod's certificate must have.
    pub host: &'a str,
    /// With its query.
    pub path: &'a str,
    /// In PEM, whom the API server trusts.
    pub ca_bundle: &'a [u8],
    /// An `AdmissionReview`.
    pub review: &'a Value,
}

/// Speaks for whatever serves webhooks in pods.
#[async_trait]
pub trait WebhookServer: Send + Sync {
    /// The body of the answer, or why there is none. It is dropped at the webhook's timeout.
    async fn post(&self, request: WebhookRequest<'_>) -> Result<Vec<u8>, String>;
    /// Is told of each call that has failed, whatever its failure policy.
    fn note_failure(&self, webhook: &str, review: &Value, why: &str);
    /// Is told of each of the others.
    fn note_success(&self) {}
}
