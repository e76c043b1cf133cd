//! Declaring a function, reading its arguments and giving its answer.

pub use cel::common::types::{
    BOOL_TYPE as BOOL, DYN_TYPE as ANY, INT_TYPE as INT, LIST_TYPE as LIST, STRING_TYPE as STRING,
};
use cel::{
    DeclarationError, Env, ExecutionError,
    common::{
        functions::Function,
        types::{CelBool, CelInt, CelList, CelOptional, CelString, Type},
        value::{CowVal, FromVal},
    },
};

use crate::api::cel::{Boxed, Val};

pub type Outcome<T> = Result<T, ExecutionError>;
pub type Answer<'b, 'v> = Outcome<CowVal<'b, 'v>>;

pub struct Overload {
    name: &'static str,
    receiver: Option<Type>,
    takes: Vec<Type>,
    run: Function,
}

pub fn function<const N: usize>(name: &'static str, takes: [Type; N], run: Function) -> Overload {
    Overload { name, receiver: None, takes: takes.into(), run }
}

/// Its receiver is its first argument.
pub fn method<const N: usize>(receiver: Type, name: &'static str, takes: [Type; N], run: Function) -> Overload {
    Overload { receiver: Some(receiver), ..function(name, takes, run) }
}

impl Overload {
    pub fn declare(self, environment: &mut Env) -> Result<(), DeclarationError> {
        let takes: Vec<_> = self.takes.iter().map(Type::name).collect();
        let id = format!("{:?}.{}{takes:?}", self.receiver.as_ref().map(Type::name), self.name);
        match self.receiver {
            Some(receiver) => environment.add_member_overload(self.name, &id, receiver, self.takes, self.run),
            None => environment.add_overload(self.name, &id, self.takes, self.run),
        }
    }
}

pub fn wrong_type(value: &dyn Val) -> ExecutionError {
    ExecutionError::UnexpectedType { got: value.get_type().name().into(), want: "another type".into() }
}

/// An error that a real server gives too.
pub fn error(message: impl ToString) -> ExecutionError {
    ExecutionError::function_error("", message)
}

pub fn cast<'a, 'v, T: FromVal<'a, 'v>>(value: &'a (dyn Val + 'v)) -> Outcome<&'a T> {
    value.downcast_ref().ok_or_else(|| wrong_type(value))
}

pub fn text<'a>(argument: &'a CowVal<'_, '_>) -> Outcome<&'a str> {
    Ok(cast::<CelString>(argument.as_ref())?.inner())
}

pub fn integer(argument: &CowVal<'_, '_>) -> Outcome<i64> {
    Ok(*cast::<CelInt>(argument.as_ref())?.inner())
}

/// A count that is absent or negative sets no limit.
pub fn limit(argument: Option<&CowVal<'_, '_>>) -> Outcome<usize> {
    Ok(argument.map(integer).transpose()?.and_then(|count| count.try_into().ok()).unwrap_or(usize::MAX))
}

pub fn give<'b, 'v>(value: impl Val + 'v) -> Answer<'b, 'v> {
    Ok(CowVal::owned(value))
}

pub fn give_bool<'b, 'v>(flag: bool) -> Answer<'b, 'v> {
    give(CelBool::from(flag))
}

pub fn give_int<'b, 'v>(number: i64) -> Answer<'b, 'v> {
    give(CelInt::from(number))
}

pub fn give_text<'b, 'v>(text: impl Into<String>) -> Answer<'b, 'v> {
    give(CelString::from(text.into()))
}

pub fn give_optional<'b, 'v>(value: Option<Boxed<'v>>) -> Answer<'b, 'v> {
    give(CelOptional::from(value))
}

pub fn boxed_text(text: impl Into<String>) -> Boxed<'static> {
    Box::new(CelString::from(text.into()))
}

pub fn boxed_texts(texts: impl IntoIterator<Item = impl Into<String>>) -> Boxed<'static> {
    Box::new(CelList::from(texts.into_iter().map(boxed_text).collect::<Vec<_>>()))
}
