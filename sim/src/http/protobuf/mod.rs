//! Request bodies in protobuf, which Go clients send for built-in kinds.
//!
//! Each is turned into the JSON that the same client would have sent. Answers are always JSON, which they read too.

mod schema;
pub mod wire;

use k8s_openapi::{
    ByteString,
    apimachinery::pkg::apis::meta::v1::{MicroTime, Time},
};
use serde_json::{Map, Value, json};
use shakedown_ports::Timestamp;

use self::{
    schema::{Arity, Message, Type},
    wire::{Datum, Fields, ProtobufError},
};
use crate::api::{self, ApiError};

pub const MEDIA_TYPE: &str = "application/vnd.kubernetes.protobuf";

const MAGIC: &[u8] = b"k8s\0";
/// A CRD's schema holds schemas, so a body could otherwise overflow the stack.
const MAX_DEPTH: usize = 100;

/// Reads a request body in Kubernetes' protobuf as the simulator does.
///
/// Of a kind that the simulator does not know it reads `metadata`, which every kind has first. The whole object is
/// then under `raw`, in base64.
pub fn decode_protobuf(body: &[u8]) -> Result<Value, ProtobufError> {
    let (api_version, kind, content) = open(body.strip_prefix(MAGIC).ok_or(ProtobufError::Prefix)?)?;
    let object = match message_of(api_version, kind) {
        Some(message) => read_message(message, content, 0)?,
        None => {
            let metadata = Datum::Bytes(Fields::read(content)?.bytes(1)?);
            Map::from_iter([
                ("metadata".into(), read_value(Type::Message("meta.ObjectMeta"), metadata, 0)?),
                ("raw".into(), json!(ByteString(content.into()))),
            ])
        }
    };
    Ok(with_type(object, api_version, kind))
}

pub fn to_json(body: &[u8]) -> Result<Vec<u8>, ApiError> {
    let malformed = |why: ProtobufError| ApiError::bad_request(format_args!("the protobuf body cannot be read: {why}"));
    let envelope = body.strip_prefix(MAGIC).ok_or_else(|| {
        ApiError::bad_request("provided data does not appear to be a protobuf message, expected prefix [107 56 115 0]")
    })?;
    let (api_version, kind, content) = open(envelope).map_err(malformed)?;
    let message = message_of(api_version, kind).ok_or_else(|| {
        ApiError::not_modelled(format_args!("a {kind:?} of {api_version:?} in protobuf; send application/json"))
    })?;
    let object = read_message(message, content, 0).map_err(malformed)?;
    Ok(api::to_json(&with_type(object, api_version, kind)))
}

fn message_of(api_version: &str, kind: &str) -> Option<&'static Message> {
    let package = match (api_version, kind) {
        // These are sent under the group and version of whatever is deleted.
        (_, "DeleteOptions") => "meta",
        // An API server still takes it, and its fields are those of v1.
        ("policy/v1beta1", "Eviction") => "policy",
        ("v1", _) => "core",
        _ => api_version.strip_suffix("/v1")?.split('.').next()?,
    };
    schema::message(&format!("{package}.{kind}"))
}

fn with_type(mut object: Map<String, Value>, api_version: &str, kind: &str) -> Value {
    object.extend([("apiVersion".into(), api_version.into()), ("kind".into(), kind.into())]);
    object.into()
}

/// The API version, the kind and the object itself.
fn open(envelope: &[u8]) -> Result<(&str, &str, &[u8]), ProtobufError> {
    let envelope = Fields::read(envelope)?;
    let type_meta = Fields::read(envelope.bytes(1)?)?;
    Ok((type_meta.text(1)?, type_meta.text(2)?, envelope.bytes(2)?))
}

fn read_message(message: &Message, bytes: &[u8], depth: usize) -> Result<Map<String, Value>, ProtobufError> {
    if depth > MAX_DEPTH {
        return Err(ProtobufError::Depth);
    }
    let mut object = Map::new();
    for (number, datum) in Fields::read(bytes)?.0 {
        // A real server also skips the fields of later versions.
        let Some(field) = message.get(&number) else { continue };
        match field.arity {
            Arity::One if field.omits_zero && matches!(datum, Datum::Integer(0) | Datum::Bytes([])) => {}
            Arity::One => match read_value(field.holds, datum, depth)? {
                Value::Null => {}
                Value::Object(inlined) if field.name.is_empty() => object.extend(inlined),
                value => drop(object.insert(field.name.into(), value)),
            },
            Arity::List => {
                if let Value::Array(list) = object.entry(field.name).or_insert_with(|| json!([])) {
                    list.push(read_value(field.holds, datum, depth)?);
                }
            }
            Arity::Map => {
                let entry = Fields::read(datum.bytes()?)?;
                let value = read_value(field.holds, entry.get(2).unwrap_or(Datum::Bytes(&[])), depth)?;
                if let Value::Object(map) = object.entry(field.name).or_insert_with(|| json!({})) {
                    map.insert(entry.text(1)?.into(), value);
                }
            }
        }
    }
    Ok(object)
}

fn read_value(holds: Type, datum: Datum<'_>, depth: usize) -> Result<Value, ProtobufError> {
    let fields = || Fields::read(datum.bytes()?);
    Ok(match holds {
        Type::Text => datum.text()?.into(),
        Type::Texts => fields()?.0.iter().map(|(_, item)| item.text()).collect::<Result<_, _>>()?,
        Type::Bool => (datum.integer()? != 0).into(),
        Type::Int => datum.integer()?.into(),
        Type::Float => match datum.float()? {
            // Go writes a whole number with no fraction.
            whole if whole.fract() == 0.0 && whole.abs() < 1e15 => (whole as i64).into(),
            number => number.into(),
        },
        Type::Bytes => json!(ByteString(datum.bytes()?.into())),
        Type::Quantity => fields()?.text(1)?.into(),
        Type::IntOrText if fields()?.integer(1)? == 0 => fields()?.integer(2)?.into(),
        Type::IntOrText => fields()?.text(3)?.into(),
        Type::Time => serde_json::to_value(read_time(&fields()?)?.map(Time)).map_err(|_| ProtobufError::Time)?,
        Type::MicroTime => {
            serde_json::to_value(read_time(&fields()?)?.map(MicroTime)).map_err(|_| ProtobufError::Time)?
        }
        Type::Json => match fields()?.bytes(1)? {
            [] => Value::Null,
            json => serde_json::from_slice(json).map_err(|_| ProtobufError::Json)?,
        },
        Type::Message(name) => {
            schema::message(name).map(|message| read_message(message, datum.bytes()?, depth + 1)).transpose()?.into()
        }
        Type::Either(name) => {
            let mut both = read_value(Type::Message(name), datum, depth)?;
            let present = if both["either"].is_null() { "or" } else { "either" };
            both[present].take()
        }
    })
}

/// A time that is not set is sent as an empty message.
fn read_time(fields: &Fields<'_>) -> Result<Option<Timestamp>, ProtobufError> {
    if fields.0.is_empty() {
        return Ok(None);
    }
    let nanoseconds = i32::try_from(fields.integer(2)?).map_err(|_| ProtobufError::Time)?;
    Timestamp::new(fields.integer(1)?, nanoseconds).map(Some).map_err(|_| ProtobufError::Time)
}
