//! A string that cannot be read as its schema's `format` says.

use cel::common::types::{Kind, Type};

use super::{Boxed, Val, meter};

/// A real server reads more spellings than the simulator does, so a rule that looks at this is not modelled.
#[derive(Clone, Copy, Debug)]
pub struct Unreadable<'v>(pub &'v str);

impl Unreadable<'_> {
    fn note_use(self) {
        meter::give_up(format!("{:?} cannot be read in its format", self.0));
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
