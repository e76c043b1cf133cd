//! A model of foundationdb.

pub(crate) fn actors() -> Vec<Box<dyn crate::engine::Actor>> {
    Vec::new()
}
