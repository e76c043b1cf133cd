//! The fields of Kubernetes' messages, from `messages.txt` and `definitions.txt`.
//!
//! Each line there is a message's name and then its fields, as `NUMBER:JSON_NAME:TYPE`. A field with no JSON name is
//! inlined. A type starts with `[]` for a list or `{}` for a map, and ends with `?` if JSON leaves out a zero. A
//! message after `|` is in JSON the value of its field `either`, or else that of its field `or`.

use std::{collections::BTreeMap, sync::LazyLock};

pub type Message = BTreeMap<u32, Field>;

pub struct Field {
    pub name: &'static str,
    pub arity: Arity,
    pub holds: Type,
    /// Go sends every such field in protobuf, set or not.
    pub omits_zero: bool,
}

#[derive(Clone, Copy)]
pub enum Arity {
    One,
    List,
    Map,
}

#[derive(Clone, Copy)]
pub enum Type {
    Text,
    /// A list in a message of its own, as the value of a map.
    Texts,
    Bool,
    Int,
    Float,
    Bytes,
    Quantity,
    IntOrText,
    Time,
    MicroTime,
    Json,
    Message(&'static str),
    Either(&'static str),
}

static MESSAGES: LazyLock<BTreeMap<&str, Message>> = LazyLock::new(|| {
    let message = |line: &'static str| {
        let mut words = line.split(' ');
        Some((words.next()?, words.map(field).collect::<Option<_>>()?))
    };
    lines().filter_map(message).collect()
});

pub fn message(name: &str) -> Option<&'static Message> {
    MESSAGES.get(name)
}

fn lines() -> impl Iterator<Item = &'static str> {
    [include_str!("messages.txt"), include_str!("definitions.txt")]
        .into_iter()
        .flat_map(str::lines)
        .filter(|line| !line.starts_with('#'))
}

fn field(word: &'static str) -> Option<(u32, Field)> {
    let (number, rest) = word.split_once(':')?;
    let (name, spelling) = rest.split_once(':')?;
    let (arity, held) = match spelling.split_at_checked(2)? {
        ("[]", held) => (Arity::List, held),
        ("{}", held) => (Arity::Map, held),
        _ => (Arity::One, spelling),
    };
    let holds = match held.trim_end_matches('?') {
        "text" => Type::Text,
        "texts" => Type::Texts,
        "bool" => Type::Bool,
        "int" => Type::Int,
        "float" => Type::Float,
        "bytes" => Type::Bytes,
        "quantity" => Type::Quantity,
        "int-or-text" => Type::IntOrText,
        "time" => Type::Time,
        "micro-time" => Type::MicroTime,
        "json" => Type::Json,
        message => message.strip_prefix('|').map_or(Type::Message(message), Type::Either),
    };
    Some((number.parse().ok()?, Field { name, arity, holds, omits_zero: held.ends_with('?') }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_line_is_read_and_names_only_known_messages() {
        assert_eq!(MESSAGES.len(), lines().count());
        for field in MESSAGES.values().flat_map(Message::values) {
            if let Type::Message(name) | Type::Either(name) = field.holds {
                assert!(message(name).is_some(), "{name} is not described");
            }
        }
    }
}
