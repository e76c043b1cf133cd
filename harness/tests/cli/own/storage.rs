//! Stores on other volumes than the default class's, and with other ordinals.

use super::*;

const CLASS: &str = "{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: standard,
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
            "{{apiVersion: v1, kind: PersistentVolume, metadata: {{name: disk-{node}}}, spec: {{storageClassName: standard,
              capacity: {{storage: 1Gi}}, accessModes: [ReadWriteOnce], local: {{path: /a}}, nodeAffinity: {{required: {{
                nodeSelectorTerms: [{{matchExpressions: [{{key: kubernetes.io/hostname, operator: In, values: [node-{node}]}}]}}]}}}}}}}}"
        )
    };
    Harness::default().run(on("ebs.csi.aws.com", "", &steps)).unwrap();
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
    let hasty = forcing().run(on("ebs.csi.aws.com", "", keys)).unwrap_err().to_string();
    assert!(hasty.contains("Multi-Attach error: the volume of its PVC data-db-0 is still attached"), "{hasty}");
}

#[test]
fn what_kind_has_no_stand_in_for_is_refused_by_name() {
    let on_kind = Harness::default().backend(shakedown_core::backend::BackendName::Kind);
    fails(on_kind.run(on("ebs.csi.aws.com", "", "")), FailureKind::BadInput, "storage of StorageClass/standard");
    fails(on_kind.run(scenario("pods: [{selector: {a: b}}]")), FailureKind::BadInput, "key pods");
}

#[test]
fn a_store_may_start_at_any_ordinal() {
    let later = || {
        let set = set(PROBE).replace("replicas: 3", "replicas: 3, ordinals: {start: 5}");
        scenario(&format!("manifests: [{MAP}, {set}], systems: {{store: {{statefulSet: db}}}}"))
    };
    once(async |_| ()).run(later()).unwrap();
    let shifting = once(async |env| {
        seconds(30).await;
        call(&env, "PATCH", SET, json!({"spec": {"ordinals": {"start": 9}}})).await;
    });
    fails(shifting.run(later()), FailureKind::Unexpected, "no-unsafe-restart");
}
