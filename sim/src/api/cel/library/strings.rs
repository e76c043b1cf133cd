//! The functions on strings that take the place of the crate's.
//!
//! `join` and `replace` can square a size in one call, so they pay first. The crate's `format`, and its search
//! from an offset, follow another version of CEL.

use cel::common::{
    types::{CelBool, CelDouble, CelDuration, CelInt, CelString, CelTimestamp, Kind},
    value::CowVal,
};

use super::overload::*;
use crate::api::cel::{Val, items, meter};

pub fn overloads() -> Vec<Overload> {
    vec![
        method(LIST, "@join", [], join),
        method(LIST, "@join", [STRING], join),
        method(STRING, "@replace", [STRING, STRING], replace),
        method(STRING, "@replace", [STRING, STRING, INT], replace),
        method(STRING, "@format", [LIST], format),
        method(STRING, "@indexOf", [STRING, INT], |args| {
            search(&args, |found, offset| found.filter(|at| *at >= offset).min())
        }),
        method(STRING, "@lastIndexOf", [STRING, INT], |args| {
            search(&args, |found, offset| found.take_while(|at| *at <= offset).last())
        }),
    ]
}

/// Picks one of the places at which a part is found, given an offset. Both count characters.
type Choice = fn(&mut dyn Iterator<Item = i64>, i64) -> Option<i64>;

fn search<'b, 'v>(args: &[CowVal<'b, 'v>], choose: Choice) -> Answer<'b, 'v> {
    let (whole, part, offset) = (text(&args[0])?, text(&args[1])?, integer(&args[2])?);
    if part.is_empty() {
        return give_int(offset);
    }
    if offset < 0 {
        return Err(error(format!("index out of range: {offset}")));
    }
    let length = whole.chars().count() as i64;
    let starts = (0..).zip(whole.char_indices());
    let mut found = starts.filter(|(_, (byte, _))| whole[*byte..].starts_with(part)).map(|(at, _)| at);
    give_int(choose(&mut found, offset).filter(|_| offset < length).unwrap_or(-1))
}

fn join<'b, 'v>(args: Vec<CowVal<'b, 'v>>) -> Answer<'b, 'v> {
    let separator = args.get(1).map(text).transpose()?.unwrap_or_default();
    let parts = items(args[0].as_ref()).map(|part| Ok(cast::<CelString>(part)?.inner()));
    let parts = parts.collect::<Outcome<Vec<_>>>()?;
    meter::charge_bytes(parts.len().saturating_mul(separator.len()))?;
    give_text(parts.join(separator))
}

fn replace<'b, 'v>(args: Vec<CowVal<'b, 'v>>) -> Answer<'b, 'v> {
    let (whole, old, new, most) = (text(&args[0])?, text(&args[1])?, text(&args[2])?, limit(args.get(3))?);
    meter::charge_bytes(whole.matches(old).take(most).count().saturating_mul(new.len()))?;
    give_text(whole.replacen(old, new, most))
}

fn format<'b, 'v>(args: Vec<CowVal<'b, 'v>>) -> Answer<'b, 'v> {
    let (mut rest, mut values, mut out) = (text(&args[0])?, items(args[1].as_ref()), String::new());
    while let Some((plain, after)) = rest.split_once('%') {
        let verb_at = after.find(|character: char| character != '.' && !character.is_ascii_digit());
        let (clause, tail) = verb_at.and_then(|at| after.split_at_checked(at + 1)).unwrap_or((after, ""));
        let spelt = if clause == "%" { Some("%".into()) } else { values.next().and_then(|value| spell(clause, value)) };
        out += plain;
        out += &spelt.ok_or_else(|| meter::give_up(format!("the clause %{clause} of format, with this value")))?;
        rest = tail;
    }
    give_text(out + rest)
}

fn spell(clause: &str, value: &dyn Val) -> Option<String> {
    let integer = || value.downcast_ref::<CelInt>().map(|number| *number.inner());
    let natural = || integer().filter(|number| *number >= 0);
    match clause {
        "s" if value.get_type().kind() == Kind::List => {
            Some(format!("[{}]", items(value).map(spell_item).collect::<Option<Vec<_>>>()?.join(", ")))
        }
        "s" => spell_scalar(value),
        "d" => Some(integer()?.to_string()),
        "b" => Some(format!("{:b}", natural()?)),
        "o" => Some(format!("{:o}", natural()?)),
        "x" => Some(format!("{:x}", natural()?)),
        "X" => Some(format!("{:X}", natural()?)),
        "f" => spell_fixed(value, 6),
        _ => spell_fixed(value, clause.strip_prefix('.')?.strip_suffix('f')?.parse().ok()?),
    }
}

fn spell_scalar(value: &dyn Val) -> Option<String> {
    let text = value.downcast_ref::<CelString>().map(|text| text.inner().to_owned());
    text.or_else(|| Some(value.downcast_ref::<CelInt>()?.inner().to_string()))
        .or_else(|| Some(value.downcast_ref::<CelBool>()?.inner().to_string()))
        .or_else(|| Some(spell_double(*value.downcast_ref::<CelDouble>()?.inner())))
        .or_else(|| Some(format!("{}s", value.downcast_ref::<CelDuration>()?.inner().as_seconds_f64())))
        .or_else(|| Some(value.downcast_ref::<CelTimestamp>()?.inner().to_rfc3339().replace("+00:00", "Z")))
}

fn spell_item(item: &dyn Val) -> Option<String> {
    match item.get_type().kind() {
        Kind::String => Some(format!("{:?}", spell_scalar(item)?)),
        Kind::Int | Kind::Boolean => spell_scalar(item),
        _ => None,
    }
}

/// With commas between the thousands, as in the locale en-US.
fn spell_fixed(value: &dyn Val, precision: u8) -> Option<String> {
    let number = Some(*value.downcast_ref::<CelDouble>()?.inner()).filter(|number| number.is_finite())?;
    let mut spelt = format!("{:.*}", precision.into(), number.abs());
    let whole_digits = spelt.find('.').unwrap_or(spelt.len());
    (1..whole_digits).rev().filter(|at| (whole_digits - at) % 3 == 0).for_each(|at| spelt.insert(at, ','));
    Some(if number < 0.0 { format!("-{spelt}") } else { spelt })
}

/// As Go's `%g` does.
pub fn spell_double(number: f64) -> String {
    let scientific = format!("{number:e}");
    match scientific.split_once('e').and_then(|(digits, power)| Some((digits, power.parse::<i32>().ok()?))) {
        Some((digits, power)) if !(-4..6).contains(&power) => format!("{digits}e{power:+03}"),
        None if number.is_infinite() => if number > 0.0 { "+Inf" } else { "-Inf" }.into(),
        _ => number.to_string(),
    }
}
