//! One start of the operator, and the environment that each of its parts is handed.

use std::{pin::Pin, sync::Arc};

use async_trait::async_trait;
use bytes::Bytes;
use http::{Request, Response};
use shakedown_ports::{
    Environment, Surroundings,
    network::{Address, NetworkError},
};
use tokio_util::sync::CancellationToken;

use super::{journal::Notes, tap};
use crate::runner::{Stage, pods};

#[derive(Clone)]
pub struct Start {
    pub stage: Arc<Stage>,
    /// Counted from 1.
    pub number: u64,
    /// Cancelled when it is over.
    pub life: CancellationToken,
    /// Cancelled when it is asked to end.
    pub shutdown: CancellationToken,
    /// It may have spawned tasks, which nobody else can drop or freeze. They are stopped at their next call.
    pub is_gated: bool,
}

impl Start {
    /// `stream` names its randomness, and `prefix` leads its lines in the timeline.
    pub fn environment(&self, path: kube::Client, stream: &str, prefix: String) -> Environment {
        let stage = &self.stage;
        Environment {
            client: tap::client(self.clone(), path),
            clock: stage.backend.clock(),
            seed: stage.seed.child(&format!("operator/{stream}")),
            journal: Arc::new(Notes::new(stage.recorder.clone(), prefix)),
            surroundings: Arc::new(self.clone()),
        }
    }

    /// A user's operator is handed the same environment as a built-in routine.
    pub fn guest_environment(&self) -> Environment {
        self.environment(self.stage.backend.operator_path(), &self.number.to_string(), String::new())
    }

    /// Holds its caller while the operator is paused, and for ever once this start is over.
    pub async fn gate(&self) {
        if self.is_gated {
            self.stage.operator.awake().await;
            if self.life.is_cancelled() {
                std::future::pending().await
            }
        }
    }
}

#[async_trait]
impl Surroundings for Start {
    fn shutdown(&self) -> Pin<Box<dyn Future<Output = ()> + Send + Sync>> {
        if !self.life.is_cancelled() {
            self.stage.operator.heed_shutdown();
        }
        Box::pin(self.shutdown.clone().cancelled_owned())
    }

    async fn http(&self, to: &Address, request: Request<Bytes>) -> Result<Response<Bytes>, NetworkError> {
        self.gate().await;
        self.stage
            .recorder
            .request(|| format!("{} http://{to}{} {}", request.method(), request.uri(), request.body().escape_ascii()));
        let answer = pods::http(&self.stage, to, request).await;
        self.gate().await;
        answer
    }
}
