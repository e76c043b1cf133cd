//! A real container's probes and hooks, as its kubelet runs them.

use std::{convert::Infallible, future::pending, time::Duration};

use k8s_openapi::api::core::v1::{Container, LifecycleHandler, Probe};
use kube::ResourceExt;
use shakedown_core::history::Lane;
use shakedown_sim::{RunningPod, Verdicts};
use tokio::time::{Instant, MissedTickBehavior, interval_at, sleep};
use tokio_util::sync::CancellationToken;
use tower::BoxError;

use super::pod::PodSandbox;
use crate::runner::in_pod::{
    environment::expanded,
    probe::{self, KUBELET},
};

pub struct Probes<'a> {
    pub pod: &'a PodSandbox,
    pub place: &'a RunningPod,
    pub spec: &'a Container,
}

fn seconds(count: impl Into<i64>) -> Duration {
    Duration::from_secs(count.into().max(0).unsigned_abs())
}

impl Probes<'_> {
    /// Only its readiness is still probed once `term` is cancelled.
    pub async fn keep_asking(&self, term: &CancellationToken) -> Infallible {
        let (Container { liveness_probe, readiness_probe, .. }, started) = (self.spec, Instant::now());
        let death = match self.start_up(started).await {
            Err(why) => why,
            Ok(()) => {
                self.judge(|verdicts| (verdicts.has_started, verdicts.is_ready) = (true, readiness_probe.is_none()));
                let readiness = async {
                    let mut known = None;
                    loop {
                        if let Err(why) =
                            self.until(readiness_probe, started, |is_passing| Some(is_passing) != known).await
                        {
                            self.tell(&format!("readiness probe: {why}"));
                            known = Some(false);
                        } else {
                            known = Some(true);
                        }
                        self.judge(|verdicts| verdicts.is_ready = known == Some(true));
                    }
                };
                let liveness = async {
                    match term.run_until_cancelled(self.until(liveness_probe, started, |is_passing| !is_passing)).await
                    {
                        Some(Err(why)) => format!("liveness probe: {why}"),
                        _ => pending().await,
                    }
                };
                tokio::select! {
                    biased;
                    never = readiness => never,
                    why = liveness => why,
                }
            }
        };
        self.tell(&death);
        self.judge(|verdicts| verdicts.is_dead = true);
        pending().await
    }

    async fn start_up(&self, started: Instant) -> Result<(), String> {
        let hook = self.spec.lifecycle.as_ref().and_then(|hooks| hooks.post_start.as_ref());
        self.run_hook(hook).await.map_err(|why| format!("postStart hook: {why}"))?;
        if self.spec.startup_probe.is_some() {
            self.until(&self.spec.startup_probe, started, |_| true)
                .await
                .map_err(|why| format!("startup probe: {why}"))?;
        }
        Ok(())
    }

    fn tell(&self, failure: &str) {
        let (name, pod) = (&self.spec.name, self.place.pod.name_any());
        self.pod.cx.recorder.tell(Lane::Cluster, format!("{name} of {pod} fails its {}", self.pod.masked(failure)));
    }

    fn judge(&self, change: impl FnOnce(&mut Verdicts)) {
        self.pod.simulator.judge_container(self.place.id, change);
    }

    /// Probes until enough answers in a row come to a verdict that is awaited, and gives the last of them.
    async fn until(
        &self,
        probe: &Option<Probe>,
        started: Instant,
        is_awaited: impl Fn(bool) -> bool,
    ) -> Result<(), BoxError> {
        let Some(mut probe) = probe.clone() else { return pending().await };
        // A kubelet replaces only the variables whose values stand in the spec, and none in a hook.
        let written =
            self.spec.env.iter().flatten().map(|one| (one.name.clone(), one.value.clone().unwrap_or_default()));
        let (written, words) =
            (written.collect(), probe.exec.iter_mut().flat_map(|exec| exec.command.iter_mut().flatten()));
        words.for_each(|word| *word = expanded(word, &written));
        let (period, earliest) = (
            seconds(probe.period_seconds.unwrap_or(10).max(1)),
            started + seconds(probe.initial_delay_seconds.unwrap_or(0)),
        );
        let ticks_past = earliest.max(Instant::now()).duration_since(started).as_secs() / period.as_secs();
        let mut ticks = interval_at(started + period * u32::try_from(ticks_past + 1)?, period);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Skip);
        let mut streak = 0;
        loop {
            ticks.tick().await;
            let answer = probe::in_time(&probe, self.ask(&probe)).await;
            streak = if answer.is_ok() { streak.max(0) + 1 } else { streak.min(0) - 1 };
            let is_clear =
                streak >= probe.success_threshold.unwrap_or(1) || -streak >= probe.failure_threshold.unwrap_or(3);
            if is_clear && is_awaited(answer.is_ok()) {
                return answer;
            }
        }
    }

    pub async fn run_hook(&self, hook: Option<&LifecycleHandler>) -> Result<(), BoxError> {
        let Some(LifecycleHandler { exec, http_get, sleep: nap, .. }) = hook.cloned() else { return Ok(()) };
        sleep(seconds(nap.map_or(0, |nap| nap.seconds))).await;
        self.ask(&Probe { exec, http_get, ..Probe::default() }).await
    }

    async fn ask(&self, probe: &Probe) -> Result<(), BoxError> {
        let (pod, now) = (&self.pod.handle, self.pod.cx.backend.clock().now());
        if let Some(words) = probe.exec.as_ref().and_then(|exec| exec.command.as_ref()) {
            let output = pod.exec(&self.spec.name, words, &[]).await.ok_or("it does not run")?;
            if output.code != 0 {
                return Err(format!("exit code {}: {}", output.code, (output.stdout + &output.stderr).trim()).into());
            }
        }
        let connect = async |port| pod.connect(KUBELET.into(), port).await;
        probe::over_network(probe, self.spec, &self.place.address.to_string(), now, connect).await
    }
}
