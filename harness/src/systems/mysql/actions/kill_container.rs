//! `killContainer`: a server or its agent dies and is started again, while the other runs on.

use async_trait::async_trait;
use kube::ResourceExt;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use shakedown_sim::mysql::Container;

use crate::{
    chaos::Dice,
    faults::{Fault, FaultError, Injected, Result},
    history::Harm,
    runner::Stage,
    scenario::{Invalid, PodRef, Scope},
    systems::mysql::{Config, Installation},
};

/// With roleLabels, a MySQL server or its agent dies and is started again.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a map with pod and container")]
pub struct KillContainer {
    pod: PodRef,
    /// Which of the two.
    container: Name,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
enum Name {
    Mysql,
    Agent,
}

#[async_trait]
impl Fault for KillContainer {
    fn validate(&self, scope: &Scope<'_>) -> std::result::Result<(), Invalid> {
        scope.pod(&self.pod)
    }

    fn draw(dice: &mut Dice<'_>) -> Option<Value> {
        let (name, system) = dice.system_of::<Config>().filter(|(_, system)| system.role_labels)?;
        let pod =
            if dice.chance(0.5) { json!({"primaryOf": name.as_str()}) } else { dice.pod_of(name, system)?.into() };
        Some(json!({"pod": pod, "container": dice.one_of(["mysql", "agent"])}))
    }

    fn harm(&self) -> Harm {
        Harm::Passing
    }

    async fn inject<'a>(&self, stage: &'a Stage) -> Result<Injected<'a>> {
        let (container, word) = match self.container {
            Name::Mysql => (Container::Server, "server"),
            Name::Agent => (Container::Agent, "agent"),
        };
        let pod = stage.pod(&self.pod).await?;
        let owner = stage.systems.keys().find(|name| pod.namespace().as_deref() == Some(name.as_str()));
        let system = owner.and_then(|name| stage.system::<Installation>(name).ok());
        let killed = match system.filter(|system| system.config.role_labels) {
            Some(system) => system.servers.kill(&pod, container).await?,
            None => false,
        };
        if !killed {
            return Err(FaultError::NoEffect(format!("{} has no role labeller, or its {word} was down", self.pod)));
        }
        Ok(Injected::new(format!("kill the {word} of {}", self.pod), async { Ok("its process is gone".into()) }))
    }
}
