//! `crashOperator`, `pauseOperator` and `restartOperator`: the operator is out of action for a while.

use std::{future::ready, ops::Deref, sync::Arc, time::Duration};

use async_trait::async_trait;
use k8s_openapi::api::apps::v1::{Deployment, DeploymentStatus};
use kube::{
    Api, ResourceExt,
    api::{Patch, PatchParams},
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use shakedown_core::{
    fault::{
        Fault, FaultContext, Leader, Lifecycle, OperatorImpact, PodRef, Result, Sampler, Scope, confirm, if_lasting,
    },
    history::Harm,
    parse::{ParseError, Span},
    scenario::{COMMAND_ANNOTATION, validate_command},
    system::{FaultError, Injected},
};

use super::refused;

/// The operator stops where it is, and loses its memory.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a map with for")]
pub struct CrashOperator {
    /// Of an operator that runs in pods, just this copy.
    only: Option<Leader>,
    /// How long it lasts. Without this it stays.
    #[serde(rename = "for")]
    lasts: Option<Span>,
}

#[async_trait]
impl Fault for CrashOperator {
    fn validate(&self, scope: &Scope<'_>) -> std::result::Result<(), ParseError> {
        self.only.map_or(Ok(()), |_| scope.leader().map_err(|error| error.within("only")))
    }

    fn draw(sampler: &mut Sampler<'_>) -> Option<Value> {
        // Most crashes are over at once, and a quick return is what meets half-done work.
        let keys = json!({"for": sampler.length().min(sampler.length())});
        Some(perhaps_of_the_leader(keys, sampler))
    }

    fn harm(&self) -> Harm {
        if_lasting(self.lasts, Harm::Blocking)
    }

    fn impact(&self) -> Option<OperatorImpact> {
        Some(OperatorImpact::Delayed)
    }

    fn needs_operator(&self) -> bool {
        true
    }

    fn lasts(&self) -> Option<Span> {
        self.lasts
    }

    async fn inject<'a>(&self, cx: &'a dyn FaultContext) -> Result<Injected<'a>> {
        let (name, struck) = target(cx, self.only).await?;
        struck.hold_down();
        Ok(down(cx, struck, format!("crash {name}"), None))
    }
}

/// The operator freezes, and then carries on with what it knew.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a map with for")]
pub struct PauseOperator {
    /// Of an operator that runs in pods, just this copy.
    only: Option<Leader>,
    /// How long it lasts. Without this it stays.
    #[serde(rename = "for")]
    lasts: Option<Span>,
}

#[async_trait]
impl Fault for PauseOperator {
    fn validate(&self, scope: &Scope<'_>) -> std::result::Result<(), ParseError> {
        self.only.map_or(Ok(()), |_| scope.leader().map_err(|error| error.within("only")))
    }

    fn draw(sampler: &mut Sampler<'_>) -> Option<Value> {
        let keys = json!({"for": sampler.length()});
        Some(perhaps_of_the_leader(keys, sampler))
    }

    fn harm(&self) -> Harm {
        if_lasting(self.lasts, Harm::Blocking)
    }

    fn impact(&self) -> Option<OperatorImpact> {
        Some(OperatorImpact::CutOff)
    }

    fn needs_operator(&self) -> bool {
        true
    }

    fn lasts(&self) -> Option<Span> {
        self.lasts
    }

    async fn inject<'a>(&self, cx: &'a dyn FaultContext) -> Result<Injected<'a>> {
        let (name, struck) = target(cx, self.only).await?;
        struck.pause();
        let watched = struck.clone();
        let confirmation = confirm("there is an operator to freeze".into(), move || ready(Ok(watched.is_running())));
        Ok(Injected::new(format!("pause {name}"), confirmation).healed_by(async move {
            struck.resume();
            Ok(())
        }))
    }
}

/// The operator is asked to stop, and has 30 s.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a map with for, and perhaps stale or command")]
pub struct RestartOperator {
    /// How long it lasts. Without this it stays.
    #[serde(rename = "for")]
    lasts: Option<Span>,
    /// It comes back to an API server whose cache is so far behind.
    stale: Option<Span>,
    /// It comes back as this program, with these arguments: an upgrade. Without `for`, it does so after a second.
    #[schemars(length(min = 1))]
    command: Option<Vec<String>>,
}

#[async_trait]
impl Fault for RestartOperator {
    fn validate(&self, scope: &Scope<'_>) -> std::result::Result<(), ParseError> {
        if let Some(command) = &self.command {
            validate_command(command)?;
            if !scope.has_program {
                return Err(ParseError::at("command", "it replaces operator.command, which this scenario lacks"));
            }
            if scope.has_deployment && (self.lasts.is_some() || self.stale.is_some()) {
                let error = ParseError::new("the operator's Deployment rolls an upgrade out, at its own pace");
                return Err(error.on_keys(["for", "stale"]).help("keep only `command`"));
            }
        }
        match self.stale {
            Some(_) if self.lasts.is_none() && self.command.is_none() => {
                Err(ParseError::at("stale", "without `for`, the operator does not come back"))
            }
            stale => stale.map_or(Ok(()), |by| by.require_length("stale")),
        }
    }

    fn command(&self) -> Option<&[String]> {
        self.command.as_deref()
    }

    fn draw(sampler: &mut Sampler<'_>) -> Option<Value> {
        let mut keys = json!({"for": sampler.length().min(sampler.length())});
        if sampler.chance(0.7) {
            keys["stale"] = json!(sampler.length().max(sampler.length()));
        }
        Some(keys)
    }

    fn harm(&self) -> Harm {
        if_lasting(self.lasts(), Harm::Blocking)
    }

    fn impact(&self) -> Option<OperatorImpact> {
        Some(OperatorImpact::Delayed)
    }

    fn needs_operator(&self) -> bool {
        true
    }

    fn lasts(&self) -> Option<Span> {
        self.lasts.or(self.command.as_ref().map(|_| Span(Duration::from_secs(1))))
    }

    fn looks_back(&self) -> bool {
        self.stale.is_some()
    }

    async fn inject<'a>(&self, cx: &'a dyn FaultContext) -> Result<Injected<'a>> {
        if let Some(command) = self.command.as_ref().filter(|_| !cx.operator_deployments.is_empty()) {
            return roll_out(cx, command).await;
        }
        cx.operator().retire(self.command.as_deref());
        let note =
            self.stale.map(|by| format!(" (it will find the API server's cache {by} behind)")).unwrap_or_default();
        let upgrade = self.command.as_ref().map(|command| format!(", to come back as {}", command.join(" ")));
        Ok(down(
            cx,
            Target::All(cx.operator()),
            format!("stop the operator{}{note}", upgrade.unwrap_or_default()),
            self.stale,
        ))
    }
}

/// Each of the operator's Deployments gets a template whose pods run `command`.
async fn roll_out<'a>(cx: &'a dyn FaultContext, command: &[String]) -> Result<Injected<'a>> {
    let annotations = json!({COMMAND_ANNOTATION: json!(command).to_string()});
    let change = Patch::Merge(json!({"spec": {"template": {"metadata": {"annotations": annotations}}}}));
    let mut parts = Vec::new();
    for (namespace, name) in &cx.operator_deployments {
        let deployments = Api::<Deployment>::namespaced(cx.backend.admin(), namespace);
        let generation =
            deployments.patch(name, &PatchParams::default(), &change).await.map_err(refused)?.metadata.generation;
        let has_begun = move |status: DeploymentStatus| {
            status.observed_generation >= generation && status.updated_replicas > Some(0)
        };
        parts.push(Injected::new(format!("roll {name} out to {}", command.join(" ")), async move {
            let is_seen =
                || async { Ok(deployments.get_opt(name).await?.and_then(|now| now.status).is_some_and(has_begun)) };
            confirm(format!("{name} has a new pod"), is_seen).await
        }));
    }
    Ok(Injected { is_instant: true, ..Injected::all(parts) })
}

fn perhaps_of_the_leader(mut keys: Value, sampler: &mut Sampler<'_>) -> Value {
    if sampler.has_deployment() && sampler.chance(0.6) {
        keys["only"] = "leader".into();
    }
    keys
}

#[derive(Clone)]
enum Target<'a> {
    All(&'a dyn Lifecycle),
    Copy(Arc<dyn Lifecycle>),
}

impl<'a> Deref for Target<'a> {
    type Target = dyn Lifecycle + 'a;

    fn deref(&self) -> &Self::Target {
        match self {
            Self::All(all) => *all,
            Self::Copy(copy) => &**copy,
        }
    }
}

/// With what the timeline calls it.
async fn target(cx: &dyn FaultContext, only: Option<Leader>) -> Result<(String, Target<'_>)> {
    let Some(Leader::Leader) = only else { return Ok(("the operator".into(), Target::All(cx.operator()))) };
    let pod = cx.pod(&PodRef::Leader).await?;
    let copy =
        cx.operator().copy_in(&pod).ok_or_else(|| FaultError::NoEffect("the leader's pod was not running".into()))?;
    Ok((format!("the operator's leader, {}", pod.name_any()), Target::Copy(copy)))
}

/// For an operator that is being kept down. It comes back to a cache that is `stale` behind.
fn down<'a>(cx: &'a dyn FaultContext, struck: Target<'a>, description: String, stale: Option<Span>) -> Injected<'a> {
    let watched = struck.clone();
    let confirmation = confirm("the operator is down".into(), move || ready(Ok(!watched.is_running())));
    Injected::new(description, confirmation).healed_by(async move {
        stale.into_iter().for_each(|by| cx.operator().rewind_cache(by.0));
        struck.let_up();
        Ok(())
    })
}
