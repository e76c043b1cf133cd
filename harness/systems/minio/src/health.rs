//! The model's health checks over HTTP, for a user's operator.

use bytes::Bytes;
use http::{Request, Response};
use k8s_openapi::api::core::v1::Pod;
use shakedown_minio_controller::port::{Connection, HealthCheck};
use shakedown_ports::network::{Address, Caller};

use crate::MinioSystem;

impl MinioSystem {
    pub(crate) async fn dial(&self, pod: &str, port: u16) -> Option<Box<dyn Connection>> {
        let address = self.objects.api::<Pod>().get(pod).await.ok()?.status?.pod_ip?.parse().ok()?;
        let to = Address::Pod(std::net::SocketAddr::new(address, port));
        self.servers.port(Caller::Operator).connect(&to, None).await.ok()
    }

    /// `None` for any other request.
    pub(crate) async fn answer_health_check(
        &self,
        pod: &str,
        port: u16,
        request: &Request<Bytes>,
    ) -> Option<Response<Bytes>> {
        let check = match (request.uri().path(), request.uri().query()) {
            ("/minio/health/cluster", None) => HealthCheck::Cluster,
            ("/minio/health/cluster", Some("maintenance=true")) => HealthCheck::Maintenance,
            _ => return None,
        };
        // A server may stop between the operator's dial and its request.
        let status = async { self.dial(pod, port).await?.health(check).await.ok() }.await.unwrap_or(503);
        Response::builder().status(status).body(Bytes::new()).ok()
    }
}
