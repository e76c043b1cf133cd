//! MySQL.

pub(crate) fn guard_names() -> impl Iterator<Item = crate::GuardName> {
    std::iter::empty()
}
