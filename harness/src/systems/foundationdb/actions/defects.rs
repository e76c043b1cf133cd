//! `loseKills`: kill requests do not reach some pods. `strayArgument`: their processes report a command
//! line that no restart mends.

use std::sync::Arc;

use async_trait::async_trait;
use schemars::JsonSchema;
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
    scenario::{Invalid, Mistake, Scope, Span, read, schema::described},
    systems::{ActionType, Blueprint, SystemName, foundationdb::Installation},
};

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a map with system, pods and for")]
struct Keys {
    system: SystemName,
    /// The pods that have the defect.
    #[schemars(with = "Vec<String>", length(min = 1))]
    pods: Vec<GroupId>,
    /// How long it lasts. Without this it stays.
    #[serde(rename = "for")]
    lasts: Option<Span>,
}

#[derive(Debug)]
struct Afflict(Defect, Keys);

pub const LOSE_KILLS: ActionType = ActionType {
    key: "loseKills",
    read: |keys| Ok(Arc::new(Afflict(Defect::LosesKills, read(keys)?))),
    schema: |generator| described::<Keys>(generator, "Kill requests do not reach some of FoundationDB's pods."),
    draw,
};

pub const STRAY_ARGUMENT: ActionType = ActionType {
    key: "strayArgument",
    read: |keys| Ok(Arc::new(Afflict(Defect::StrayArgument, read(keys)?))),
    schema: |generator| {
        described::<Keys>(generator, "FoundationDB processes report an argument that no restart mends.")
    },
    draw,
};

/// One pod, or each with an even chance.
fn draw(dice: &mut Dice<'_>) -> Option<Value> {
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
        match pods.iter().find(|pod| !known.contains(&pod.0)) {
            Some(pod) => Err(Mistake::unknown("pod", &pod.0, known).within("pods").into()),
            None if pods.is_empty() => Err(Invalid::key("pods", "it needs one or more")),
            None => Ok(()),
        }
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
