//! The objects of the system. They are the same on both back ends but for the image.

use serde_json::{Value, json};
use shakedown_core::{kubernetes::STORAGE_CLASS, state::SystemName};
use shakedown_minio_controller::port::{Credentials, Release};

use crate::{NEW, OLD, OLD_PVC, PVC_TEMPLATE, SERVERS};

const SECRET: &str = "minio-credentials";
/// Gives the servers their names before they are ready.
const PEERS: &str = "ha-minio-peers";

/// What its pods name in the simulator.
pub fn image(release: Release) -> String {
    format!("minio/minio:RELEASE.{release}T00-00-00Z")
}

/// They guard nothing but a test's own records.
pub fn credentials() -> Credentials {
    Credentials { access_key: "shakedown".into(), secret_key: "shakedown-secret".into() }
}

pub fn secret() -> Value {
    let Credentials { access_key, secret_key } = credentials();
    json!({"metadata": {"name": SECRET}, "stringData": {"MINIO_ACCESS_KEY": access_key, "MINIO_SECRET_KEY": secret_key}})
}

pub fn service(name: &str, app: &str) -> Value {
    json!({
        "metadata": {"name": name},
        "spec": {"selector": {"app": app}, "ports": [{"port": 80, "targetPort": 9000}]},
    })
}

pub fn peer_service() -> Value {
    json!({
        "metadata": {"name": PEERS},
        "spec": {"clusterIP": "None", "publishNotReadyAddresses": true, "selector": {"app": NEW}, "ports": [{"port": 9000}]},
    })
}

pub fn pvc(name: &str) -> Value {
    json!({
        "metadata": {"name": name},
        "spec": {
            "accessModes": ["ReadWriteOnce"],
            "storageClassName": STORAGE_CLASS,
            "resources": {"requests": {"storage": "10Gi"}},
        },
    })
}

pub fn deployment(image: &str) -> Value {
    json!({
        "metadata": {"name": OLD},
        "spec": {
            "strategy": {"type": "Recreate"},
            "selector": {"matchLabels": {"app": OLD}},
            "template": {
                "metadata": {"labels": {"app": OLD}},
                "spec": {
                    "containers": [server(image, "/data")],
                    "volumes": [{"name": PVC_TEMPLATE, "persistentVolumeClaim": {"claimName": OLD_PVC}}],
                },
            },
        },
    })
}

pub fn stateful_set(namespace: &SystemName, image: &str, replicas: usize) -> Value {
    let drives = format!("http://{NEW}-{{0...{}}}.{PEERS}.{namespace}.svc.cluster.local/data", SERVERS - 1);
    let apart = json!({"labelSelector": {"matchLabels": {"app": NEW}}, "topologyKey": "kubernetes.io/hostname"});
    json!({
        "metadata": {"name": NEW, "annotations": {"kurl.sh/desired-scale": SERVERS.to_string()}},
        "spec": {
            "replicas": replicas,
            "serviceName": PEERS,
            "podManagementPolicy": "Parallel",
            "selector": {"matchLabels": {"app": NEW}},
            "template": {
                "metadata": {"labels": {"app": NEW}},
                "spec": {
                    "affinity": {"podAntiAffinity": {
                        "preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 1, "podAffinityTerm": apart}],
                    }},
                    "containers": [server(image, &drives)],
                },
            },
            "volumeClaimTemplates": [pvc(PVC_TEMPLATE)],
        },
    })
}

fn server(image: &str, drives: &str) -> Value {
    let secret = |name| json!({"name": name, "valueFrom": {"secretKeyRef": {"name": SECRET, "key": name}}});
    let probe = |path| json!({"httpGet": {"path": path, "port": 9000}, "initialDelaySeconds": 5, "periodSeconds": 20});
    json!({
        "name": "minio",
        "image": image,
        "imagePullPolicy": "IfNotPresent",
        "command": ["minio", "server", drives],
        "env": [
            secret("MINIO_ACCESS_KEY"),
            secret("MINIO_SECRET_KEY"),
            // A kind node has one disk, and MinIO otherwise refuses a drive that is on the root disk.
            {"name": "MINIO_CI_CD", "value": "1"},
            {"name": "MINIO_UPDATE", "value": "off"},
            {"name": "MINIO_BROWSER", "value": "off"},
        ],
        "ports": [{"containerPort": 9000}],
        "readinessProbe": probe("/minio/health/ready"),
        "livenessProbe": probe("/minio/health/live"),
        "volumeMounts": [{"name": PVC_TEMPLATE, "mountPath": "/data"}],
    })
}
