//! `pods/exec` in the simulator, over WebSocket and SPDY/3.1.
//!
//! A model answers a command at one instant, with all its output. There is no terminal.

mod command;
mod error;
mod handshake;
mod spdy;
mod streams;
mod websocket;

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use command::Command;
use error::ExecError;
use handshake::{Handshake, Transport};
use http::{Request, Response, Uri, request::Parts};
use kube::client::Body;
use shakedown_core::system::Output;
use shakedown_ports::network::{End, NetworkError};
use shakedown_sim::Simulator;
use streams::Streams;
use tokio::{io::DuplexStream, sync::mpsc, time::sleep};
use tower::BoxError;

use super::connects;
use crate::{
    api_proxy::refusal,
    runner::{RunContext, query::Query},
};

const ROUND_TRIP: Duration = Duration::from_millis(20);
/// How long a kubelet waits for a SPDY client to open its streams.
const STREAM_CREATION_TIMEOUT: Duration = Duration::from_secs(30);

/// The namespace and the name of the pod, if the call runs a command in one.
pub fn is_exec(uri: &Uri) -> Option<(&str, &str)> {
    let path = uri.path().strip_suffix("/exec")?.strip_prefix("/api/v1/namespaces/")?;
    path.split_once("/pods/")
}

/// Whether that command would be run in a real container.
pub fn is_real_exec(cx: &Arc<RunContext>, uri: &Uri) -> bool {
    cx.simulator()
        .is_ok_and(|simulator| Command::new(cx.clone(), &simulator, false, uri).is_ok_and(|one| one.is_real()))
}

/// Any caller but the operator always reaches the API server.
pub async fn exec<B>(
    cx: &Arc<RunContext>,
    simulator: &Simulator,
    is_from_operator: bool,
    request: Request<B>,
) -> Result<Response<Body>, BoxError> {
    let (head, _) = request.into_parts();
    if !cx.is_frozen() {
        sleep(ROUND_TRIP).await;
    }
    if is_from_operator && !connects(simulator, End::Operator, End::Api).await {
        return Err(NetworkError::TimedOut.into());
    }
    let (handshake, session) = match Session::start(cx, simulator, is_from_operator, &head).await {
        Ok(started) => started,
        Err(error) => return Ok(refusal(error.status(), &error.to_string())),
    };
    let transport = handshake.transport;
    let (response, connection) = handshake.switch().await?;
    tokio::spawn(session.serve(transport, connection));
    Ok(response)
}

struct Session {
    command: Command,
    streams: Streams,
    /// `None` while the command waits for its standard input.
    output: Option<Output>,
}

impl Session {
    /// A command that needs no input is run here, while the call can still be refused for want of a model.
    async fn start(
        cx: &Arc<RunContext>,
        simulator: &Simulator,
        is_from_operator: bool,
        head: &Parts,
    ) -> Result<(Handshake, Self), ExecError> {
        let command = Command::new(cx.clone(), simulator, is_from_operator, &head.uri)?;
        let handshake = Handshake::negotiate(&head.headers)?;
        let streams = Streams::asked_for(Query::of(&head.uri))?;
        command.reach(simulator).await?;
        let waits = streams.stdin && command.wants_stdin(&[]).await;
        let output = if waits { None } else { Some(command.run(&[]).await?) };
        Ok((handshake, Self { command, streams, output }))
    }

    async fn serve(self, transport: Transport, connection: DuplexStream) {
        let Self { command, streams, output } = self;
        let (stdin, input) = mpsc::channel::<Bytes>(1);
        let frames = async {
            let ending = match output {
                Some(output) => {
                    // The transport goes on reading, and throws away what nobody takes.
                    drop(input);
                    Ok(output)
                }
                None => command.run_on(input).await,
            };
            streams.frames(ending)
        };
        match transport {
            Transport::WebSocket => websocket::serve(connection, streams, command.cx.is_frozen(), stdin, frames).await,
            Transport::Spdy => {
                // Any other caller keeps the wall clock, which simulated time may outrun by far.
                let limit = command.is_from_operator.then_some(STREAM_CREATION_TIMEOUT);
                if let Err(error) = spdy::serve(connection, streams, limit, stdin, frames).await {
                    // A kubelet would not have run the command, but the model may have.
                    command.note_unmodelled(&error);
                }
            }
        }
    }
}
