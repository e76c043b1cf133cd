//! The command and the variables that a pod gives its container.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{
    ConfigMap, Container, EnvVarSource, Pod, ResourceFieldSelector, Secret, Service, ServicePort, ServiceSpec,
};
use kube::ResourceExt;
use serde_json::json;
use shakedown_core::scenario::{Account, COMMAND_ANNOTATION, Program, expand};
use shakedown_ports::quantity::amount;
use shakedown_sim::{API_ADDRESS, RunningPod, Simulator};

use super::network::API_PORT;

pub type Variables = BTreeMap<String, String>;
pub type Data = BTreeMap<String, Vec<u8>>;

/// The scenario's command takes the place of the container's first word, or of its image's entry point.
pub fn program_in(given: &Program, simulator: &Simulator, process: &RunningPod, container: &Container) -> Program {
    let upgrade = process.pod.annotations().get(COMMAND_ANNOTATION).and_then(|words| serde_json::from_str(words).ok());
    let mut command: Vec<String> = upgrade.unwrap_or_else(|| given.command.clone());
    command.extend(container.command.iter().flatten().skip(1).chain(container.args.iter().flatten()).cloned());

    // The program expands them itself, once the scenario's own are among them.
    let mut env = variables(simulator, process, container, BTreeMap::new(), |value, _| value.into());
    env.extend(given.env.clone());
    Program { command, env, clock: given.clock }
}

/// Adds the container's own to `env`. `expanded` is given each plain value, with the variables before it.
pub fn variables(
    simulator: &Simulator,
    process: &RunningPod,
    container: &Container,
    mut env: Variables,
    expanded: impl Fn(&str, &Variables) -> String,
) -> Variables {
    let namespace = &process.pod.namespace().unwrap_or_default();
    for source in container.env_from.iter().flatten() {
        let maps = source.config_map_ref.iter().map(|named| config_map(simulator, namespace, &named.name));
        let all = maps.chain(source.secret_ref.iter().map(|named| secret(simulator, namespace, &named.name))).flatten();
        env.extend(all.map(|(key, value)| (source.prefix.clone().unwrap_or_default() + &key, text(&value))));
    }
    for variable in container.env.iter().flatten() {
        let value = match &variable.value_from {
            Some(source) => value_from(source, simulator, process, container),
            None => Some(expanded(variable.value.as_deref().unwrap_or_default(), &env)),
        };
        env.extend(value.map(|value| (variable.name.clone(), value)));
    }
    env
}

/// As a kubelet does it: `$(NAME)` is replaced if that is set, and `$$` is `$`.
pub fn expanded(text: &str, env: &Variables) -> String {
    text.split("$$").map(|piece| expand(piece, env)).collect::<Vec<_>>().join("$")
}

/// What a kubelet tells a container of the Services in its namespace.
pub fn service_links(simulator: &Simulator, pod: &Pod) -> Variables {
    let is_wanted = pod.spec.as_ref().is_some_and(|spec| spec.enable_service_links != Some(false));
    let services =
        if is_wanted { simulator.objects::<Service>(&pod.namespace().unwrap_or_default()) } else { Vec::new() };
    let port = ServicePort { name: Some("https".into()), port: API_PORT.into(), ..ServicePort::default() };
    let api =
        ServiceSpec { cluster_ip: Some(API_ADDRESS.to_string()), ports: Some(vec![port]), ..ServiceSpec::default() };
    let (mut links, shouted) = (Variables::new(), |name: &str| name.to_uppercase().replace('-', "_"));
    let specs = services.iter().filter_map(|service| Some((shouted(&service.name_any()), service.spec.as_ref()?)));
    for (name, spec) in [("KUBERNETES".into(), &api)].into_iter().chain(specs) {
        let Some(address) = spec.cluster_ip.as_ref().filter(|address| *address != "None") else { continue };
        let mut add = |suffix: &str, value: String| _ = links.entry(format!("{name}_{suffix}")).or_insert(value);
        add("SERVICE_HOST", address.clone());
        for ServicePort { name, port, protocol, .. } in spec.ports.iter().flatten() {
            let protocol = protocol.as_deref().unwrap_or("TCP");
            let (own, url) =
                (format!("PORT_{port}_{protocol}"), format!("{}://{address}:{port}", protocol.to_lowercase()));
            add("SERVICE_PORT", port.to_string());
            name.iter().for_each(|name| add(&format!("SERVICE_PORT_{}", shouted(name)), port.to_string()));
            add("PORT", url.clone());
            add(&format!("{own}_PROTO"), protocol.to_lowercase());
            add(&format!("{own}_PORT"), port.to_string());
            add(&format!("{own}_ADDR"), address.clone());
            add(&own, url);
        }
    }
    links
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into()
}

/// `None` if it is optional, and not there.
fn value_from(
    source: &EnvVarSource,
    simulator: &Simulator,
    process: &RunningPod,
    container: &Container,
) -> Option<String> {
    let namespace = &process.pod.namespace().unwrap_or_default();
    let of_map =
        source.config_map_key_ref.as_ref().and_then(|key| config_map(simulator, namespace, &key.name).remove(&key.key));
    let of_secret =
        source.secret_key_ref.as_ref().and_then(|key| secret(simulator, namespace, &key.name).remove(&key.key));
    (of_map.or(of_secret).map(|value| text(&value)))
        .or_else(|| Some(field(process, &source.field_ref.as_ref()?.field_path)))
        .or_else(|| resource(simulator, process, container, source.resource_field_ref.as_ref()?))
}

pub fn config_map(simulator: &Simulator, namespace: &str, name: &str) -> Data {
    let Some(map) = simulator.object::<ConfigMap>(namespace, name) else { return Data::new() };
    let texts = map.data.iter().flatten().map(|(key, value)| (key.clone(), value.clone().into_bytes()));
    texts.chain(map.binary_data.iter().flatten().map(|(key, value)| (key.clone(), value.0.clone()))).collect()
}

pub fn secret(simulator: &Simulator, namespace: &str, name: &str) -> Data {
    let data = simulator.object::<Secret>(namespace, name).and_then(|secret| secret.data.clone());
    data.into_iter().flatten().map(|(key, value)| (key, value.0)).collect()
}

/// Of the downward API.
pub fn field(process: &RunningPod, path: &str) -> String {
    let (pod, map_at) = (&process.pod, |prefix: &str| path.strip_prefix(prefix)?.strip_suffix("']"));
    let lines = |map: &BTreeMap<String, String>| {
        map.iter().map(|(key, value)| format!("{key}={}", json!(value))).collect::<Vec<_>>().join("\n")
    };
    let value = match path {
        "metadata.name" => pod.metadata.name.clone(),
        "metadata.namespace" => pod.namespace(),
        "metadata.uid" => pod.uid(),
        "metadata.labels" => Some(lines(pod.labels())),
        "metadata.annotations" => Some(lines(pod.annotations())),
        "spec.nodeName" => Some(process.node.to_string()),
        "spec.serviceAccountName" => Some(Account::of(pod).name),
        "status.podIP" | "status.podIPs" => Some(process.address.to_string()),
        "status.hostIP" | "status.hostIPs" => pod.status.as_ref().and_then(|status| status.host_ip.clone()),
        _ => (map_at("metadata.labels['").and_then(|key| pod.labels().get(key)))
            .or_else(|| pod.annotations().get(map_at("metadata.annotations['")?))
            .cloned(),
    };
    value.unwrap_or_default()
}

/// A limit that is not set is all that the node has.
pub fn resource(
    simulator: &Simulator,
    process: &RunningPod,
    own: &Container,
    wanted: &ResourceFieldSelector,
) -> Option<String> {
    let mut containers = process.pod.spec.iter().flat_map(|spec| &spec.containers);
    let container = containers.find(|other| Some(&other.name) == wanted.container_name.as_ref()).unwrap_or(own);
    let ((side, name), resources) = (wanted.resource.split_once('.')?, container.resources.clone().unwrap_or_default());
    let of_node = || {
        let node = simulator.object::<k8s_openapi::api::core::v1::Node>("", process.node.as_str())?;
        node.status.as_ref()?.allocatable.as_ref()?.get(name).cloned()
    };
    let given = if side == "limits" { resources.limits } else { resources.requests };
    let quantity = given.and_then(|mut given| given.remove(name)).or_else(|| of_node().filter(|_| side == "limits"));
    let thousandths = |text: &str| amount(text, 3);
    let divisor = wanted.divisor.as_ref().and_then(|divisor| thousandths(&divisor.0)).filter(|divisor| *divisor > 0);
    Some(quantity.map_or(Some(0), |quantity| thousandths(&quantity.0))?.div_ceil(divisor.unwrap_or(1000)).to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_variable_that_is_set_is_replaced() {
        let env = Variables::from([("A".into(), "$(A)1".into())]);
        assert_eq!(expanded("$(A)-$(B)-$$(A)-$(date $(A))-$A-$$-$(", &env), "$(A)1-$(B)-$(A)-$(date $(A))-$A-$-$(");
    }
}
