//! All the benchmarks, in one program so that there is only one to link.

#![allow(clippy::unwrap_used, reason = "a benchmark with bad input should stop")]

mod planners;
mod scenarios;
mod simulator;

use std::time::Duration;

use criterion::Criterion;

/// That of the `shakedown` command.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() {
    let brisk = Criterion::default().warm_up_time(Duration::from_millis(200)).measurement_time(Duration::from_secs(1));
    let mut criterion = brisk.sample_size(20).configure_from_args();
    planners::planning(&mut criterion);
    simulator::calls(&mut criterion);
    simulator::fan_out(&mut criterion);
    scenarios::runs(&mut criterion);
    scenarios::searches(&mut criterion);
    criterion.final_summary();
}
