//! The status JSON, with the fields that an operator reads.

use serde_json::{Map, Value, json};
use shakedown_ports::{NodeName, Timestamp, foundationdb::GroupId};

use super::{
    database::{Database, Worker},
    monitor::FIRST_PORT,
    recovery::Phase,
};

impl Database {
    /// Whether a client that reaches these nodes finds the cluster controller.
    pub fn is_found(&self, reaches: &dyn Fn(&NodeName) -> bool) -> bool {
        let coordinators = self.members().filter(|it| self.is_coordinator(it) && reaches(&it.monitor.node));
        coordinators.count() >= self.majority() && self.leader().is_some_and(|it| reaches(&it.monitor.node))
    }

    pub fn report(&self, reaches: &dyn Fn(&NodeName) -> bool, now: Timestamp) -> Value {
        let coordinator = |group: &GroupId| {
            let address = format!("{group}.{}.svc:{FIRST_PORT}", self.namespace);
            match self.workers().find(|it| it.monitor.group == *group && it.id.index == 0 && reaches(&it.monitor.node))
            {
                Some(worker) => {
                    let protocol = format!("{:0<16}", worker.run.version.protocol_prefix());
                    json!({"address": address, "reachable": true, "protocol": protocol})
                }
                None => json!({"address": address, "reachable": false}),
            }
        };
        let is_found = self.is_found(reaches);
        let mut report = json!({"client": {
            "coordinators": {"coordinators": self.coordinators.iter().map(coordinator).collect::<Vec<_>>()},
            "database_status": {"available": is_found && self.is_available()},
        }});
        if is_found {
            report["cluster"] = self.cluster_part(now);
        }
        report
    }

    fn cluster_part(&self, now: Timestamp) -> Value {
        let alive = self.members().map(|worker| self.process_entry(&worker, now));
        let dead = self.dead_testers.iter().map(|address| json!({"address": address, "class_type": "test"}));
        let mut processes = Map::new();
        for (number, entry) in alive.chain(dead).enumerate() {
            processes.insert(format!("{number:032x}"), entry);
        }
        let unreachable: Vec<_> = self.dead_testers.iter().map(|address| json!({"address": address})).collect();
        let messages = if unreachable.is_empty() {
            json!([])
        } else {
            json!([{"name": "unreachable_processes", "unreachable_processes": unreachable}, {"name": "status_incomplete"}])
        };
        let data = self.fewest_copies().saturating_sub(1);
        let coordinators = self.members().filter(|it| self.is_coordinator(it)).count().saturating_sub(self.majority());
        let availability = data.min(coordinators).min(self.zones().len().saturating_sub(self.redundancy.copies()));
        let recovered = self.epoch.recovered.filter(|_| self.accepts_commits());
        let mut cluster = json!({
            "messages": messages,
            "bounce_impact": {"can_clean_bounce": self.epoch.phase == Phase::FullyRecovered},
            "fault_tolerance": {
                "max_zone_failures_without_losing_data": data,
                "max_zone_failures_without_losing_availability": availability,
            },
            "recovery_state": {
                "name": match self.epoch.phase {
                    Phase::Stalled => "locking_old_transaction_servers",
                    Phase::RecoveringUntil(_) => "recruiting_transaction_servers",
                    Phase::AcceptingUntil(_) => "accepting_commits",
                    Phase::FullyRecovered => "fully_recovered",
                },
                "active_generations": self.epoch.old_generations + 1,
                "seconds_since_last_recovered": recovered.map_or(-1.0, |at| now.duration_since(at).as_secs_f64()),
            },
        });
        cluster["processes"] = processes.into();
        cluster
    }

    fn process_entry(&self, worker: &Worker<'_>, now: Timestamp) -> Value {
        let Worker { id, monitor, server, run } = worker;
        let roles = (self.epoch.roles.iter().filter(|(holder, _)| holder == id).map(|(_, role)| *role))
            .chain(self.is_coordinator(worker).then_some("coordinator"))
            .chain((monitor.class == "storage").then_some("storage"));
        let mut locality = json!({"instance_id": monitor.group, "zoneid": monitor.node.as_str()});
        if monitor.servers.len() > 1 {
            locality["process_id"] = format!("{}-{}", monitor.group, id.index + 1).into();
        }
        json!({
            "address": server.address,
            "class_type": monitor.class,
            "command_line": self.command_line(worker),
            "excluded": self.is_excluded(worker),
            "locality": locality,
            "roles": roles.map(|role| json!({"role": role})).collect::<Vec<_>>(),
            "uptime_seconds": now.duration_since(run.since).as_secs_f64(),
            "version": run.version,
        })
    }
}
