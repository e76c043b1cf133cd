//! The columns of nodes, namespaces, events and the rest of the cluster's own records.

use std::collections::BTreeSet;

use serde_json::Value;
use shakedown_ports::Timestamp;

use super::{
    column::{AGE, Column, NAME},
    row::{NONE, Row, UNKNOWN, join_or, text},
};

pub const NODES: &[Column] = &[
    NAME,
    Column::text("Status", node_status),
    Column::text("Roles", roles),
    AGE,
    Column::field("Version", "/status/nodeInfo/kubeletVersion", ""),
    Column::text("Internal-IP", |row| address(row, "InternalIP")).wide(),
    Column::text("External-IP", |row| address(row, "ExternalIP")).wide(),
    Column::field("OS-Image", "/status/nodeInfo/osImage", UNKNOWN).wide(),
    Column::field("Kernel-Version", "/status/nodeInfo/kernelVersion", UNKNOWN).wide(),
    Column::field("Container-Runtime", "/status/nodeInfo/containerRuntimeVersion", UNKNOWN).wide(),
];

pub const NAMESPACES: &[Column] = &[NAME, Column::field("Status", "/status/phase", ""), AGE];

pub const QUOTAS: &[Column] =
    &[NAME, Column::text("Request", |row| usage(row, false)), Column::text("Limit", |row| usage(row, true)), AGE];

pub const PRIORITIES: &[Column] = &[
    NAME,
    Column::number("Value", "/value").typed("integer"),
    Column::any("Global-Default", |row| (row.at("/globalDefault") == true).into()).typed("boolean"),
    AGE,
    Column::field("PreemptionPolicy", "/preemptionPolicy", ""),
];

pub const LEASES: &[Column] = &[NAME, Column::field("Holder", "/spec/holderIdentity", ""), AGE];

pub const SERVICE_ACCOUNTS: &[Column] = &[NAME, Column::any("Secrets", |row| row.items("/secrets").len().into()), AGE];

pub const BINDINGS: &[Column] = &[
    NAME,
    Column::text("Role", |row| format!("{}/{}", row.text("/roleRef/kind"), row.text("/roleRef/name"))),
    AGE,
    Column::text("Users", |row| subjects(row, "User")).wide(),
    Column::text("Groups", |row| subjects(row, "Group")).wide(),
    Column::text("ServiceAccounts", |row| subjects(row, "ServiceAccount")).wide(),
];

/// For both groups of events, which name the same fields differently.
pub const EVENTS: &[Column] = &[
    Column::text("Last Seen", |row| {
        let last = first_time(row, &["/series/lastObservedTime", "/lastTimestamp", "/deprecatedLastTimestamp"]);
        row.since(last.or_else(|| first_seen(row)))
    }),
    Column::field("Type", "/type", ""),
    Column::field("Reason", "/reason", ""),
    Column::text("Object", |row| match (text(&subject(row)["kind"]).to_lowercase(), text(&subject(row)["name"])) {
        (kind, "") => kind,
        (kind, name) => format!("{kind}/{name}"),
    }),
    Column::text("Subobject", |row| text(&subject(row)["fieldPath"]).into()).wide(),
    Column::text("Source", source).wide(),
    Column::text("Message", |row| first_text(row, &["/message", "/note"]).trim().into()),
    Column::text("First Seen", |row| row.since(first_seen(row))).wide(),
    Column::any("Count", |row| {
        let counts = ["/series/count", "/count", "/deprecatedCount"].map(|pointer| row.number(pointer));
        counts.into_iter().find(|count| *count != 0).unwrap_or(1).into()
    })
    .wide(),
    NAME.wide(),
];

fn node_status(row: &Row<'_>) -> String {
    let readiness = match row.condition("Ready") {
        Some(_) if row.holds("Ready") => "Ready",
        Some(_) => "NotReady",
        None => "Unknown",
    };
    format!("{readiness}{}", if row.at("/spec/unschedulable") == true { ",SchedulingDisabled" } else { "" })
}

fn roles(row: &Row<'_>) -> String {
    let roles = row.entries("/metadata/labels").filter_map(|(key, value)| {
        key.strip_prefix("node-role.kubernetes.io/").or((key == "kubernetes.io/role").then(|| text(value)))
    });
    join_or(roles.filter(|role| !role.is_empty()).collect::<BTreeSet<_>>(), NONE)
}

fn address(row: &Row<'_>, kind: &str) -> String {
    let found = row.items("/status/addresses").iter().find(|address| address["type"] == kind);
    found.map_or(NONE, |found| text(&found["address"])).into()
}

fn usage(row: &Row<'_>, of_limits: bool) -> String {
    let bounds = row.entries("/status/hard").filter(|(name, _)| name.starts_with("limits.") == of_limits);
    let used = |name: &str| row.at("/status/used")[name].as_str().unwrap_or("0");
    bounds.map(|(name, most)| format!("{name}: {}/{}", used(name), text(most))).collect::<Vec<_>>().join(", ")
}

fn subjects(row: &Row<'_>, kind: &str) -> String {
    let spell = |subject: &Value| match kind {
        "ServiceAccount" => format!("{}/{}", text(&subject["namespace"]), text(&subject["name"])),
        _ => text(&subject["name"]).into(),
    };
    row.items("/subjects").iter().filter(|subject| subject["kind"] == kind).map(spell).collect::<Vec<_>>().join(", ")
}

fn subject<'a>(event: &Row<'a>) -> &'a Value {
    event.object.get("involvedObject").unwrap_or(event.at("/regarding"))
}

fn source(event: &Row<'_>) -> String {
    let names = ["/source/component", "/deprecatedSource/component", "/reportingComponent", "/reportingController"];
    let component = first_text(event, &names);
    match first_text(event, &["/source/host", "/deprecatedSource/host", "/reportingInstance"]) {
        "" => component.into(),
        instance => format!("{component}, {instance}"),
    }
}

fn first_seen(event: &Row<'_>) -> Option<Timestamp> {
    first_time(event, &["/firstTimestamp", "/deprecatedFirstTimestamp", "/eventTime"])
}

fn first_time(row: &Row<'_>, pointers: &[&str]) -> Option<Timestamp> {
    pointers.iter().find_map(|pointer| row.time(pointer))
}

fn first_text<'a>(row: &Row<'a>, pointers: &[&str]) -> &'a str {
    pointers.iter().map(|pointer| row.text(pointer)).find(|text| !text.is_empty()).unwrap_or_default()
}
