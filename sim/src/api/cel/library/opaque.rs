//! Kubernetes' own types of value, which a rule can only hand to functions.

use std::{any::Any, cmp::Ordering, fmt::Debug};

use cel::common::{
    types::Type,
    value::{CowVal, StaticVal},
};

use super::overload::{Outcome, Overload, cast, give_bool, give_int, method};
use crate::api::cel::{Boxed, Val};

pub trait Payload: Clone + Debug + PartialEq + Send + Sync + 'static {
    const TYPE: &'static Type;

    fn declared() -> Type {
        Self::TYPE.to_owned()
    }

    fn of<'a>(argument: &'a CowVal<'_, '_>) -> Outcome<&'a Self> {
        Ok(&cast::<Opaque<Self>>(argument.as_ref())?.0)
    }
}

#[derive(Clone, Debug)]
pub struct Opaque<T>(pub T);

impl<T: Payload> StaticVal for Opaque<T> {}

impl<T: Payload> Val for Opaque<T> {
    fn get_type(&self) -> &Type {
        T::TYPE
    }

    fn cel_type() -> &'static Type {
        T::TYPE
    }

    fn equals(&self, other: &dyn Val) -> bool {
        other.downcast_ref::<Self>().is_some_and(|other| other.0 == self.0)
    }

    fn clone_as_boxed<'w>(&self) -> Boxed<'w>
    where
        Self: 'w,
    {
        Box::new(self.clone())
    }

    fn as_any(&self) -> Option<&dyn Any> {
        Some(self)
    }
}

pub fn comparisons<T: Payload + PartialOrd>() -> [Overload; 3] {
    let declare = |name, run| method(T::declared(), name, [T::declared()], run);
    [
        declare("isGreaterThan", |args| give_bool(T::of(&args[0])? > T::of(&args[1])?)),
        declare("isLessThan", |args| give_bool(T::of(&args[0])? < T::of(&args[1])?)),
        declare("compareTo", |args| {
            give_int(T::of(&args[0])?.partial_cmp(T::of(&args[1])?).unwrap_or(Ordering::Equal) as i64)
        }),
    ]
}
