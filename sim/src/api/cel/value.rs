//! What is asked of any value.

use cel::common::{
    types::{CelList, Kind},
    value::Val,
};

/// The crate's list is never equal to a list of another make, such as a set.
pub fn are_equal(left: &dyn Val, right: &dyn Val) -> bool {
    let is_beside_list = right.get_type().kind() == Kind::List;
    match left.downcast_ref::<CelList>().filter(|_| is_beside_list) {
        Some(list) => list.len() == items(right).count() && items(left).zip(items(right)).all(|(a, b)| are_equal(a, b)),
        None => left.equals(right),
    }
}

pub fn is_map(value: &dyn Val) -> bool {
    value.get_type().kind() == Kind::Map
}

/// The items of a list, or the keys of a map.
pub fn items<'b, 'v>(value: &'b (dyn Val + 'v)) -> impl Iterator<Item = &'b (dyn Val + 'v)> {
    let mut items = value.as_iterable().map(|iterable| iterable.iter());
    std::iter::from_fn(move || items.as_mut()?.next())
}
