//! JSON that is not YAML too, such as one object after another with nothing between them.

use serde_json::{Deserializer, Value};

use super::{
    Dialect,
    parse::{self, BadYaml},
    tree::{Content, Entry, Extent, Node},
};
use crate::scenario::limits;

/// `None` unless the whole text is JSON objects.
pub(super) fn documents(text: &str) -> Option<parse::Result<Vec<Node>>> {
    let mut stream = Deserializer::from_str(text).into_iter::<Value>();
    let (mut documents, mut read, mut characters) = (Vec::new(), 0, 0);
    while let Some(value) = stream.next() {
        let (value, piece) = (value.ok().filter(Value::is_object)?, &text[read..stream.byte_offset()]);
        let start = characters + piece.chars().take_while(|c| c.is_whitespace()).count();
        // Where it is YAML by itself, that parser tells the place of each field.
        let placed = parse::documents_from(piece.trim_start(), start, Dialect::Kubectl).ok();
        documents.push(placed.and_then(|mut one| one.pop()).map_or_else(|| node(value, &(start..start + 1), 0), Ok));
        (read, characters) = (stream.byte_offset(), characters + piece.chars().count());
    }
    Some(documents.into_iter().collect())
}

/// All its parts are put at `extent`.
fn node(value: Value, extent: &Extent, depth: usize) -> parse::Result<Node> {
    let child = |value| node(value, extent, depth + 1);
    let entry = |(key, value)| Ok(Entry { key, extent: extent.clone(), value: child(value)? });
    let content = match value {
        Value::Array(_) | Value::Object(_) if depth >= limits::NESTING => {
            return Err((extent.clone(), BadYaml::TooDeep));
        }
        Value::String(text) if text.starts_with(super::plain::MARK) => return Err((extent.clone(), BadYaml::Mark)),
        Value::Array(items) => Content::List(items.into_iter().map(child).collect::<parse::Result<_>>()?),
        Value::Object(keys) => Content::Map(keys.into_iter().map(entry).collect::<parse::Result<_>>()?),
        scalar => Content::Scalar(scalar),
    };
    Ok(Node { extent: extent.clone(), content })
}
