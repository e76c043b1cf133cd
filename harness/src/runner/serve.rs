//! Plays a scenario in the simulator for others to look at, and judges nothing.

use std::{convert::Infallible, future::pending, net::SocketAddr, path::PathBuf, sync::Arc};

use http::{Method, Request, StatusCode};
use kube::client::Body;
use tokio::runtime::Builder;
use tokio_util::sync::CancellationToken;

use super::{
    STACK, Stage,
    launch::{FunctionScope, drive},
    pace::{self, Speed, Standstill},
    play, pods, set_up, settle,
    steps::Script,
};
use crate::{
    backend::Sim,
    error::{Error, Result},
    history::{Moment, Progress, Recorder},
    kubernetes::{is_review, refusal},
    portal::Portal,
    scenario::Scenario,
};

pub struct Showing {
    pub kubeconfig: PathBuf,
    /// Where time stops. Without it, time goes on at `speed`.
    pub at: Option<Moment>,
    pub speed: Speed,
    pub progress: Arc<dyn Progress>,
    pub stop: CancellationToken,
}

/// Serves until it is stopped. `announce` is called once the kubeconfig is there.
pub fn serve(scenario: &Scenario, showing: &Showing, announce: impl FnOnce(SocketAddr) + Send) -> Result<()> {
    let work = || {
        let (mut runtime, function) = (Builder::new_current_thread(), FunctionScope::paced(scenario));
        let show = show(scenario, showing, &function, announce);
        function.enter(runtime.enable_time().start_paused(true), |runtime| drive(runtime, &showing.stop, show))
    };
    let ended = std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK).spawn_scoped(scope, work).map_err(Error::Runtime)?;
        thread.join().map_err(|_| Error::Bug("the run's thread died".into()))
    });
    ended?.transpose().map(drop)
}

async fn show(
    scenario: &Scenario,
    showing: &Showing,
    function: &FunctionScope,
    announce: impl FnOnce(SocketAddr),
) -> Result<Infallible> {
    let recorder = Recorder::new(showing.progress.clone());
    let stage = Arc::new(Stage::new(scenario, Arc::new(Sim::start(scenario)?), recorder, Arc::default())?);
    function.follow(stage.backend.clock());
    let mut workload = set_up(scenario, &stage).await?;
    stage.recorder.phase("running");
    let _origin = Moment::start_counting();
    let script = Script::arm(scenario, &stage);
    // The clients stop where a run would end, so that their ledger does not grow for ever.
    let story = async {
        workload.during(settle::wait(scenario, &stage, &script)).await?;
        stage.recorder.phase("idle");
        pending().await
    };
    let host = async {
        if let Some(at) = showing.at {
            at.wait().await;
        }
        let _standstill = showing.at.map(|_| Standstill::begin());
        let portal = Portal::open(visitors(&stage, showing.at))?;
        portal.write_kubeconfig(&showing.kubeconfig)?;
        announce(portal.address);
        Ok(if showing.at.is_some() { pending().await } else { pace::keep(showing.speed).await })
    };
    let both = async {
        tokio::select! {
            biased;
            outcome = story => outcome,
            outcome = host => outcome,
        }
    };
    play(scenario, &stage, &script, both).await
}

/// No fault touches them, and no trigger counts their calls.
fn visitors(stage: &Arc<Stage>, frozen_at: Option<Moment>) -> kube::Client {
    let stage = stage.clone();
    let answer = move |request: Request<Body>| {
        let (stage, is_exec) = (stage.clone(), pods::is_exec(request.uri()).is_some());
        async move {
            match frozen_at.filter(|_| request.method() != Method::GET && !is_review(request.uri()) || is_exec) {
                Some(at) => {
                    Ok(refusal(StatusCode::FORBIDDEN, &format!("the cluster is frozen at {at}, and read-only")))
                }
                None if is_exec => pods::exec(&stage, &*stage.simulator()?, None, request).await,
                None => Ok(stage.backend.admin().send(request).await?),
            }
        }
    };
    kube::Client::new(tower::service_fn(answer), "default")
}
