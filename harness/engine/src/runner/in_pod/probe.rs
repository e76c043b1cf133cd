//! One `httpGet`, `tcpSocket` or `grpc` probe.

use std::{net::Ipv4Addr, time::Duration};

use bytes::Bytes;
use http::{Request, header::HOST};
use k8s_openapi::{
    api::core::v1::{Container, Probe},
    apimachinery::pkg::util::intstr::IntOrString,
};
use shakedown_ports::Timestamp;
use shakedown_sandbox::Stream;
use tokio::time::timeout;
use tower::BoxError;

use super::{
    grpc::check_health,
    http::{REFUSED, Tls, send},
};
use crate::api_proxy::Trust;

/// The pod's gateway.
pub const KUBELET: Ipv4Addr = Ipv4Addr::new(10, 244, 0, 1);

pub async fn in_time(probe: &Probe, asked: impl Future<Output = Result<(), BoxError>>) -> Result<(), BoxError> {
    let patience = Duration::from_secs(probe.timeout_seconds.unwrap_or(1).max(1).unsigned_abs().into());
    timeout(patience, asked).await.map_err(|_| "it timed out")?
}

/// One of another kind passes.
pub async fn over_network(
    probe: &Probe,
    container: &Container,
    host: &str,
    now: Timestamp,
    connect: impl AsyncFn(u16) -> Option<Stream>,
) -> Result<(), BoxError> {
    if let Some(socket) = &probe.tcp_socket {
        connect(port_of(container, &socket.port)?).await.ok_or(REFUSED)?;
    }
    if let Some(grpc) = &probe.grpc {
        let stream = connect(grpc.port.try_into()?).await.ok_or(REFUSED)?;
        check_health(stream, grpc.service.as_deref().unwrap_or_default()).await?;
    }
    let Some(get) = &probe.http_get else { return Ok(()) };
    let (port, path) =
        (port_of(container, &get.port)?, get.path.as_deref().unwrap_or_default().trim_start_matches('/'));
    let request = Request::get(format!("/{path}")).header(HOST, host);
    let request = get.http_headers.iter().flatten().fold(request, |request, one| request.header(&one.name, &one.value));
    let tls =
        Some(Tls { host: "localhost", trust: Trust::Anyone, now }).filter(|_| get.scheme.as_deref() == Some("HTTPS"));
    let request = request.body(Bytes::new())?;
    let status = send(connect(port).await.ok_or(REFUSED)?, tls, request).await?.status();
    if status.is_success() || status.is_redirection() {
        Ok(())
    } else {
        Err(format!("GET /{path} gave {status}").into())
    }
}

fn port_of(container: &Container, given: &IntOrString) -> Result<u16, BoxError> {
    let number = match given {
        IntOrString::Int(number) => *number,
        IntOrString::String(name) => {
            let named = container.ports.iter().flatten().find(|port| port.name.as_ref() == Some(name));
            named.ok_or_else(|| format!("the container has no port {name:?}"))?.container_port
        }
    };
    Ok(number.try_into()?)
}
