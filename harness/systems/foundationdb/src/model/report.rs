//! The status JSON, with the fields that an operator reads.

use k8s_openapi::jiff::Timestamp;
use shakedown_foundationdb_controller::{
    port::{GroupId, ProcessAddress},
    report::{
        BounceImpact, Client, Cluster, Coordinator, Coordinators, DatabaseStatus, FaultTolerance, Locality, Message,
        Process, RecoveryState, Report, Role, Unreachable,
    },
};
use shakedown_ports::NodeName;

use super::{
    database::{Database, Worker},
    monitor::FIRST_PORT,
    recovery::Phase,
};

impl Database {
    /// Whether a client that reaches these nodes finds the cluster controller.
    pub fn is_found(&self, reaches: &dyn Fn(&NodeName) -> bool) -> bool {
        let coordinators = self.members().filter(|worker| self.is_coordinator(worker) && reaches(&worker.monitor.node));
        coordinators.count() >= self.majority() && self.leader().is_some_and(|leader| reaches(&leader.monitor.node))
    }

    pub fn report(&self, reaches: &dyn Fn(&NodeName) -> bool, now: Timestamp) -> Report {
        let coordinator = |group: &GroupId| {
            let worker = self
                .workers()
                .find(|worker| worker.monitor.group == *group && worker.id.index == 0 && reaches(&worker.monitor.node));
            Coordinator {
                address: ProcessAddress(format!("{group}.{}.svc:{FIRST_PORT}", self.namespace)),
                reachable: worker.is_some(),
                protocol: worker
                    .map(|worker| format!("{:0<16}", worker.run.version.protocol_prefix()))
                    .unwrap_or_default(),
            }
        };
        let is_found = self.is_found(reaches);
        let client = Client {
            coordinators: Coordinators { coordinators: self.coordinators.iter().map(coordinator).collect() },
            database_status: DatabaseStatus { available: is_found && self.is_available() },
            messages: Vec::new(),
        };
        Report { client, cluster: if is_found { self.cluster_part(now) } else { Cluster::default() } }
    }

    fn cluster_part(&self, now: Timestamp) -> Cluster {
        let alive = self.members().map(|worker| self.process_entry(worker, now));
        let dead = self.dead_testers.iter().map(|address| Process {
            address: address.clone(),
            class_type: "test".into(),
            ..Process::default()
        });
        let unreachable = self.dead_testers.iter().map(|address| Unreachable { address: address.clone() }).collect();
        let message = |name: &str, unreachable_processes| Message { name: name.into(), unreachable_processes };
        let messages = if self.dead_testers.is_empty() {
            Vec::new()
        } else {
            vec![message("unreachable_processes", unreachable), message("status_incomplete", Vec::new())]
        };
        let processes = alive.chain(dead).enumerate();
        let data = self.fewest_copies.saturating_sub(1);
        let coordinators =
            self.members().filter(|worker| self.is_coordinator(worker)).count().saturating_sub(self.majority());
        let availability = data.min(coordinators).min(self.zones().len().saturating_sub(self.redundancy.copies()));
        let recovered = self.epoch.recovered.filter(|_| self.accepts_commits());
        Cluster {
            messages,
            bounce_impact: BounceImpact { can_clean_bounce: Some(self.epoch.phase == Phase::FullyRecovered) },
            fault_tolerance: FaultTolerance {
                max_zone_failures_without_losing_data: data as i64,
                max_zone_failures_without_losing_availability: availability as i64,
            },
            recovery_state: RecoveryState {
                name: match self.epoch.phase {
                    Phase::Stalled => "locking_old_transaction_servers",
                    Phase::RecoveringUntil(_) => "recruiting_transaction_servers",
                    Phase::AcceptingUntil(_) => "accepting_commits",
                    Phase::FullyRecovered => "fully_recovered",
                }
                .into(),
                active_generations: self.epoch.old_generations + 1,
                seconds_since_last_recovered: recovered.map_or(-1.0, |at| now.duration_since(at).as_secs_f64()),
            },
            processes: processes
                .map(|(number, process)| (format!("{:x}", 1 << 127 | number as u128), process))
                .collect(),
        }
    }

    fn process_entry(&self, worker: Worker<'_>, now: Timestamp) -> Process {
        let Worker { id, monitor, server, run } = worker;
        let roles = (self.epoch.roles.iter().filter(|(holder, _)| *holder == id).map(|(_, role)| *role))
            .chain(self.is_coordinator(&worker).then_some("coordinator"))
            .chain((monitor.class == "storage").then_some("storage"));
        Process {
            address: server.address.clone(),
            class_type: monitor.class.clone(),
            command_line: self.command_line(&worker),
            excluded: self.is_excluded(&worker),
            locality: Locality {
                instance_id: Some(monitor.group.clone()),
                dcid: String::new(),
                zoneid: monitor.node.as_str().into(),
                process_id: (monitor.servers.len() > 1).then(|| format!("{}-{}", monitor.group, id.index + 1)),
            },
            roles: roles.map(|role| Role { role: role.into() }).collect(),
            uptime_seconds: now.duration_since(run.since).as_secs_f64(),
            version: run.version.to_string(),
        }
    }
}
