//! Brings the system to the point where a run can begin.

use std::time::Duration;

use k8s_openapi::api::{
    apps::v1::{Deployment, StatefulSet},
    core::v1::{PersistentVolumeClaim, Pod, Secret, Service},
};
use shakedown_core::{
    error::Result,
    kubernetes::{create, wait_for},
    state::{ActiveFaults, Depth},
};
use shakedown_minio_controller::port::{self as minio, Connection, DriveState};
use shakedown_ports::network::{Address, Caller};

use crate::{BUCKET, MinioSystem, NEW, OLD, OLD_PVC, SERVERS, config::Start, manifests};

const PATIENCE: Duration = Duration::from_secs(300);

impl MinioSystem {
    pub(super) async fn create_objects(&self) -> Result<()> {
        let image = self.servers.image(self.config.release);
        let (serving, replicas) = match self.config.start {
            Start::Single => (OLD, 0),
            Start::Distributed => (NEW, SERVERS),
        };
        create(&self.objects.api::<Secret>(), manifests::secret()).await?;
        for service in [manifests::service(OLD, serving), manifests::service(NEW, NEW), manifests::peer_service()] {
            create(&self.objects.api::<Service>(), service).await?;
        }
        if self.config.start == Start::Single {
            create(&self.objects.api::<PersistentVolumeClaim>(), manifests::pvc(OLD_PVC)).await?;
            create(&self.objects.api::<Deployment>(), manifests::deployment(&image)).await?;
        }
        create(&self.objects.api::<StatefulSet>(), manifests::stateful_set(&self.name, &image, replicas)).await?;
        Ok(())
    }

    pub(super) async fn wait_until_serving(&self) -> Result<()> {
        let is_up = || async { Ok(self.survey(ActiveFaults::default(), Depth::Shallow).await?.is_serving_in_full()) };
        wait_for(&format!("the pods of {} to be ready", self.name), PATIENCE, is_up).await?;
        if let Some(pod) = self.objects.all::<Pod>().await?.first() {
            self.servers.vet(pod, self.config.release).await?;
        }
        let takes_writes = || async { Ok(self.prepare_bucket().await.unwrap_or(false)) };
        wait_for(&format!("{} to take writes", self.name), PATIENCE, takes_writes).await
    }

    /// Waits for every drive, or the records stored beforehand would start short of shards.
    async fn prepare_bucket(&self) -> minio::Result<bool> {
        let mut server = self.log_in().await?;
        if server.drives().await?.iter().any(|drive| *drive != DriveState::Online) {
            return Ok(false);
        }
        server.ensure_bucket(BUCKET).await.map(|()| true)
    }

    pub(super) async fn log_in(&self) -> minio::Result<Box<dyn Connection>> {
        let service = Address::Service { namespace: self.name.to_string(), name: OLD.into(), port: 80 };
        self.servers.port(Caller::Client).connect(&service, Some(&manifests::credentials())).await
    }
}
