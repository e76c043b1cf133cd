//! How long a planner takes to decide, once it has every answer that it asks for.

use std::cell::LazyCell;

use criterion::{BenchmarkId, Criterion, Throughput};
use shakedown_benches::{PLANNERS, POLICIES, SIZES};

pub fn planning(criterion: &mut Criterion) {
    for planner in PLANNERS {
        let mut group = criterion.benchmark_group(format!("plan/{}", planner.name));
        for policy in POLICIES {
            for members in SIZES {
                // An input is built only if the filter lets its benchmark run.
                let planning = LazyCell::new(|| (planner.prepare)(members, policy));
                group.throughput(Throughput::Elements(members as u64));
                group
                    .bench_function(BenchmarkId::new(policy.to_string(), members), |bencher| bencher.iter(&**planning));
            }
        }
        group.finish();
    }
}
