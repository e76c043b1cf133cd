//! `pods/log` in the simulator. A log is what a real container has printed or a stand-in gives, and `follow` adds nothing.

use std::sync::Arc;

use http::{Method, Request, Response, StatusCode};
use k8s_openapi::api::core::v1::{ContainerStatus, Pod};
use kube::{ResourceExt, client::Body};
use shakedown_core::kubernetes::node_of;
use shakedown_ports::{default_container, network::End};

use super::{reaches_kubelet, stand_ins};
use crate::{
    api_proxy::refusal,
    runner::{RunContext, query::Query},
};

/// A call for a log that there is.
pub struct LogCall {
    pod: Arc<Pod>,
    text: String,
}

fn has_never_run(container: &ContainerStatus) -> bool {
    container.last_state.is_none() && container.state.as_ref().is_none_or(|state| state.waiting.is_some())
}

impl LogCall {
    pub fn of<B>(cx: &RunContext, request: &Request<B>) -> Option<Self> {
        let path = request.uri().path().strip_suffix("/log").filter(|_| request.method() == Method::GET)?;
        let (namespace, name) = path.strip_prefix("/api/v1/namespaces/")?.split_once("/pods/")?;
        let pod = cx.simulator().ok()?.object::<Pod>(namespace, name)?;
        let container = Query::of(request.uri()).first("container").filter(|given| !given.is_empty());
        let name = container.as_deref().or(default_container(&pod));
        if let Some(real) = cx.containers().filter(|all| all.is_real(&pod, name)) {
            return Some(Self { text: real.log(&pod, name?, Query::of(request.uri()).flag("previous")), pod });
        }
        Some(Self { text: stand_ins::logs(cx, &pod, container.as_deref())?, pod })
    }

    pub async fn answer(self, cx: &RunContext, query: Query<'_>) -> Response<Body> {
        let (Ok(simulator), Some(node)) = (cx.simulator(), node_of(&self.pod)) else {
            return Response::new(Body::empty());
        };
        if !reaches_kubelet(cx, &simulator, End::Node(node)).await {
            return refusal(StatusCode::INTERNAL_SERVER_ERROR, "the pod's kubelet cannot be reached: i/o timeout");
        }
        let (name, status) = (self.pod.name_any(), self.pod.status.clone().unwrap_or_default());
        let statuses: Vec<_> =
            status.container_statuses.into_iter().chain(status.init_container_statuses).flatten().collect();
        let asked = query.first("container").filter(|given| !given.is_empty());
        let container =
            statuses.iter().find(|own| asked.as_deref().or(default_container(&self.pod)) == Some(&own.name));
        let trouble = match (container, &asked) {
            (None, Some(asked)) if !statuses.is_empty() => {
                Some(format!("container {asked} is not valid for pod {name}"))
            }
            _ if container.is_none_or(has_never_run) => Some(format!("container in pod {name:?} is waiting to start")),
            (Some(own), _) if query.flag("previous") && own.restart_count == 0 => {
                Some(format!("previous terminated container {:?} in pod {name:?} not found", own.name))
            }
            _ => None,
        };
        if let Some(trouble) = trouble {
            return refusal(StatusCode::BAD_REQUEST, &trouble);
        }
        let limit = |key| query.first(key).and_then(|count| count.parse().ok()).unwrap_or(usize::MAX);
        let lines: Vec<_> = self.text.split_inclusive('\n').collect();
        let mut body = lines[lines.len().saturating_sub(limit("tailLines"))..].concat().into_bytes();
        body.truncate(limit("limitBytes"));
        Response::new(body.into())
    }
}
