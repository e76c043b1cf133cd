//! The controller's guards, one to a file. Within each list they are consulted in order.

mod act_at_once;
mod all_drives_online;
mod copy_once;
mod fence_old_store;
mod finish_clean_up;
mod finish_replacement;
mod heal_on_return;
mod mirror_deletes;
mod restore_service;
mod return_past_cordon;
mod spare_shard;
mod unblock_format;
mod useful_move;
mod wait_for_healing;

use shakedown_ports::{GuardName, Policy};

use crate::{heal::HealGuard, migrate::MigrationGuard, rebalance::RebalanceGuard, repair::RepairGuard};

const MIGRATION: &[(GuardName, &dyn MigrationGuard)] = &[
    (GuardName("copy-once", "After the cut-over, only cleans up, and never copies again"), &copy_once::CopyOnce),
    (
        GuardName(
            "fence-old-store",
            "Restarts the single server before the copy, which ends its clients' open connections",
        ),
        &fence_old_store::FenceOldStore,
    ),
    (
        GuardName(
            "mirror-deletes",
            "Removes from the new store what an abandoned copy left there and clients have since deleted",
        ),
        &mirror_deletes::MirrorDeletes,
    ),
];

const REPAIR: &[(GuardName, &dyn RepairGuard)] = &[
    (
        GuardName("restore-service", "Gives clients the single server back when a migration stops before its cut-over"),
        &restore_service::RestoreService,
    ),
    (
        GuardName(
            "finish-clean-up",
            "Deletes what is left of the single server when no migration will run again to do so",
        ),
        &finish_clean_up::FinishCleanUp,
    ),
    (
        GuardName(
            "return-past-cordon",
            "Makes the single server tolerate a cordon that has kept it from its drive for five minutes",
        ),
        &return_past_cordon::ReturnPastCordon,
    ),
    (
        GuardName("unblock-format", "Moves a server that cannot be scheduled while the new set waits for it to format"),
        &unblock_format::UnblockFormat,
    ),
];

const HEAL: &[(GuardName, &dyn HealGuard)] = &[(
    GuardName(
        "heal-on-return",
        "Heals everything when a reconcile finds a drive online that the last did not, and after each start",
    ),
    &heal_on_return::HealOnReturn,
)];

/// `spare-shard` comes last because its question is by far the dearest.
const REBALANCE: &[(GuardName, &dyn RebalanceGuard)] = &[
    (
        GuardName("act-at-once", "Deletes a PVC or a pod only within 3 s of looking at the store"),
        &act_at_once::ActAtOnce,
    ),
    (
        GuardName("finish-replacement", "Finishes a replacement whose PVC is already deleted before it begins another"),
        &finish_replacement::FinishReplacement,
    ),
    (
        GuardName("useful-move", "Gives up a drive only if its successor has somewhere better to go"),
        &useful_move::UsefulMove,
    ),
    (
        GuardName("all-drives-online", "Takes no working drive while another is down"),
        &all_drives_online::AllDrivesOnline,
    ),
    (
        GuardName("wait-for-healing", "Takes no working drive while another is healing"),
        &wait_for_healing::WaitForHealing,
    ),
    (
        GuardName(
            "spare-shard",
            "Heals everything before a wipe, and wipes only if each object keeps a shard to spare",
        ),
        &spare_shard::SpareShard,
    ),
];

/// The guards that a policy leaves on.
pub struct Guards {
    pub(super) migration: Vec<(GuardName, &'static dyn MigrationGuard)>,
    pub(super) repair: Vec<(GuardName, &'static dyn RepairGuard)>,
    pub rebalance: Vec<(GuardName, &'static dyn RebalanceGuard)>,
    pub(super) heal: Vec<(GuardName, &'static dyn HealGuard)>,
}

impl Guards {
    pub fn of(policy: &Policy) -> Self {
        Self {
            migration: policy.select(MIGRATION),
            repair: policy.select(REPAIR),
            rebalance: policy.select(REBALANCE),
            heal: policy.select(HEAL),
        }
    }
}

pub fn names() -> impl Iterator<Item = GuardName> {
    (MIGRATION.iter().map(|guard| guard.0))
        .chain(REPAIR.iter().map(|guard| guard.0))
        .chain(REBALANCE.iter().map(|guard| guard.0))
        .chain(HEAL.iter().map(|guard| guard.0))
}
