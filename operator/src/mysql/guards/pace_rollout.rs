//! A StatefulSet's rolling update goes by readiness alone, and knows nothing of primaries or backups. The
//! ordered update restarts the same pods.

use crate::mysql::{pass::PassGuard, resources::UpdateStrategy};

pub struct PaceRollout;

impl PassGuard for PaceRollout {
    fn strategy(&self, asked: UpdateStrategy) -> Option<UpdateStrategy> {
        (asked == UpdateStrategy::RollingUpdate).then_some(UpdateStrategy::SmartUpdate)
    }
}
