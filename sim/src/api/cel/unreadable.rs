//! A value that cannot be read as its schema says.

use cel::common::types::{Kind, Type};

use super::{Boxed, Failure, Val, meter};

#[derive(Clone, Copy, Debug)]
pub enum Unreadable<'v> {
    /// A real server reads more spellings of a format than the simulator does, so a rule that looks at this is not modelled.
    Text(&'v str),
    /// The schema takes 2.0 for an integer, but a rule that looks at it fails.
    Fraction,
}

impl Unreadable<'_> {
    fn note_use(self) {
        match self {
            Self::Text(text) => meter::give_up(format!("{text:?} cannot be read in its format")),
            Self::Fraction => meter::abort(Failure::Error("invalid data, expected int, got float64".into())),
        };
    }
}

impl Val for Unreadable<'_> {
    fn get_type(&self) -> &Type {
        self.note_use();
        Self::cel_type()
    }

    fn cel_type() -> &'static Type {
        const { &Type::simple_type(Kind::Opaque, "unreadable") }
    }

    fn equals(&self, _: &dyn Val) -> bool {
        self.note_use();
        false
    }

    fn clone_as_boxed<'w>(&self) -> Boxed<'w>
    where
        Self: 'w,
    {
        Box::new(*self)
    }
}
