//! Reading the body of an apply. Only this module knows the YAML parser, which is no longer maintained.

use serde_json::{Map, Value};

use crate::api::{ApiError, Result};

pub fn read_config(body: &[u8]) -> Result<Value> {
    let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body);
    // Most clients send JSON, which is far quicker to read as such.
    let config = serde_json::from_slice::<Map<String, Value>>(body).or_else(|_| serde_yaml::from_slice(body));
    config.map(Value::Object).map_err(|error| ApiError::bad_request(format_args!("error decoding YAML: {error}")))
}
