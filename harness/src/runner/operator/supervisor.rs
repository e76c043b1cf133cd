//! Starts the operator, and again whenever it has ended.

use std::{convert::Infallible, future::pending, panic::AssertUnwindSafe, sync::Arc, time::Duration};

use futures::{FutureExt, StreamExt, future::LocalBoxFuture, stream::FuturesUnordered};
use shakedown_ports::when_woken;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::{Host, program, start::Start};
use crate::{
    error::{Error, panic_message},
    history::{Demise, Lane, Moment, Stop},
    runner::Stage,
    scenario::{Guest, Scenario},
};

/// As a kubelet would wait before it restarts a container.
const RESTART_DELAY: Duration = Duration::from_secs(10);
const STEADY_AFTER: Duration = Duration::from_secs(1);
/// A pod's usual grace period.
const GRACE: Duration = Duration::from_secs(30);

type Part = LocalBoxFuture<'static, Demise>;

/// Returns only if the harness fails.
pub async fn supervise(stage: &Arc<Stage>, scenario: &Scenario) -> Error {
    let (operator, guest) = (&stage.operator, scenario.guest());
    let hosts = |start: Start| {
        let host = move |name| Host { start: start.clone(), system: name, policy: scenario.policy.clone() };
        stage.systems.iter().map(move |(name, system)| (system, host(name.clone())))
    };
    let starts = async {
        for number in 1.. {
            let (life, shutdown) = operator.next_life().await;
            let (_fence, started) = (life.clone().drop_guard(), Moment::now());
            let start =
                Start { stage: stage.clone(), number, life: life.clone(), shutdown: shutdown.clone(), is_gated: false };
            if guest.is_some() || scenario.has_routines() || !scenario.is_bespoke() {
                stage.recorder.tell(Lane::Operator, if number == 1 { "starts" } else { "starts again" }.into());
            }
            let routines = hosts(start.clone()).map(|(system, host)| system.operate(host).map(returned).boxed_local());
            let own = guest.iter().map(|guest| admit(guest, Start { is_gated: true, ..start.clone() }));
            let ended = tokio::select! {
                biased;
                () = when_woken(life.cancelled()) => None,
                demise = operator.unless_paused(live(stage, routines.chain(own))) => Some(demise),
                () = when_woken(shutdown.cancelled().then(|()| sleep(GRACE))) => None,
                never = when_woken(forget_exits(stage)) => match never {},
            };
            life.cancel();
            operator.state.lock().running = false;
            let was_asked = |demise: &Demise| shutdown.is_cancelled() && !matches!(demise, Demise::Panicked(_));
            if let Some(demise) = ended.filter(|demise| !was_asked(demise)) {
                let has_cause = operator.hindrances.explain_exit(started);
                let is_excused = scenario.operator.may_exit && has_cause && matches!(demise, Demise::Ended { .. });
                stage.recorder.with(|history| history.excused_exits += usize::from(is_excused));
                let is_our_doing = !is_excused && doubt_exit(stage, &demise);
                mourn(stage, demise, is_excused || is_our_doing).await;
            }
        }
        pending().await
    };
    // They run in the systems' pods, so what befalls the operator does not touch them.
    let agents = async {
        for number in 1.. {
            let (life, shutdown) = <(CancellationToken, CancellationToken)>::default();
            let fence = life.clone().drop_guard();
            let hosts = hosts(Start { stage: stage.clone(), number, life, shutdown, is_gated: false });
            let demise =
                live(stage, hosts.map(|(system, host)| system.run_agents(host).map(returned).boxed_local())).await;
            drop(fence);
            mourn(stage, demise, false).await;
        }
        pending().await
    };
    tokio::select! {
        biased;
        error = when_woken(operator.failure.raised()) => error,
        error = starts => error,
        error = when_woken(agents) => error,
    }
}

/// An operator that runs on with nothing in its way is in no crash loop.
async fn forget_exits(stage: &Stage) -> Infallible {
    while stage.recorder.with(|history| history.excused_exits > 0) {
        let since = Moment::now();
        sleep(STEADY_AFTER).await;
        if !stage.operator.hindrances.is_cut_off_since(since) {
            stage.recorder.with(|history| history.excused_exits = 0);
        }
    }
    pending().await
}

/// A program that was refused a system call may have ended for that. Then the run is in doubt, and this says so.
fn doubt_exit(stage: &Stage, demise: &Demise) -> bool {
    let calls = stage.recorder.with(|history| Vec::from_iter(history.program.unhandled_calls.clone()));
    let (Demise::Ended { how, .. }, [_, ..]) = (demise, &calls[..]) else { return false };
    stage.recorder.unmodelled(format!("system call {}, after which it {how}", calls.join(" or ")));
    true
}

fn returned((): ()) -> Demise {
    Demise::Ended { how: "returned".into(), words: String::new() }
}

fn admit(guest: &Guest, start: Start) -> Part {
    match guest.clone() {
        Guest::Function(function) => {
            Box::pin(function(start.guest_environment()).map(|words| Demise::Ended { how: "returned".into(), words }))
        }
        Guest::Program(mut program) => Box::pin(async move {
            let operator = &start.stage.operator;
            program.command = operator.upgrade.lock().clone().unwrap_or(program.command);
            match program::run(&program, &start).await {
                Ok(demise) => demise,
                Err(error) => {
                    operator.failure.raise(error);
                    pending().await
                }
            }
        }),
    }
}

/// Runs all the parts, as one process would, until one ends.
async fn live(stage: &Stage, parts: impl Iterator<Item = Part>) -> Demise {
    let all = async {
        match parts.collect::<FuturesUnordered<_>>().next().await {
            Some(demise) => demise,
            None => pending().await,
        }
    };
    let outcome = stage.pulse.of_the_operator(AssertUnwindSafe(all).catch_unwind()).await;
    outcome.unwrap_or_else(|panic| Demise::Panicked(first_cause(&panic_message(&*panic)).into()))
}

/// kube's controller passes a reconciler's panic on inside another, with a task's number that no two runs share.
fn first_cause(message: &str) -> &str {
    let inner = message.split_once("JoinError::Panic(").and_then(|(_, rest)| rest.split_once("), "));
    inner.map_or(message, |(_, rest)| rest.trim_end_matches("...)").trim_end_matches(", ").trim_matches('"'))
}

async fn mourn(stage: &Stage, how: Demise, is_excused: bool) {
    let text = match &how {
        Demise::Panicked(text) => format!("panics: {text}"),
        Demise::Ended { how, .. } => how.clone(),
        Demise::Hung => "hangs".into(),
    };
    stage.recorder.tell(Lane::Operator, text);
    stage.recorder.with(|history| history.stops.extend((!is_excused).then(|| Stop { at: Moment::now(), how })));
    sleep(RESTART_DELAY).await;
}
