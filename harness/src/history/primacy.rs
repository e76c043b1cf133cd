//! Who was primary in one system, over a whole run.

#[derive(Debug, Default)]
pub struct Primacy {}
