//! What a system's routine is started with.

use shakedown_operator::Policy;
use shakedown_ports::Environment;

use super::{call::Call, start::Start};
use crate::{
    history::{Cause, Departure, Disruption, Lane, Moment, Target},
    scenario::Phase,
    systems::SystemName,
};

/// One start of one system's share of the operator.
#[derive(Clone)]
pub struct Host {
    pub(super) start: Start,
    pub(super) system: SystemName,
    pub policy: Policy,
}

impl Host {
    /// For a routine of the operator. Where a system has several, `label` tells them apart.
    pub fn environment(&self, label: Option<&str>) -> Environment {
        self.environment_over(self.start.stage.backend.operator_path(), label)
    }

    /// For an agent in a pod, which has its own `path` to the API server.
    pub fn environment_over(&self, path: kube::Client, label: Option<&str>) -> Environment {
        let Self { start, system, .. } = self;
        let owner = (start.stage.systems.len() > 1).then(|| system.as_str());
        let prefix = owner.into_iter().chain(label).map(|part| format!("{part} ")).collect();
        start.environment(path, &format!("{system}/{}{}", start.number, label.unwrap_or_default()), prefix)
    }

    /// Makes `call`, by which the routine called `by` kills processes through its port, as an API call is
    /// made: it fires triggers, and is judged on the ground as it sets out. `sent` tells from the outcome
    /// whether any request can have left.
    pub async fn kill<T>(
        &self,
        by: &str,
        processes: Vec<String>,
        call: impl Future<Output = T>,
        sent: impl FnOnce(&T) -> bool,
    ) -> T {
        let (Self { start: Start { stage, .. }, system, .. }, pattern) = (self, Call::kill());
        // From here on the routine can learn nothing, however long a freeze holds the call up.
        let set_out = Moment::now();
        stage.recorder.call(|| pattern.filter());
        stage.operator.tripwires.pass(&pattern, Phase::Before).await;
        let ground = match stage.read_ground(system).await {
            Ok(ground) => ground,
            Err(error) => {
                stage.operator.failure.raise(error);
                return std::future::pending().await;
            }
        };
        let target = Target::Processes { by: by.into(), names: processes };
        stage.recorder.tell(Lane::Api, format!("kill {target}"));
        // Recorded first, since a crash may drop the call half way.
        let at = Moment::now();
        let disruption = Disruption {
            sent: set_out,
            at,
            system: system.clone(),
            target: target.clone(),
            cause: Cause::default(),
            departure: Departure::Temporary,
            ground,
        };
        stage.recorder.with(|history| history.disruptions.push(disruption));
        let outcome = call.await;
        if !sent(&outcome) {
            stage.recorder.with(|history| history.disruptions.retain(|it| (it.at, &it.target) != (at, &target)));
        }
        stage.operator.tripwires.pass(&pattern, Phase::Applied).await;
        outcome
    }
}
