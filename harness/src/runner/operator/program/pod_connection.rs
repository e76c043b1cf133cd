//! A program's connection to a pod, on which a model answers HTTP.

use std::{
    net::SocketAddr,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    time::Duration,
};

use bytes::Bytes;
use http::{Request, Response, StatusCode};
use http_body_util::{BodyExt, Full, Limited};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use kube::ResourceExt;
use shakedown_ports::network::End;
use shakedown_sandbox::Stream;
use shakedown_sim::RunningPod;
use tokio::time::{Instant, sleep};
use tower::BoxError;

use super::network::Network;
use crate::runner::pods;

/// How long Linux goes on sending data that nobody acknowledges.
const RETRANSMISSION_LIMIT: Duration = Duration::from_secs(925);
const PROBE_INTERVAL: Duration = Duration::from_secs(1);
/// A client that has sent nothing by now is probably waiting for the greeting of some other protocol.
const FIRST_REQUEST_WITHIN: Duration = Duration::from_secs(3);
const LARGEST_BODY: usize = 16 << 20;

pub fn describe_port(RunningPod { pod, .. }: &RunningPod, address: SocketAddr) -> String {
    format!("port {} of Pod {}/{}", address.port(), pod.namespace().unwrap_or_default(), pod.name_any())
}

/// How the program learns that the other end has gone.
enum Loss {
    Closed,
    Reset,
    TimedOut,
}

pub struct PodConnection<'a> {
    network: &'a Network,
    process: RunningPod,
    address: SocketAddr,
    has_had_request: AtomicBool,
    /// A request is on its way, and so is not yet acknowledged.
    is_sending: AtomicBool,
}

impl<'a> PodConnection<'a> {
    pub fn new(network: &'a Network, process: RunningPod, address: SocketAddr) -> Self {
        Self { network, process, address, has_had_request: false.into(), is_sending: false.into() }
    }

    fn is_reachable(&self) -> bool {
        self.network.reaches(&End::Node(self.process.node.clone()))
    }

    fn is_running(&self) -> bool {
        self.network.simulator.process_at(self.address.ip()).is_some_and(|now| now.id == self.process.id)
    }

    pub async fn serve(&self, mut stream: Stream) {
        // By now the program has set its options.
        self.network.travel().await;
        let (keep_alive, recorder) = (stream.keep_alive(), &self.network.stage.recorder);
        let place = || describe_port(&self.process, self.address);
        let served = http1::Builder::new()
            .auto_date_header(false)
            .serve_connection(TokioIo::new(&mut stream), service_fn(|request| self.answer(request)));
        let mute = async {
            sleep(FIRST_REQUEST_WITHIN).await;
            if !self.has_had_request.load(Relaxed) {
                recorder.unanswered(format!("{}, where a model waited for an HTTP request", place()));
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
                Loss::Closed
            }
            never = mute => never,
        };
        match loss {
            Loss::Closed => drop(stream),
            Loss::Reset => stream.reset(),
            Loss::TimedOut => stream.time_out(),
        }
    }

    async fn answer(&self, request: Request<Incoming>) -> Result<Response<Full<Bytes>>, BoxError> {
        let (stage, (head, body)) = (&self.network.stage, request.into_parts());
        self.has_had_request.store(true, Relaxed);
        let request = Request::from_parts(head, Limited::new(body, LARGEST_BODY).collect().await?.to_bytes());
        let (method, uri, address) = (request.method(), request.uri(), self.address);
        stage.recorder.request(|| format!("{method} http://{address}{uri} {}", request.body().escape_ascii()));
        self.is_sending.store(true, Relaxed);
        self.cross().await;
        self.is_sending.store(false, Relaxed);
        let response = pods::ask_model(stage, &self.process.pod, address.port(), &request).await;
        self.cross().await;
        Ok(match response {
            Some(response) => response.map(Full::new),
            None => Response::builder().status(StatusCode::NOT_IMPLEMENTED).body("no model answers this\n".into())?,
        })
    }

    async fn cross(&self) {
        self.network.travel().await;
        self.network.until(|| self.is_reachable() && self.is_running()).await;
    }

    async fn loss(&self, keep_alive: Option<Duration>) -> Loss {
        loop {
            self.network.until(|| !self.is_reachable() || !self.is_running()).await;
            if self.is_reachable() {
                return Loss::Closed;
            }
            let silent_since = Instant::now();
            while !self.is_reachable() {
                // Keep-alive probes are sent only while no data is outstanding.
                let limit = if self.is_sending.load(Relaxed) { Some(RETRANSMISSION_LIMIT) } else { keep_alive };
                if limit.is_some_and(|limit| silent_since.elapsed() >= limit) {
                    return Loss::TimedOut;
                }
                sleep(PROBE_INTERVAL).await;
            }
            if !self.is_running() {
                return Loss::Reset;
            }
        }
    }
}
