//! The operator, under Shakedown.

use shakedown::{Backend, Failure, Harness};

fn harness() -> Harness {
    Harness::new(|env| store_operator::run(env.client, None))
}

#[test]
fn it_rolls_out_changes_through_faults() -> Result<(), Failure> {
    harness().run("scenarios/rollout.yaml").map(drop)
}

#[test]
#[ignore = "needs Docker and kind: .ci/example-on-kind runs it"]
fn it_does_so_on_kind_too() -> Result<(), Failure> {
    harness().backend(Backend::Kind).run("scenarios/rollout.yaml").map(drop)
}

#[test]
fn it_keeps_its_members_when_asked_for_smaller_volumes() -> Result<(), Failure> {
    harness().run("scenarios/smaller.yaml").map(drop)
}

#[test]
fn it_survives_what_seeds_draw() -> Result<(), Failure> {
    harness().explore("scenarios/chaos.yaml", 10).map(drop)
}

#[test]
fn a_seed_decides_its_whole_run() -> Result<(), Failure> {
    harness().check_determinism("scenarios/chaos.yaml", 3).map(drop)
}
