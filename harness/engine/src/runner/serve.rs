//! Plays a scenario in the simulator for others to look at, and judges nothing.

use std::{convert::Infallible, future::pending, net::SocketAddr, path::PathBuf, sync::Arc};

use http::{Method, Request, StatusCode};
use kube::client::Body;
use shakedown_core::{
    error::Result,
    history::{Progress, Recorder},
    kubernetes::is_review,
    moment::Moment,
    scenario::Scenario,
};
use tokio::runtime::Builder;
use tokio_util::sync::CancellationToken;

use super::{
    RunContext, Speed, containers,
    launch::{FunctionScope, drive, on_run_thread},
    pace, play, pods, set_up, settle,
    steps::StepRunner,
};
use crate::{
    api_proxy::{ApiProxy, refusal},
    sim::Sim,
};

pub struct ServeOptions {
    pub kubeconfig: PathBuf,
    /// Where time stops. Without it, time goes on at `speed`.
    pub at: Option<Moment>,
    pub speed: Speed,
    pub progress: Arc<dyn Progress>,
    pub stop: CancellationToken,
}

/// Serves until it is stopped. `announce` is called once the kubeconfig is there.
pub fn serve(scenario: &Scenario, showing: &ServeOptions, announce: impl FnOnce(SocketAddr) + Send) -> Result<()> {
    containers::prepare(scenario);
    let ended = on_run_thread(|| {
        let (mut runtime, function) = (Builder::new_current_thread(), FunctionScope::paced(scenario));
        let show = show(scenario, showing, &function, announce);
        function.enter(runtime.enable_time().start_paused(true), |runtime| drive(runtime, &showing.stop, show))
    });
    ended.map(drop)
}

async fn show(
    scenario: &Scenario,
    showing: &ServeOptions,
    function: &FunctionScope,
    announce: impl FnOnce(SocketAddr),
) -> Result<Infallible> {
    let recorder = Recorder::new(showing.progress.clone());
    let cx = Arc::new(RunContext::new(scenario, Arc::new(Sim::start(scenario)?), recorder, Arc::default())?);
    function.follow(cx.backend.clock());
    let outcome = containers::during(&cx, host(scenario, showing, cx.clone(), announce)).await;
    cx.backend.trace().and(outcome)
}

async fn host(
    scenario: &Scenario,
    showing: &ServeOptions,
    cx: Arc<RunContext>,
    announce: impl FnOnce(SocketAddr),
) -> Result<Infallible> {
    let mut workload = set_up(scenario, &cx).await?;
    cx.recorder.phase("running");
    let _origin = Moment::start_counting();
    let step_runner = StepRunner::arm(scenario, &cx);
    // The clients stop where a run would end, so that their ledger does not grow for ever.
    let workload_done = async {
        workload.during(settle::wait(scenario, &cx, &step_runner)).await?;
        cx.recorder.phase("idle");
        pending().await
    };
    let host = async {
        if let Some(at) = showing.at {
            at.wait().await;
            cx.frozen.cancel();
        }
        let _frozen = showing.at.map(|_| pace::freeze());
        let api_proxy = ApiProxy::open(external_client(&cx, showing.at), "default")?;
        api_proxy.write_kubeconfig(&showing.kubeconfig)?;
        announce(api_proxy.address);
        Ok(if showing.at.is_some() { pending().await } else { pace::keep(showing.speed).await })
    };
    let both = async {
        tokio::select! {
            biased;
            outcome = workload_done => outcome,
            outcome = host => outcome,
        }
    };
    play(scenario, &cx, &step_runner, both).await
}

/// For kubectl and the like. No fault touches it, and no trigger counts its calls.
fn external_client(cx: &Arc<RunContext>, frozen_at: Option<Moment>) -> kube::Client {
    let cx = cx.clone();
    let answer = move |request: Request<Body>| {
        let (cx, is_exec) = (cx.clone(), pods::is_exec(request.uri()).is_some());
        async move {
            // A model would be changed by a command, and cannot answer with time standing still.
            let is_write = request.method() != Method::GET && !is_review(request.uri());
            match frozen_at.filter(|_| if is_exec { !pods::is_real_exec(&cx, request.uri()) } else { is_write }) {
                Some(at) => {
                    Ok(refusal(StatusCode::FORBIDDEN, &format!("the cluster is frozen at {at}, and read-only")))
                }
                None if is_exec => pods::exec(&cx, &*cx.simulator()?, false, request).await,
                None => match pods::LogCall::of(&cx, &request) {
                    Some(log) => Ok(log.answer(&cx, super::query::Query::of(&request.uri().clone())).await),
                    None => Ok(cx.backend.admin().send(request).await?),
                },
            }
        }
    };
    kube::Client::new(tower::service_fn(answer), "default")
}
