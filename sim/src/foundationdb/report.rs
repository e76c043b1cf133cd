//! The status JSON, with the fields that an operator reads.

use serde_json::json;
use shakedown_ports::{NodeName, Timestamp, foundationdb::GroupId};

use super::{
    database::{Database, Worker},
    monitor::FIRST_PORT,
    recovery::Phase,
    wire,
};

impl Database {
    /// Whether a client that reaches these nodes finds the cluster controller.
    pub fn is_found(&self, reaches: &dyn Fn(&NodeName) -> bool) -> bool {
        let coordinators = self.members().filter(|it| self.is_coordinator(it) && reaches(&it.monitor.node));
        coordinators.count() >= self.majority() && self.leader().is_some_and(|it| reaches(&it.monitor.node))
    }

    pub fn report(&self, reaches: &dyn Fn(&NodeName) -> bool, now: Timestamp) -> wire::Report<'_> {
        let coordinator = |group: &GroupId| {
            let worker =
                self.workers().find(|it| it.monitor.group == *group && it.id.index == 0 && reaches(&it.monitor.node));
            wire::Coordinator {
                address: format!("{group}.{}.svc:{FIRST_PORT}", self.namespace),
                reachable: worker.is_some(),
                protocol: worker.map(|it| format!("{:0<16}", it.run.version.protocol_prefix())),
            }
        };
        let is_found = self.is_found(reaches);
        let client = wire::Client {
            coordinators: wire::Coordinators { coordinators: self.coordinators.iter().map(coordinator).collect() },
            database_status: wire::DatabaseStatus { available: is_found && self.is_available() },
        };
        wire::Report { client, cluster: is_found.then(|| self.cluster_part(now)) }
    }

    fn cluster_part(&self, now: Timestamp) -> wire::Cluster<'_> {
        let alive = self.members().map(|worker| self.process_entry(worker, now));
        let dead = self.dead_testers.iter().map(|address| wire::Process::Dead { address, class_type: "test" });
        let unreachable: Vec<_> = self.dead_testers.iter().map(|address| json!({"address": address})).collect();
        let messages = if unreachable.is_empty() {
            json!([])
        } else {
            json!([{"name": "unreachable_processes", "unreachable_processes": unreachable}, {"name": "status_incomplete"}])
        };
        let data = self.fewest_copies.saturating_sub(1);
        let coordinators = self.members().filter(|it| self.is_coordinator(it)).count().saturating_sub(self.majority());
        let availability = data.min(coordinators).min(self.zones().len().saturating_sub(self.redundancy.copies()));
        let recovered = self.epoch.recovered.filter(|_| self.accepts_commits());
        wire::Cluster {
            messages,
            bounce_impact: wire::BounceImpact { can_clean_bounce: self.epoch.phase == Phase::FullyRecovered },
            fault_tolerance: wire::FaultTolerance {
                max_zone_failures_without_losing_data: data,
                max_zone_failures_without_losing_availability: availability,
            },
            recovery_state: wire::RecoveryState {
                name: match self.epoch.phase {
                    Phase::Stalled => "locking_old_transaction_servers",
                    Phase::RecoveringUntil(_) => "recruiting_transaction_servers",
                    Phase::AcceptingUntil(_) => "accepting_commits",
                    Phase::FullyRecovered => "fully_recovered",
                },
                active_generations: self.epoch.old_generations + 1,
                seconds_since_last_recovered: recovered.map_or(-1.0, |at| now.duration_since(at).as_secs_f64()),
            },
            processes: alive.chain(dead).enumerate().map(|(number, it)| (format!("{number:032x}"), it)).collect(),
        }
    }

    fn process_entry<'a>(&self, worker: Worker<'a>, now: Timestamp) -> wire::Process<'a> {
        let Worker { id, monitor, server, run } = worker;
        let roles = (self.epoch.roles.iter().filter(|(holder, _)| *holder == id).map(|(_, role)| *role))
            .chain(self.is_coordinator(&worker).then_some("coordinator"))
            .chain((monitor.class == "storage").then_some("storage"));
        wire::Process::Alive {
            address: &server.address,
            class_type: &monitor.class,
            command_line: self.command_line(&worker),
            excluded: self.is_excluded(&worker),
            locality: wire::Locality {
                instance_id: &monitor.group,
                zoneid: monitor.node.as_str(),
                process_id: (monitor.servers.len() > 1).then(|| format!("{}-{}", monitor.group, id.index + 1)),
            },
            roles: roles.map(|role| wire::Role { role }).collect(),
            uptime_seconds: now.duration_since(run.since).as_secs_f64(),
            version: run.version,
        }
    }
}
