//! mariadb.

use super::SystemType;

pub(super) const TYPE: SystemType = SystemType {
    name: "mariadb",
    read: |_| Err(serde::de::Error::custom("it is not built yet")),
    reasons: &[],
    kinds: &[],
    actions: &[],
    image: None,
};
