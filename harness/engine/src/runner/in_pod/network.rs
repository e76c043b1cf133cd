//! Carries a sandboxed program's connections through the simulated network, to whoever listens there.

use std::{
    net::{IpAddr, SocketAddr},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use bytes::Bytes;
use http::{Request, Response, StatusCode};
use http_body_util::{BodyExt, Full, Limited};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use shakedown_core::kubernetes::PodUid;
use shakedown_ports::{
    NodeName, default_container,
    network::{End, Link},
};
use shakedown_sandbox::{Datagram, Dial, Stream};
use shakedown_sim::{API_ADDRESS, DNS_ADDRESS, Route, RunningPod, Simulator};
use tokio::time::{Instant, sleep};
use tower::BoxError;

use super::dns;
use crate::{
    api_proxy::Server,
    runner::{RunContext, operator::replica::Replica, pods},
    sim::relay::{Ending, Path, RETRANSMISSION_LIMIT, Socket},
};

pub const API_PORT: u16 = 443;
const DNS_PORT: u16 = 53;
/// Linux sends a lost first packet again after this, and then after twice as long each time.
const FIRST_RETRY: Duration = Duration::from_secs(1);
const PROBE_INTERVAL: Duration = Duration::from_secs(1);
/// A client that has sent nothing by now is probably waiting for the greeting of some other protocol.
const FIRST_REQUEST_WITHIN: Duration = Duration::from_secs(3);
const LARGEST_BODY: usize = 16 << 20;

pub struct Network {
    pub cx: Arc<RunContext>,
    pub simulator: Arc<Simulator>,
    pub api: Arc<Server>,
    /// The program is the operator, and no server.
    pub is_operator: bool,
    /// That of the program's pod, if it has one.
    pub node: Option<NodeName>,
    pub address: IpAddr,
}

impl Network {
    fn links_to(&self, end: &End) -> Vec<Link> {
        let host = self.node.clone().map(End::Node);
        let operator = Some(End::Operator).filter(|_| self.is_operator && host.as_ref() != Some(end));
        host.into_iter().chain(operator).map(|from| Link { from, to: end.clone() }).collect()
    }

    fn reaches(&self, end: &End) -> bool {
        Path { simulator: &self.simulator, links: &self.links_to(end) }.is_open()
    }

    /// Servers dial their peers long before those are up, and that is no news.
    fn note_unanswered(&self, place: String) {
        if self.is_operator {
            self.cx.recorder.unanswered(place);
        }
    }

    fn note_missed_server(&self, place: String) {
        if self.is_operator {
            self.cx.recorder.missed_server(place);
        }
    }

    fn reaches_dns(&self) -> bool {
        self.simulator.serves_dns(&self.node.clone().map_or(End::Operator, End::Node))
    }

    /// A program outside the cluster has no labels for a NetworkPolicy to go by.
    fn is_permitted(&self, to: SocketAddr, protocol: &'static str) -> bool {
        let is_permitted = self.node.is_none() || self.simulator.permits(self.address, to, protocol);
        if !is_permitted {
            let process = self.simulator.process_at(to.ip());
            let place = match to.ip() {
                address if address == API_ADDRESS => "the API server".into(),
                address if address == DNS_ADDRESS => "the cluster's DNS".into(),
                _ => process.map_or(to.to_string(), |process| describe_port(&process, to)),
            };
            self.note_unanswered(format!("{place}, from which a NetworkPolicy keeps it"));
        }
        is_permitted
    }

    async fn travel(&self) {
        sleep(self.simulator.latency()).await;
    }

    /// The operator's own pod that has this address.
    fn replica_at(&self, address: IpAddr) -> Option<Arc<Replica>> {
        self.cx.operator.replicas.lock().get(&PodUid::of(&self.simulator.process_at(address)?.pod)).cloned()
    }

    /// Gives the answer, if one comes.
    pub async fn send(self: Arc<Self>, Datagram { from, to, payload }: Datagram) -> Option<Datagram> {
        self.travel().await;
        if to != (DNS_ADDRESS, DNS_PORT).into() {
            self.note_unanswered(format!("{to}, over UDP"));
            return None;
        }
        let is_heard = self.reaches_dns() && self.is_permitted(to, "UDP");
        let payload =
            is_heard.then(|| dns::answer(&self.simulator, &|name| self.note_unanswered(name), &payload))??;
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
            let Some(dial) = self.handshake(dial, || self.reaches(&End::Api) && self.is_permitted(to, "TCP")).await
            else {
                return;
            };
            return self.api.clone().serve(dial.accept()).await;
        }
        if to == (DNS_ADDRESS, DNS_PORT).into() {
            let Some(dial) = self.handshake(dial, || self.reaches_dns() && self.is_permitted(to, "TCP")).await else {
                return;
            };
            return drop(dns::serve(&self.simulator, &|name| self.note_unanswered(name), dial.accept()).await);
        }
        let (route, port) = (self.simulator.route(to), to.port());
        let gets_through = || match &route {
            Route::Pod { node, address } => {
                self.reaches(&End::Node(node.clone())) && self.is_permitted(*address, "TCP")
            }
            Route::Node(node) => self.reaches(&End::Node(node.clone())),
            Route::EmptyService(_) | Route::Outside => true,
        };
        let Some(dial) = self.handshake(dial, gets_through).await else { return };
        if let Route::Pod { address, .. } = route
            && let Some(replica) = self.replica_at(address.ip())
        {
            let Some(mut there) = replica.connect(self.address, address.port()).await else { return dial.refuse() };
            return drop(tokio::io::copy_bidirectional(&mut dial.accept(), &mut there).await);
        }
        if let (Route::Pod { address, node }, Some(containers)) = (&route, self.cx.containers())
            && let Some(pod) = containers.at(address.ip())
            && let Some(there) = pod.connect(self.address, address.port()).await
        {
            let (links, here) = (self.links_to(&End::Node(node.clone())), dial.accept());
            // It outlives the caller, whose machine may lose power and tell nobody.
            tokio::spawn(async move { Path { simulator: &self.simulator, links: &links }.relay(here, there).await });
            return;
        }
        let is_real = |pod: &Pod| self.cx.containers().is_some_and(|all| all.is_real(pod, default_container(pod)));
        let unanswered = match route {
            Route::Pod { address, .. } => match self.simulator.process_at(address.ip()) {
                Some(process) if is_real(&process.pod) => {
                    format!("{}, which was closed", describe_port(&process, address))
                }
                Some(process) if pods::listens(&self.cx, &process.pod, address.port()).await => {
                    return PodConnection::new(&self, process, address).serve(dial.accept()).await;
                }
                Some(process) => {
                    self.note_missed_server(format!("{}, which no model serves", describe_port(&process, address)));
                    return dial.refuse();
                }
                None => format!("port {} of a pod that was not running", address.port()),
            },
            Route::Node(node) => format!("port {port} of {node}"),
            Route::EmptyService(service) => format!("port {port} of Service {service}, which had no pod ready there"),
            Route::Outside => format!("{to}, outside the cluster"),
        };
        self.note_unanswered(unanswered);
        dial.refuse();
    }
}

fn describe_port(RunningPod { pod, .. }: &RunningPod, address: SocketAddr) -> String {
    format!("port {} of Pod {}/{}", address.port(), pod.namespace().unwrap_or_default(), pod.name_any())
}

/// A program's connection to a pod, on which a model answers HTTP.
struct PodConnection<'a> {
    network: &'a Network,
    process: RunningPod,
    address: SocketAddr,
    has_had_request: AtomicBool,
    /// A request is on its way, and so is not yet acknowledged.
    is_sending: AtomicBool,
}

impl<'a> PodConnection<'a> {
    fn new(network: &'a Network, process: RunningPod, address: SocketAddr) -> Self {
        Self { network, process, address, has_had_request: false.into(), is_sending: false.into() }
    }

    fn is_reachable(&self) -> bool {
        self.network.reaches(&End::Node(self.process.node.clone()))
    }

    fn is_running(&self) -> bool {
        self.network.simulator.process_at(self.address.ip()).is_some_and(|now| now.id == self.process.id)
    }

    async fn serve(&self, mut stream: Stream) {
        // By now the program has set its options.
        self.network.travel().await;
        let (keep_alive, recorder) = (stream.keep_alive(), &self.network.cx.recorder);
        let place = || describe_port(&self.process, self.address);
        let served = http1::Builder::new()
            .auto_date_header(false)
            .serve_connection(TokioIo::new(&mut stream), service_fn(|request| self.answer(request)));
        let mute = async {
            sleep(FIRST_REQUEST_WITHIN).await;
            if !self.has_had_request.load(Relaxed) {
                recorder.missed_server(format!("{}, where a model waited for an HTTP request", place()));
            }
            std::future::pending().await
        };
        let loss = tokio::select! {
            biased;
            loss = self.loss(keep_alive) => loss,
            served = served => {
                if served.is_err_and(|error| error.is_parse()) {
                    recorder.unmodelled(format!("connection to {}: models speak only plain HTTP/1", place()));
                }
                Ending::Closed
            }
            never = mute => never,
        };
        stream.end(loss);
    }

    async fn answer(&self, request: Request<Incoming>) -> Result<Response<Full<Bytes>>, BoxError> {
        let (cx, (head, body)) = (&self.network.cx, request.into_parts());
        self.has_had_request.store(true, Relaxed);
        let request = Request::from_parts(head, Limited::new(body, LARGEST_BODY).collect().await?.to_bytes());
        let (method, uri, address) = (request.method(), request.uri(), self.address);
        cx.recorder.request(|| format!("{method} http://{address}{uri} {}", request.body().escape_ascii()));
        self.is_sending.store(true, Relaxed);
        self.cross().await;
        self.is_sending.store(false, Relaxed);
        let response = pods::ask_model(cx, &self.process.pod, address.port(), &request).await;
        self.cross().await;
        Ok(match response {
            Some(response) => response.map(Full::new),
            None => Response::builder().status(StatusCode::NOT_IMPLEMENTED).body("no model answers this\n".into())?,
        })
    }

    async fn cross(&self) {
        self.network.travel().await;
        self.network.simulator.until(|| self.is_reachable() && self.is_running()).await;
    }

    async fn loss(&self, keep_alive: Option<Duration>) -> Ending {
        loop {
            self.network.simulator.until(|| !self.is_reachable() || !self.is_running()).await;
            if self.is_reachable() {
                return Ending::Closed;
            }
            let silent_since = Instant::now();
            while !self.is_reachable() {
                // Keep-alive probes are sent only while no data is outstanding.
                let limit = if self.is_sending.load(Relaxed) { Some(RETRANSMISSION_LIMIT) } else { keep_alive };
                if limit.is_some_and(|limit| silent_since.elapsed() >= limit) {
                    return Ending::TimedOut;
                }
                sleep(PROBE_INTERVAL).await;
            }
            if !self.is_running() {
                return Ending::Reset;
            }
        }
    }
}
