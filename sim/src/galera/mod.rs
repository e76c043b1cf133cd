//! A model of galera.

pub(crate) fn actors() -> Vec<Box<dyn crate::engine::Actor>> {
    Vec::new()
}
