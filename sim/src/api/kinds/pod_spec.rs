//! The defaults and rules of a pod's spec, in a pod or in a template.

use k8s_openapi::api::core::v1::{Container, ContainerPort, PodAffinityTerm, PodSpec, Probe, Volume};
use shakedown_ports::all_containers;

use super::omit_zero;
use crate::api::{
    Problems,
    metadata::is_dns_label,
    quantity::{self, thousandths},
};

const FILE_MODE: i32 = 0o644;

/// An init container that keeps running beside the others.
pub fn is_sidecar(container: &Container) -> bool {
    container.restart_policy.as_deref() == Some("Always")
}

pub fn all_containers_mut(spec: &mut PodSpec) -> impl Iterator<Item = &mut Container> {
    spec.containers.iter_mut().chain(spec.init_containers.iter_mut().flatten())
}

/// The containers that run for as long as the pod does.
pub fn lasting_containers(spec: &PodSpec) -> impl Iterator<Item = &Container> {
    spec.containers.iter().chain(spec.init_containers.iter().flatten().filter(|container| is_sidecar(container)))
}

/// The ports that it takes on its node.
pub fn host_ports(spec: &PodSpec) -> impl Iterator<Item = &ContainerPort> {
    lasting_containers(spec)
        .flat_map(|container| container.ports.iter().flatten())
        .filter(|port| port.host_port.is_some())
}

/// How a term ties a pod to the pods that it selects.
#[derive(Clone, Copy)]
pub enum Affinity {
    Together,
    Apart,
    /// A preference: positive for together, negative for apart.
    Weight(i64),
}

/// Every term by which a pod relates itself to others.
pub fn affinity_terms(spec: &PodSpec) -> impl Iterator<Item = (Affinity, &PodAffinityTerm)> {
    let together = spec.affinity.iter().flat_map(|all| &all.pod_affinity).map(|rules| {
        let preferred = &rules.preferred_during_scheduling_ignored_during_execution;
        (Affinity::Together, 1, &rules.required_during_scheduling_ignored_during_execution, preferred)
    });
    let apart = spec.affinity.iter().flat_map(|all| &all.pod_anti_affinity).map(|rules| {
        let preferred = &rules.preferred_during_scheduling_ignored_during_execution;
        (Affinity::Apart, -1, &rules.required_during_scheduling_ignored_during_execution, preferred)
    });
    together.chain(apart).flat_map(|(affinity, sign, required, preferred)| {
        let weight = move |given: i32| Affinity::Weight(sign * i64::from(given));
        let preferred = preferred.iter().flatten().map(move |term| (weight(term.weight), &term.pod_affinity_term));
        required.iter().flatten().map(move |term| (affinity, term)).chain(preferred)
    })
}

pub fn set_defaults(spec: &mut PodSpec) {
    omit_zero!(spec: node_name, node_selector, volumes, tolerations, init_containers, image_pull_secrets, host_aliases);
    omit_zero!(spec: readiness_gates, topology_spread_constraints, host_network, host_pid, host_ipc, hostname, subdomain);
    omit_zero!(spec: priority_class_name, restart_policy, dns_policy, scheduler_name, service_account_name);
    spec.service_account_name = spec.service_account_name.take().or(spec.service_account.take());
    spec.service_account.clone_from(&spec.service_account_name);
    spec.restart_policy.get_or_insert_with(|| "Always".into());
    spec.dns_policy.get_or_insert_with(|| "ClusterFirst".into());
    spec.scheduler_name.get_or_insert_with(|| "default-scheduler".into());
    spec.termination_grace_period_seconds.get_or_insert(30);
    spec.security_context.get_or_insert_default();
    all_containers_mut(spec).for_each(default_container);
    spec.volumes.iter_mut().flatten().for_each(default_volume);
}

fn default_container(container: &mut Container) {
    omit_zero!(container: command, args, env, env_from, ports, volume_mounts, working_dir, stdin, tty, image_pull_policy);
    let last_part = container.image.as_deref().and_then(|image| image.rsplit('/').next()).unwrap_or_default();
    let pinned = last_part.contains(':') && !last_part.ends_with(":latest");
    container.image_pull_policy.get_or_insert_with(|| if pinned { "IfNotPresent" } else { "Always" }.into());
    container.termination_message_path.get_or_insert_with(|| "/dev/termination-log".into());
    container.termination_message_policy.get_or_insert_with(|| "File".into());
    let resources = container.resources.get_or_insert_default();
    [&mut resources.requests, &mut resources.limits].into_iter().for_each(quantity::canonicalise);
    for port in container.ports.iter_mut().flatten() {
        omit_zero!(port: host_port, host_ip);
        port.protocol.get_or_insert_with(|| "TCP".into());
    }
    for mount in container.volume_mounts.iter_mut().flatten() {
        omit_zero!(mount: read_only, sub_path);
    }
    for variable in container.env.iter_mut().flatten() {
        omit_zero!(variable: value);
        if let Some(field) = variable.value_from.as_mut().and_then(|source| source.field_ref.as_mut()) {
            field.api_version.get_or_insert_with(|| "v1".into());
        }
    }
    let probes = [&mut container.readiness_probe, &mut container.liveness_probe, &mut container.startup_probe];
    probes.into_iter().flatten().for_each(default_probe);
}

fn default_probe(probe: &mut Probe) {
    omit_zero!(probe: initial_delay_seconds);
    let fields = [
        (&mut probe.timeout_seconds, 1),
        (&mut probe.period_seconds, 10),
        (&mut probe.success_threshold, 1),
        (&mut probe.failure_threshold, 3),
    ];
    for (field, default) in fields {
        *field = Some(field.filter(|value| *value != 0).unwrap_or(default));
    }
    if let Some(request) = &mut probe.http_get {
        request.path.get_or_insert_with(|| "/".into());
        request.scheme.get_or_insert_with(|| "HTTP".into());
    }
}

fn default_volume(volume: &mut Volume) {
    if *volume == (Volume { name: volume.name.clone(), ..Default::default() }) {
        volume.empty_dir = Some(Default::default());
    }
    if let Some(template) = volume.ephemeral.as_mut().and_then(|source| source.volume_claim_template.as_mut()) {
        template.metadata.get_or_insert_default();
        super::storage::default_pvc_spec(&mut template.spec);
    }
    let modes = [
        volume.secret.as_mut().map(|source| &mut source.default_mode),
        volume.config_map.as_mut().map(|source| &mut source.default_mode),
        volume.downward_api.as_mut().map(|source| &mut source.default_mode),
        volume.projected.as_mut().map(|source| &mut source.default_mode),
    ];
    for mode in modes.into_iter().flatten() {
        mode.get_or_insert(FILE_MODE);
    }
}

/// `pvc_templates` names the volumes that a StatefulSet adds from its PVC templates.
pub fn validate(spec: &PodSpec, path: &str, pvc_templates: &[&str], problems: &mut Problems) {
    if spec.containers.is_empty() {
        problems.required(&format!("{path}.containers"));
    }
    let has_volume =
        |name: &str| pvc_templates.contains(&name) || spec.volumes.iter().flatten().any(|volume| volume.name == name);
    for (position, container) in all_containers(spec).enumerate() {
        let field = |name: &str| match position.checked_sub(spec.containers.len()) {
            Some(index) => format!("{path}.initContainers[{index}].{name}"),
            None => format!("{path}.containers[{position}].{name}"),
        };
        if all_containers(spec).take(position).any(|earlier| earlier.name == container.name) {
            problems.duplicate(&field("name"), &container.name);
        }
        for (at, mount) in
            container.volume_mounts.iter().flatten().enumerate().filter(|(_, mount)| !has_volume(&mount.name))
        {
            problems.not_found(&field(&format!("volumeMounts[{at}].name")), &mount.name);
        }
        validate_container(container, &field, problems);
        validate_resources(container, &field, problems);
    }
    if let Some(policy) = spec.restart_policy.as_deref().filter(|policy| *policy != "Always") {
        problems.one_of(&format!("{path}.restartPolicy"), Some(policy), &["Always", "Never", "OnFailure"]);
    }
    for (index, rule) in spec.topology_spread_constraints.iter().flatten().enumerate() {
        let field = |name: &str| format!("{path}.topologySpreadConstraints[{index}].{name}");
        if rule.max_skew <= 0 {
            problems.invalid(&field("maxSkew"), rule.max_skew, "must be greater than zero");
        }
        let actions = ["DoNotSchedule", "ScheduleAnyway"];
        problems.one_of(&field("whenUnsatisfiable"), Some(&rule.when_unsatisfiable), &actions);
    }
    for (index, source) in
        spec.volumes.iter().flatten().enumerate().filter_map(|(at, own)| Some((at, own.ephemeral.as_ref()?)))
    {
        let field = format!("{path}.volumes[{index}].ephemeral.volumeClaimTemplate");
        match &source.volume_claim_template {
            Some(template) => super::storage::validate_pvc_spec(&template.spec, &format!("{field}.spec"), problems),
            None => problems.required(&field),
        }
    }
    refuse_what_is_not_modelled(spec, problems);
}

fn validate_container(container: &Container, field: &dyn Fn(&str) -> String, problems: &mut Problems) {
    if container.name.is_empty() {
        problems.required(&field("name"));
    } else if !is_dns_label(&container.name, 63) {
        problems.invalid(&field("name"), &container.name, "must be a lowercase RFC 1123 label");
    }
    if container.image.as_deref().is_none_or(str::is_empty) {
        problems.required(&field("image"));
    }
    for (at, port) in container.ports.iter().flatten().enumerate() {
        if let Some(number) = port.host_port.filter(|number| !(1..=65535).contains(number)) {
            problems.invalid(
                &field(&format!("ports[{at}].hostPort")),
                number,
                "must be between 1 and 65535, inclusive",
            );
        }
        if let Some(name) = port.name.as_deref().filter(|name| !name.is_empty() && !is_dns_label(name, 15)) {
            let why = "must be a lowercase label of no more than 15 characters";
            problems.invalid(&field(&format!("ports[{at}].name")), name, why);
        }
    }
    for (name, probe) in [
        ("readinessProbe", &container.readiness_probe),
        ("livenessProbe", &container.liveness_probe),
        ("startupProbe", &container.startup_probe),
    ] {
        let Some(probe) = probe else { continue };
        if probe.exec.is_none() && probe.http_get.is_none() && probe.tcp_socket.is_none() && probe.grpc.is_none() {
            problems.required_because(&field(name), "must specify a handler type");
        }
        let counts = [
            ("initialDelaySeconds", probe.initial_delay_seconds),
            ("periodSeconds", probe.period_seconds),
            ("successThreshold", probe.success_threshold),
            ("failureThreshold", probe.failure_threshold),
        ];
        for (count, value) in counts.into_iter().filter(|(_, value)| value.is_some_and(i32::is_negative)) {
            problems.not_negative(&field(&format!("{name}.{count}")), value);
        }
    }
}

fn validate_resources(container: &Container, field: &dyn Fn(&str) -> String, problems: &mut Problems) {
    let Some(resources) = &container.resources else { return };
    for (side, amounts) in [("requests", &resources.requests), ("limits", &resources.limits)] {
        for (name, amount) in amounts.iter().flatten().filter(|(_, amount)| thousandths(amount).is_none()) {
            problems.bad_quantity(&field(&format!("resources.{side}[{name}]")), amount);
        }
    }
    for (name, request) in resources.requests.iter().flatten() {
        let limit = resources.limits.as_ref().and_then(|limits| limits.get(name));
        if let Some(limit) = limit.filter(|limit| thousandths(limit) < thousandths(request)) {
            let why = format_args!("must be less than or equal to {name} limit of {}", limit.0);
            problems.invalid(&field("resources.requests"), request, why);
        }
    }
}

fn refuse_what_is_not_modelled(spec: &PodSpec, problems: &mut Problems) {
    fn used<T>(list: &Option<Vec<T>>) -> bool {
        list.as_ref().is_some_and(|list| !list.is_empty())
    }
    problems.not_modelled_if(used(&spec.scheduling_gates), "scheduling gates");
    problems.not_modelled_if(used(&spec.resource_claims), "resource claims");
    problems.not_modelled_if(spec.active_deadline_seconds.is_some(), "active deadlines");
    problems.not_modelled_if(spec.host_network == Some(true), "the host network");
    let label_keys =
        affinity_terms(spec).any(|(_, term)| used(&term.match_label_keys) || used(&term.mismatch_label_keys));
    problems.not_modelled_if(label_keys, "matchLabelKeys in affinity terms");
}
