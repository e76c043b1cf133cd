//! How a run's end differs from those of the runs that it was held against.

#[derive(Clone, Debug)]
pub struct Difference {
    pub sort: DifferenceSort,
    /// That of the object.
    pub kind: &'static str,
    pub what: String,
    /// The operator dialled something in vain, and may only be waiting for that.
    pub is_in_doubt: bool,
}

/// Those that say most about the cause come first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum DifferenceSort {
    PvcReplaced,
    EditIgnored,
    Missing,
    LeftOver,
    StaleConfig,
    Field,
}
