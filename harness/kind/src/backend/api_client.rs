//! Clients of the cluster's API server.

use std::{net::SocketAddr, time::Duration};

use http::{Request, Response, StatusCode};
use kube::{
    Client, Config,
    client::Body,
    config::{KubeConfigOptions, Kubeconfig},
};
use shakedown_core::kubernetes::is_conversion_failure;
use shakedown_ports::network::DIAL_TIMEOUT;

use super::{DockerHost, KindError};

const RETRY: Duration = Duration::from_secs(1);
const MOST_RETRIES: u32 = 60;

/// The harness's own. It waits for an API server that is busy, or has yet to fill its cache of a kind.
pub async fn admin(host: &DockerHost) -> Result<Client, KindError> {
    connect(host, None).await.map(patient)
}

/// For an operator or an agent. It does not retry, like the simulator's.
pub async fn through(host: &DockerHost, address: SocketAddr) -> Result<Client, KindError> {
    connect(host, Some(address)).await
}

/// No proxy setting can send it elsewhere.
async fn connect(host: &DockerHost, through: Option<SocketAddr>) -> Result<Client, KindError> {
    let unusable = |error: &dyn std::error::Error| KindError::Kubeconfig(error.to_string());
    let kubeconfig = Kubeconfig::read_from(host.kubeconfig()).map_err(|error| unusable(&error))?;
    let config = Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await;
    let mut config = config.map_err(|error| unusable(&error))?;
    (config.default_retry, config.proxy_url, config.connect_timeout) = (false, None, Some(DIAL_TIMEOUT));
    if let Some(address) = through {
        config.cluster_url = format!("https://{address}").parse().map_err(|error| unusable(&error))?;
    }
    Client::try_from(config).map_err(|error| unusable(&error))
}

fn patient(client: Client) -> Client {
    Client::new(tower::service_fn(move |request| send_patiently(client.clone(), request)), "default")
}

/// kube's own retries would also hold back two 429s that are answers: a PDB's refusal, and a failed conversion webhook.
async fn send_patiently(client: Client, request: Request<Body>) -> kube::Result<Response<Body>> {
    let (head, body) = request.into_parts();
    let body = body.collect_bytes().await?;
    let send = || client.send(Request::from_parts(head.clone(), Body::from(body.clone())));
    for _ in 0..MOST_RETRIES {
        let response = send().await?;
        if response.status() != StatusCode::TOO_MANY_REQUESTS || head.uri.path().ends_with("/eviction") {
            return Ok(response);
        }
        let (answer, status) = response.into_parts();
        let status = status.collect_bytes().await?;
        if is_conversion_failure(&String::from_utf8_lossy(&status)) {
            return Ok(Response::from_parts(answer, Body::from(status)));
        }
        tokio::time::sleep(RETRY).await;
    }
    send().await
}

#[cfg(test)]
mod tests {
    use std::{
        convert::Infallible,
        sync::{
            Arc,
            atomic::{AtomicU32, Ordering},
        },
    };

    use super::*;

    const FILLING: &str = "storage is (re)initializing";

    /// The status and the body that come back, and the number of calls, if the server refuses so many and then echoes.
    async fn ask(path: &str, refusal: &'static str, refusals: u32) -> (u16, String, u32) {
        let calls = Arc::new(AtomicU32::new(0));
        let count = calls.clone();
        let server = tower::service_fn(move |request: Request<Body>| {
            let response = if count.fetch_add(1, Ordering::Relaxed) < refusals {
                Response::builder().status(429).body(Body::from(refusal.as_bytes().to_vec())).unwrap()
            } else {
                Response::new(request.into_body())
            };
            async { Ok::<_, Infallible>(response) }
        });
        let request = Request::post(path).body(Body::from(b"sent".to_vec())).unwrap();
        let (head, body) = patient(Client::new(server, "default")).send(request).await.unwrap().into_parts();
        let body = String::from_utf8(body.collect_bytes().await.unwrap().to_vec()).unwrap();
        (head.status.as_u16(), body, calls.load(Ordering::Relaxed))
    }

    #[tokio::test(start_paused = true)]
    async fn a_busy_server_is_asked_again_for_a_minute() {
        assert_eq!(ask("/api/v1/pods", FILLING, 40).await, (200, "sent".into(), 41));
        assert_eq!(ask("/api/v1/pods", FILLING, u32::MAX).await, (429, FILLING.into(), 61));
    }

    #[tokio::test(start_paused = true)]
    async fn a_refusal_that_is_an_answer_comes_back_at_once() {
        let budget = "it would violate the pod's disruption budget";
        assert_eq!(ask("/api/v1/namespaces/a/pods/b/eviction", budget, 1).await, (429, budget.into(), 1));
        let webhook = "storage is (re)initializing: conversion webhook for example.com/v1, Kind=Cache failed";
        assert_eq!(ask("/apis/example.com/v2/caches", webhook, 1).await, (429, webhook.into(), 1));
    }
}
