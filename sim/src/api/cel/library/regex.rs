//! Regular expressions, which a real server reads as RE2 does.

use std::sync::Arc;

use cel::common::value::CowVal;
use regex::Regex;

use super::overload::*;
use crate::api::{cel::meter, schema};

pub fn overloads() -> Vec<Overload> {
    vec![
        function("matches", [STRING, STRING], matches),
        method(STRING, "matches", [STRING], matches),
        method(STRING, "find", [STRING], |args| {
            give_text(pattern(&args[1])?.find(text(&args[0])?).map_or("", |found| found.as_str()))
        }),
        method(STRING, "findAll", [STRING], find_all),
        method(STRING, "findAll", [STRING, INT], find_all),
    ]
}

fn matches<'b, 'v>(args: Vec<CowVal<'b, 'v>>) -> Answer<'b, 'v> {
    give_bool(pattern(&args[1])?.is_match(text(&args[0])?))
}

fn find_all<'b, 'v>(args: Vec<CowVal<'b, 'v>>) -> Answer<'b, 'v> {
    let pattern = pattern(&args[1])?;
    let found = pattern.find_iter(text(&args[0])?).take(limit(args.get(2))?);
    Ok(CowVal::Owned(boxed_texts(found.map(|found| found.as_str()))))
}

fn pattern(argument: &CowVal<'_, '_>) -> Outcome<Arc<Regex>> {
    let pattern = text(argument)?;
    compile(pattern).ok_or_else(|| meter::give_up(format!("the pattern {pattern:?} cannot be read")))
}

pub fn compile(pattern: &str) -> Option<Arc<Regex>> {
    schema::compile(&translate(pattern))
}

/// Whether the whole text matches.
pub fn fits(text: &str, pattern: &str) -> bool {
    compile(&format!("^({pattern})$")).is_some_and(|pattern| pattern.is_match(text))
}

/// Rewrites what RE2 and Rust's `regex` read differently. RE2's `\d`, `\s`, `\w` and `\b` know only ASCII, its classes
/// neither nest nor intersect, and a brace that starts no count stands for itself.
fn translate(pattern: &str) -> String {
    let (mut out, mut rest, mut in_class) = (String::new(), pattern, false);
    while let Some(first) = rest.chars().next() {
        let through = |end: &str| rest.find(end).map(|at| at + end.len());
        let (length, replacement) = match first {
            '\\' if rest.starts_with(r"\Q") => {
                let quoted = rest[2..].split(r"\E").next().unwrap_or_default();
                (rest.len().min(quoted.len() + 4), Some(regex::escape(quoted)))
            }
            '\\' if [r"\p{", r"\P{", r"\x{"].iter().any(|start| rest.starts_with(start)) => {
                (through("}").unwrap_or(1), None)
            }
            '\\' => rest[1..]
                .chars()
                .next()
                .map_or((1, None), |escaped| (1 + escaped.len_utf8(), translate_escape(escaped).map(Into::into))),
            '[' if in_class && rest.starts_with("[:") => (through(":]").unwrap_or(1), None),
            '[' | '&' | '~' if in_class => (1, Some(format!(r"\{first}"))),
            '-' if in_class && rest.starts_with("--") => (2, Some(r"-\-".into())),
            '[' => {
                in_class = true;
                (["[^]", "[]", "["].iter().find(|start| rest.starts_with(**start)).map_or(1, |start| start.len()), None)
            }
            '{' if !starts_count(rest) => (1, Some(r"\{".into())),
            _ => {
                in_class &= first != ']';
                (first.len_utf8(), None)
            }
        };
        out += replacement.as_deref().unwrap_or(&rest[..length]);
        rest = &rest[length..];
    }
    out
}

fn translate_escape(escaped: char) -> Option<&'static str> {
    Some(match escaped {
        'd' => "[0-9]",
        'D' => "[^0-9]",
        'w' => "[0-9A-Za-z_]",
        'W' => "[^0-9A-Za-z_]",
        's' => r"[\t\n\f\r ]",
        'S' => r"[^\t\n\f\r ]",
        'b' => r"(?-u:\b)",
        'B' => r"(?-u:\B)",
        '<' => "<",
        '>' => ">",
        _ => return None,
    })
}

fn starts_count(text: &str) -> bool {
    let is_number = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit());
    text[1..].split_once('}').is_some_and(|(count, _)| {
        let (least, most) = count.split_once(',').unwrap_or((count, ""));
        !least.is_empty() && is_number(least) && is_number(most)
    })
}
