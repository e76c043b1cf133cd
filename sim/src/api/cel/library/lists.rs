//! Functions on lists.

use std::cmp::Ordering;

use cel::common::{
    types::{CelList, CelOptional},
    value::CowVal,
};

use super::overload::*;
use crate::api::cel::are_equal;
use crate::api::cel::{Val, items};

pub fn overloads() -> Vec<Overload> {
    vec![
        method(LIST, "isSorted", [], is_sorted),
        method(LIST, "sum", [], sum),
        method(LIST, "min", [], |args| extreme(args[0].as_ref(), "min", Ordering::Less)),
        method(LIST, "max", [], |args| extreme(args[0].as_ref(), "max", Ordering::Greater)),
        method(LIST, "indexOf", [ANY], |args| give_int(positions(&args).next().unwrap_or(-1))),
        method(LIST, "lastIndexOf", [ANY], |args| give_int(positions(&args).last().unwrap_or(-1))),
        method(LIST, "first", [], |args| give_optional(items(args[0].as_ref()).next().map(Val::clone_as_boxed))),
        method(LIST, "last", [], |args| give_optional(items(args[0].as_ref()).last().map(Val::clone_as_boxed))),
        method(LIST, "unwrapOpt", [], present_values),
        function("optional.unwrap", [LIST], present_values),
    ]
}

fn compare(left: &dyn Val, right: &dyn Val) -> Outcome<Ordering> {
    left.as_comparer().ok_or_else(|| wrong_type(left))?.compare(right)
}

fn is_sorted<'b, 'v>(args: Vec<CowVal<'b, 'v>>) -> Answer<'b, 'v> {
    let list = args[0].as_ref();
    for (item, next) in items(list).zip(items(list).skip(1)) {
        if compare(item, next)?.is_gt() {
            return give_bool(false);
        }
    }
    give_bool(true)
}

fn sum<'b, 'v>(args: Vec<CowVal<'b, 'v>>) -> Answer<'b, 'v> {
    let mut terms = items(args[0].as_ref());
    let Some(mut total) = terms.next().map(Val::clone_as_boxed) else { return give_int(0) };
    for term in terms {
        total = total.as_adder().ok_or_else(|| wrong_type(term))?.add(term)?.into_owned();
    }
    Ok(CowVal::Owned(total))
}

fn extreme<'b, 'v>(list: &(dyn Val + 'v), name: &str, wanted: Ordering) -> Answer<'b, 'v> {
    let mut best = items(list).next().ok_or_else(|| error(format!("{name} called on empty list")))?;
    for item in items(list) {
        if compare(item, best)? == wanted {
            best = item;
        }
    }
    Ok(CowVal::Owned(best.clone_as_boxed()))
}

fn positions<'a>(args: &'a [CowVal<'a, 'a>]) -> impl Iterator<Item = i64> + 'a {
    (0..).zip(items(args[0].as_ref())).filter(|(_, item)| are_equal(*item, args[1].as_ref())).map(|(at, _)| at)
}

fn present_values<'b, 'v>(args: Vec<CowVal<'b, 'v>>) -> Answer<'b, 'v> {
    let mut values = Vec::new();
    for item in items(args[0].as_ref()) {
        values.extend(cast::<CelOptional>(item)?.option().map(Val::clone_as_boxed));
    }
    give(CelList::from(values))
}
