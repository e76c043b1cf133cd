//! Whole runs and searches, through the library, from reading the file to the verdict.

use std::path::{Path, PathBuf};

use criterion::{Criterion, SamplingMode, Throughput};
use shakedown::{FailureKind, Harness};

const RUNS: [&str; 3] = ["systems", "cluster", "writes"];
const SEARCHES: [&str; 5] = ["minio", "mysql", "role-labels", "mariadb", "foundationdb"];
const SEEDS: u64 = 32;

fn from_the_root(path: String) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

pub fn runs(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("run");
    group.sample_size(10).sampling_mode(SamplingMode::Flat);
    for name in RUNS {
        let path = from_the_root(format!("benches/scenarios/{name}.yaml"));
        group.bench_function(name, |bencher| bencher.iter(|| Harness::default().run(&path).unwrap()));
    }
    group.finish();
}

/// In seeds a second, on all the machine's processors. Up to as many systematic cases, and the reports, are included.
pub fn searches(criterion: &mut Criterion) {
    let reports = tempfile::tempdir().unwrap();
    let harness = Harness::default().out(reports.path());
    let mut group = criterion.benchmark_group("explore");
    group.sample_size(10).sampling_mode(SamplingMode::Flat).throughput(Throughput::Elements(SEEDS));
    for name in SEARCHES {
        let path = from_the_root(format!("scenarios/{name}/explore.yaml"));
        let search = || match harness.explore(&path, SEEDS) {
            // Among so few seeds, one in doubt is enough for that. All of them have still run.
            Err(failure) if failure.kind == FailureKind::Inconclusive => failure.outcome,
            outcome => outcome.unwrap(),
        };
        group.bench_function(name, |bencher| bencher.iter(search));
    }
    group.finish();
}
