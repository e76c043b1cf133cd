//! One HTTP request from the operator to a pod.

use std::{net::SocketAddr, time::Duration};

use bytes::Bytes;
use http::{Request, Response, header::HOST};
use k8s_openapi::api::core::v1::{Endpoints, Pod, Service};
use kube::{Api, ResourceExt, api::ListParams};
use rand::seq::IndexedRandom;
use shakedown_core::{
    kubernetes::{PodUid, node_of},
    moment::Moment,
};
use shakedown_ports::{
    default_container,
    network::{Address, Caller, DIAL_TIMEOUT, End, NetworkError},
};
use shakedown_sim::Simulator;
use tokio::time::{sleep, timeout};

use crate::{
    pod_access::dial,
    runner::{RunContext, in_pod::http::exchange},
};

const ROUND_TRIP: Duration = Duration::from_millis(5);

type Answer = Result<Response<Bytes>, NetworkError>;

pub async fn http(cx: &RunContext, to: &Address, request: Request<Bytes>) -> Answer {
    let Ok(simulator) = cx.simulator() else { return real(cx, to, to, request).await };
    let is_real = |address: SocketAddr| {
        let found = cx.containers().zip(simulator.process_at(address.ip()));
        found.is_some_and(|(all, process)| all.is_real(&process.pod, default_container(&process.pod)))
    };
    sleep(ROUND_TRIP).await;
    match route(cx, &simulator, to).ok_or(NetworkError::Refused)? {
        target if is_real(target) => real(cx, to, &Address::Pod(target), request).await,
        target => simulated(cx, &simulator, target, &request).await,
    }
}

/// `named` is what the operator asked for, and `to` where that leads.
async fn real(cx: &RunContext, named: &Address, to: &Address, mut request: Request<Bytes>) -> Answer {
    if let Ok(host) = named.to_string().parse() {
        request.headers_mut().entry(HOST).or_insert(host);
    }
    let answer = async {
        let socket = dial(&cx.backend, Caller::Operator, to, 0).await?;
        exchange(socket, request).await.map_err(|_| NetworkError::Reset)
    };
    timeout(DIAL_TIMEOUT, answer).await.map_err(|_| NetworkError::TimedOut)?
}

async fn simulated(cx: &RunContext, simulator: &Simulator, target: SocketAddr, request: &Request<Bytes>) -> Answer {
    let address = target.ip().to_string();
    let has_address = |pod: &Pod| pod.status.as_ref().and_then(|status| status.pod_ip.as_ref()) == Some(&address);
    let mut pods = cx.namespaces().flat_map(|namespace| simulator.objects::<Pod>(namespace));
    let pod = match pods.find(|pod| has_address(pod)) {
        Some(pod) => pod,
        None => {
            let listed = Api::<Pod>::all(simulator.client()).list(&ListParams::default()).await;
            let all = listed.map_err(|_| NetworkError::Reset)?;
            all.into_iter().find(has_address).ok_or(NetworkError::Refused)?.into()
        }
    };
    let node = node_of(&pod).ok_or(NetworkError::Refused)?;
    if !super::connects(simulator, End::Operator, End::Node(node)).await {
        return Err(NetworkError::TimedOut);
    }
    if !simulator.running_pods().contains(&PodUid::of(&pod).0) {
        return Err(NetworkError::Refused);
    }
    ask_model(cx, &pod, target.port(), request).await.ok_or(NetworkError::Refused)
}

/// Whether some model serves that port of the running pod.
pub async fn listens(cx: &RunContext, pod: &Pod, port: u16) -> bool {
    for system in cx.systems_in(&pod.namespace().unwrap_or_default()) {
        if system.listens(&pod.name_any(), port).await {
            return true;
        }
    }
    super::stand_ins::listens(cx, pod, port)
}

/// If no model answers, the run is in doubt.
pub async fn ask_model(cx: &RunContext, pod: &Pod, port: u16, request: &Request<Bytes>) -> Option<Response<Bytes>> {
    for system in cx.systems_in(&pod.namespace().unwrap_or_default()) {
        if let Some(answer) = system.http(&pod.name_any(), port, request).await {
            return Some(answer);
        }
    }
    if let Some(answer) = super::stand_ins::http(cx, pod, port, request) {
        return Some(answer);
    }
    let (method, path, pod) = (request.method(), request.uri().path(), pod.name_any());
    cx.recorder.unmodelled(format!("{method} {path} to port {port} of {pod}: no model answers it"));
    None
}

fn route(cx: &RunContext, simulator: &Simulator, to: &Address) -> Option<SocketAddr> {
    let (namespace, name, port) = match to {
        Address::Pod(address) => return Some(*address),
        Address::Service { namespace, name, port } => (namespace, name, i32::from(*port)),
    };
    let service = simulator.object::<Service>(namespace, name)?;
    let wanted = &service.spec.as_ref()?.ports.as_ref()?.iter().find(|own| own.port == port)?.name;
    let endpoints = simulator.object::<Endpoints>(namespace, name)?;
    let ready = endpoints.subsets.iter().flatten().flat_map(|subset| {
        let port =
            subset.ports.iter().flatten().find(|own| own.name == *wanted).and_then(|own| own.port.try_into().ok());
        subset
            .addresses
            .iter()
            .flatten()
            .filter_map(move |address| Some(SocketAddr::new(address.ip.parse().ok()?, port?)))
    });
    ready.collect::<Vec<_>>().choose(&mut cx.seed.stream(&format!("route/{:?}", Moment::now()))).copied()
}
