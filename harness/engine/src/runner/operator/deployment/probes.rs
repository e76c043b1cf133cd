//! Asks the program what its container's probes would, and tells its kubelet. That keeps the thresholds.

use std::{cell::RefCell, convert::Infallible, net::Ipv4Addr, time::Duration};

use bytes::Bytes;
use http::{Request, header::HOST};
use k8s_openapi::{
    api::core::v1::{Container, Probe},
    apimachinery::pkg::util::intstr::IntOrString,
};
use shakedown_core::{kubernetes::PodUid, moment::Moment};
use shakedown_sim::{Health, Simulator};
use tokio::time::{sleep, timeout};
use tower::BoxError;

use super::http::{REFUSED, Tls, send};
use crate::{
    api_proxy::Trust,
    runner::{RunContext, operator::replica::Replica},
};

/// While a probe fails, so that the kubelet's next look is not wasted on an old answer.
const RETRY: Duration = Duration::from_secs(1);
/// The pod's gateway.
const KUBELET: Ipv4Addr = Ipv4Addr::new(10, 244, 0, 1);

pub struct Probes<'a> {
    cx: &'a RunContext,
    simulator: &'a Simulator,
    replica: &'a Replica,
    container: &'a Container,
    /// Since when the liveness or the startup probe has failed, and how it last did.
    failure: RefCell<Option<(Moment, String)>>,
}

impl<'a> Probes<'a> {
    pub fn new(cx: &'a RunContext, simulator: &'a Simulator, replica: &'a Replica, container: &'a Container) -> Self {
        Self { cx, simulator, replica, container, failure: RefCell::default() }
    }

    /// That of the liveness or the startup probe, for which a kubelet restarts a container.
    pub fn liveness_failure(&self) -> Option<(Moment, String)> {
        self.failure.take()
    }

    pub async fn keep_asking(&self) -> Infallible {
        let Container { startup_probe, liveness_probe, readiness_probe, .. } = self.container;
        let periods =
            [liveness_probe, readiness_probe].into_iter().flatten().map(|probe| probe.period_seconds.unwrap_or(10));
        let period = periods.min().map(|seconds| Duration::from_secs(seconds.max(1).unsigned_abs().into()));
        let mut startup = startup_probe.as_ref();
        loop {
            let live = self.ask(startup.or(liveness_probe.as_ref())).await;
            startup = startup.filter(|_| live.is_err());
            let health = Health { live: live.is_ok(), ready: self.ask(readiness_probe.as_ref()).await.is_ok() };
            let since = self.failure.take().map_or(Moment::now(), |(since, _)| since);
            self.failure.replace(live.err().map(|why| (since, why.to_string())));
            _ = self.simulator.set_health(&PodUid::of(&self.replica.pod).0, health);
            match period {
                _ if !(health.live && health.ready) => sleep(RETRY).await,
                Some(period) => sleep(period).await,
                None => return std::future::pending().await,
            }
        }
    }

    async fn ask(&self, probe: Option<&Probe>) -> Result<(), BoxError> {
        let Some(probe) = probe else { return Ok(()) };
        if probe.http_get.is_none() && probe.tcp_socket.is_none() {
            let kind = if probe.grpc.is_some() { "grpc" } else { "exec" };
            self.cx.recorder.unmodelled(format!("{kind} probe: use httpGet or tcpSocket in the scenario's manifests"));
        }
        let asked = async {
            if let Some(socket) = &probe.tcp_socket {
                self.replica.connect(KUBELET.into(), self.port(&socket.port)?).await.ok_or(REFUSED)?;
            }
            let Some(get) = &probe.http_get else { return Ok(()) };
            let (port, path) = (self.port(&get.port)?, get.path.as_deref().unwrap_or_default().trim_start_matches('/'));
            let request = Request::get(format!("/{path}")).header(HOST, self.replica.name());
            let request =
                get.http_headers.iter().flatten().fold(request, |request, one| request.header(&one.name, &one.value));
            let tls = Tls { host: "localhost", trust: Trust::Anyone, now: self.cx.backend.clock().now() };
            let tls = Some(tls).filter(|_| get.scheme.as_deref() == Some("HTTPS"));
            let status = send(self.replica, KUBELET.into(), port, tls, request.body(Bytes::new())?).await?.status();
            if status.is_success() || status.is_redirection() {
                Ok(())
            } else {
                Err(format!("GET /{path} gave {status}").into())
            }
        };
        let patience = Duration::from_secs(probe.timeout_seconds.unwrap_or(1).max(1).unsigned_abs().into());
        timeout(patience, asked).await.map_err(|_| "it timed out")?
    }

    fn port(&self, given: &IntOrString) -> Result<u16, BoxError> {
        let number = match given {
            IntOrString::Int(number) => *number,
            IntOrString::String(name) => {
                let named = self.container.ports.iter().flatten().find(|port| port.name.as_ref() == Some(name));
                named.ok_or_else(|| format!("the container has no port {name:?}"))?.container_port
            }
        };
        Ok(number.try_into()?)
    }
}
