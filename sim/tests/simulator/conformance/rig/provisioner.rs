//! Plays `shakedown.dev/local` on the real cluster. Binding and all that follows are left to Kubernetes.

use serde_json::{Value, json};
use shakedown_sim::LOCAL_PROVISIONER;

use super::{WORKERS, watch::Watch};
use crate::support::*;

/// No behaviour writes to a volume, so all can share a folder that every node has.
const FOLDER: &str = "/mnt";

pub async fn serve(k: &Kubernetes) {
    let mut claims = Watch::open(k, CLAIMS, "").await;
    while let Some((event, claim)) = claims.next().await {
        let volume = format!("pvc-{}", uid(&claim));
        match (event.as_str(), k.find(VOLUMES, &volume).await) {
            ("DELETED", Some(volume)) => reclaim(k, &volume).await,
            ("DELETED", None) => {}
            (_, None) if claim["spec"]["volumeName"].is_string() => {}
            (_, None) => provision(k, &claim, &volume).await,
            (_, Some(_)) => {
                k.merge(VOLUMES, &volume, json!({"spec": {"capacity": claim["spec"]["resources"]["requests"]}})).await;
            }
        }
    }
}

async fn provision(k: &Kubernetes, claim: &Value, volume: &str) {
    let (notes, wanted) = (&claim["metadata"]["annotations"], &claim["spec"]);
    if notes["volume.kubernetes.io/storage-provisioner"] != LOCAL_PROVISIONER || is_terminating(claim) {
        return;
    }
    let node = notes["volume.kubernetes.io/selected-node"].as_str().unwrap_or(WORKERS[0]);
    let here = json!({"key": "kubernetes.io/hostname", "operator": "In", "values": [node]});
    let metadata = json!({"name": volume, "annotations": {"pv.kubernetes.io/provisioned-by": LOCAL_PROVISIONER}});
    let spec = json!({
        "accessModes": wanted["accessModes"],
        "capacity": wanted["resources"]["requests"],
        "storageClassName": wanted["storageClassName"],
        "persistentVolumeReclaimPolicy": k.get(CLASSES, text(&wanted["storageClassName"])).await["reclaimPolicy"],
        "claimRef": {"namespace": k.namespace, "name": name(claim), "uid": uid(claim)},
        "local": {"path": FOLDER},
        "nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": [here]}]}},
    });
    k.create(VOLUMES, json!({"metadata": metadata, "spec": spec})).await;
}

async fn reclaim(k: &Kubernetes, volume: &Value) {
    if volume["spec"]["persistentVolumeReclaimPolicy"] == "Delete" && !is_terminating(volume) {
        k.until_object(VOLUMES, name(volume), |volume| volume["status"]["phase"] == "Released").await;
        k.delete(VOLUMES, name(volume)).await;
    }
}
