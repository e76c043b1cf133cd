//! Behaviours of Kubernetes that operators depend on, each run on the simulator and on a real cluster.
//!
//! The real cluster decides what is right. Its half is ignored by default: `.ci/conformance-kubernetes` runs it.

/// Makes two tests of an `async fn(&Kubernetes)`: `simulated` and `real`.
macro_rules! behaviour {
    (@$sharing:ident $(#[$note:meta])* async fn $name:ident $($rest:tt)*) => {
        $(#[$note])*
        async fn $name $($rest)*

        mod $name {
            use $crate::conformance::fixture;

            #[test]
            fn simulated() {
                fixture::SEEDS.for_each(|seed| fixture::on_simulator(seed, super::$name));
            }

            #[test]
            #[ignore = "needs a real cluster"]
            fn real() {
                fixture::on_real_cluster(fixture::Sharing::$sharing, super::$name);
            }
        }
    };
    ($($function:tt)*) => { behaviour!(@Shared $($function)*); };
}

/// A behaviour that changes the nodes or the cluster's defaults, so that no other may run beside it.
macro_rules! exclusive_behaviour {
    ($($function:tt)*) => { behaviour!(@Exclusive $($function)*); };
}

mod admission;
mod apply;
mod apply_lists;
mod apply_subresources;
mod cel_crds;
mod cel_functions;
mod cel_rules;
mod cel_updates;
mod containers;
mod conversion;
mod crds;
mod cron_jobs;
mod custom_resources;
mod daemon_sets;
mod defaults;
mod deletion;
mod deployments;
mod discovery;
mod dry_runs;
mod errors;
mod events;
mod eviction;
mod expansion;
mod field_validation;
mod fixture;
mod garbage;
mod images;
mod immutability;
mod jobs;
mod lists;
mod namespaces;
mod orphaned_sets;
mod patches;
mod pdbs;
mod pod_gc;
mod pod_status;
mod pods;
mod published_crds;
mod pvcs;
mod rbac;
mod retention;
mod reviews;
mod revisions;
mod scheduling;
mod sequences;
mod services;
mod stateful_sets;
mod stored_kinds;
mod subresources;
mod validation;
mod volumes;
mod watches;
mod whole_cluster;
mod writes;

/// What every topic uses.
mod prelude {
    pub use kube::api::{DeleteParams, Patch};
    pub use macro_rules_attribute::apply;
    pub use serde_json::{Value, json};

    pub use super::fixture::{
        objects::*, owners::*, paths::*, pdbs::*, placement::*, pvcs::*, refusals::*, schemas::*, watch::*,
    };
    pub use crate::support::{manifests::*, *};
}
