//! A scale-down retires the last members whatever they hold, and a recovery then waits for them for ever.

use super::Guard;
use crate::mariadb::galera::Census;

pub struct KeepNeededMembers;

impl Guard for KeepNeededMembers {
    fn sizing(&self) -> Option<fn(&Census) -> u16> {
        Some(|census| {
            let needed = match census.first_synced {
                Some(ordinal) => ordinal + 1,
                None if census.awaits_retired => census.with_claims.max(census.running),
                None => census.running,
            };
            needed.max(census.wanted)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn members_are_retired_only_while_one_that_stays_serves_and_recalled_for_a_recovery() {
        let size = |running, first_synced, awaits_retired| {
            KeepNeededMembers.sizing().unwrap()(&Census {
                wanted: 1,
                running,
                with_claims: 5,
                first_synced,
                awaits_retired,
            })
        };
        assert_eq!([size(3, Some(0), false), size(3, Some(1), false), size(3, None, false)], [1, 2, 3]);
        assert_eq!([size(0, None, false), size(1, None, true)], [1, 5]);
    }
}
