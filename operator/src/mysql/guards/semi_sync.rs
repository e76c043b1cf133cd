//! A failover that no operator asked for loses what no replica has received, and a primary that is cut
//! off goes on acknowledging. Neither happens if each write must first be on a majority of the servers.

use crate::mysql::pass::PassGuard;

pub struct SemiSync;

impl PassGuard for SemiSync {
    fn receipts(&self, size: usize) -> Option<usize> {
        Some(size / 2)
    }
}
