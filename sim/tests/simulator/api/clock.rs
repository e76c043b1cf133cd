//! Objects are stamped with simulated time.

use crate::support::*;

#[tokio::test(start_paused = true)]
async fn the_clock_starts_with_the_year_2025() {
    let cluster = Cluster::new(0);
    pass(90).await;
    assert_eq!(cluster.create(CONFIG_MAPS, named("a")).await["metadata"]["creationTimestamp"], "2025-01-01T00:01:30Z");
}
