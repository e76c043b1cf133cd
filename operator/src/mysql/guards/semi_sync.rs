//! A failover that no operator asked for loses what no replica has received, and a primary that is cut
//! off goes on acknowledging. Neither happens if each write must first be on a majority of the servers.

use crate::mysql::pass::ReplicationGuard;

pub struct SemiSync;

impl ReplicationGuard for SemiSync {
    fn receipts(&self, size: usize) -> usize {
        size / 2
    }
}
