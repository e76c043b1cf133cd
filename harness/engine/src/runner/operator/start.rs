//! One start of the operator.

use std::{future::ready, pin::Pin, sync::Arc, time::Duration};

use async_trait::async_trait;
use bytes::Bytes;
use http::{Request, Response};
use shakedown_core::{kubernetes::eventually, scenario::Account};
use shakedown_ports::{
    Surroundings,
    network::{Address, DIAL_TIMEOUT, End, NetworkError},
};
use tokio_util::sync::CancellationToken;

use super::replica::Replica;
use crate::runner::{RunContext, pods};

/// A pod's usual grace period.
pub(super) const GRACE: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub struct Start {
    pub cx: Arc<RunContext>,
    /// Counted from 1.
    pub number: u64,
    /// Cancelled when it is over.
    pub life: CancellationToken,
    /// Cancelled when it is asked to end.
    pub shutdown: CancellationToken,
    /// It may have spawned tasks, which nobody else can drop or freeze. They are stopped at their next call.
    pub is_gated: bool,
    /// Whose rights it has. With none, it may do anything.
    pub account: Option<Account>,
    /// Where it runs, if that is in a pod.
    pub replica: Option<Arc<Replica>>,
}

impl Start {
    /// For what runs as an administrator, outside the cluster.
    pub fn new(cx: &Arc<RunContext>, number: u64, life: CancellationToken, shutdown: CancellationToken) -> Self {
        Self { cx: cx.clone(), number, life, shutdown, is_gated: false, account: None, replica: None }
    }

    /// A cut drops packets, so there is one if that heals in time.
    pub async fn has_way_to_api(&self) -> bool {
        let ends = || self.replica.iter().map(|replica| End::Node(replica.node.clone())).chain([End::Operator]);
        let is_open = || ready(Ok(ends().all(|end| self.cx.active_faults().cuts.allow(&end, &End::Api))));
        eventually(DIAL_TIMEOUT, is_open).await.unwrap_or_default()
    }

    /// What tells its calls on the timeline from those of other copies.
    pub fn signature(&self) -> String {
        let among_others = self.replica.as_ref().filter(|_| self.cx.operator.replicas.lock().len() > 1);
        among_others.map(|replica| format!(", by {}", replica.name())).unwrap_or_default()
    }

    /// Holds its caller while the operator is paused, and for ever once this start is over.
    pub async fn gate(&self) {
        if self.is_gated {
            match &self.replica {
                Some(replica) => replica.awake().await,
                None => self.cx.operator.awake().await,
            }
            if self.life.is_cancelled() {
                std::future::pending().await
            }
        }
    }
}

#[async_trait]
impl Surroundings for Start {
    fn shutdown(&self) -> Pin<Box<dyn Future<Output = ()> + Send + Sync>> {
        if !self.life.is_cancelled() && self.replica.is_none() {
            self.cx.operator.state.lock().listens_for_shutdown = true;
        }
        Box::pin(self.shutdown.clone().cancelled_owned())
    }

    async fn http(&self, to: &Address, request: Request<Bytes>) -> Result<Response<Bytes>, NetworkError> {
        self.gate().await;
        let (method, uri) = (request.method(), request.uri());
        self.cx.recorder.request(|| format!("{method} http://{to}{uri} {}", request.body().escape_ascii()));
        let answer = pods::http(&self.cx, to, request).await;
        self.gate().await;
        answer
    }
}
