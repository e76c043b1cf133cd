//! Partitions, as nftables rules on the nodes.
//!
//! A link is the connections that one end opens to another, so its rules drop their packets in both
//! directions and leave those of the reverse link alone.

use std::{collections::BTreeMap, net::SocketAddr};

use futures::future::try_join_all;
use shakedown_core::backend::GATE_PORT;
use shakedown_ports::{
    NodeName,
    network::{Cuts, End, Link},
};

use super::{KindError, gateway::Gateway, machines::Machines, tool::shell};

pub const API_PORT: u16 = shakedown_engine::sim::API_SERVER_PORT;
const KUBELET_PORT: u16 = 10250;

/// Adding the table first lets it be deleted whether or not it was there. The whole is one transaction.
const FRESH_TABLE: &str = "add table ip cut
    delete table ip cut
    add table ip cut
    add chain ip cut arriving { type filter hook prerouting priority -150; }
    add chain ip cut incoming { type filter hook input priority -150; }
    add chain ip cut passing { type filter hook forward priority -150; }
    add chain ip cut outgoing { type filter hook output priority -150; }";

pub async fn apply(machines: &Machines, operator: &Gateway, cuts: &Cuts) -> Result<(), KindError> {
    if machines.note_cuts(cuts) == Cuts::default() && *cuts == Cuts::default() {
        return Ok(());
    }
    write(machines, operator).await
}

/// After the operator's pods have changed.
pub async fn refresh(machines: &Machines, operator: &Gateway) -> Result<(), KindError> {
    if machines.cuts().links().any(|link| link.from == End::Operator) {
        write(machines, operator).await
    } else {
        Ok(())
    }
}

async fn write(machines: &Machines, operator: &Gateway) -> Result<(), KindError> {
    let (_turn, cuts) = (machines.cutting.lock().await, machines.cuts());
    let mut tables: BTreeMap<_, _> = machines.all().into_keys().map(|node| (node, FRESH_TABLE.to_owned())).collect();
    for link in cuts.links() {
        for (node, rule) in rules(machines, operator, link)? {
            *tables.entry(node).or_default() += &format!("\nadd rule ip cut {rule} drop");
        }
    }
    let scripts: Vec<_> = tables.into_iter().map(|(node, table)| (node, format!("nft '{table}'"))).collect();
    try_join_all(scripts.iter().map(|(node, script)| machines.shell(node, script))).await.map(drop)
}

fn rules(machines: &Machines, operator: &Gateway, link: &Link) -> Result<Vec<(NodeName, String)>, KindError> {
    let from = |node| machines.get(node).map(|machine| format!("ether saddr {}", machine.hardware_address));
    let towards = |node| machines.get(node).map(|machine| format!("rt ip nexthop {}", machine.address));
    let on_control_plane = |rules: Vec<String>| rules.into_iter().map(|rule| (NodeName::control_plane(), rule));
    let (gateway, hub) = (operator.address, machines.get(&NodeName::control_plane())?.address);
    let gate = format!("meta l4proto tcp ct original ip daddr {hub} ct original proto-dst {GATE_PORT}");
    let pods = machines.operator_pods.lock().clone();
    Ok(match (&link.from, &link.to) {
        (End::Node(caller), End::Node(callee)) => vec![
            (callee.clone(), format!("arriving {} ct direction original", from(caller)?)),
            (caller.clone(), format!("arriving {} ct direction reply", from(callee)?)),
        ],
        (End::Node(node), End::Api) => on_control_plane(vec![
            format!("incoming {} ct direction original", from(node)?),
            format!("outgoing {} ct direction reply", towards(node)?),
            format!("passing {} {gate}", from(node)?),
            format!("passing {} {gate}", towards(node)?),
        ])
        .collect(),
        (End::Api, End::Node(node)) => on_control_plane(vec![
            format!("outgoing {} ct direction original", towards(node)?),
            format!("incoming {} ct direction reply", from(node)?),
        ])
        .collect(),
        (End::Operator, End::Node(node)) => {
            let elsewhere = pods.iter().filter(|(_, host)| *host != node);
            on_control_plane(vec![
                format!("passing ip saddr {gateway} {}", towards(node)?),
                format!("passing {} ip daddr {gateway}", from(node)?),
            ])
            .chain(elsewhere.map(|(pod, _)| (node.clone(), format!("arriving ip saddr {pod} ct direction original"))))
            .collect()
        }
        (End::Operator, End::Api) => {
            let own = [
                format!("incoming ip saddr {gateway}"),
                format!("outgoing ip daddr {gateway}"),
                format!("passing {gate}"),
            ];
            on_control_plane(pods.keys().map(|pod| format!("incoming ip saddr {pod}")).chain(own).collect()).collect()
        }
        (_, End::Operator) | (End::Api, End::Api) => Vec::new(),
    })
}

/// Tries to open a connection over the link. A refusal counts as getting through.
pub async fn probe(machines: &Machines, operator: &Gateway, link: &Link) -> Result<bool, KindError> {
    let (node, port) = match &link.to {
        End::Node(node) => (node.clone(), KUBELET_PORT),
        End::Api => (NodeName::control_plane(), API_PORT),
        End::Operator => return Ok(false),
    };
    let callee = machines.get(&node)?;
    if !callee.on {
        return Ok(false);
    }
    let script = dial((callee.address, port).into());
    let output = match &link.from {
        End::Node(node) => machines.shell(node, &script).await?,
        End::Api => machines.shell(&NodeName::control_plane(), &script).await?,
        End::Operator => Some(shell(&operator.container, &script).run().await?),
    };
    Ok(output.is_some_and(|output| output.trim() != "28 0.000000"))
}

/// Whether a connection from the container is accepted.
pub async fn connects_from(container: &str, to: SocketAddr) -> Result<bool, KindError> {
    Ok(!shell(container, &dial(to)).run().await?.trim().ends_with(" 0.000000"))
}

/// curl's status is 28 when its time ran out. `time_connect` stays 0 unless the connection opened.
fn dial(to: SocketAddr) -> String {
    format!(
        "curl --silent --noproxy '*' --max-time 2 --output /dev/null --write-out '%{{exitcode}} %{{time_connect}}' http://{to} || test $? -lt 126"
    )
}
