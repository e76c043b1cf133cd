//! Protobuf's wire format: numbered fields, each an integer or a run of bytes.

use prost::encoding::{WireType, decode_key, decode_varint, encode_key, encode_varint};

/// Why a body in protobuf cannot be read.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each message says it")]
pub enum ProtobufError {
    #[error("it lacks Kubernetes' prefix")]
    Prefix,
    #[error("a field is cut short or malformed")]
    Malformed,
    #[error("a field has the wrong wire type")]
    WireType,
    #[error("a string is not UTF-8")]
    Text,
    #[error("a time is out of range")]
    Time,
    #[error("an embedded document is not JSON")]
    Json,
    #[error("its messages are nested too deeply")]
    Depth,
}

#[derive(Clone, Copy)]
pub enum Datum<'a> {
    Integer(i64),
    Bytes(&'a [u8]),
    Float(f64),
    /// Of 32 bits, which no field that the simulator knows is.
    Fixed,
}

impl<'a> Datum<'a> {
    pub fn integer(self) -> Result<i64, ProtobufError> {
        if let Self::Integer(value) = self { Ok(value) } else { Err(ProtobufError::WireType) }
    }

    pub fn float(self) -> Result<f64, ProtobufError> {
        if let Self::Float(value) = self { Ok(value) } else { Err(ProtobufError::WireType) }
    }

    pub fn bytes(self) -> Result<&'a [u8], ProtobufError> {
        if let Self::Bytes(bytes) = self { Ok(bytes) } else { Err(ProtobufError::WireType) }
    }

    pub fn text(self) -> Result<&'a str, ProtobufError> {
        str::from_utf8(self.bytes()?).map_err(|_| ProtobufError::Text)
    }
}

/// The fields of one message, in the order in which they were sent.
pub struct Fields<'a>(pub Vec<(u32, Datum<'a>)>);

impl<'a> Fields<'a> {
    pub fn read(mut input: &'a [u8]) -> Result<Self, ProtobufError> {
        let mut fields = Vec::new();
        while !input.is_empty() {
            let (number, wire_type) = decode_key(&mut input).map_err(|_| ProtobufError::Malformed)?;
            let datum = match wire_type {
                WireType::Varint => decode_varint(&mut input).ok().map(|value| Datum::Integer(value.cast_signed())),
                WireType::LengthDelimited => {
                    let length = prost::decode_length_delimiter(&mut input).ok();
                    length.and_then(|length| input.split_off(..length)).map(Datum::Bytes)
                }
                WireType::ThirtyTwoBit => input.split_off(..4).map(|_| Datum::Fixed),
                WireType::SixtyFourBit => {
                    input.split_off(..8).and_then(|bits| bits.try_into().ok()).map(f64::from_le_bytes).map(Datum::Float)
                }
                WireType::StartGroup | WireType::EndGroup => return Err(ProtobufError::WireType),
            };
            fields.push((number, datum.ok_or(ProtobufError::Malformed)?));
        }
        Ok(Self(fields))
    }

    pub fn get(&self, number: u32) -> Option<Datum<'a>> {
        self.0.iter().rfind(|(found, _)| *found == number).map(|(_, datum)| *datum)
    }

    pub fn integer(&self, number: u32) -> Result<i64, ProtobufError> {
        self.get(number).map_or(Ok(0), Datum::integer)
    }

    pub fn bytes(&self, number: u32) -> Result<&'a [u8], ProtobufError> {
        self.get(number).map_or(Ok(&[]), Datum::bytes)
    }

    pub fn text(&self, number: u32) -> Result<&'a str, ProtobufError> {
        self.get(number).map_or(Ok(""), Datum::text)
    }
}

/// A field that holds a string or a message.
pub fn delimited(number: u32, content: &[u8]) -> Vec<u8> {
    let mut out = Vec::new();
    encode_key(number, WireType::LengthDelimited, &mut out);
    encode_varint(content.len() as u64, &mut out);
    out.extend(content);
    out
}
