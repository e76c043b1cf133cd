//! Plays the scenario's `pods`. A model's answer comes first.

use std::{collections::BTreeSet, pin::pin, time::Duration};

use bytes::Bytes;
use futures::TryStreamExt;
use http::{Request, Response};
use k8s_openapi::api::core::v1::Pod;
use kube::{
    Api, ResourceExt,
    api::{Patch, PatchParams},
    runtime::watcher::Config,
};
use serde_json::json;
use shakedown_core::{error::Result, kubernetes::PodUid, scenario::PodStandIn, system::Output};
use shakedown_ports::network::{End, Link};
use shakedown_sim::RunningPod;
use tokio::time::sleep;

use crate::runner::{RunContext, watch::versions};

/// After a write that the API server refused, or a webhook.
const RETRY: Duration = Duration::from_secs(5);

fn of<'a>(cx: &'a RunContext, pod: &'a Pod) -> impl Iterator<Item = &'a PodStandIn> {
    cx.stand_ins.iter().filter(|stand_in| stand_in.is_for(pod))
}

fn of_container<'a>(cx: &'a RunContext, pod: &'a Pod, name: Option<&'a str>) -> impl Iterator<Item = &'a PodStandIn> {
    of(cx, pod).filter(move |stand_in| stand_in.container.is_none() || stand_in.is_for_container(pod, name))
}

pub fn logs(cx: &RunContext, pod: &Pod, container: Option<&str>) -> Option<String> {
    of_container(cx, pod, container).find_map(|stand_in| stand_in.logs.clone())
}

pub fn exec(cx: &RunContext, pod: &Pod, container: Option<&str>, words: &[String]) -> Option<Output> {
    let answer = of_container(cx, pod, container)
        .flat_map(|stand_in| &stand_in.exec)
        .find(|answer| words.starts_with(&answer.command))?;
    Some(Output { code: answer.exit_code, stdout: answer.stdout.clone(), stderr: answer.stderr.clone() })
}

pub fn listens(cx: &RunContext, pod: &Pod, port: u16) -> bool {
    of(cx, pod).flat_map(|stand_in| &stand_in.http).any(|answer| answer.port == port)
}

pub fn http(cx: &RunContext, pod: &Pod, port: u16, request: &Request<Bytes>) -> Option<Response<Bytes>> {
    let mut answers = of(cx, pod).flat_map(|stand_in| &stand_in.http);
    let answer = answers.find(|answer| answer.port == port && answer.path == request.uri().path())?;
    Response::builder().status(answer.status.unwrap_or(200)).body(answer.body.clone().into()).ok()
}

/// Has each pod mark itself after each start.
pub async fn follow(cx: &RunContext) -> Result<()> {
    if !cx.stand_ins.iter().any(PodStandIn::writes) {
        return Ok(());
    }
    let (simulator, mut begun) = (&cx.simulator()?, BTreeSet::new());
    let changes = pin!(versions(Api::<Pod>::all(cx.backend.admin()), Config::default()));
    let marking = changes.try_for_each_concurrent(None, |version| {
        let (pod, mut due) = (version.object, Vec::new());
        let processes = simulator.processes(&pod.namespace().unwrap_or_default());
        if let Some(process) = processes.iter().find(|process| PodUid::of(&process.pod) == PodUid::of(&pod)) {
            let fitting =
                cx.stand_ins.iter().enumerate().filter(|(_, stand_in)| stand_in.writes() && stand_in.is_for(&pod));
            due.extend(
                fitting
                    .filter(|(index, _)| begun.insert((process.id, *index)))
                    .map(|(_, own)| mark(cx, own, process.clone())),
            );
        }
        async { futures::future::try_join_all(due).await.map(drop) }
    });
    marking.await
}

/// As a sidecar would, it keeps trying for as long as it runs.
async fn mark(cx: &RunContext, stand_in: &PodStandIn, process: RunningPod) -> Result<()> {
    sleep(stand_in.after.map(|span| span.0).unwrap_or_default()).await;
    let (simulator, pod) = (cx.simulator()?, &*process.pod);
    let (api, name, options) = (cx.pods_beside(pod), pod.name_any(), PatchParams::default());
    let marks = Patch::Merge(
        json!({"metadata": {"uid": pod.uid(), "labels": stand_in.labels, "annotations": stand_in.annotations}}),
    );
    let conditions: Vec<_> =
        stand_in.readiness_gates.iter().map(|gate| json!({"type": gate, "status": "True"})).collect();
    let gates = Patch::Strategic(json!({"status": {"conditions": conditions}}));
    while simulator.process_at(process.address).is_some_and(|now| now.id == process.id) {
        if simulator.carries(&Link { from: End::Node(process.node.clone()), to: End::Api }) {
            let written = async {
                api.patch(&name, &options, &marks).await?;
                api.patch_status(&name, &options, &gates).await
            };
            match written.await {
                Ok(_) => break,
                Err(kube::Error::Api(status)) if status.code == 422 && !status.message.contains("metadata.uid") => {
                    let doubt = format!("pods: the marks of {name} were refused: {}", status.message);
                    cx.recorder.with(|history| history.unjudged.push(doubt));
                    break;
                }
                Err(kube::Error::Api(_)) => {}
                Err(error) => return Err(error.into()),
            }
        }
        sleep(RETRY).await;
    }
    Ok(())
}
