//! Asks the program what its container's probes would, and tells its kubelet. That keeps the thresholds.

use std::{cell::RefCell, convert::Infallible, time::Duration};

use k8s_openapi::api::core::v1::{Container, Probe};
use shakedown_core::{kubernetes::PodUid, moment::Moment};
use shakedown_sim::{Health, Simulator};
use tokio::time::sleep;
use tower::BoxError;

use crate::runner::{
    RunContext,
    in_pod::probe::{self, KUBELET},
    operator::replica::Replica,
};

/// While a probe fails, so that the kubelet's next look is not wasted on an old answer.
const RETRY: Duration = Duration::from_secs(1);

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
        if probe.exec.is_some() {
            self.cx
                .recorder
                .unmodelled("exec probe: use httpGet, tcpSocket or grpc in the scenario's manifests".into());
        }
        let (connect, now) =
            (async |port| self.replica.connect(KUBELET.into(), port).await, self.cx.backend.clock().now());
        probe::in_time(probe, probe::over_network(probe, self.container, self.replica.name(), now, connect)).await
    }
}
