//! Values that a file spells as text.

use std::{collections::BTreeSet, fmt, marker::PhantomData, str::FromStr, time::Duration};

use serde::{
    Deserialize, Deserializer,
    de::{self, MapAccess, Visitor, value::MapAccessDeserializer},
};

const LONGEST: Duration = Duration::from_secs(7 * 24 * 3600);

/// A length of time, such as `90s` or `1h30m`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span(pub Duration);

#[derive(Debug, thiserror::Error)]
pub enum BadSpan {
    #[error("{0:?} is not a duration: write it as 90s or 1h30m")]
    Malformed(String),
    #[error("{0:?} is longer than the limit of 7 days")]
    TooLong(String),
}

impl FromStr for Span {
    type Err = BadSpan;

    fn from_str(text: &str) -> Result<Self, BadSpan> {
        match humantime::parse_duration(text) {
            Ok(length) if length <= LONGEST => Ok(Self(length)),
            Ok(_) | Err(humantime::DurationError::NumberOverflow) => Err(BadSpan::TooLong(text.into())),
            Err(_) => Err(BadSpan::Malformed(text.into())),
        }
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&humantime::format_duration(self.0).to_string().replace(' ', ""))
    }
}

impl serde::Serialize for Span {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Span {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        parsed(deserializer)
    }
}

/// Reads text through [`FromStr`]. It does so in a visitor, so that an error gets the text's position.
pub fn parsed<'de, D: Deserializer<'de>, T: FromStr<Err: fmt::Display>>(deserializer: D) -> Result<T, D::Error> {
    struct Text<T>(PhantomData<T>);

    impl<T: FromStr<Err: fmt::Display>> Visitor<'_> for Text<T> {
        type Value = T;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("text")
        }

        fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
            text.parse().map_err(E::custom)
        }
    }

    deserializer.deserialize_str(Text(PhantomData))
}

pub fn parsed_set<'de, D, T>(deserializer: D) -> Result<BTreeSet<T>, D::Error>
where
    D: Deserializer<'de>,
    T: FromStr<Err: fmt::Display> + Ord,
{
    #[derive(Deserialize)]
    #[serde(transparent, bound = "T: FromStr<Err: fmt::Display>")]
    struct Item<T>(#[serde(deserialize_with = "parsed")] T);

    Ok(Vec::<Item<T>>::deserialize(deserializer)?.into_iter().map(|item| item.0).collect())
}

/// Reads a value that has a short form, as text, and a long form, as the map `M`.
pub fn text_or_map<'de, D, T, M>(deserializer: D, expecting: &'static str) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: FromStr<Err: fmt::Display> + TryFrom<M, Error: fmt::Display>,
    M: Deserialize<'de>,
{
    struct Either<T, M>(&'static str, PhantomData<(T, M)>);

    impl<'de, T, M> Visitor<'de> for Either<T, M>
    where
        T: FromStr<Err: fmt::Display> + TryFrom<M, Error: fmt::Display>,
        M: Deserialize<'de>,
    {
        type Value = T;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str(self.0)
        }

        fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
            text.parse().map_err(E::custom)
        }

        fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<T, A::Error> {
            T::try_from(M::deserialize(MapAccessDeserializer::new(map))?).map_err(de::Error::custom)
        }
    }

    deserializer.deserialize_any(Either(expecting, PhantomData))
}
