//! A webhook that points the operator's pods at the gate, and gives them the program. Their Deployment stays as it is.

use std::{collections::BTreeMap, net::IpAddr, sync::Arc};

use http::{Request, Response, header::CONTENT_TYPE};
use k8s_openapi::{
    ByteString,
    api::core::v1::{EnvVar, HostAlias, Pod, PodSpec},
};
use kube::{Client, ResourceExt, client::Body};
use serde_json::{Value, json};
use shakedown_core::{
    backend::{Image, PROGRAM_FOLDER, RealCluster},
    scenario::{COMMAND_ANNOTATION, OperatorDeployment, Scenario},
};
use shakedown_sim::CLUSTER_DOMAIN;
use tower::{BoxError, service_fn};

pub struct PodPatch {
    deployments: Vec<OperatorDeployment>,
    gate: IpAddr,
    command: Option<Vec<String>>,
    env: BTreeMap<String, String>,
    listed: Vec<String>,
    /// By command.
    built: BTreeMap<Vec<String>, Image>,
}

impl PodPatch {
    pub fn new(scenario: &Scenario, cluster: &dyn RealCluster, gate: IpAddr) -> Self {
        let programs = scenario.programs_in_pods().into_iter();
        Self {
            deployments: scenario.operator_deployments(),
            gate,
            command: scenario.operator.command.clone(),
            env: scenario.operator.env.clone(),
            listed: scenario.images.iter().map(Image::in_full).collect(),
            built: programs
                .filter_map(|one| Some((one.command.clone(), cluster.image_of(&one.find().ok()?))))
                .collect(),
        }
    }

    /// One that answers each `AdmissionReview` that is sent through it.
    pub fn into_client(self) -> Client {
        let this = Arc::new(self);
        Client::new(service_fn(move |request| this.clone().answer(request)), "default")
    }

    async fn answer(self: Arc<Self>, request: Request<Body>) -> Result<Response<Body>, BoxError> {
        let mut review: Value = serde_json::from_slice(&request.into_body().collect_bytes().await?)?;
        let asked = review.as_object_mut().and_then(|fields| fields.remove("request")).ok_or("it is no review")?;
        let spec = self.spec_for(&serde_json::from_value(asked["object"].clone())?);
        let patch = Value::from_iter(spec.map(|spec| json!({"op": "replace", "path": "/spec", "value": spec})));
        let patch = ByteString(patch.to_string().into());
        review["response"] = json!({"uid": asked["uid"], "allowed": true, "patchType": "JSONPatch", "patch": patch});
        Ok(Response::builder().header(CONTENT_TYPE, "application/json").body(review.to_string().into_bytes().into())?)
    }

    fn spec_for(&self, pod: &Pod) -> Option<PodSpec> {
        let (deployment, mut spec) = (self.deployments.iter().find(|one| one.has(pod))?, pod.spec.clone()?);
        let names = [
            "kubernetes.default".into(),
            "kubernetes.default.svc".into(),
            format!("kubernetes.default.svc.{CLUSTER_DOMAIN}"),
        ];
        let alias = HostAlias { ip: self.gate.to_string(), hostnames: Some(names.into()) };
        spec.host_aliases.get_or_insert_default().push(alias);

        let container = spec.containers.iter_mut().find(|container| container.name == deployment.container)?;
        let mut added = self.env.clone();
        added.insert("KUBERNETES_SERVICE_HOST".into(), self.gate.to_string());
        let upgrade = pod.annotations().get(COMMAND_ANNOTATION).and_then(|words| serde_json::from_str(words).ok());
        let is_listed = self.listed.contains(&Image::own(container.image.clone()?).in_full());
        let command: Option<Vec<String>> = upgrade.or_else(|| self.command.clone().filter(|_| !is_listed));
        if let Some((command, image)) = command.and_then(|command| self.built.get_key_value(&command)) {
            let rest = command.iter().skip(1).chain(container.command.iter().flatten().skip(1)).cloned();
            container.command = Some([format!("{PROGRAM_FOLDER}/program")].into_iter().chain(rest).collect());
            container.image = Some(image.to_string());
            if command.iter().chain(self.env.values()).any(|text| text.contains("$(KUBECONFIG)")) {
                added.insert("KUBECONFIG".into(), format!("{PROGRAM_FOLDER}/kubeconfig"));
            }
        }
        // The nodes have it, and a registry may have another of its name.
        container.image_pull_policy = Some("IfNotPresent".into());
        let env = container.env.get_or_insert_default();
        env.retain(|variable| !added.contains_key(&variable.name));
        // A variable can refer only to those before it.
        let (referring, plain): (Vec<_>, Vec<_>) = added.into_iter().partition(|(_, value)| value.contains("$("));
        let variable = |(name, value)| EnvVar { name, value: Some(value), value_from: None };
        env.splice(..0, plain.into_iter().map(variable));
        env.extend(referring.into_iter().map(variable));
        Some(spec)
    }
}
