//! The `format` library: `format.dns1123Label().validate(name)` and its like.
//!
//! Each complaint begins as a real server's does, and leaves out its examples.

use cel::{
    DeclarationError, Env,
    common::types::{Kind, Type},
};

use super::{
    convert,
    opaque::{Opaque, Payload},
    overload::*,
    regex::fits,
    url::Url,
};

const LABEL: &str = "[a-z0-9]([-a-z0-9]*[a-z0-9])?";
const NAME: &str = "[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?";
const UUID: &str = "(?i)[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}";
const BASE64: &str = "([A-Za-z0-9+/]{4})*[A-Za-z0-9+/]{2}(==|[A-Za-z0-9+/][A-Za-z0-9+/=])";
const TIME: &str = r"(?i).{10}t([01]\d|2[0-3]):[0-5]\d:[0-5]\d(.\d+)?(z|[+-]\d\d:\d\d)";

type Complaints = Vec<String>;
type Check = fn(&str) -> Complaints;

const FORMATS: [(&str, Check); 13] = [
    ("dns1123Label", label),
    ("dns1123Subdomain", subdomain),
    ("dns1035Label", rfc_1035_label),
    ("dns1123LabelPrefix", |text| label(&completed(text))),
    ("dns1123SubdomainPrefix", |text| subdomain(&completed(text))),
    ("dns1035LabelPrefix", |text| rfc_1035_label(&completed(text))),
    ("qualifiedName", qualified_name),
    ("labelValue", |text| {
        let why = "a valid label must be an empty string or consist of alphanumeric characters, '-', '_' or '.'";
        bounded(text, 63, &format!("({NAME})?"), why)
    }),
    ("uri", |text| Url::parse_request(text).err().map(|why| format!("parse {text:?}: {why}")).into_iter().collect()),
    ("uuid", |text| unless(fits(text, UUID), "does not match the UUID format")),
    ("byte", |text| unless(fits(text, BASE64), "invalid base64")),
    ("date", |text| unless(is_date(text), "invalid date")),
    ("datetime", |text| unless(fits(text, TIME) && text.get(..10).is_some_and(is_date), "invalid datetime")),
];

/// A place in `FORMATS`.
#[derive(Clone, Debug, PartialEq)]
struct Format(usize);

impl Payload for Format {
    const TYPE: &'static Type = &Type::simple_type(Kind::Opaque, "kubernetes.NamedFormat");
}

pub fn overloads() -> Vec<Overload> {
    vec![
        function("format.named", [STRING], |args| {
            let wanted = text(&args[0])?;
            let found = FORMATS.iter().position(|(name, _)| *name == wanted);
            give_optional(found.map(|at| Box::new(Opaque(Format(at))) as _))
        }),
        method(Format::declared(), "validate", [STRING], |args| {
            let complaints = FORMATS[Format::of(&args[0])?.0].1(text(&args[1])?);
            give_optional((!complaints.is_empty()).then(|| boxed_texts(complaints)))
        }),
    ]
}

pub fn declare_constants(environment: &mut Env) -> Result<(), DeclarationError> {
    FORMATS.iter().enumerate().try_for_each(|(at, (name, _))| {
        environment.add_overload_with(&format!("format.{name}"), name, vec![], move |_| give(Opaque(Format(at))))
    })
}

fn unless(holds: bool, why: &str) -> Complaints {
    if holds { Vec::new() } else { vec![why.into()] }
}

fn bounded(text: &str, most: usize, pattern: &str, why: &str) -> Complaints {
    let too_long = unless(text.len() <= most, &format!("must be no more than {most} characters"));
    [too_long, unless(fits(text, pattern), why)].concat()
}

/// A prefix may end in a dash. A real server puts a letter in place of that and of the character before it.
fn completed(prefix: &str) -> String {
    let mut rest = prefix.chars();
    if rest.next_back() == Some('-') && rest.next_back().is_some() {
        format!("{}a", rest.as_str())
    } else {
        prefix.into()
    }
}

fn label(text: &str) -> Complaints {
    let why = "a lowercase RFC 1123 label must consist of lower case alphanumeric characters or '-'";
    bounded(text, 63, LABEL, if subdomain(text).is_empty() { "must not contain dots" } else { why })
}

fn subdomain(text: &str) -> Complaints {
    let why = "a lowercase RFC 1123 subdomain must consist of lower case alphanumeric characters, '-' or '.'";
    bounded(text, 253, &format!(r"{LABEL}(\.{LABEL})*"), why)
}

fn rfc_1035_label(text: &str) -> Complaints {
    let why = "a DNS-1035 label must consist of lower case alphanumeric characters or '-'";
    bounded(text, 63, "[a-z]([-a-z0-9]*[a-z0-9])?", why)
}

fn qualified_name(text: &str) -> Complaints {
    const WHY: &str = "must consist of alphanumeric characters, '-', '_' or '.'";
    let (of_prefix, name) = match text.split_once('/') {
        Some((_, name)) if name.contains('/') => return vec![format!("a qualified name {WHY}")],
        Some(("", name)) => (vec!["must be non-empty".into()], name),
        Some((prefix, name)) => (subdomain(prefix), name),
        None => (Vec::new(), text),
    };
    let of_name = [unless(!name.is_empty(), "must be non-empty"), bounded(name, 63, NAME, WHY)].concat();
    let of_prefix = of_prefix.iter().map(|why| format!("prefix part {why}"));
    of_prefix.chain(of_name.iter().map(|why| format!("name part {why}"))).collect()
}

fn is_date(text: &str) -> bool {
    convert("timestamp", &format!("{text}T00:00:00Z")).is_some()
}
