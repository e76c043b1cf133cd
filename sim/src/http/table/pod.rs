//! The columns of pods. Init containers are not modelled, so no status starts with `Init:`.

use serde_json::Value;

use super::{
    column::{AGE, Column, NAME},
    row::{NONE, Row, text},
};

const CONTAINERS: &str = "/status/containerStatuses";

pub const PODS: &[Column] = &[
    NAME,
    Column::text("Ready", |row| format!("{}/{}", serving(row), row.items("/spec/containers").len())),
    Column::text("Status", status),
    Column::text("Restarts", restarts),
    AGE,
    Column::field("IP", "/status/podIP", NONE).wide(),
    Column::field("Node", "/spec/nodeName", NONE).wide(),
    Column::field("Nominated Node", "/status/nominatedNodeName", NONE).wide(),
    Column::text("Readiness Gates", gates).wide(),
];

fn serving(row: &Row<'_>) -> usize {
    let serves = |container: &&Value| container["ready"] == true && container["state"]["running"].is_object();
    row.items(CONTAINERS).iter().filter(serves).count()
}

fn status(row: &Row<'_>) -> String {
    let (phase, reason) = (row.text("/status/phase"), row.text("/status/reason"));
    if row.is_terminating() && reason == "NodeLost" {
        return "Unknown".into();
    }
    if row.is_terminating() && !matches!(phase, "Succeeded" | "Failed") {
        return "Terminating".into();
    }
    match row.items(CONTAINERS).iter().find_map(why_idle) {
        Some(why) if why == "Completed" && serving(row) > 0 => {
            if row.holds("Ready") { "Running" } else { "NotReady" }.into()
        }
        Some(why) => why,
        None => if reason.is_empty() { phase } else { reason }.into(),
    }
}

fn why_idle(container: &Value) -> Option<String> {
    let (waiting, ended) = (&container["state"]["waiting"], &container["state"]["terminated"]);
    let given = [waiting, ended].into_iter().map(|state| text(&state["reason"])).find(|reason| !reason.is_empty());
    given.map(Into::into).or_else(|| match ended["signal"].as_i64().unwrap_or(0) {
        0 => ended["exitCode"].as_i64().map(|code| format!("ExitCode:{code}")),
        signal => Some(format!("Signal:{signal}")),
    })
}

fn restarts(row: &Row<'_>) -> String {
    let containers = row.items(CONTAINERS).iter();
    let count: i64 = containers.clone().filter_map(|container| container["restartCount"].as_i64()).sum();
    let ends =
        containers.filter_map(|container| text(&container["lastState"]["terminated"]["finishedAt"]).parse().ok());
    match ends.max() {
        Some(last) if count > 0 => format!("{count} ({} ago)", row.since(Some(last))),
        _ => count.to_string(),
    }
}

fn gates(row: &Row<'_>) -> String {
    let gates = row.items("/spec/readinessGates");
    let open = gates.iter().filter(|gate| row.holds(text(&gate["conditionType"]))).count();
    if gates.is_empty() { NONE.into() } else { format!("{open}/{}", gates.len()) }
}
