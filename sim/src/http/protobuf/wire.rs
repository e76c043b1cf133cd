//! Protobuf's wire format: numbered fields, each an integer or a run of bytes.

/// Why a body in protobuf cannot be read.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each message says it")]
pub enum ProtobufError {
    #[error("it lacks Kubernetes' prefix")]
    Prefix,
    #[error("it ends in the middle of a field")]
    Truncated,
    #[error("an integer is too long")]
    Overflow,
    #[error("a field has the wrong wire type")]
    WireType,
    #[error("a string is not UTF-8")]
    Text,
    #[error("a time is out of range")]
    Time,
    #[error("an embedded document is not JSON")]
    Json,
}

#[derive(Clone, Copy)]
pub enum Datum<'a> {
    Integer(i64),
    Bytes(&'a [u8]),
    /// Of fixed width, which no field that the simulator knows is.
    Fixed,
}

impl<'a> Datum<'a> {
    pub fn integer(self) -> Result<i64, ProtobufError> {
        if let Self::Integer(value) = self { Ok(value) } else { Err(ProtobufError::WireType) }
    }

    pub fn bytes(self) -> Result<&'a [u8], ProtobufError> {
        if let Self::Bytes(bytes) = self { Ok(bytes) } else { Err(ProtobufError::WireType) }
    }

    pub fn text(self) -> Result<&'a str, ProtobufError> {
        str::from_utf8(self.bytes()?).map_err(|_| ProtobufError::Text)
    }
}

/// The fields of one message, in the order in which they were sent.
pub struct Fields<'a>(pub Vec<(u64, Datum<'a>)>);

impl<'a> Fields<'a> {
    pub fn read(mut input: &'a [u8]) -> Result<Self, ProtobufError> {
        let mut fields = Vec::new();
        while !input.is_empty() {
            let key = varint(&mut input)?;
            let datum = match key & 7 {
                0 => Datum::Integer(varint(&mut input)?.cast_signed()),
                1 => take(&mut input, 8).map(|_| Datum::Fixed)?,
                2 => varint(&mut input).and_then(|length| take(&mut input, length)).map(Datum::Bytes)?,
                5 => take(&mut input, 4).map(|_| Datum::Fixed)?,
                _ => return Err(ProtobufError::WireType),
            };
            fields.push((key >> 3, datum));
        }
        Ok(Self(fields))
    }

    pub fn get(&self, number: u64) -> Option<Datum<'a>> {
        self.0.iter().rfind(|(found, _)| *found == number).map(|(_, datum)| *datum)
    }

    pub fn integer(&self, number: u64) -> Result<i64, ProtobufError> {
        self.get(number).map_or(Ok(0), Datum::integer)
    }

    pub fn bytes(&self, number: u64) -> Result<&'a [u8], ProtobufError> {
        self.get(number).map_or(Ok(&[]), Datum::bytes)
    }

    pub fn text(&self, number: u64) -> Result<&'a str, ProtobufError> {
        self.get(number).map_or(Ok(""), Datum::text)
    }
}

fn take<'a>(input: &mut &'a [u8], length: u64) -> Result<&'a [u8], ProtobufError> {
    usize::try_from(length).ok().and_then(|length| input.split_off(..length)).ok_or(ProtobufError::Truncated)
}

fn varint(input: &mut &[u8]) -> Result<u64, ProtobufError> {
    let mut value = 0;
    for shift in (0..64).step_by(7) {
        let byte = input.split_off_first().ok_or(ProtobufError::Truncated)?;
        value |= u64::from(byte & 0x7f) << shift;
        if byte & 0x80 == 0 {
            return Ok(value);
        }
    }
    Err(ProtobufError::Overflow)
}

/// A field that holds a string or a message.
pub fn delimited(number: usize, content: &[u8]) -> Vec<u8> {
    let mut out = Vec::new();
    for mut value in [number << 3 | 2, content.len()] {
        while value >= 0x80 {
            out.push(value as u8 | 0x80);
            value >>= 7;
        }
        out.push(value as u8);
    }
    out.extend(content);
    out
}
