//! A real container's way to the API server.

use std::sync::Arc;

use http::{Request, StatusCode};
use kube::{Client, ResourceExt, client::Body};
use shakedown_core::scenario::Account;
use shakedown_ports::network::End;
use shakedown_sim::{RunningPod, Simulator};
use tower::{BoxError, service_fn};

use crate::runner::{RunContext, operator::IMPERSONATE_USER};

/// Its calls come from its node, and as its pod's service account.
pub fn client_of(cx: &Arc<RunContext>, simulator: &Simulator, place: &RunningPod) -> Client {
    let onward = Client::new(simulator.api_from(End::Node(place.node.clone())), "default");
    let (recorder, user, pod) = (cx.recorder.clone(), Account::of(&place.pod).user(), place.pod.name_any());
    let send = move |mut request: Request<Body>| {
        let (onward, recorder, user) = (onward.clone(), recorder.clone(), user.parse());
        let doubt = format!("the simulator does not model {pod}'s call {} {}", request.method(), request.uri().path());
        async move {
            request.headers_mut().insert(IMPERSONATE_USER, user?);
            let response = onward.send(request).await?;
            if response.status() == StatusCode::NOT_IMPLEMENTED {
                recorder.with(|history| history.sandbox_gaps.insert(doubt));
            }
            Ok::<_, BoxError>(response)
        }
    };
    Client::new(service_fn(send), "default")
}
