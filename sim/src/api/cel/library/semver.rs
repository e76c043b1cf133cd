//! Semantic versions.

use cel::common::{
    types::{CelBool, Kind, Type},
    value::CowVal,
};
use semver::{BuildMetadata, Version};

use super::{
    opaque::{Opaque, Payload, comparisons},
    overload::*,
};

impl Payload for Version {
    const TYPE: &'static Type = &Type::simple_type(Kind::Opaque, "kubernetes.Semver");
}

pub fn overloads() -> Vec<Overload> {
    let mut overloads = vec![
        function("semver", [STRING], |args| give(Opaque(parse(&args)?))),
        function("semver", [STRING, BOOL], |args| give(Opaque(parse(&args)?))),
        function("isSemver", [STRING], |args| give_bool(parse(&args).is_ok())),
        function("isSemver", [STRING, BOOL], |args| give_bool(parse(&args).is_ok())),
        method(Version::declared(), "major", [], |args| give_int(Version::of(&args[0])?.major.cast_signed())),
        method(Version::declared(), "minor", [], |args| give_int(Version::of(&args[0])?.minor.cast_signed())),
        method(Version::declared(), "patch", [], |args| give_int(Version::of(&args[0])?.patch.cast_signed())),
    ];
    overloads.extend(comparisons::<Version>());
    overloads
}

/// The build is dropped, since no comparison may see it.
fn parse(args: &[CowVal<'_, '_>]) -> Outcome<Version> {
    let is_lenient = args.get(1).and_then(|flag| flag.downcast_ref::<CelBool>()).is_some_and(|flag| *flag.inner());
    let given = text(&args[0])?;
    let version = Version::parse(&if is_lenient { normalise(given) } else { given.into() }).map_err(error)?;
    Ok(Version { build: BuildMetadata::EMPTY, ..version })
}

/// Allows a leading `v`, leading zeros, and a missing minor or patch number.
fn normalise(given: &str) -> String {
    fn unpadded(mut part: &str) -> &str {
        while let [b'0', b'0'..=b'9', ..] = part.as_bytes() {
            part = &part[1..];
        }
        part
    }
    let parts = given.strip_prefix('v').unwrap_or(given).splitn(3, '.').map(unpadded);
    parts.chain(["0", "0"]).take(3).collect::<Vec<_>>().join(".")
}
