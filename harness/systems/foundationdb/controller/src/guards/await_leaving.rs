//! Upstream looks only at its own pods. Another operator's may be deleted and still at work, as on a node that is cut
//! from the API server, so the report does not yet show what the database is about to lose.

use super::Guard;

pub struct AwaitLeaving;

impl Guard for AwaitLeaving {
    fn awaits_leaving_pods(&self) -> bool {
        true
    }
}
