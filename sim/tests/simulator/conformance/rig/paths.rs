//! The kinds that only the conformance suite uses.

pub const ACCOUNTS: &str = "/api/v1/namespaces/default/serviceaccounts";
pub const CLUSTER_ROLES: &str = "/apis/rbac.authorization.k8s.io/v1/clusterroles";
pub const CLUSTER_ROLE_BINDINGS: &str = "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings";
pub const CORE_EVENTS: &str = "/api/v1/namespaces/default/events";
pub const EVENTS: &str = "/apis/events.k8s.io/v1/namespaces/default/events";
pub const INGRESSES: &str = "/apis/networking.k8s.io/v1/namespaces/default/ingresses";
pub const JOBS: &str = "/apis/batch/v1/namespaces/default/jobs";
pub const LEASES: &str = "/apis/coordination.k8s.io/v1/namespaces/default/leases";
pub const NETWORK_POLICIES: &str = "/apis/networking.k8s.io/v1/namespaces/default/networkpolicies";
pub const PRIORITY_CLASSES: &str = "/apis/scheduling.k8s.io/v1/priorityclasses";
pub const ROLES: &str = "/apis/rbac.authorization.k8s.io/v1/namespaces/default/roles";
pub const ROLE_BINDINGS: &str = "/apis/rbac.authorization.k8s.io/v1/namespaces/default/rolebindings";
