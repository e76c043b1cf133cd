//! The columns of Services, and of what lies before and behind them.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{
    column::{AGE, Column, NAME},
    row::{NONE, Row, UNSET, items, join_or, plain, text},
};

/// How many addresses, ports or hosts a cell names before it counts the rest.
const MOST_NAMED: usize = 3;

pub const SERVICES: &[Column] = &[
    NAME,
    Column::field("Type", "/spec/type", ""),
    Column::field("Cluster-IP", "/spec/clusterIP", NONE),
    Column::text("External-IP", |row| join_or(row.items("/spec/externalIPs").iter().map(text), NONE)),
    Column::text("Port(s)", |row| {
        let spell = |port: &Value| format!("{}/{}", port["port"], text(&port["protocol"]));
        join_or(row.items("/spec/ports").iter().map(spell), NONE)
    }),
    AGE,
    Column::text("Selector", |row| {
        join_or(row.entries("/spec/selector").map(|(key, value)| format!("{key}={}", text(value))), NONE)
    })
    .wide(),
];

pub const ENDPOINTS: &[Column] = &[NAME, Column::text("Endpoints", endpoints), AGE];

pub const SLICES: &[Column] = &[
    NAME,
    Column::field("AddressType", "/addressType", ""),
    Column::text("Ports", |row| {
        let spell = |port: &Value| port.get("port").or(port.get("name")).map_or_else(|| "*".into(), plain);
        abridge(row.items("/ports").iter().map(spell), UNSET)
    }),
    Column::text("Endpoints", |row| {
        abridge(row.items("/endpoints").iter().flat_map(|endpoint| items(&endpoint["addresses"])).map(plain), UNSET)
    }),
    AGE,
];

pub const INGRESSES: &[Column] = &[
    NAME,
    Column::field("Class", "/spec/ingressClassName", NONE),
    Column::text("Hosts", |row| {
        abridge(row.items("/spec/rules").iter().filter_map(|rule| rule.get("host")).map(plain), "*")
    }),
    Column::text("Address", |row| {
        let points = row.items("/status/loadBalancer/ingress").iter();
        let addresses = points.filter_map(|point| point.get("ip").or(point.get("hostname"))).map(text);
        join_or(addresses.collect::<BTreeSet<_>>(), "")
    }),
    Column::text("Ports", |row| if row.items("/spec/tls").is_empty() { "80" } else { "80, 443" }.into()),
    AGE,
];

pub const POLICIES: &[Column] = &[NAME, Column::text("Pod-Selector", |row| row.selector("/spec/podSelector")), AGE];

fn endpoints(row: &Row<'_>) -> String {
    let (subsets, mut targets) = (row.items("/subsets"), Vec::new());
    for subset in subsets {
        let addresses = items(&subset["addresses"]).iter().map(|address| text(&address["ip"]));
        if items(&subset["ports"]).is_empty() {
            targets.extend(addresses.clone().map(String::from));
        }
        for port in items(&subset["ports"]) {
            targets.extend(addresses.clone().map(|address| format!("{address}:{}", port["port"])));
        }
    }
    abridge(targets.into_iter(), if subsets.is_empty() { NONE } else { "" })
}

fn abridge(mut parts: impl Iterator<Item = String>, if_none: &str) -> String {
    let named = join_or(parts.by_ref().take(MOST_NAMED), if_none);
    match parts.count() {
        0 => named,
        rest => format!("{named} + {rest} more..."),
    }
}
