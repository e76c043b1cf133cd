//! Runs a role labeller beside each server, for as long as its container lives.

use std::collections::BTreeMap;

use futures::{
    StreamExt,
    future::{AbortHandle, abortable},
    stream::FuturesUnordered,
};
use shakedown_operator::{
    Policy,
    role_labels::{Agent, Settings},
};
use shakedown_ports::{Environment, network::End};
use shakedown_sim::mysql::{AgentRun, AgentTruth};

use super::{Installation, SET};

impl Installation {
    /// Never ends. `environment` is given an agent's path to the API server, and its pod's name.
    pub(super) async fn keep_agents(&self, policy: &Policy, environment: impl Fn(kube::Client, &str) -> Environment) {
        if !self.config.role_labels {
            return std::future::pending().await;
        }
        let agent = |container: &AgentTruth| {
            let path = kube::Client::new(self.simulator.api_from(End::Node(container.node.clone())), "default");
            let settings = Settings {
                namespace: self.name.to_string(),
                pod: container.pod.clone(),
                cluster: SET.into(),
                members: self.config.replicas.into(),
                multi_master: self.config.multi_master,
            };
            let shell = self.simulator.mysql_shell(self.name.as_str(), container.run);
            Agent::new(environment(path, &container.pod), shell, settings, policy)
        };
        let (mut running, mut handles) = (FuturesUnordered::new(), BTreeMap::<AgentRun, AbortHandle>::new());
        loop {
            let (containers, seen) = (self.simulator.mysql_agents(self.name.as_str()), self.simulator.events());
            handles
                .extract_if(.., |run, _| containers.iter().all(|it| it.run != *run))
                .for_each(|(_, handle)| handle.abort());
            for container in &containers {
                handles.entry(container.run).or_insert_with(|| {
                    let (work, handle) = abortable(agent(container).run());
                    running.push(work);
                    handle
                });
            }
            tokio::select! {
                biased;
                () = self.simulator.event_after(seen) => {}
                Some(outcome) = running.next() => if outcome.is_ok() {
                    return;
                },
            }
        }
    }
}
