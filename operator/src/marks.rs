//! Marks that show which planner outcomes and guards a run reached. Nothing that decides reads them.
//!
//! They are kept by thread, since a run has a thread to itself, so a planner needs no argument for them.

use std::{cell::RefCell, collections::BTreeSet, fmt};

use crate::GuardName;

thread_local! {
    static REACHED: RefCell<Marks> = RefCell::default();
}

/// One thing that a planner can conclude.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Outcome(pub(crate) &'static str);

impl Outcome {
    pub(crate) fn reach(self) {
        REACHED.with_borrow_mut(|marks| marks.outcomes.insert(self));
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)
    }
}

impl GuardName {
    /// To be called when the guard has changed what the routine does.
    pub(crate) fn acted(self) {
        REACHED.with_borrow_mut(|marks| marks.acted.insert(self));
    }

    pub(crate) fn is_at_hand(self) {
        REACHED.with_borrow_mut(|marks| marks.at_hand.insert(self));
    }
}

/// What some runs reached.
#[derive(Clone, Debug, Default)]
pub struct Marks {
    /// The guards, on or off, of the routines that were started.
    pub at_hand: BTreeSet<GuardName>,
    /// The guards that changed what their routine did.
    pub acted: BTreeSet<GuardName>,
    /// What the planners concluded.
    pub outcomes: BTreeSet<Outcome>,
}

impl Marks {
    /// Those made on this thread since it was last asked.
    pub fn take() -> Self {
        REACHED.take()
    }

    /// Adds those of another run.
    pub fn add(&mut self, other: &Self) {
        self.at_hand.extend(&other.at_hand);
        self.acted.extend(&other.acted);
        self.outcomes.extend(&other.outcomes);
    }
}

/// Declares a routine's outcomes, and `ALL`, which lists them.
macro_rules! outcomes {
    ($($name:ident = $text:literal,)*) => {
        $(pub const $name: $crate::Outcome = $crate::Outcome($text);)*
        pub const ALL: &[$crate::Outcome] = &[$($name),*];
    };
}
pub(crate) use outcomes;
