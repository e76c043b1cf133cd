//! Who makes a call, and whether RBAC lets them.

use http::{Method, request::Parts};
use percent_encoding::percent_decode_str;

use super::segments;
use crate::api::{
    Api, Result,
    rbac::{Access, User},
};

/// `None` is the administrator.
pub fn impersonated(head: &Parts) -> Option<User> {
    let texts = |name| head.headers.get_all(name).into_iter().filter_map(|value| value.to_str().ok());
    Some(User::impersonated(texts("impersonate-user").next()?, texts("impersonate-group").map(Into::into).collect()))
}

/// It goes by the path alone, so a call on a resource that does not exist is refused too.
pub fn authorize(api: &Api, user: &User, head: &Parts) -> Result<()> {
    let decoded: Vec<_> = segments(head).map(|segment| percent_decode_str(segment).decode_utf8_lossy()).collect();
    let segments: Vec<&str> = decoded.iter().map(AsRef::as_ref).collect();
    let (group, rest) = match segments[..] {
        ["api", _, ref rest @ ..] if !rest.is_empty() => ("", rest),
        ["apis", group, _, ref rest @ ..] if !rest.is_empty() => (group, rest),
        _ => {
            let verb = &head.method.as_str().to_lowercase();
            return api.authorize(user, &Access { verb, path: Some(head.uri.path()), ..Access::default() });
        }
    };
    // A Namespace counts as being in itself.
    let (namespace, rest) = match rest {
        ["namespaces", name] | ["namespaces", name, "status" | "finalize"] => (*name, rest),
        ["namespaces", name, rest @ ..] => (*name, rest),
        _ => ("", rest),
    };
    let query = |wanted: &str| {
        let mut pairs = form_urlencoded::parse(head.uri.query()?.as_bytes());
        pairs.find(|(name, _)| name == wanted).map(|(_, value)| value.into_owned())
    };
    let is_watch = || query("watch").is_some_and(|value| !value.eq_ignore_ascii_case("false") && value != "0");
    let verb = match (&head.method, rest.get(1)) {
        (&Method::POST, _) => "create",
        (&Method::PUT, _) => "update",
        (&Method::PATCH, _) => "patch",
        (&Method::DELETE, Some(_)) => "delete",
        (&Method::DELETE, None) => "deletecollection",
        (_, Some(_)) => "get",
        (_, None) if is_watch() => "watch",
        (_, None) => "list",
    };
    let selector = query("fieldSelector").filter(|_| head.method == Method::GET);
    let selected =
        selector.iter().flat_map(|terms| terms.split(',')).find_map(|term| term.strip_prefix("metadata.name="));
    let name = rest.get(1).copied().or(selected.map(|name| name.trim_start_matches('='))).unwrap_or("");
    let resource = &rest.get(2).map_or(rest[0].into(), |part| format!("{}/{part}", rest[0]));
    api.authorize(user, &Access { verb, group, resource, namespace, name, path: None })
}
