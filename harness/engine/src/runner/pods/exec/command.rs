//! One command in one pod, as the models answer it.

use std::{fmt::Display, sync::Arc};

use bytes::Bytes;
use http::{StatusCode, Uri};
use k8s_openapi::api::core::v1::Pod;
use shakedown_core::{kubernetes::node_of, system::Output};
use shakedown_ports::{KILLED, all_containers, default_container, network::End};
use shakedown_sim::Simulator;
use tokio::sync::mpsc;

use super::{error::ExecError, is_exec};
use crate::runner::{
    RunContext,
    pods::{connects, reaches_kubelet, stand_ins},
    query::Query,
};

use crate::{runner::masking::masked, sim::containers::RealPod};

const MOST_INPUT_MIB: usize = 64;

pub struct Command {
    pub cx: Arc<RunContext>,
    pub is_from_operator: bool,
    namespace: String,
    pod: String,
    container: Option<String>,
    node: End,
    /// What ran in the pod when the call came.
    process: Option<u64>,
    words: Vec<String>,
    /// The name of its container, if that runs for real, with the way to it while it does.
    real: Option<(String, Option<RealPod>)>,
}

impl Command {
    pub fn new(
        cx: Arc<RunContext>,
        simulator: &Simulator,
        is_from_operator: bool,
        uri: &Uri,
    ) -> Result<Self, ExecError> {
        let (namespace, name) = is_exec(uri).unwrap_or_default();
        let pod = simulator.object::<Pod>(namespace, name).ok_or_else(|| ExecError::NoPod(name.into()))?;
        let node = End::Node(node_of(&pod).ok_or_else(|| ExecError::Unscheduled(name.into()))?);
        let query = Query::of(uri);
        let container = query.first("container").filter(|given| !given.is_empty()).map(String::from);
        if let Some(container) = container.clone().filter(|given| !has_container(&pod, given)) {
            return Err(ExecError::NoContainer { container, pod: name.into() });
        }
        let words: Vec<String> = query.all("command").map(Into::into).collect();
        if words.is_empty() {
            return Err(ExecError::NoCommand);
        }
        let running = simulator.processes(namespace).into_iter().find(|run| run.pod.metadata.uid == pod.metadata.uid);
        let process = running.map(|run| run.id);
        let real = cx.containers().zip(container.as_deref().or(default_container(&pod)));
        let real =
            real.filter(|(all, name)| all.is_real(&pod, Some(name))).map(|(all, name)| (name.into(), all.of(&pod)));
        Ok(Self {
            real,
            cx,
            is_from_operator,
            namespace: namespace.into(),
            pod: name.into(),
            container,
            node,
            process,
            words,
        })
    }

    pub fn is_real(&self) -> bool {
        self.real.is_some()
    }

    /// The API server's way to the container.
    pub async fn reach(&self, simulator: &Simulator) -> Result<(), ExecError> {
        if !reaches_kubelet(&self.cx, simulator, self.node.clone()).await {
            return Err(ExecError::Unreachable);
        }
        let is_alive = match &self.real {
            Some((_, pod)) => pod.as_ref().is_some_and(|pod| !pod.requests.is_closed()),
            None => simulator.processes(&self.namespace).iter().any(|run| Some(run.id) == self.process),
        };
        if is_alive { Ok(()) } else { Err(ExecError::NotRunning) }
    }

    pub async fn wants_stdin(&self, read: &[u8]) -> bool {
        if self.is_real() {
            return true;
        }
        for system in self.cx.systems_in(&self.namespace) {
            if system.wants_stdin(&self.pod, &self.words, read).await {
                return true;
            }
        }
        false
    }

    pub async fn run(&self, stdin: &[u8]) -> Result<Output, ExecError> {
        if let Some((container, Some(pod))) = &self.real {
            return pod.exec(container, &self.words, stdin).await.ok_or(ExecError::NotRunning);
        }
        for system in self.cx.systems_in(&self.namespace) {
            if let Some(output) = system.exec(&self.pod, &self.words, stdin).await {
                return Ok(output);
            }
        }
        let pod = self.cx.simulator().ok().and_then(|simulator| simulator.object::<Pod>(&self.namespace, &self.pod));
        let answer = pod.and_then(|pod| stand_ins::exec(&self.cx, &pod, self.container.as_deref(), &self.words));
        if answer.is_none() && self.is_from_operator {
            self.cx
                .recorder
                .with(|history| history.unanswered_commands.insert((self.pod.clone(), self.words[0].clone())));
        }
        answer.ok_or_else(|| match self.cx.simulator() {
            Ok(simulator) => ExecError::Unanswered(masked(&simulator, &self.namespace, &self.words.join(" "))),
            Err(_) => ExecError::Disconnected,
        })
    }

    /// Runs it once its input has ended, or it has read enough.
    pub async fn run_on(&self, input: mpsc::Receiver<Bytes>) -> Result<Output, ExecError> {
        let ending = async { self.finish(&self.read(input).await?).await }.await;
        // The call has been accepted by now, so its status can no longer tell this to the run.
        if let Err(error) = &ending
            && error.status() == StatusCode::NOT_IMPLEMENTED
        {
            self.note_unmodelled(error);
        }
        ending
    }

    pub fn note_unmodelled(&self, why: &dyn Display) {
        tracing::info!("exec in {}: {why}", self.pod);
        if self.is_from_operator {
            self.cx.recorder.unmodelled(format!("exec in {}: {why}", self.pod));
        }
    }

    async fn read(&self, mut input: mpsc::Receiver<Bytes>) -> Result<Vec<u8>, ExecError> {
        let mut stdin = Vec::new();
        while let Some(piece) = input.recv().await {
            stdin.extend_from_slice(&piece);
            if stdin.len() > MOST_INPUT_MIB << 20 {
                return Err(ExecError::TooMuchInput(MOST_INPUT_MIB));
            }
            if !self.wants_stdin(&stdin).await {
                break;
            }
        }
        Ok(stdin)
    }

    /// The client may have taken its time, so the network and the pod are looked at again.
    async fn finish(&self, stdin: &[u8]) -> Result<Output, ExecError> {
        let simulator = self.cx.simulator().map_err(|_| ExecError::Disconnected)?;
        if self.is_from_operator {
            self.cx.recorder.request(|| format!("stdin of exec in {}: {}", self.pod, stdin.escape_ascii()));
            if !connects(&simulator, End::Operator, End::Api).await {
                return Err(ExecError::Disconnected);
            }
        }
        match self.reach(&simulator).await {
            Ok(()) => self.run(stdin).await,
            Err(ExecError::NotRunning) => Ok(Output::failure(KILLED, "")),
            Err(_) => Err(ExecError::Disconnected),
        }
    }
}

fn has_container(pod: &Pod, name: &str) -> bool {
    pod.spec.iter().flat_map(all_containers).any(|container| container.name == name)
}
