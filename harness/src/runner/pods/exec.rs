//! `pods/exec` in the simulator.

use std::time::Duration;

use http::{Request, Response, StatusCode, Uri, header::UPGRADE, request::Parts};
use k8s_openapi::api::core::v1::Pod;
use kube::client::Body;
use serde_json::json;
use shakedown_ports::network::{End, NetworkError};
use shakedown_sim::Simulator;
use tower::BoxError;

use super::{connects, websocket};
use crate::{
    extension::Output,
    kubernetes::{PodUid, node_of, refusal},
    runner::Stage,
};

const ROUND_TRIP: Duration = Duration::from_millis(20);

/// The namespace and the name of the pod, if the call runs a command in one.
pub fn is_exec(uri: &Uri) -> Option<(&str, &str)> {
    let path = uri.path().strip_suffix("/exec")?.strip_prefix("/api/v1/namespaces/")?;
    path.split_once("/pods/")
}

/// `caller` is `None` for a visitor, who always reaches the API server.
pub async fn exec<B>(
    stage: &Stage,
    simulator: &Simulator,
    caller: Option<End>,
    request: Request<B>,
) -> Result<Response<Body>, BoxError> {
    let (head, _) = request.into_parts();
    tokio::time::sleep(ROUND_TRIP).await;
    if let Some(caller) = caller
        && !connects(simulator, caller, End::Api).await
    {
        return Err(NetworkError::TimedOut.into());
    }
    match run(stage, simulator, &head).await {
        Ok(output) => websocket::send(&head, frames(&head, output)).await,
        Err((status, message)) => Ok(refusal(status, &message)),
    }
}

fn values<'a>(head: &'a Parts, key: &'a str) -> impl Iterator<Item = String> {
    let query = form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes());
    query.filter(move |(name, _)| name == key).map(|(_, value)| value.into_owned())
}

fn wants(head: &Parts, stream: &str) -> bool {
    values(head, stream).any(|value| value == "true" || value == "1")
}

async fn run(stage: &Stage, simulator: &Simulator, head: &Parts) -> Result<Output, (StatusCode, String)> {
    let (namespace, name) = is_exec(&head.uri).unwrap_or_default();
    let unmodelled = |what: &str| (StatusCode::NOT_IMPLEMENTED, format!("the simulator does not model {what}"));
    let failed = |message: &str| Err((StatusCode::INTERNAL_SERVER_ERROR, message.into()));
    let pod = simulator.object::<Pod>(namespace, name);
    let pod = pod.ok_or_else(|| (StatusCode::NOT_FOUND, format!("pods {name:?} not found")))?;
    let node =
        node_of(&pod).ok_or_else(|| (StatusCode::BAD_REQUEST, format!("pod {name} does not have a host assigned")))?;
    if !head.headers.get(UPGRADE).is_some_and(|protocol| protocol.as_bytes().eq_ignore_ascii_case(b"websocket")) {
        return Err(unmodelled("exec, but for the commands that a model answers over a WebSocket"));
    }
    if wants(head, "stdin") || wants(head, "tty") {
        return Err(unmodelled("exec with standard input or a terminal"));
    }
    if !connects(simulator, End::Api, End::Node(node)).await {
        return failed("error dialing backend: i/o timeout");
    }
    if !simulator.running_pods().contains(&PodUid::of(&pod).0) {
        return failed("unable to upgrade connection: container not found");
    }
    let command: Vec<_> = values(head, "command").collect();
    for system in stage.systems_in(namespace) {
        if let Some(output) = system.exec(name, &command).await {
            return Ok(output);
        }
    }
    Err(unmodelled(&format!("the command {:?}, which no model answers", command.join(" "))))
}

/// Each begins with the number of its stream. The third tells how the command ended.
fn frames(head: &Parts, Output { code, stdout, stderr }: Output) -> Vec<Vec<u8>> {
    let status = match code {
        0 => json!({"metadata": {}, "status": "Success"}),
        _ => json!({
            "metadata": {},
            "status": "Failure",
            "reason": "NonZeroExitCode",
            "message": format!("command terminated with non-zero exit code: {code}"),
            "details": {"causes": [{"reason": "ExitCode", "message": code.to_string()}]},
        }),
    };
    let streams =
        [(1, wants(head, "stdout"), stdout), (2, wants(head, "stderr"), stderr), (3, true, status.to_string())];
    let sent = streams.into_iter().filter(|(_, is_wanted, text)| *is_wanted && !text.is_empty());
    sent.map(|(number, _, text)| [&[number], text.as_bytes()].concat()).collect()
}
