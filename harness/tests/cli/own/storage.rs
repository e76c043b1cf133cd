//! Stores on other volumes than the default class's, and in other workloads than the usual StatefulSet.

use super::*;

const CLASS: &str = "{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: zed,
  annotations: {storageclass.kubernetes.io/is-default-class: 'true'}}, volumeBindingMode: WaitForFirstConsumer";

fn on(provisioner: &str, others: &str, keys: &str) -> Source {
    let manifests = format!("{MAP}, {CLASS}, provisioner: {provisioner}}}, {}, {others}", set(PROBE));
    scenario(&format!("manifests: [{manifests}], systems: {{store: {{statefulSet: db}}}}, {keys}"))
}

#[test]
fn a_nodes_disks_take_local_volumes_with_them_and_no_others() {
    let lose = |node| format!("{{at: 30s, loseNode: {{node: node-{node}, disk: destroyed, for: 10s}}}}");
    let steps = format!("faultsExceeded: fail, steps: [{}]", [1, 2, 3].map(lose).join(", "));
    let by_hand = |node| {
        format!(
            "{{apiVersion: v1, kind: PersistentVolume, metadata: {{name: disk-{node}}}, spec: {{storageClassName: zed,
              capacity: {{storage: 1Gi}}, accessModes: [ReadWriteOnce], local: {{path: /a}}, nodeAffinity: {{required: {{
                nodeSelectorTerms: [{{matchExpressions: [{{key: kubernetes.io/hostname, operator: In, values: [node-{node}]}}]}}]}}}}}}}}"
        )
    };
    for provisioner in ["ebs.csi.aws.com", "cluster.local/nfs-subdir-external-provisioner"] {
        Harness::default().run(on(provisioner, "", &steps)).unwrap();
    }
    for local in [
        on("rancher.io/local-path", "", &steps),
        on("kubernetes.io/no-provisioner", &[1, 2, 3].map(by_hand).join(", "), &steps),
    ] {
        fails(Harness::default().run(local), FailureKind::Unexpected, "no-data-loss");
    }
}

#[test]
fn a_member_moves_from_a_lost_node_once_its_volume_is_detached() {
    let forcing = || {
        once(async |env| {
            seconds(90).await;
            call(&env, "DELETE", &format!("{CORE}/pods/db-0"), json!({"gracePeriodSeconds": 0})).await;
        })
    };
    let keys = "nodes: 4, steps: [{at: 30s, loseNode: {node: {hosting: db-0}}}]";
    forcing().run(on("ebs.csi.aws.com", "", &format!("{keys}, settle: 10m"))).unwrap();
    forcing().run(on("efs.csi.aws.com", "", keys)).unwrap();
    let hasty = forcing().run(on("ebs.csi.aws.com", "", keys)).unwrap_err().to_string();
    assert!(hasty.contains("Multi-Attach error: the volume of its PVC data-db-0 is still attached"), "{hasty}");
}

#[test]
fn what_kind_has_no_stand_in_for_is_refused_by_name() {
    let on_kind = Harness::default().backend(shakedown_core::backend::BackendName::Kind);
    fails(on_kind.run(on("ebs.csi.aws.com", "", "")), FailureKind::BadInput, "storage of StorageClass/zed");
    let answers = "{selector: {a: b}, logs: up, exec: [{command: [sh]}], http: [{port: 80, path: /}]}";
    let pods = format!("pods: [{answers}, {{selector: {{a: b}}, ready: false}}]");
    fails(on_kind.run(scenario(&pods)), FailureKind::BadInput, "key ready of pods");
}

#[test]
fn a_class_whose_topologies_fit_no_node_is_named() {
    let within = |zone| {
        let terms = format!("[{{matchLabelExpressions: [{{key: topology.ebs.csi.aws.com/zone, values: [{zone}]}}]}}]");
        Harness::default().run(on(&format!("ebs.csi.aws.com, allowedTopologies: {terms}"), "", "zones: 1"))
    };
    within("zone-1").unwrap();
    fails(within("us-east-1a"), FailureKind::Unexpected, "has allowedTopologies");
}

/// Three members, whose `workload` has these fields beside its template.
fn members(workload: &str, fields: &str, pod: &str, keys: &str) -> Source {
    let template = format!(
        "{{metadata: {{labels: {{app: db}}}}, spec: {{containers: [{{name: db, image: db, {PROBE}}}], {pod}}}}}"
    );
    let spec = format!("{{selector: {{matchLabels: {{app: db}}}}, template: {template}, {fields}}}");
    let object = format!("{{apiVersion: apps/v1, kind: {workload}, metadata: {{name: db}}, spec: {spec}}}");
    scenario(&format!("manifests: [{MAP}, {object}], systems: {{store: {{pods: {{labels: {{app: db}}}}}}}}, {keys}"))
}

#[test]
fn an_ephemeral_volume_is_a_disk_like_any_other() {
    let pvc = "{spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}";
    let pod = format!("volumes: [{{name: data, ephemeral: {{volumeClaimTemplate: {pvc}}}}}]");
    let lose = [1, 2, 3].map(|node| format!("{{at: 30s, loseNode: {{node: node-{node}, disk: destroyed, for: 10s}}}}"));
    let keys = format!("faultsExceeded: fail, steps: [{}]", lose.join(", "));
    fails(
        Harness::default().run(members("StatefulSet", "replicas: 3", &pod, &keys)),
        FailureKind::Unexpected,
        "no-data-loss",
    );
}

#[test]
fn a_member_without_a_pvc_loses_its_data_with_its_nodes_disks() {
    let run = |disk| {
        let lose =
            [1, 2, 3].map(|node| format!("{{at: 30s, loseNode: {{node: node-{node}, disk: {disk}, for: 10s}}}}"));
        let keys = format!("faultsExceeded: fail, steps: [{}]", lose.join(", "));
        Harness::default().run(members("StatefulSet", "replicas: 3", "volumes: [{name: data}]", &keys))
    };
    run("kept").unwrap();
    fails(run("destroyed"), FailureKind::Unexpected, "no-data-loss");
}

#[test]
fn whoever_moves_the_first_ordinal_answers_for_it() {
    let later = |steps: &str| {
        let set = set(PROBE).replace("replicas: 3", "replicas: 3, ordinals: {start: 5}");
        scenario(&format!(
            "nodes: 4, manifests: [{MAP}, {set}], systems: {{store: {{statefulSet: db}}}}, steps: [{steps}]"
        ))
    };
    let patch = |how: &str| format!("{{at: 20s, patch: {{object: StatefulSet/db, {how}}}}}");
    for how in ["merge: {spec: {ordinals: {start: 6}}}", "subresource: scale, merge: {spec: {replicas: 2}}"] {
        let outcome = once(async |_| ()).run(later(&patch(how))).unwrap().to_string();
        assert!(outcome.contains("disruptions by the operator: 0"), "{outcome}");
    }
    for how in ["merge: {spec: {replicas: 4}}", "subresource: scale, merge: {spec: {replicas: 4}}"] {
        let shifting = once(async |env| {
            seconds(60).await;
            call(&env, "PATCH", SET, json!({"spec": {"ordinals": {"start": 8}}})).await;
        });
        fails(shifting.run(later(&patch(how))), FailureKind::Unexpected, "no-unsafe-restart");
    }
}

#[test]
fn whoever_relabels_a_daemon_sets_node_answers_for_it() {
    let on_linux =
        |steps: &str| members("DaemonSet", "", "nodeSelector: {kubernetes.io/os: linux}", &format!("steps: [{steps}]"));
    let relabel = "{at: 30s, patch: {object: Node/node-1, merge: {metadata: {labels: {kubernetes.io/os: other}}}}}";
    let outcome = once(async |_| ()).run(on_linux(relabel)).unwrap().to_string();
    assert!(outcome.contains("disruptions by the operator: 0"), "{outcome}");
    let relabelling = once(async |env| {
        seconds(90).await;
        for node in ["node-1", "node-2"] {
            let labels = json!({"metadata": {"labels": {"kubernetes.io/os": "other"}}});
            call(&env, "PATCH", &format!("/api/v1/nodes/{node}"), labels).await;
        }
    });
    let roll = "{at: 20s, patch: {object: DaemonSet/db, merge: {spec: {minReadySeconds: 5, template: {metadata: {labels: {v: b}}}}}}}";
    fails(relabelling.run(on_linux(roll)), FailureKind::Unexpected, "no-unsafe-restart");
}
