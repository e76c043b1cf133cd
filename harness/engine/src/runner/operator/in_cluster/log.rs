//! Puts the log of the operator's container on the timeline, when its kubelet can be reached.

use std::{convert::Infallible, pin::pin, sync::Arc, time::Duration};

use futures::{AsyncBufReadExt, StreamExt};
use k8s_openapi::api::core::v1::Pod;
use kube::{ResourceExt, api::LogParams};
use tokio::{sync::watch, time::sleep};

use super::runs::during_each;
use crate::runner::{RunContext, operator::program::Log};

const RETRY: Duration = Duration::from_secs(2);

pub async fn follow(cx: &RunContext, container: &str, pod: watch::Receiver<Arc<Pod>>) -> Infallible {
    let (pods, name) = (cx.pods_beside(&pod.borrow()), pod.borrow().name_any());
    let options = LogParams { container: Some(container.into()), follow: true, timestamps: true, ..Default::default() };
    // A kubelet's times are of one length, and so compare as text.
    let (mut log, mut latest) = (Log::new(cx.recorder.clone(), format!("{name}: ")), String::new());
    during_each(pod, container, async || {
        loop {
            if let Ok(stream) = pods.log_stream(&name, &options).await {
                let (mut lines, known) = (pin!(stream.lines()), latest.clone());
                while let Some(Ok(line)) = lines.next().await {
                    let Some((time, text)) = line.split_once(' ').filter(|(time, _)| **time > *known) else { continue };
                    log.add(format!("{text}\n").as_bytes());
                    latest = latest.clone().max(time.into());
                }
            }
            sleep(RETRY).await;
        }
    })
    .await
}
