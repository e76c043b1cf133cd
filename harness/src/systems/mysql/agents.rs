//! Runs a role labeller beside each server, for as long as the server's process lives.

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
use shakedown_sim::mysql::{Run, ServerTruth};

use super::{Installation, SET};

impl Installation {
    /// Never ends. `environment` is given an agent's path to the API server, and its pod's name.
    pub(super) async fn keep_agents(&self, policy: &Policy, environment: impl Fn(kube::Client, &str) -> Environment) {
        if !self.config.role_labels {
            return std::future::pending().await;
        }
        let agent = |server: &ServerTruth| {
            let path = kube::Client::new(self.simulator.api_from(End::Node(server.node.clone())), "default");
            let settings = Settings {
                namespace: self.name.to_string(),
                pod: server.pod.clone(),
                cluster: SET.into(),
                members: self.config.replicas.into(),
                multi_master: false,
            };
            let shell = self.simulator.mysql_shell(self.name.as_str(), server.run);
            Agent::new(environment(path, &server.pod), shell, settings, policy)
        };
        let (mut running, mut handles) = (FuturesUnordered::new(), BTreeMap::<Run, AbortHandle>::new());
        loop {
            let (servers, seen) = (self.simulator.mysql_truth(self.name.as_str()).servers, self.simulator.events());
            handles
                .extract_if(.., |run, _| servers.iter().all(|it| it.run != *run))
                .for_each(|(_, handle)| handle.abort());
            for server in &servers {
                handles.entry(server.run).or_insert_with(|| {
                    let (work, handle) = abortable(agent(server).run());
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
