//! Carries a sandboxed program's connections through the simulated network, to whoever listens there.

use std::{sync::Arc, time::Duration};

use shakedown_ports::network::{End, Link};
use shakedown_sandbox::{Datagram, Dial};
use shakedown_sim::{API_ADDRESS, DNS_ADDRESS, Route, Simulator};
use tokio::time::sleep;

use super::{
    dns,
    pod_connection::{PodConnection, describe_port},
};
use crate::{
    portal::Server,
    runner::{Stage, pods},
};

pub const API_PORT: u16 = 443;
const DNS_PORT: u16 = 53;
/// Linux sends a lost first packet again after this, and then after twice as long each time.
const FIRST_RETRY: Duration = Duration::from_secs(1);

pub struct Network {
    pub stage: Arc<Stage>,
    pub simulator: Arc<Simulator>,
    pub api: Server,
}

impl Network {
    pub fn reaches(&self, end: &End) -> bool {
        self.simulator.carries(&Link { from: End::Operator, to: end.clone() })
    }

    fn reaches_dns(&self) -> bool {
        self.simulator.serves_dns(&End::Operator)
    }

    pub async fn travel(&self) {
        sleep(self.simulator.latency()).await;
    }

    pub async fn until(&self, holds: impl Fn() -> bool) {
        while !holds() {
            self.simulator.event_after(self.simulator.events()).await;
        }
    }

    /// Gives the answer, if one comes.
    pub async fn send(self: Arc<Self>, Datagram { from, to, payload }: Datagram) -> Option<Datagram> {
        self.travel().await;
        if to != (DNS_ADDRESS, DNS_PORT).into() {
            self.stage.recorder.unanswered(format!("{to}, over UDP"));
            return None;
        }
        let payload = self.reaches_dns().then(|| dns::answer(&self.simulator, &self.stage.recorder, &payload))??;
        self.travel().await;
        Some(Datagram { from: to, to: from, payload })
    }

    /// Gives the dial back once a packet has gone there and back, unless the program gives up first.
    async fn handshake(&self, dial: Dial, gets_through: impl Fn() -> bool) -> Option<Dial> {
        let mut retry = FIRST_RETRY;
        while !gets_through() && !dial.is_abandoned() {
            sleep(retry).await;
            retry *= 2;
        }
        self.travel().await;
        self.travel().await;
        Some(dial).filter(|dial| !dial.is_abandoned())
    }

    /// Lasts as long as the connection does.
    pub async fn connect(self: Arc<Self>, dial: Dial) {
        let to = dial.to;
        if to == (API_ADDRESS, API_PORT).into() {
            let Some(dial) = self.handshake(dial, || self.reaches(&End::Api)).await else { return };
            return self.api.serve(dial.accept()).await;
        }
        if to == (DNS_ADDRESS, DNS_PORT).into() {
            let Some(dial) = self.handshake(dial, || self.reaches_dns()).await else { return };
            return drop(dns::serve(&self.simulator, &self.stage.recorder, dial.accept()).await);
        }
        let (route, port) = (self.simulator.route(to), to.port());
        let gets_through = || match &route {
            Route::Pod { node, .. } | Route::Node(node) => self.reaches(&End::Node(node.clone())),
            Route::EmptyService(_) | Route::Outside => true,
        };
        let Some(dial) = self.handshake(dial, gets_through).await else { return };
        let unanswered = match route {
            Route::Pod { address, .. } => match self.simulator.process_at(address.ip()) {
                Some(process) if pods::listens(&self.stage, &process.pod, address.port()).await => {
                    return PodConnection::new(&self, process, address).serve(dial.accept()).await;
                }
                Some(process) => format!("{}, which no model serves", describe_port(&process, address)),
                None => format!("port {} of a pod that was not running", address.port()),
            },
            Route::Node(node) => format!("port {port} of {node}"),
            Route::EmptyService(service) => format!("port {port} of Service {service}, which had no pod ready there"),
            Route::Outside => format!("{to}, outside the cluster"),
        };
        self.stage.recorder.unanswered(unanswered);
        dial.refuse();
    }
}
