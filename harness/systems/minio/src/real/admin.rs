//! MinIO's administration calls: the state of its drives, and healing.

use std::{collections::BTreeMap, time::Duration};

use bytes::Bytes;
use http::{Method, header::CONTENT_LENGTH};
use percent_encoding::utf8_percent_encode;
use serde::{Deserialize, de::DeserializeOwned};
use shakedown_minio_controller::port::{DriveState, Placement, Result};
use shakedown_s3::{RESERVED, request};

use super::wire::{SignedConnection, protocol};

const POLL_INTERVAL: Duration = Duration::from_millis(300);

#[derive(Deserialize)]
struct StorageInfo {
    #[serde(rename = "Disks")]
    drives: Vec<Drive>,
}

#[derive(Deserialize)]
struct Drive {
    #[serde(default)]
    endpoint: String,
    #[serde(default)]
    state: String,
    #[serde(default)]
    healing: bool,
}

#[derive(Deserialize)]
struct HealStart {
    #[serde(rename = "clientToken")]
    token: String,
}

/// Each answer holds only the items since the last.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct HealStatus {
    summary: String,
    #[serde(default)]
    detail: String,
    items: Option<Vec<HealItem>>,
}

#[derive(Deserialize)]
struct HealItem {
    #[serde(rename = "type")]
    kind: String,
    bucket: String,
    object: String,
    after: HealedDrives,
}

#[derive(Deserialize)]
struct HealedDrives {
    drives: Option<Vec<Drive>>,
}

impl Drive {
    /// The number in `http://ha-minio-3.…`. A single server's drive is a bare path.
    fn slot(&self) -> Option<usize> {
        let Some(url) = self.endpoint.strip_prefix("http://") else {
            return self.endpoint.starts_with('/').then_some(0);
        };
        url.split('.').next()?.rsplit_once('-')?.1.parse().ok()
    }
}

async fn ask<T: DeserializeOwned>(
    wire: &mut SignedConnection,
    method: Method,
    path: &str,
    body: &'static str,
) -> Result<T> {
    let head = request(method, &format!("/minio/admin/v3/{path}")).header(CONTENT_LENGTH, body.len());
    serde_json::from_slice(wire.call(head, Bytes::from(body)).await?.body()).map_err(protocol)
}

pub async fn drives(wire: &mut SignedConnection) -> Result<Vec<DriveState>> {
    let info: StorageInfo = ask(wire, Method::GET, "storageinfo", "").await?;
    let by_slot: BTreeMap<_, _> = info.drives.iter().filter_map(|drive| Some((drive.slot()?, drive))).collect();
    let state = |slot| match by_slot.get(&slot).filter(|drive| drive.state == "ok") {
        Some(drive) if drive.healing => DriveState::Healing,
        Some(_) => DriveState::Online,
        None => DriveState::Offline,
    };
    Ok((0..info.drives.len()).map(state).collect())
}

pub async fn heal(wire: &mut SignedConnection) -> Result<Vec<Placement>> {
    let start: HealStart =
        ask(wire, Method::POST, "heal/?forceStart=true", r#"{"recursive":true,"scanMode":1}"#).await?;
    let poll = format!("heal/?clientToken={}", utf8_percent_encode(&start.token, RESERVED));
    let mut placements = Vec::new();
    loop {
        let status: HealStatus = ask(wire, Method::POST, &poll, "").await?;
        placements.extend(status.items.into_iter().flatten().filter_map(placement));
        match status.summary.as_str() {
            "finished" => return Ok(placements),
            "stopped" => return Err(protocol(format!("healing stopped: {}", status.detail))),
            _ => tokio::time::sleep(POLL_INTERVAL).await,
        }
    }
}

fn placement(item: HealItem) -> Option<Placement> {
    let drives = item.after.drives.filter(|_| item.kind == "object" && item.bucket != ".minio.sys")?;
    let holders = drives.iter().filter(|drive| drive.state == "ok").filter_map(Drive::slot);
    Some(Placement { object: format!("{}/{}", item.bucket, item.object), drives: holders.collect() })
}
