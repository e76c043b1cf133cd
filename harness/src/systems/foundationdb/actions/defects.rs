//! `loseKills`: kill requests do not reach some pods. `strayArgument`: their processes report a command
//! line that no restart mends.

use std::sync::Arc;

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::{Value, json};
use shakedown_ports::foundationdb::GroupId;
use shakedown_sim::foundationdb::{Defect, ServerTruth};

use super::{Config, config_of};
use crate::{
    chaos::Dice,
    faults::{Fault, Injected, Result, if_lasting, see, see_strike},
    history::{Harm, Moment},
    runner::Stage,
    scenario::{Invalid, Scope, Span},
    systems::{Blueprint, SystemName, foundationdb::Installation},
};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a map with system, pods and for")]
struct Keys {
    system: SystemName,
    pods: Vec<GroupId>,
    #[serde(rename = "for")]
    lasts: Option<Span>,
}

#[derive(Debug)]
struct Afflict(Defect, Keys);

pub fn lose_kills(keys: Value) -> serde_json::Result<Arc<dyn Fault>> {
    Ok(Arc::new(Afflict(Defect::LosesKills, Keys::deserialize(keys)?)))
}

pub fn stray_argument(keys: Value) -> serde_json::Result<Arc<dyn Fault>> {
    Ok(Arc::new(Afflict(Defect::StrayArgument, Keys::deserialize(keys)?)))
}

/// One pod, or each with an even chance.
pub fn draw(dice: &mut Dice<'_>) -> Option<Value> {
    let (system, config) = dice.system_of::<Config>()?;
    let mut pods = config.pods();
    if dice.chance(0.5) {
        pods = vec![dice.pick(&pods)?.clone()];
    } else {
        pods.retain(|_| dice.chance(0.5));
    }
    Some(json!({"system": system.as_str(), "pods": pods, "for": dice.length()}))
}

#[async_trait]
impl Fault for Afflict {
    fn validate(&self, scope: &Scope<'_>) -> std::result::Result<(), Invalid> {
        let (known, pods) = (config_of(scope, &self.1.system)?.pods(), &self.1.pods);
        if pods.is_empty() || pods.iter().any(|pod| !known.contains(&pod.0)) {
            return Err(Invalid::Action(format!("pods: it needs one or more of {}", known.join(", "))));
        }
        Ok(())
    }

    fn lies_in_wait(&self) -> bool {
        self.0 == Defect::LosesKills
    }

    fn harm(&self) -> Harm {
        if_lasting(self.1.lasts, Harm::Blocking)
    }

    fn lasts(&self) -> Option<Span> {
        self.1.lasts
    }

    async fn inject<'a>(&self, stage: &'a Stage) -> Result<Injected<'a>> {
        let (Self(defect, Keys { system, pods, lasts }), began) = (self, Moment::now());
        let (servers, defect, lasts) = (stage.system::<Installation>(system)?.servers.clone(), *defect, *lasts);
        let names = pods.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
        let any_is = {
            let (servers, pods) = (servers.clone(), pods.clone());
            move |is: fn(&ServerTruth, Moment) -> bool| {
                let (servers, pods) = (servers.clone(), pods.clone());
                async move { Ok(servers.truth().await?.servers.iter().any(|it| pods.contains(&it.group) && is(it, began))) }
            }
        };
        let pods = pods.clone();
        let set = move |present| pods.iter().for_each(|pod| servers.set_defect(pod, defect, present));
        set(true);
        let injected = match defect {
            Defect::LosesKills => Injected::new(format!("lose kill requests to {names}"), async move {
                let struck = async {
                    // The surveys report a harness that cannot read the ground.
                    while !any_is(|it, began| it.since_kill.is_some_and(|age| age <= Moment::now().since(began)))
                        .await
                        .unwrap_or(false)
                    {
                        tokio::time::sleep(std::time::Duration::from_secs(1)).await;
                    }
                };
                see_strike(stage, lasts, "a request was lost", struck).await
            }),
            Defect::StrayArgument => Injected::new(format!("give {names} a stray argument"), async move {
                see("one of them is in the report".into(), || any_is(|it, _| it.joined)).await
            }),
        };
        Ok(injected.healed_by(async move {
            set(false);
            Ok(())
        }))
    }
}
