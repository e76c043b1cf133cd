//! Where the operator's pods find the API server. Each is known by its account's token, which the real server vouches for.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use async_trait::async_trait;
use k8s_openapi::{
    ByteString,
    api::{admissionregistration::v1::MutatingWebhookConfiguration, authentication::v1::TokenReview},
};
use kube::{Api, Client, api::PostParams};
use parking_lot::Mutex;
use serde_json::json;
use shakedown_core::{
    error::Result,
    kubernetes::{PodUid, create},
    scenario::{OperatorDeployment, Scenario},
};
use tokio::{net::TcpListener, sync::watch, time::sleep};
use tokio_util::task::AbortOnDropHandle;

use super::pod_patch::PodPatch;
use crate::{
    api_proxy::{ApiProxyError, Callers, Server, accept, acceptor_of},
    runner::RunContext,
};

/// The webhook's. It needs no token, and does nothing but answer.
const PATCH_PATH: &str = "/shakedown/pods";
const POD_UID: &str = "authentication.kubernetes.io/pod-uid";
/// The API server reads webhooks from a cache.
const TAKES_EFFECT: Duration = Duration::from_secs(1);

pub struct OpenGate {
    pub address: std::net::IpAddr,
    pods: Arc<Pods>,
    _serving: AbortOnDropHandle<()>,
}

struct Pods {
    admin: Client,
    webhook: Client,
    tokens: Mutex<BTreeMap<Vec<u8>, PodUid>>,
    clients: watch::Sender<BTreeMap<PodUid, Client>>,
}

impl OpenGate {
    /// With no client, the pod's calls wait.
    pub fn admit(&self, pod: PodUid, client: Option<Client>) {
        self.pods.clients.send_modify(|clients| match client {
            Some(client) => drop(clients.insert(pod, client)),
            None => drop(clients.remove(&pod)),
        });
    }
}

impl Pods {
    async fn owner_of(&self, token: &[u8]) -> Option<PodUid> {
        if let Some(known) = self.tokens.lock().get(token) {
            return Some(known.clone());
        }
        let review = serde_json::from_value(json!({"spec": {"token": str::from_utf8(token).ok()?}})).ok()?;
        let answer = Api::<TokenReview>::all(self.admin.clone()).create(&PostParams::default(), &review).await.ok()?;
        let uid = PodUid(answer.status?.user?.extra?.remove(POD_UID)?.pop()?);
        self.tokens.lock().insert(token.into(), uid.clone());
        Some(uid)
    }
}

#[async_trait]
impl Callers for Pods {
    async fn client_for(&self, token: &[u8], path: &str) -> Option<Client> {
        if path == PATCH_PATH {
            return Some(self.webhook.clone());
        }
        let (pod, mut clients) = (self.owner_of(token).await?, self.clients.subscribe());
        clients.wait_for(|all| all.contains_key(&pod)).await.ok()?.get(&pod).cloned()
    }
}

/// Before the manifests are applied, so that no pod of the operator's is made without it.
pub async fn open_gate(scenario: &Scenario, cx: &RunContext) -> Result<()> {
    let Some(cluster) = cx.backend.real().filter(|_| !cx.operator_deployments.is_empty()) else { return Ok(()) };
    let (gate, admin) = (cluster.open_gate().await?, cx.backend.admin());
    let listener = gate.listener.set_nonblocking(true).and_then(|()| TcpListener::from_std(gate.listener));
    let webhook = PodPatch::new(scenario, cluster, gate.address).into_client();
    let pods =
        Arc::new(Pods { admin: admin.clone(), webhook, tokens: Mutex::default(), clients: watch::Sender::default() });
    let server = Server::of(acceptor_of(&gate.credentials)?, pods.clone());
    let _serving = AbortOnDropHandle::new(tokio::spawn(accept(listener.map_err(ApiProxyError::Listen)?, server)));
    cx.operator.gate.get_or_init(|| OpenGate { address: gate.address, pods, _serving });

    let authority = gate.credentials.rfind("-----BEGIN").map_or("", |last| &gate.credentials[last..]);
    let hook = |(at, deployment): (usize, &OperatorDeployment)| {
        json!({
            "name": format!("operator-{at}.shakedown.dev"), "sideEffects": "None", "admissionReviewVersions": ["v1"],
            "clientConfig": {"url": format!("https://{}{PATCH_PATH}", gate.address), "caBundle": ByteString(authority.into())},
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": deployment.namespace}},
            "objectSelector": deployment.selector,
            "rules": [{"operations": ["CREATE"], "apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"]}],
        })
    };
    let hooks: Vec<_> = scenario.operator_deployments().iter().enumerate().map(hook).collect();
    let configuration = json!({"metadata": {"name": "shakedown"}, "webhooks": hooks});
    create(&Api::<MutatingWebhookConfiguration>::all(admin), configuration).await?;
    sleep(TAKES_EFFECT).await;
    Ok(())
}
