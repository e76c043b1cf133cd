//! Durations and timestamps, held to Go's grammar. The `cel` crate would read `5min` as five minutes, and `1h 30m` as
//! one hour.

use cel::{
    ExecutionError,
    common::{types::CelString, value::CowVal},
};

use super::{overload::*, regex::fits};

const DURATION: &str = r"[-+]?(0|((\d+\.?\d*|\.\d+)([nuµμm]?s|m|h))+)";
const TIMESTAMP: &str = r"\d{4}-\d\d-\d\dT\d\d:\d\d:[0-5]\d(\.\d+)?(Z|[-+]\d\d:\d\d)";

pub fn overloads() -> Vec<Overload> {
    vec![
        function("@duration", [ANY], |mut args| argument_for("duration", args.remove(0))),
        function("@timestamp", [ANY], |mut args| argument_for("timestamp", args.remove(0))),
    ]
}

/// The text as the crate's `conversion` must be given it, if Go reads it.
pub fn respell(conversion: &str, text: &str) -> Option<String> {
    let grammar = if conversion == "duration" { DURATION } else { TIMESTAMP };
    fits(text, grammar).then(|| text.trim_start_matches('+').replace(['µ', 'μ'], "u"))
}

fn argument_for<'b, 'v>(conversion: &str, argument: CowVal<'b, 'v>) -> Answer<'b, 'v> {
    let Some(text) = argument.downcast_ref::<CelString>() else { return Ok(argument) };
    give_text(respell(conversion, text.inner()).ok_or_else(|| ExecutionError::function_error(conversion, "malformed"))?)
}
