//! What a system's controller is started with.

use futures::future::BoxFuture;
use shakedown_core::{
    history::{Cause, Departure, Disruption, Lane},
    kubernetes::Phase,
    moment::Moment,
    state::{SystemName, Target},
    system::ControllerHost,
};
use shakedown_ports::{Environment, Policy};

use super::{api_path::ApiPath, interceptor::environment, start::Start};
use crate::runner::call::Call;

/// One start of one system's share of the operator.
#[derive(Clone)]
pub struct SystemHost {
    pub start: Start,
    pub system: SystemName,
    pub policy: Policy,
}

impl SystemHost {
    fn environment_by(&self, path: ApiPath, label: Option<&str>) -> Environment {
        let Self { start, system, .. } = self;
        let owner = (start.cx.systems.len() > 1).then(|| system.as_str());
        let prefix = owner.into_iter().chain(label).map(|part| format!("{part} ")).collect();
        environment(start, path, &format!("{system}/{}{}", start.number, label.unwrap_or_default()), prefix)
    }
}

impl ControllerHost for SystemHost {
    fn policy(&self) -> &Policy {
        &self.policy
    }

    fn environment(&self, label: Option<&str>) -> Environment {
        self.environment_by(ApiPath::of_operator(&self.start.cx, None), label)
    }

    fn environment_over(&self, path: kube::Client, label: Option<&str>) -> Environment {
        self.environment_by(path.into(), label)
    }

    fn kill<'a>(&'a self, by: &'a str, processes: Vec<String>, call: BoxFuture<'a, bool>) -> BoxFuture<'a, ()> {
        Box::pin(async move {
            let (Self { start: Start { cx, .. }, system, .. }, pattern) = (self, Call::kill());
            // From here on the controller can learn nothing, however long a freeze holds the call up.
            let sent = Moment::now();
            cx.recorder.call(|| pattern.filter());
            cx.operator.breakpoints.pass(&pattern, Phase::Before).await;
            let true_state = match cx.read_true_state(system).await {
                Ok(true_state) => true_state,
                Err(error) => return cx.operator.fail(error).await,
            };
            let target = Target::Processes { by: by.into(), names: processes };
            cx.recorder.tell(Lane::Api, format!("kill {target}"));
            // Recorded first, since a crash may drop the call half way.
            let (at, cause, departure) = (Moment::now(), Cause::default(), Departure::Temporary);
            let disruption =
                Disruption { sent, at, system: system.clone(), target: target.clone(), cause, departure, true_state };
            cx.recorder.with(|history| history.disruptions.push(disruption));

            if !call.await {
                cx.recorder
                    .with(|history| history.disruptions.retain(|known| (known.at, &known.target) != (at, &target)));
            }
            cx.operator.breakpoints.pass(&pattern, Phase::Applied).await;
        })
    }
}
