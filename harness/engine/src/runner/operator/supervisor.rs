//! Starts the operator, and again whenever it has ended.

use std::{future::pending, panic::AssertUnwindSafe, sync::Arc, time::Duration};

use futures::{FutureExt, StreamExt, future::LocalBoxFuture, stream::FuturesUnordered};
use shakedown_core::{
    error::{Error, panic_message},
    history::{Lane, OperatorExit},
    moment::Moment,
    scenario::{OperatorUnderTest, Scenario},
};
use shakedown_ports::{apart, when_woken};
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::{
    deployment, exits,
    host::SystemHost,
    in_cluster,
    interceptor::operator_environment,
    program,
    start::{GRACE, Start},
};
use crate::runner::RunContext;

/// As a kubelet would wait before it restarts a container.
const RESTART_DELAY: Duration = Duration::from_secs(10);

type Part = LocalBoxFuture<'static, OperatorExit>;

/// Returns only if the harness fails.
pub async fn supervise(cx: &Arc<RunContext>, scenario: &Scenario) -> Error {
    let (operator, is_in_pods) = (&cx.operator, !cx.operator_deployments.is_empty());
    let (external_operator, account) =
        (scenario.external_operator().filter(|_| !is_in_pods), scenario.operator_account());
    let is_all_in_pods = is_in_pods && !scenario.has_controllers();
    let is_real = cx.backend.real().is_some();
    let hosts = |start: Start| {
        let host =
            move |name| Arc::new(SystemHost { start: start.clone(), system: name, policy: scenario.policy.clone() });
        cx.systems.iter().map(move |(name, system)| (system, host(name.clone())))
    };
    let starts = async {
        for number in 1.. {
            let (life, shutdown) = operator.next_life(!is_all_in_pods).await;
            let (_fence, started) = (life.clone().drop_guard(), Moment::now());
            let start = Start::new(cx, number, life.clone(), shutdown.clone());
            if cx.has_operator && !is_all_in_pods {
                cx.recorder.tell(Lane::Operator, if number == 1 { "starts" } else { "starts again" }.into());
            }
            let controllers =
                hosts(start.clone()).map(|(system, host)| system.operate(host).map(returned).boxed_local());
            let own = external_operator
                .iter()
                .map(|own| launch(own, Start { is_gated: true, account: account.clone(), ..start.clone() }));
            let ended = tokio::select! {
                biased;
                () = when_woken(life.cancelled()) => None,
                exit = operator.unless_paused(live(cx, controllers.chain(own))) => Some(exit),
                () = when_woken(shutdown.cancelled().then(|()| sleep(GRACE))) => None,
                never = when_woken(exits::forget_exits(cx)) => match never {},
            };
            life.cancel();
            operator.state.lock().running = false;
            let was_asked = |exit: &OperatorExit| shutdown.is_cancelled() && !matches!(exit, OperatorExit::Panicked(_));
            if let Some(exit) = ended.filter(|exit| !was_asked(exit)) {
                exits::judge(cx, scenario.operator.may_exit, started, "", exit);
                sleep(RESTART_DELAY).await;
            }
        }
        pending().await
    };
    // They run in the systems' pods, so what befalls the operator does not touch them.
    let agents = async {
        for number in 1.. {
            let (life, shutdown) = <(CancellationToken, CancellationToken)>::default();
            let fence = life.clone().drop_guard();
            let hosts = hosts(Start::new(cx, number, life, shutdown));
            let exit = live(cx, hosts.map(|(system, host)| system.run_agents(host).map(returned).boxed_local())).await;
            drop(fence);
            exits::record(cx, "", exit, false);
            sleep(RESTART_DELAY).await;
        }
        pending().await
    };
    tokio::select! {
        biased;
        error = when_woken(operator.failure.raised()) => error,
        error = starts => error,
        error = when_woken(agents) => error,
        error = when_woken(apart(|| deployment::supervise(cx, scenario))), if is_in_pods && !is_real => error,
        error = when_woken(apart(|| in_cluster::supervise(cx, scenario))), if is_in_pods && is_real => error,
    }
}

fn returned((): ()) -> OperatorExit {
    OperatorExit::Ended { how: "returned".into(), words: String::new() }
}

fn launch(external_operator: &OperatorUnderTest, start: Start) -> Part {
    match external_operator.clone() {
        OperatorUnderTest::Function(function) => Box::pin(
            function(operator_environment(&start)).map(|words| OperatorExit::Ended { how: "returned".into(), words }),
        ),
        OperatorUnderTest::Image(_) => Box::pin(pending()),
        OperatorUnderTest::Program(mut program) => Box::pin(async move {
            let operator = &start.cx.operator;
            program.command = operator.upgrade.lock().clone().unwrap_or(program.command);
            match program::run(&program, &start).await {
                Ok(exit) => exit,
                Err(error) => operator.fail(error).await,
            }
        }),
    }
}

/// Runs all the parts, as one process would, until one ends.
async fn live(cx: &RunContext, parts: impl Iterator<Item = Part>) -> OperatorExit {
    let all = async {
        match parts.collect::<FuturesUnordered<_>>().next().await {
            Some(exit) => exit,
            None => pending().await,
        }
    };
    let outcome = cx.heartbeat.of_the_operator(AssertUnwindSafe(all).catch_unwind()).await;
    outcome.unwrap_or_else(|panic| OperatorExit::Panicked(first_cause(&panic_message(&*panic)).into()))
}

/// kube's controller passes a reconciler's panic on inside another, with a task's number that no two runs share.
fn first_cause(message: &str) -> &str {
    let inner = message.split_once("JoinError::Panic(").and_then(|(_, rest)| rest.split_once("), "));
    inner.map_or(message, |(_, rest)| rest.trim_end_matches("...)").trim_end_matches(", ").trim_matches('"'))
}
