//! URLs, as Go reads them. A browser's reading, which the `url` crate has, accepts and normalises far more.

use std::collections::BTreeMap;

use cel::common::types::{Kind, Type};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, percent_encode};

use super::{
    opaque::{Opaque, Payload},
    overload::*,
};
use crate::api::cel::Map;

const ESCAPED_IN_PATHS: &AsciiSet = &{
    let (mut set, mut plain) = (NON_ALPHANUMERIC.remove(b'/'), b"-_.~$&+,:;=@".as_slice());
    while let [byte, rest @ ..] = plain {
        (set, plain) = (set.remove(*byte), rest);
    }
    set
};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Url {
    scheme: String,
    user: String,
    host: String,
    path: String,
    query: String,
    fragment: String,
}

#[derive(Debug, thiserror::Error)]
pub enum UrlError {
    #[error("empty url")]
    Empty,
    #[error("net/url: invalid control character in URL")]
    Control,
    #[error("missing protocol scheme")]
    Scheme,
    #[error("invalid URI for request")]
    Relative,
    #[error("net/url: invalid userinfo")]
    User,
    #[error("missing ']' in host")]
    Bracket,
    #[error("invalid character {0:?} in host name")]
    Host(String),
    #[error("invalid port {0:?} after host")]
    Port(String),
    #[error("invalid URL escape {0:?}")]
    Escape(String),
}

impl Payload for Url {
    const TYPE: &'static Type = &Type::simple_type(Kind::Opaque, "kubernetes.URL");
}

pub fn overloads() -> Vec<Overload> {
    let getter = |name, run| method(Url::declared(), name, [], run);
    vec![
        function("isURL", [STRING], |args| give_bool(Url::parse_request(text(&args[0])?).is_ok())),
        function("url", [STRING], |args| {
            let given = text(&args[0])?;
            let why = |why| error(format!("URL parse error during conversion from string: parse {given:?}: {why}"));
            give(Opaque(Url::parse(given).map_err(why)?))
        }),
        getter("getScheme", |args| give_text(&Url::of(&args[0])?.scheme)),
        getter("getHost", |args| give_text(&Url::of(&args[0])?.host)),
        getter("getHostname", |args| give_text(split_port(&Url::of(&args[0])?.host).0.trim_matches(['[', ']']))),
        getter("getPort", |args| give_text(split_port(&Url::of(&args[0])?.host).1.trim_start_matches(':'))),
        getter("getEscapedPath", |args| give_text(Url::of(&args[0])?.escaped_path())),
        getter("getQuery", |args| give(Url::of(&args[0])?.parameters())),
    ]
}

impl Url {
    fn parse(given: &str) -> Result<Self, UrlError> {
        Self::parse_request(given)?;
        let (request, fragment) = given.split_once('#').unwrap_or((given, ""));
        check_escapes(fragment)?;
        let url = Self { fragment: fragment.into(), ..Self::parse_request(request)? };
        // Only in a request is this a path.
        if url.scheme.is_empty() && request.starts_with("//") && !request.starts_with("///") {
            return Ok(Self { scheme: String::new(), ..Self::parse(&format!("any:{given}"))? });
        }
        Ok(url)
    }

    /// An absolute URL or path, in which `#` means nothing.
    pub fn parse_request(given: &str) -> Result<Self, UrlError> {
        match given {
            "" => return Err(UrlError::Empty),
            "*" => return Ok(Self { path: given.into(), ..Self::default() }),
            _ if given.starts_with(':') => return Err(UrlError::Scheme),
            _ if given.contains(|character: char| character.is_ascii_control()) => return Err(UrlError::Control),
            _ => {}
        }
        let is_scheme =
            |name: &str| name.starts_with(|first: char| first.is_ascii_alphabetic()) && is_made_of(name, "+-.");
        let (scheme, rest) = given.split_once(':').filter(|(name, _)| is_scheme(name)).unwrap_or(("", given));
        let (mut path, query) = rest.split_once('?').unwrap_or((rest, ""));
        let mut url = Self { scheme: scheme.to_ascii_lowercase(), query: query.into(), ..Self::default() };
        if !path.starts_with('/') {
            return if scheme.is_empty() { Err(UrlError::Relative) } else { Ok(url) };
        }
        if let Some(rest) = path.strip_prefix("//").filter(|_| !scheme.is_empty()) {
            let authority;
            (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
            let (user, host) = authority.rsplit_once('@').unwrap_or(("", authority));
            check_authority(user, host)?;
            (url.user, url.host) = (user.into(), percent_decode_str(host).decode_utf8_lossy().into());
        }
        check_escapes(path)?;
        Ok(Self { path: path.into(), ..url })
    }

    fn escaped_path(&self) -> String {
        if is_made_of(&self.path, "-_.~$&+,/:;=@!'()*[]%") {
            return self.path.clone();
        }
        percent_encode(&percent_decode_str(&self.path).collect::<Vec<_>>(), ESCAPED_IN_PATHS).to_string()
    }

    fn parameters(&self) -> Map<'static> {
        let mut all = BTreeMap::<_, Vec<_>>::new();
        let pairs = self.query.split('&').filter(|pair| !pair.contains(';') && check_escapes(pair).is_ok());
        for (name, value) in pairs.flat_map(|pair| form_urlencoded::parse(pair.as_bytes())) {
            all.entry(name).or_default().push(value);
        }
        Map::new(all.into_iter().map(|(name, values)| (boxed_text(name), boxed_texts(values))))
    }
}

fn is_made_of(text: &str, marks: &str) -> bool {
    text.chars().all(|character| character.is_ascii_alphanumeric() || marks.contains(character))
}

/// The port keeps its colon.
fn split_port(host: &str) -> (&str, &str) {
    let bracket = host.rfind(']').filter(|_| host.starts_with('[')).map(|at| at + 1);
    host.split_at(bracket.or_else(|| host.rfind(':')).unwrap_or(host.len()))
}

fn check_authority(user: &str, host: &str) -> Result<(), UrlError> {
    let port = split_port(host).1;
    if host.starts_with('[') && !host.contains(']') {
        return Err(UrlError::Bracket);
    }
    if !port.is_empty() && !port.strip_prefix(':').is_some_and(|port| port.bytes().all(|byte| byte.is_ascii_digit())) {
        return Err(UrlError::Port(port.into()));
    }
    if let Some(stray) = host.chars().find(|character| " #\\^`{|}".contains(*character)) {
        return Err(UrlError::Host(stray.into()));
    }
    if !is_made_of(user, "-._:~!$&'()*+,;=%@") {
        return Err(UrlError::User);
    }
    check_escapes(host).and(check_escapes(user))
}

fn check_escapes(text: &str) -> Result<(), UrlError> {
    let mut escapes = text.match_indices('%').map(|(at, _)| text[at..].chars().take(3).collect::<String>());
    let is_sound = |escape: &String| escape.len() == 3 && escape.bytes().skip(1).all(|byte| byte.is_ascii_hexdigit());
    escapes.find(|escape| !is_sound(escape)).map_or(Ok(()), |escape| Err(UrlError::Escape(escape)))
}
