use std::sync::Arc;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use proptest::{prelude::*, test_runner::RngSeed};
use shakedown_ports::{
    PolicyName::{self, Hardened, Upstream},
    Seed,
};

use super::*;
use crate::{
    fixtures::{NOW, node, pod, pvc, tainted, unschedulable},
    guards::Guards,
    port::{DriveState, Placement},
};

/// A healthy set whose pods are on the nodes with these numbers, with every question answered.
fn cluster(homes: &[usize], nodes: usize) -> Snapshot {
    let pods: Vec<_> = homes.iter().enumerate().map(|(slot, home)| pod(slot, *home)).collect();
    let answers = Answers {
        nodes: Some(Arc::new((1..=nodes).map(node).map(Arc::new).collect())),
        pvcs: Some(Arc::new((0..pods.len()).map(pvc).map(Arc::new).collect())),
        removable: pods.iter().map(|pod| (name_of(pod).into(), true)).collect(),
        drives: Some(vec![DriveState::Online; pods.len()]),
        placements: Some(vec![Placement { object: "b/k".into(), drives: (0..pods.len()).collect() }]),
    };
    Snapshot {
        now: NOW,
        patience: PATIENCE,
        replicas: pods.len(),
        pods: Arc::new(pods.into_iter().map(Arc::new).collect()),
        order: Seed(0),
        answers,
    }
}

fn victim(policy: PolicyName, snapshot: &Snapshot) -> Option<(usize, Cause)> {
    match plan(snapshot, &Guards::of(&policy.into()).rebalance) {
        Plan::Replace(replacement) => Some((slot_of(replacement.pod).unwrap(), replacement.cause)),
        Plan::Wait(_) | Plan::Rest => None,
        Plan::Ask(question) => panic!("{question:?} was answered"),
    }
}

#[test]
fn an_even_spread_is_left_alone() {
    for (homes, nodes) in [([1, 1, 2, 2, 3, 3], 3), ([1, 1, 2, 2, 3, 4], 4), ([1, 2, 3, 4, 5, 6], 9)] {
        assert_eq!(plan(&cluster(&homes, nodes), &Guards::of(&Upstream.into()).rebalance), Plan::Rest);
    }
}

#[test]
fn each_sweep_takes_the_first_pod_of_its_group() {
    assert_eq!(victim(Upstream, &cluster(&[1, 2, 2, 2, 3, 3], 3)), Some((1, Cause::Crowded)), "above high");
    assert_eq!(victim(Upstream, &cluster(&[1, 2, 2, 3, 4, 5], 6)), Some((1, Cause::Crowded)), "an empty node");
    let mut short = cluster(&[1, 2, 2, 2, 3, 3], 3);
    short.answers.removable.insert("ha-minio-1".into(), false);
    assert_eq!(victim(Upstream, &short), Some((4, Cause::Crowded)), "at high, with another below low");
}

#[test]
fn a_pod_is_replaced_unchecked_after_strictly_five_unschedulable_minutes() {
    let mut snapshot = cluster(&[1, 1, 2, 2, 3, 3], 3);
    snapshot.answers.removable.values_mut().for_each(|removable| *removable = false);
    Arc::make_mut(&mut snapshot.pods)[5] = unschedulable(5, 300).into();
    assert_eq!(victim(Upstream, &snapshot), None);
    Arc::make_mut(&mut snapshot.pods)[5] = unschedulable(5, 301).into();
    Arc::make_mut(&mut snapshot.pods)[4] = unschedulable(4, 301).into();
    assert_eq!(victim(Upstream, &snapshot), Some((4, Cause::Unschedulable)));
}

#[test]
fn no_ready_node_is_a_reason_to_wait() {
    assert_eq!(
        plan(&cluster(&[1, 1, 1], 0), &Guards::of(&Upstream.into()).rebalance),
        Plan::Wait("no node is ready".into())
    );
}

#[test]
fn upstream_asks_only_what_upstream_asks() {
    let mut snapshot = Snapshot { answers: Answers::default(), ..cluster(&[1, 2, 2, 2, 3, 3], 3) };
    let guards = Guards::of(&Upstream.into()).rebalance;
    assert_eq!(plan(&snapshot, &guards), Plan::Ask(Question::Nodes));
    snapshot.answers.nodes = Some(Arc::new((1..=3).map(node).map(Arc::new).collect()));
    assert_eq!(plan(&snapshot, &guards), Plan::Ask(Question::Removable("ha-minio-1".into())));
    snapshot.answers.removable.insert("ha-minio-1".into(), true);
    assert_eq!(victim(Upstream, &snapshot), Some((1, Cause::Crowded)));
}

#[test]
fn hardened_keeps_a_drive_that_holds_an_objects_only_spare_shard() {
    let mut snapshot = cluster(&[1, 1, 2, 2, 3, 3], 3);
    Arc::make_mut(&mut snapshot.pods)[5] = unschedulable(5, 400).into();
    snapshot.answers.placements = Some(vec![Placement { object: "b/k".into(), drives: vec![0, 1, 2] }]);
    assert_eq!(victim(Hardened, &snapshot), None);
    snapshot.answers.placements = Some(vec![Placement { object: "b/k".into(), drives: vec![0, 1, 2, 3] }]);
    assert_eq!(victim(Hardened, &snapshot), Some((5, Cause::Unschedulable)));
}

#[test]
fn hardened_finishes_a_replacement_before_it_begins_another() {
    let mut snapshot = cluster(&[1, 1, 1, 2, 2, 3], 3);
    Arc::make_mut(&mut Arc::make_mut(snapshot.answers.pvcs.as_mut().unwrap())[4]).metadata.deletion_timestamp =
        Some(Time(NOW));
    assert_eq!(victim(Upstream, &snapshot), Some((0, Cause::Crowded)));
    assert_eq!(victim(Hardened, &snapshot), Some((4, Cause::Unfinished)));
}

#[test]
fn hardened_makes_no_move_that_a_cordon_renders_pointless() {
    let mut snapshot = cluster(&[1, 1, 2, 2, 3, 4], 4);
    Arc::make_mut(snapshot.answers.nodes.as_mut().unwrap())[3] =
        tainted(node(4), "node.kubernetes.io/unschedulable", 0).into();
    assert!(victim(Upstream, &snapshot).is_some());
    assert_eq!(victim(Hardened, &snapshot), None);
}

fn layouts() -> impl Strategy<Value = (Vec<usize>, usize)> {
    (1..9usize).prop_flat_map(|nodes| (prop::collection::vec(1..=nodes, 6..12), Just(nodes)))
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn repeated_rebalancing_ends_balanced((mut homes, nodes) in layouts(), hardened: bool, order: u64) {
        let load = |homes: &[usize], node| homes.iter().filter(|home| **home == node).count();
        let policy = if hardened { Hardened } else { Upstream };
        let mut moves = 0;
        while let Some((slot, _)) = victim(policy, &Snapshot { order: Seed(order.wrapping_add(moves)), ..cluster(&homes, nodes) }) {
            homes[slot] = 0;
            homes[slot] = (1..=nodes).min_by_key(|node| load(&homes, *node)).unwrap();
            moves += 1;
            prop_assert!(moves <= homes.len() as u64);
        }
        let loads: Vec<_> = (1..=nodes).map(|node| load(&homes, node)).collect();
        prop_assert!(loads.iter().max().unwrap() - loads.iter().min().unwrap() <= 1, "{loads:?}");
    }

    #[test]
    fn hardened_takes_no_second_drive_while_one_is_out((homes, nodes) in layouts(), out in 0..6usize, way in 0..6) {
        let mut snapshot = cluster(&homes, nodes);
        match way {
            0 => Arc::make_mut(&mut Arc::make_mut(&mut snapshot.pods)[out]).metadata.deletion_timestamp = Some(Time(NOW)),
            1 => Arc::make_mut(&mut snapshot.pods)[out] = unschedulable(out, 10).into(),
            2 => drop(Arc::make_mut(&mut snapshot.pods).remove(out)),
            3 => snapshot.answers.drives.as_mut().unwrap()[out] = DriveState::Offline,
            4 => snapshot.answers.drives.as_mut().unwrap()[out] = DriveState::Healing,
            _ => Arc::make_mut(&mut Arc::make_mut(snapshot.answers.pvcs.as_mut().unwrap())[out]).metadata.deletion_timestamp = Some(Time(NOW)),
        }
        prop_assert!(victim(Hardened, &snapshot).is_none_or(|(slot, _)| slot == out));
    }
}
