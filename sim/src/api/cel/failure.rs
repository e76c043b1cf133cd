//! Why an expression has no value, in a real server's words.

use cel::{ExecutionError, Value};

const NO_OVERLOAD: &str = "no such overload";

#[derive(Clone, Debug, thiserror::Error)]
pub enum CompileError {
    /// A real server refuses it too.
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    NotModelled(String),
}

impl CompileError {
    /// Points into the `source`, at a line and a column that count from 1.
    pub fn at(source: &str, line: usize, column: usize, why: &str) -> Self {
        let text = source.lines().nth(line.saturating_sub(1)).unwrap_or_default();
        let dots = ".".repeat(column.saturating_sub(1));
        Self::Invalid(format!("ERROR: <input>:{line}:{column}: {why}\n | {text}\n | {dots}^"))
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// It fails on a real server too.
    #[error("{0}")]
    Error(String),
    /// An operator or a function was given a type that it does not take.
    #[error("{0}")]
    WrongType(String),
    #[error("{0}")]
    NotModelled(String),
}

impl From<ExecutionError> for Failure {
    fn from(error: ExecutionError) -> Self {
        use ExecutionError as E;
        Self::Error(match error {
            E::NoSuchKey(key) => format!("no such key: {key}"),
            E::IndexOutOfBounds(Value::Int(index)) => format!("index out of bounds: {index}"),
            E::DivisionByZero(_) => "division by zero".into(),
            E::RemainderByZero(_) => "modulus by zero".into(),
            E::Overflow(_, Value::UInt(_), _) => "unsigned integer overflow".into(),
            E::Overflow(_, Value::Timestamp(_), _) => "timestamp overflow".into(),
            E::Overflow(..) => "integer overflow".into(),
            E::FunctionError { function, message } => match converts_to(&function) {
                Some(name) if !message.contains("overflow") => {
                    format!("type conversion error from 'string' to '{name}'")
                }
                _ => message,
            },
            E::NoSuchOverload(call) => return Self::WrongType(no_overload(call.function(), call.argument_types())),
            E::UnexpectedType { .. } | E::UnsupportedBinaryOperator(..) | E::ValuesNotComparable(..) => {
                return Self::WrongType(NO_OVERLOAD.into());
            }
            _ => return Self::NotModelled(error.to_string()),
        })
    }
}

/// How much of the call a real server shows depends on how it implements the function.
fn no_overload(function: &str, types: &[String]) -> String {
    match function.trim_start_matches('@') {
        "size" => format!("{NO_OVERLOAD}: size"),
        "contains" | "endsWith" | "in" | "matches" | "startsWith" => NO_OVERLOAD.into(),
        operator if operator.contains('_') => NO_OVERLOAD.into(),
        name => format!("{NO_OVERLOAD}: {name}({})", types.join(", ")),
    }
}

fn converts_to(function: &str) -> Option<&str> {
    match function {
        "int" | "uint" | "double" | "bool" => Some(function),
        "duration" => Some("google.protobuf.Duration"),
        "timestamp" => Some("google.protobuf.Timestamp"),
        _ => None,
    }
}
