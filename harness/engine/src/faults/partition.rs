//! `partition`: packets between some ends and others are dropped.

use std::collections::BTreeSet;

use async_trait::async_trait;
use futures::future::try_join_all;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use shakedown_core::{
    error,
    fault::{EndRef, Fault, FaultContext, OperatorImpact, PATIENCE, Result, Sampler, Scope, confirm, if_lasting},
    history::Harm,
    kubernetes::wait_for,
    parse::{ParseError, Span},
    system::{FaultError, Injected},
};
use shakedown_ports::network::{Cuts, End, Link};

/// Packets between two lists of ends are dropped.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase", expecting = "a map with isolate, from, oneWay and for")]
pub struct Partition {
    /// The ends to cut off.
    #[schemars(length(min = 1))]
    isolate: Vec<EndRef>,
    /// The ends to cut them from. Without it, all others.
    #[schemars(length(min = 1))]
    from: Option<Vec<EndRef>>,
    /// The isolated ends can still open connections, but cannot be reached.
    #[serde(default)]
    one_way: bool,
    /// How long it lasts. Without this it stays.
    #[serde(rename = "for")]
    lasts: Option<Span>,
}

#[async_trait]
impl Fault for Partition {
    fn validate(&self, scope: &Scope<'_>) -> std::result::Result<(), ParseError> {
        if self.isolate.is_empty() || self.from.as_ref().is_some_and(Vec::is_empty) {
            return Err(ParseError::new("isolate and from each need at least one end"));
        }
        if self.one_way && self.isolate.iter().all(|end| *end == EndRef::Operator) {
            return Err(ParseError::new("nothing connects to the operator, so a one-way cut of it cuts nothing"));
        }
        self.isolate.iter().chain(self.from.iter().flatten()).try_for_each(|end| match end {
            EndRef::Node(node) => scope.node(node),
            EndRef::Api | EndRef::Operator => Ok(()),
        })
    }

    fn draw(sampler: &mut Sampler<'_>) -> Option<Value> {
        if let Some(zone) = sampler.zone() {
            return Some(json!({"isolate": [zone], "for": sampler.length()}));
        }
        let mut keys = match sampler.up_to(10) {
            1..=3 => json!({"isolate": [sampler.node()]}),
            4..=5 => json!({"isolate": [sampler.node()], "from": sampler.workers()}),
            6 => json!({"isolate": [sampler.node(), sampler.node()]}),
            7 => json!({"isolate": [sampler.node()], "from": [sampler.node()]}),
            8 => json!({"isolate": [sampler.node()], "from": [sampler.one_of(["api", "operator"])]}),
            9 => json!({"isolate": ["operator"], "from": ["api"]}),
            _ => json!({"isolate": [sampler.node()], "oneWay": true}),
        };
        keys["for"] = json!(sampler.length());
        Some(keys)
    }

    fn harm(&self) -> Harm {
        let is_outside = self.from.as_ref().is_none_or(|ends| ends.contains(&EndRef::Operator));
        let cuts_the_operator = is_outside || self.isolate.contains(&EndRef::Operator);
        if_lasting(self.lasts, if cuts_the_operator { Harm::Blocking } else { Harm::Confining })
    }

    fn impact(&self) -> Option<OperatorImpact> {
        let has = |ends: &[EndRef], end| ends.contains(&end);
        let is_outside =
            |end: EndRef| self.from.as_ref().map_or(!has(&self.isolate, end.clone()), |from| has(from, end));
        let is_isolated = has(&self.isolate, EndRef::Operator) && !self.one_way;
        let is_cut_off = (is_isolated && is_outside(EndRef::Api))
            || (has(&self.isolate, EndRef::Api) && is_outside(EndRef::Operator));
        Some(if is_cut_off { OperatorImpact::CutOff } else { OperatorImpact::Delayed })
    }

    fn needs_operator(&self) -> bool {
        let is_operator = |ends: &[EndRef]| ends.iter().all(|end| *end == EndRef::Operator);
        is_operator(&self.isolate) || self.from.as_deref().is_some_and(is_operator)
    }

    fn lasts(&self) -> Option<Span> {
        self.lasts
    }

    async fn inject<'a>(&self, cx: &'a dyn FaultContext) -> Result<Injected<'a>> {
        let inside = resolve(cx, &self.isolate).await?;
        let outside = match &self.from {
            Some(ends) => resolve(cx, ends).await?,
            None => {
                let workers = cx.in_force(|faults| faults.workers.clone()).into_iter().map(End::Node);
                workers.chain([End::Api, End::Operator]).filter(|end| !inside.contains(end)).collect()
            }
        };
        let links: Vec<_> = self.links(&inside, &outside).links().cloned().collect();
        if links.is_empty() {
            return Err(FaultError::NoEffect("it leaves no link to cut".into()));
        }
        {
            let _turn = cx.fault_lock.lock().await;
            cx.in_force(|faults| links.iter().for_each(|link| faults.cut.take(link.clone())));
            cx.backend.set_cuts(&cx.active_faults().cuts).await?;
        }
        let others = if self.from.is_some() { list(&outside) } else { "all others".into() };
        let description = format!("cut {} from {others}{}", list(&inside), if self.one_way { ", one way" } else { "" });
        let cut = links.clone();
        let confirmation = async move {
            let evidence = format!("no connection opens over any of the {} links", cut.len());
            // Nothing opens to or from a node that is off, so such links alone would show nothing.
            let is_telling = || cx.in_force(|faults| cut.iter().any(|link| faults.has_both_ends(link)));
            confirm(evidence, || async { Ok(is_telling() && !probe(cx, &cut).await?.contains(&true)) }).await
        };
        Ok(Injected::new(description, confirmation).healed_by(heal(cx, links)))
    }
}

impl Partition {
    /// Nothing connects to the operator, so there is no such link.
    fn links(&self, inside: &BTreeSet<End>, outside: &BTreeSet<End>) -> Cuts {
        let pairs = inside.iter().flat_map(|near| outside.iter().map(move |far| (near, far)));
        let pairs = pairs.flat_map(|(near, far)| [Some((far, near)), (!self.one_way).then_some((near, far))]).flatten();
        let links = pairs.map(|(from, to)| Link { from: from.clone(), to: to.clone() });
        links.filter(|link| link.to != End::Operator).collect()
    }
}

async fn resolve(cx: &dyn FaultContext, ends: &[EndRef]) -> Result<BTreeSet<End>> {
    let mut resolved = BTreeSet::new();
    for end in ends {
        resolved.extend(match end {
            EndRef::Node(nodes) => cx.nodes(nodes).await?.into_iter().map(End::Node).collect(),
            EndRef::Api => vec![End::Api],
            EndRef::Operator => vec![End::Operator],
        });
    }
    Ok(resolved)
}

fn list(ends: &BTreeSet<End>) -> String {
    ends.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
}

async fn probe(cx: &dyn FaultContext, links: &[Link]) -> error::Result<Vec<bool>> {
    try_join_all(links.iter().map(|link| cx.backend.carries(link))).await
}

/// Sees the links carry again, which also shows that the probe can tell the difference.
async fn heal(cx: &dyn FaultContext, links: Vec<Link>) -> error::Result<()> {
    {
        let _turn = cx.fault_lock.lock().await;
        cx.in_force(|faults| links.iter().for_each(|link| _ = faults.cut.release(link)));
        cx.backend.set_cuts(&cx.active_faults().cuts).await?;
    }
    wait_for("a healed partition to carry connections", PATIENCE, || async {
        let open: Vec<_> = cx.in_force(|faults| links.iter().filter(|link| faults.spares(link)).cloned().collect());
        Ok(!probe(cx, &open).await?.contains(&false))
    })
    .await
}
