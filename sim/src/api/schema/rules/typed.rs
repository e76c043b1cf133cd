//! JSON as a rule sees it, with the types that its schema gives it.

use std::sync::LazyLock;

use cel::common::types::{CelBool, CelBytes, CelDouble, CelInt, CelList, CelNull, CelString};
use k8s_openapi::ByteString;
use serde::Deserialize;
use serde_json::Value;

use crate::api::{
    cel::{Boxed, KeyedList, Map, Unreadable, convert},
    schema::{ListType, Schema, ValueType},
};

/// For what a schema keeps but does not describe. No rule can name that, but `==` sees it.
static ANYTHING: LazyLock<Schema> = LazyLock::new(Schema::default);

pub fn untyped(value: &Value) -> Boxed<'_> {
    typed(&ANYTHING, value)
}

pub fn typed<'v>(schema: &'v Schema, value: &'v Value) -> Boxed<'v> {
    match value {
        Value::Null => Box::new(CelNull),
        Value::Bool(flag) => Box::new(CelBool::from(*flag)),
        Value::Number(number) => {
            let real = number.as_f64().unwrap_or_default();
            match schema.value_type {
                ValueType::Number => Box::new(CelDouble::from(real)),
                ValueType::Any if !number.is_i64() => Box::new(CelDouble::from(real)),
                _ => number.as_i64().map_or_else(
                    || -> Boxed<'v> { Box::new(Unreadable::Fraction) },
                    |whole| Box::new(CelInt::from(whole)),
                ),
            }
        }
        Value::String(text) => formatted(schema.value_type, text).unwrap_or_else(|| Box::new(Unreadable::Text(text))),
        Value::Array(items) => {
            let of_items = schema.items().unwrap_or(&ANYTHING);
            let items = CelList::from(items.iter().map(|item| typed(of_items, item)).collect::<Vec<_>>());
            match &schema.list_type {
                ListType::Atomic => Box::new(items),
                ListType::Set => Box::new(KeyedList { items, keys: &[] }),
                ListType::Map(keys) => Box::new(KeyedList { items, keys }),
            }
        }
        Value::Object(fields) => {
            let entry = |(name, value): (&'v String, &'v Value)| -> (Boxed<'v>, Boxed<'v>) {
                (Box::new(CelString::from(name.as_str())), typed(schema.field(name).unwrap_or(&ANYTHING), value))
            };
            Box::new(if schema.properties.is_empty() {
                Map::new(fields.iter().map(entry))
            } else {
                Map::object(fields.iter().filter(|(_, value)| !value.is_null()).map(entry))
            })
        }
    }
}

fn formatted(value_type: ValueType, text: &str) -> Option<Boxed<'_>> {
    match value_type {
        ValueType::Bytes => Some(Box::new(CelBytes::from(ByteString::deserialize(Value::from(text)).ok()?.0))),
        ValueType::Date => convert("timestamp", &format!("{text}T00:00:00Z")),
        ValueType::DateTime => convert("timestamp", text),
        ValueType::Duration => convert("duration", text),
        _ => Some(Box::new(CelString::from(text))),
    }
}
