//! Calls with headers of a test's own choosing.

use serde_json::Value;

use crate::support::*;

impl Cluster {
    pub async fn read_as(&self, path: &str, accept: &str) -> kube::Result<Value> {
        self.client.request(http::Request::get(path).header("accept", accept).body(Vec::new()).unwrap()).await
    }

    /// The events of a watch that ends by itself.
    pub async fn events_as(&self, path: &str, accept: &str) -> Vec<Value> {
        let request = http::Request::get(path).header("accept", accept).body(Vec::new()).unwrap();
        let lines = self.client.request_text(request).await.unwrap();
        lines.lines().map(|line| line.parse().unwrap()).collect()
    }

    pub async fn send(&self, method: &str, path: &str, media_type: &str, body: Vec<u8>) -> kube::Result<Value> {
        let request = http::Request::builder().method(method).uri(path).header("content-type", media_type);
        self.client.request(request.body(body).unwrap()).await
    }
}
