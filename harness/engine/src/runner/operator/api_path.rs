//! The way from the interceptor to the API server.

use bytes::Bytes;
use http::{Request, Response};
use http_body_util::BodyExt;
use kube::{Client, client::Body};
use shakedown_ports::{NodeName, network::End};
use shakedown_sim::ApiService;
use tower::BoxError;

use crate::runner::RunContext;

pub struct ApiPath {
    client: Client,
    /// The operator has a client of its own, and a second would cost as much again.
    direct: Option<ApiService>,
}

impl From<Client> for ApiPath {
    fn from(client: Client) -> Self {
        Self { client, direct: None }
    }
}

impl ApiPath {
    /// `node` is where it runs, if that is in a pod.
    pub fn of_operator(cx: &RunContext, node: Option<NodeName>) -> Self {
        let Ok(simulator) = cx.simulator() else { return cx.backend.operator_path().into() };
        let service = node.into_iter().fold(simulator.api_from(End::Operator), ApiService::on);
        Self { client: Client::new(service.clone(), "default"), direct: Some(service) }
    }

    /// For a call whose answer comes in one piece.
    pub async fn send(&self, request: Request<Bytes>) -> Result<Response<Body>, BoxError> {
        let Some(direct) = &self.direct else { return self.stream(request).await };
        let (head, body) = direct.serve(request).await?.into_parts();
        Ok(Response::from_parts(head, body.collect().await?.to_bytes().into()))
    }

    /// Hands the answer on as it comes, as a watch needs.
    pub async fn stream(&self, request: Request<Bytes>) -> Result<Response<Body>, BoxError> {
        Ok(Box::pin(self.client.send(request.map(Body::from))).await?)
    }
}
