//! Fields that are optional in some Kubernetes versions and required in others.

use k8s_openapi::{
    api::{
        admissionregistration::v1::ValidatingAdmissionPolicyBindingSpec,
        apps::v1::{DaemonSetSpec, DeploymentSpec, ReplicaSetSpec, StatefulSetSpec},
        batch::v1::CronJobSpec,
        discovery::v1::Endpoint,
    },
    apimachinery::pkg::runtime::RawExtension,
};

/// Reads and writes such a field whichever it is, so that no crate here forces a version on its users.
pub trait Field<T> {
    /// Its value, if it has one.
    fn given(&self) -> Option<&T>;
    /// Its value, which is first set to the default if it has none.
    fn given_mut(&mut self) -> &mut T;
}

impl<T: Default> Field<T> for Option<T> {
    fn given(&self) -> Option<&T> {
        self.as_ref()
    }

    fn given_mut(&mut self) -> &mut T {
        self.get_or_insert_default()
    }
}

macro_rules! sometimes_required {
    ($($value:ty),*) => {$(
        impl Field<$value> for $value {
            fn given(&self) -> Option<&Self> {
                Some(self)
            }

            fn given_mut(&mut self) -> &mut Self {
                self
            }
        }
    )*};
}

sometimes_required!(
    CronJobSpec,
    DaemonSetSpec,
    ValidatingAdmissionPolicyBindingSpec,
    DeploymentSpec,
    ReplicaSetSpec,
    StatefulSetSpec,
    RawExtension,
    Vec<Endpoint>,
    Vec<String>,
    String,
    i64
);
