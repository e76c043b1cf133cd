//! Operators that misbehave in ways that ours does not.

use std::{future::pending, time::Duration};

use async_trait::async_trait;
use futures::future::BoxFuture;
use k8s_openapi::api::core::v1::{ComponentStatus, Pod};
use kube::{Api, api::EvictParams};
use shakedown_core::{
    backend::Backend,
    error::Result,
    state::{ActiveFaults, Depth, SystemName, TrueState},
    system::{Host, RecordError, Records, System, SystemSpec},
};
use shakedown_ports::{Environment, Timings};
use tokio::time::sleep;

use super::*;

pub type Controller = fn(Environment) -> BoxFuture<'static, ()>;

/// The real system, under another controller.
#[derive(Debug)]
struct Under<T>(T, Controller);

pub fn scenario_under(controller: Controller, steps: &str) -> Scenario {
    let mut scenario = scenario(steps, "");
    scenario.systems.0.values_mut().for_each(|spec| *spec = Arc::new(Under(spec.clone(), controller)));
    scenario
}

fn under(controller: Controller, steps: &str) -> Run {
    simulate(&scenario_under(controller, steps))
}

fn pods(env: &Environment) -> Api<Pod> {
    Api::namespaced(env.client.clone(), "minio")
}

#[test]
fn an_operator_that_panics_fails_and_is_started_again() {
    let run = under(|_| Box::pin(async { panic!("out of ideas") }), "");
    assert_eq!(run.reasons(), ["panicked"]);
    assert!(run.findings.violations[0].message.ends_with("out of ideas"));
    assert_eq!(run.times(Lane::Operator, "starts")[..3], [0, 10, 20]);
}

#[test]
fn an_operator_that_returns_fails() {
    assert_eq!(under(|_| Box::pin(async {}), "").reasons(), ["returned"]);
}

#[test]
fn an_operator_that_only_waits_passes_only_while_there_is_nothing_to_do() {
    under(|_| Box::pin(pending()), "").passes();
    assert_eq!(under(|_| Box::pin(pending()), "{at: 1s, addNode: {}}").reasons(), ["unbalanced"]);
    assert_eq!(under(|_| Box::pin(pending()), "{at: 1s, loseNode: {node: node-1}}").reasons(), ["server-down"]);
}

#[test]
fn an_operator_that_evicts_every_pod_at_once_is_unsafe() {
    let controller: Controller = |env| {
        Box::pin(async move {
            for slot in 0..3 {
                pods(&env).evict(&format!("ha-minio-{slot}"), &EvictParams::default()).await.unwrap();
            }
            pending().await
        })
    };
    let run = under(controller, "");
    assert_eq!(run.reasons(), ["drive-taken-while-degraded", "write-quorum-lost"]);
    assert_eq!(run.history.operator_actions(), 3);
    let step = "{when: {operator: create, subresource: eviction, occurrence: 2}, cordon: {node: node-1, for: 1s}}";
    assert_eq!(under(controller, step).reasons(), run.reasons());
}

#[test]
fn an_operator_that_restarts_one_pod_for_ever_is_safe_but_does_not_converge() {
    let controller: Controller = |env| {
        Box::pin(async move {
            loop {
                pods(&env).delete("ha-minio-0", &Default::default()).await.ok();
                sleep(Duration::from_secs(15)).await;
            }
        })
    };
    let run = under(controller, "");
    assert!(run.reasons().contains(&"still-disrupting"));
    assert!(
        run.findings.violations.iter().all(|violation| violation.reason.check == shakedown_core::checks::CONVERGES)
    );
}

#[test]
fn a_call_that_is_not_modelled_is_inconclusive_even_if_the_operator_ignores_the_error() {
    let controller: Controller = |env| {
        Box::pin(async move {
            Api::<ComponentStatus>::all(env.client).get("leader").await.ok();
            pending().await
        })
    };
    under(controller, "").is_inconclusive("does not model the operator's get componentstatuses/leader");
}

#[test]
fn a_task_that_outlives_a_crash_cannot_reach_the_cluster() {
    let controller: Controller = |env| {
        tokio::spawn(async move {
            sleep(Duration::from_secs(10)).await;
            pods(&env).delete("ha-minio-0", &Default::default()).await
        });
        Box::pin(pending())
    };
    assert_eq!(under(controller, "").history.operator_actions(), 1);
    assert_eq!(under(controller, "{at: 5s, crashOperator: {}}").history.operator_actions(), 0);
}

#[async_trait]
impl SystemSpec for Under<Arc<dyn SystemSpec>> {
    fn pods(&self) -> Vec<String> {
        self.0.pods()
    }

    fn stored_beforehand(&self) -> u32 {
        self.0.stored_beforehand()
    }

    fn image(&self) -> Option<shakedown_core::backend::ImageRole> {
        None
    }

    fn build(&self, name: SystemName, timings: Timings, backend: Arc<dyn Backend>) -> Result<Arc<dyn System>> {
        Ok(Arc::new(Under(self.0.build(name, timings, backend)?, self.1)))
    }
}

#[async_trait]
impl System for Under<Arc<dyn System>> {
    async fn install(&self) -> Result<()> {
        self.0.install().await
    }

    fn operate(&self, host: Host) -> BoxFuture<'static, ()> {
        self.1(host.environment(None))
    }

    fn reconcile_interval(&self) -> Duration {
        self.0.reconcile_interval()
    }

    async fn pod(&self, name: &str) -> Result<Option<Pod>> {
        self.0.pod(name).await
    }

    async fn connect(&self) -> std::result::Result<Box<dyn Records>, RecordError> {
        self.0.connect().await
    }

    async fn true_state(&self, active_faults: ActiveFaults, depth: Depth) -> Result<Arc<dyn TrueState>> {
        self.0.true_state(active_faults, depth).await
    }
}
