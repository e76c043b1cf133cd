//! Behaviours of Kubernetes that operators depend on, each run on the simulator and on a real cluster.
//!
//! The real cluster decides what is right. Its half is ignored by default: `.ci/conformance-kubernetes` runs it.

/// Makes two tests of an `async fn(&Kubernetes)`: `simulated` and `real`.
macro_rules! behaviour {
    (@$sharing:ident $(#[$note:meta])* async fn $name:ident $($rest:tt)*) => {
        $(#[$note])*
        async fn $name $($rest)*

        mod $name {
            use $crate::conformance::rig;

            #[test]
            fn simulated() {
                rig::SEEDS.for_each(|seed| rig::on_simulator(seed, super::$name));
            }

            #[test]
            #[ignore = "needs a real cluster"]
            fn real() {
                rig::on_real_cluster(rig::Sharing::$sharing, super::$name);
            }
        }
    };
    ($($function:tt)*) => { behaviour!(@Shared $($function)*); };
}

/// A behaviour that changes the nodes or the cluster's defaults, so that no other may run beside it.
macro_rules! exclusive_behaviour {
    ($($function:tt)*) => { behaviour!(@Exclusive $($function)*); };
}

mod apply;
mod apply_lists;
mod apply_subresources;
mod budgets;
mod cel_definitions;
mod cel_functions;
mod cel_rules;
mod cel_updates;
mod claims;
mod custom_resources;
mod defaults;
mod definitions;
mod deletion;
mod deployments;
mod discovery;
mod dry_runs;
mod errors;
mod events;
mod eviction;
mod expansion;
mod field_validation;
mod garbage;
mod immutability;
mod jobs;
mod lists;
mod namespaces;
mod orphaned_sets;
mod patches;
mod pod_gc;
mod pod_status;
mod pods;
mod retention;
mod reviews;
mod revisions;
mod rig;
mod scheduling;
mod sequences;
mod services;
mod stateful_sets;
mod stored_kinds;
mod subresources;
mod validation;
mod watches;
mod whole_cluster;
mod writes;

/// What every topic uses.
mod prelude {
    pub use kube::api::{DeleteParams, Patch};
    pub use macro_rules_attribute::apply;
    pub use serde_json::{Value, json};

    pub use super::rig::{
        budgets::*, claims::*, objects::*, owners::*, paths::*, placement::*, refusals::*, schemas::*, watch::*,
    };
    pub use crate::support::{manifests::*, *};
}
