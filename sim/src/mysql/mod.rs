//! A model of mysql.

pub(crate) fn actors() -> Vec<Box<dyn crate::engine::Actor>> {
    Vec::new()
}
