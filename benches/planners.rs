//! How long a planner takes to decide, once it has every answer that it asks for.

#![allow(clippy::unwrap_used, reason = "a benchmark with bad input should stop")]

use std::{hint::black_box, time::Duration};

use criterion::{BenchmarkId, Criterion};
use serde_json::{from_value, json};
use shakedown_operator::{
    PolicyName,
    minio::{
        Guards,
        rebalance::{Answers, Plan, Snapshot, plan},
    },
};
use shakedown_ports::{
    Seed, Timestamp,
    minio::{DriveState, Placement},
};

const SERVERS: usize = 6;

/// Six servers on three of four nodes, so that one should move and every guard has its say.
fn crowded(objects: usize) -> Snapshot {
    let pod = |slot| {
        let volume = json!({"name": "data", "persistentVolumeClaim": {"claimName": format!("data-{slot}")}});
        json!({
            "metadata": {"name": format!("ha-minio-{slot}")},
            "spec": {"nodeName": format!("node-{}", slot % 3), "containers": [], "volumes": [volume]},
            "status": {"hostIP": format!("10.0.0.{}", slot % 3), "conditions": [{"type": "Ready", "status": "True"}]},
        })
    };
    let named = |name: String| json!({"metadata": {"name": name}});
    let placement = |number| Placement { object: format!("bucket/{number}"), drives: (0..SERVERS).collect() };
    Snapshot {
        now: Timestamp::UNIX_EPOCH,
        patience: Duration::from_secs(300),
        replicas: SERVERS,
        pods: from_value((0..SERVERS).map(pod).collect()).unwrap(),
        order: Seed(0),
        answers: Answers {
            nodes: from_value((0..4).map(|number| named(format!("node-{number}"))).collect()).unwrap(),
            claims: from_value((0..SERVERS).map(|slot| named(format!("data-{slot}"))).collect()).unwrap(),
            removable: (0..SERVERS).map(|slot| (format!("ha-minio-{slot}"), true)).collect(),
            drives: Some(vec![DriveState::Online; SERVERS]),
            placements: Some((0..objects).map(placement).collect()),
        },
    }
}

fn minio_rebalance(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("minio rebalance");
    for (policy, objects) in [(PolicyName::Upstream, 100), (PolicyName::Hardened, 100), (PolicyName::Hardened, 100_000)]
    {
        let (snapshot, guards) = (crowded(objects), Guards::of(&policy.into()));
        assert!(matches!(plan(&snapshot, &guards), Plan::Replace(_)));
        let id = BenchmarkId::new(policy.to_string(), objects);
        group.bench_function(id, |bencher| bencher.iter(|| plan(black_box(&snapshot), &guards)));
    }
    group.finish();
}

fn main() {
    let mut criterion = Criterion::default().configure_from_args();
    minio_rebalance(&mut criterion);
    criterion.final_summary();
}
