//! The columns of what owns or guards pods.

use super::{
    age,
    column::{AGE, Column, NAME},
    row::{NONE, Row, join_or, text},
};

const READY: Column =
    Column::text("Ready", |row| format!("{}/{}", row.number("/status/readyReplicas"), row.number("/spec/replicas")));
const CONTAINERS: Column = Column::text("Containers", |row| of_containers(row, "name")).wide();
const IMAGES: Column = Column::text("Images", |row| of_containers(row, "image")).wide();
const SELECTOR: Column = Column::text("Selector", |row| row.selector("/spec/selector")).wide();
const DESIRED: Column = Column::number("Desired", "/spec/replicas").typed("integer");

pub const STATEFUL_SETS: &[Column] = &[NAME, READY, AGE, CONTAINERS, IMAGES];

pub const DEPLOYMENTS: &[Column] = &[
    NAME,
    READY,
    Column::number("Up-to-date", "/status/updatedReplicas"),
    Column::number("Available", "/status/availableReplicas"),
    AGE,
    CONTAINERS,
    IMAGES,
    SELECTOR,
];

pub const REPLICA_SETS: &[Column] = &[
    NAME,
    DESIRED,
    Column::number("Current", "/status/replicas").typed("integer"),
    Column::number("Ready", "/status/readyReplicas").typed("integer"),
    AGE,
    CONTAINERS,
    IMAGES,
    SELECTOR,
];

pub const DAEMON_SETS: &[Column] = &[
    NAME,
    Column::number("Desired", "/status/desiredNumberScheduled").typed("integer"),
    Column::number("Current", "/status/currentNumberScheduled").typed("integer"),
    Column::number("Ready", "/status/numberReady").typed("integer"),
    Column::number("Up-to-date", "/status/updatedNumberScheduled").typed("integer"),
    Column::number("Available", "/status/numberAvailable").typed("integer"),
    AGE,
    CONTAINERS,
    IMAGES,
    SELECTOR,
];

pub const CRON_JOBS: &[Column] = &[
    NAME,
    Column::field("Schedule", "/spec/schedule", ""),
    Column::field("Timezone", "/spec/timeZone", NONE),
    Column::text("Suspend", |row| if *row.at("/spec/suspend") == true { "True" } else { "False" }.into())
        .typed("boolean"),
    Column::any("Active", |row| row.items("/status/active").len().into()).typed("integer"),
    Column::text("Last Schedule", |row| {
        row.time("/status/lastScheduleTime").map_or(NONE.into(), |time| row.since(Some(time)))
    }),
    AGE,
];

pub const JOBS: &[Column] = &[
    NAME,
    Column::text("Status", job_status),
    Column::text("Completions", completions),
    Column::text("Duration", job_duration),
    AGE,
    CONTAINERS,
    IMAGES,
    SELECTOR,
];

pub const REVISIONS: &[Column] =
    &[NAME, Column::text("Controller", controller), Column::number("Revision", "/revision"), AGE];

pub const SCALES: &[Column] = &[NAME, DESIRED, Column::number("Available", "/status/replicas").typed("integer"), AGE];

pub const PDBS: &[Column] = &[
    NAME,
    Column::field("Min Available", "/spec/minAvailable", "N/A"),
    Column::field("Max Unavailable", "/spec/maxUnavailable", "N/A"),
    Column::number("Allowed Disruptions", "/status/disruptionsAllowed").typed("integer"),
    AGE,
];

fn of_containers(row: &Row<'_>, field: &str) -> String {
    join_or(row.items("/spec/template/spec/containers").iter().map(|container| text(&container[field])), "")
}

fn job_status(row: &Row<'_>) -> String {
    let first = |conditions: &[&'static str]| conditions.iter().copied().find(|condition| row.holds(condition));
    first(&["Complete", "Failed"])
        .or(row.is_terminating().then_some("Terminating"))
        .or(first(&["Suspended", "FailureTarget", "SuccessCriteriaMet"]))
        .unwrap_or("Running")
        .into()
}

fn completions(row: &Row<'_>) -> String {
    let done = row.number("/status/succeeded");
    match (row.at("/spec/completions").as_i64(), row.number("/spec/parallelism")) {
        (None, parallelism @ 2..) => format!("{done}/1 of {parallelism}"),
        (wanted, _) => format!("{done}/{}", wanted.unwrap_or(1)),
    }
}

fn job_duration(row: &Row<'_>) -> String {
    let end = row.time("/status/completionTime").unwrap_or(row.now);
    row.time("/status/startTime").map(|start| age::spell(end.duration_since(start).as_secs())).unwrap_or_default()
}

fn controller(row: &Row<'_>) -> String {
    let Some(owner) = row.items("/metadata/ownerReferences").iter().find(|owner| owner["controller"] == true) else {
        return NONE.into();
    };
    let group = text(&owner["apiVersion"]).split_once('/').map(|(group, _)| format!(".{group}")).unwrap_or_default();
    format!("{}{group}/{}", text(&owner["kind"]).to_lowercase(), text(&owner["name"]))
}
