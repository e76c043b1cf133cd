//! The functions that `rewrite` puts into an expression.

use cel::common::types::{CelDouble, CelMap, CelTimestamp};

use super::{overload::*, strings::spell_double};
use crate::api::cel::{Map, are_equal, meter};

pub fn overloads() -> Vec<Overload> {
    vec![
        function("@equals", [ANY, ANY], |args| give_bool(are_equal(args[0].as_ref(), args[1].as_ref()))),
        function("@metered", [ANY], |mut args| meter::charge(args[0].as_ref()).map(|()| args.remove(0))),
        function("@ordered", [ANY], |mut args| match args[0].downcast_ref::<CelMap>() {
            Some(map) => {
                give(Map::new(map.inner().iter().map(|(key, value)| (key.inner().clone_as_boxed(), value.clone()))))
            }
            None => Ok(args.remove(0)),
        }),
        function("@spelt", [ANY], |mut args| match args[0].downcast_ref::<CelDouble>() {
            Some(number) => give_text(spell_double(*number.inner())),
            None => Ok(args.remove(0)),
        }),
        function("@utc", [ANY], |mut args| match args[0].downcast_ref::<CelTimestamp>() {
            Some(time) => give(CelTimestamp::from(time.inner().to_utc().fixed_offset())),
            None => Ok(args.remove(0)),
        }),
    ]
}
