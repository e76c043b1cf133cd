//! The keys of a user's model, which need only be `Deserialize`.

use schemars::{Schema, SchemaGenerator, json_schema};
use serde::{
    Deserializer,
    de::{DeserializeOwned, Error as _, Visitor, value::Error},
    forward_to_deserialize_any,
};
use serde_json::{Map, json};

/// Their names, if it is read as a struct. Any value may stand under them, and any other key beside them.
pub fn keys_of<M: DeserializeOwned>(_: &mut SchemaGenerator) -> Schema {
    let mut names: &[&str] = &[];
    _ = M::deserialize(Probe(&mut names));
    let keys: Map<_, _> =
        names.iter().map(|it| (it.to_string(), json!({"description": "A key of your model."}))).collect();
    json_schema!({"description": "A system of your own model.", "type": "object", "properties": keys})
}

/// Notes which keys it is asked for, and has none.
struct Probe<'a>(&'a mut &'static [&'static str]);

impl<'de> Deserializer<'de> for Probe<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Error> {
        Err(Error::custom("there is nothing to read"))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        keys: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        *self.0 = keys;
        self.deserialize_any(visitor)
    }

    forward_to_deserialize_any!(
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit unit_struct
        newtype_struct seq tuple tuple_struct map enum identifier ignored_any
    );
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_models_keys_are_named_as_a_file_spells_them() {
        #[derive(serde::Deserialize)]
        #[serde(rename_all = "camelCase")]
        #[expect(dead_code, reason = "only its keys are asked for")]
        struct Cache {
            warm_up: u32,
            #[serde(skip)]
            flushed: bool,
        }

        let schema = keys_of::<Cache>(&mut SchemaGenerator::default()).to_value();
        assert_eq!(schema["properties"].as_object().unwrap().keys().collect::<Vec<_>>(), ["warmUp"]);
    }
}
