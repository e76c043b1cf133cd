//! An operator that makes calls at random. What its clients went through is the truth that the verdict is held to.

use rand::RngExt;

use super::*;

const SEEDS: u64 = 160;

async fn flail(env: Environment) {
    let mut random = env.seed.stream("calls");
    seconds(20).await;
    for turn in 0..random.random_range(1..6) {
        let ordinal = random.random_range(0..3);
        let (pod, pvc) =
            (format!("{CORE}/pods/db-{ordinal}"), format!("{CORE}/persistentvolumeclaims/data-db-{ordinal}"));
        let node = format!("/api/v1/nodes/node-{}", ordinal + 1);
        let dangling = json!({"metadata": {"ownerReferences": [{"apiVersion": "v1", "kind": "Secret", "name": "none", "uid": "0"}]}});
        let retention = json!({"whenScaled": "Delete", "whenDeleted": "Delete"});
        let (method, path, body) = match random.random_range(0..24) {
            0 | 1 => ("DELETE", pod, Value::Null),
            2 | 3 => ("DELETE", pod, json!({"gracePeriodSeconds": 0})),
            4 => ("POST", format!("{pod}/eviction"), json!({"metadata": {"name": format!("db-{ordinal}")}})),
            5..=7 => ("PATCH", pod, json!({"spec": {"containers": [{"name": "db", "image": format!("db:{turn}")}]}})),
            8 => ("PATCH", pod, json!({"metadata": {"labels": {"app": null}}})),
            9 | 10 => ("DELETE", pvc, Value::Null),
            11 => ("PATCH", pvc, dangling),
            12..=15 => ("PATCH", SET.into(), json!({"spec": {"replicas": random.random_range(0..4)}})),
            16 | 17 => (
                "PATCH",
                SET.into(),
                json!({"spec": {"template": {"metadata": {"labels": {"turn": turn.to_string()}}}}}),
            ),
            18 => ("PATCH", SET.into(), json!({"spec": {"persistentVolumeClaimRetentionPolicy": retention}})),
            19 => {
                ("DELETE", SET.into(), json!({"propagationPolicy": (["Orphan", "Background", "Foreground"][ordinal])}))
            }
            20 => {
                ("DELETE", format!("{CORE}/{}", ["pods", "persistentvolumeclaims", "configmaps"][ordinal]), Value::Null)
            }
            21 => ("PATCH", node, json!({"spec": {"taints": [{"key": "out", "effect": "NoExecute", }]}})),
            22 => ("DELETE", node, Value::Null),
            _ => ("PATCH", format!("{CORE}/configmaps/map"), dangling),
        };
        call(&env, method, &path, body).await;
        seconds([0, 0, 2, 5, 15][random.random_range(0..5)]).await;
    }
    // So that no run fails only for the size that it was left at.
    scale(&env, 3).await;
    pending::<()>().await;
}

#[test]
fn no_run_passes_in_which_the_calls_cost_a_write_or_the_quorum() {
    let (mut harmed, mut passed) = (0, 0);
    for seed in 0..SEEDS {
        let mut set = set(if seed % 2 == 0 { PROBE } else { "" });
        if seed % 3 == 0 {
            set = set.replace("Parallel", "OrderedReady");
        }
        if seed % 5 == 0 {
            set = format!("{}}}}}", set.split_once("volumeClaimTemplates").unwrap().0);
        }
        let keys = format!(
            "manifests: [{MAP}, {set}], systems: {{store: {{statefulSet: db, catchUp: 4s, resource: ConfigMap/map}}}},
            duration: 80s, settle: 30s, workload: {{writesPerSecond: 3}}"
        );
        let outcome = Harness::new(flail).seed(seed).run(scenario(&keys)).unwrap_or_else(|failure| failure.outcome);
        let run = &outcome.json()["runs"][0];
        // With no fault, no Service and no election, writes fail only for want of a quorum.
        let is_harmed = run["writes"]["lost"] != 0 || run["outages"] != json!([]);
        assert!(run.is_object() && !(is_harmed && run["verdict"] != "fail"), "seed {seed}: {outcome}");
        (harmed, passed) = (harmed + u64::from(is_harmed), passed + u64::from(run["verdict"] == "pass"));
    }
    assert!(harmed >= SEEDS / 8 && passed >= SEEDS / 8, "{harmed} were harmed, and {passed} passed");
}
