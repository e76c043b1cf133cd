//! Runs a copy of the operator's program for each container of its Deployment that the simulator starts.

mod container;
mod probes;
mod webhooks;

use std::{collections::BTreeMap, convert::Infallible, rc::Rc, sync::Arc};

use container::{Container, Signals};
use futures::{FutureExt, StreamExt, stream::FuturesUnordered};
use k8s_openapi::api::core::v1::Pod;
use shakedown_core::{
    error::{Error, Result},
    kubernetes::PodUid,
    scenario::{OperatorUnderTest, Scenario},
};
use shakedown_ports::when_woken;
use shakedown_sim::{RunningPod, Simulator};
pub use webhooks::serve_webhooks;

use super::program::cannot_run;
use crate::runner::{RunContext, in_pod::ProcessGroup};

/// Returns only if the harness fails.
pub async fn supervise(cx: &Arc<RunContext>, scenario: &Scenario) -> Error {
    let Err(error) = follow(cx, scenario).await;
    error
}

async fn follow(cx: &Arc<RunContext>, scenario: &Scenario) -> Result<Infallible> {
    let Some(OperatorUnderTest::Program(program)) = &scenario.external_operator() else {
        return Err(Error::Bug("a Deployment with no program got past validation".into()));
    };
    let (simulator, deployments) = (&cx.simulator()?, &scenario.operator_deployments());
    // By the number of each container's run.
    let mut signals = BTreeMap::<u64, Signals>::new();
    let mut folders = BTreeMap::<PodUid, Rc<ProcessGroup>>::new();
    let mut containers = FuturesUnordered::new();
    loop {
        let seen = simulator.events();
        let of = |(at, deployment): (usize, _)| pods_of(simulator, deployment).map(move |process| (at, process));
        let running: Vec<_> = deployments.iter().enumerate().flat_map(of).collect();
        // To drop its signals is to end a container.
        signals.retain(|id, _| running.iter().any(|(_, process)| process.id == *id));
        cx.operator.replicas.lock().retain(|uid, replica| {
            let is_there =
                running.iter().any(|(_, process)| PodUid::of(&process.pod) == *uid) || exists(simulator, &replica.pod);
            is_there || folders.remove(uid).is_none()
        });
        for (at, process) in running {
            if let Some(signals) = signals.get(&process.id) {
                signals.follow(&process);
                continue;
            }
            let uid = PodUid::of(&process.pod);
            if !folders.contains_key(&uid) {
                folders.insert(uid.clone(), Rc::new(ProcessGroup::start().map_err(cannot_run(program))?));
            }
            let (sender, receiver) = Signals::new();
            signals.insert(process.id, sender);
            let container = Container {
                cx,
                simulator,
                program,
                name: &deployments[at].container,
                may_exit: scenario.operator.may_exit,
                replica: cx.operator.replica_of(&process.pod, &process.node, at == 0),
                group: folders[&uid].clone(),
                process,
                signals: receiver,
            };
            containers.push(container.run().boxed_local());
        }
        tokio::select! {
            biased;
            () = when_woken(simulator.event_after(seen)) => {}
            Some(ended) = containers.next() => ended?,
        }
    }
}

fn pods_of<'a>(
    simulator: &Simulator,
    deployment: &'a shakedown_core::scenario::OperatorDeployment,
) -> impl Iterator<Item = RunningPod> + use<'a> {
    simulator.processes(&deployment.namespace).into_iter().filter(|process| deployment.has(&process.pod))
}

fn exists(simulator: &Simulator, pod: &Pod) -> bool {
    let [namespace, name] =
        [&pod.metadata.namespace, &pod.metadata.name].map(|text| text.as_deref().unwrap_or_default());
    simulator.object::<Pod>(namespace, name).is_some_and(|now| now.metadata.uid == pod.metadata.uid)
}
