//! What sort of value a schema describes.

use serde_json::Value;

/// Strings are told apart by the formats that give them another type in CEL.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum ValueType {
    #[default]
    Any,
    Object,
    Array,
    Boolean,
    Number,
    Integer,
    IntOrString,
    String,
    Bytes,
    Date,
    DateTime,
    Duration,
}

impl ValueType {
    pub fn read(schema: &Value) -> Self {
        match schema["type"].as_str() {
            Some("object") => Self::Object,
            Some("array") => Self::Array,
            Some("boolean") => Self::Boolean,
            Some("number") => Self::Number,
            Some("integer") => Self::Integer,
            Some("string") => match schema["format"].as_str() {
                Some("byte") => Self::Bytes,
                Some("date") => Self::Date,
                Some("date-time") => Self::DateTime,
                Some("duration") => Self::Duration,
                _ => Self::String,
            },
            _ if schema["x-kubernetes-int-or-string"] == true => Self::IntOrString,
            _ => Self::Any,
        }
    }

    /// The schema's `type`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Any | Self::IntOrString => "",
            Self::Object => "object",
            Self::Array => "array",
            Self::Boolean => "boolean",
            Self::Number => "number",
            Self::Integer => "integer",
            Self::String | Self::Bytes | Self::Date | Self::DateTime | Self::Duration => "string",
        }
    }

    pub fn admits(self, value: &Value) -> bool {
        let is_integer = || value.as_f64().is_some_and(|number| number.fract() == 0.0);
        match self {
            Self::Any => true,
            Self::Object => value.is_object(),
            Self::Array => value.is_array(),
            Self::Boolean => value.is_boolean(),
            Self::Number => value.is_number(),
            Self::Integer => is_integer(),
            Self::IntOrString => is_integer() || value.is_string(),
            Self::String | Self::Bytes | Self::Date | Self::DateTime | Self::Duration => value.is_string(),
        }
    }
}
