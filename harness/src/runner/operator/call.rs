//! What an HTTP request to the API server means.

use std::fmt;

use http::{Method, request::Parts};

use crate::{
    history::Target,
    scenario::{CallFilter, ObjectKind, Setting, Verb},
};

#[derive(Debug, PartialEq, Eq)]
pub struct Call {
    pub verb: Verb,
    /// As the URL spells it.
    resource: String,
    kind: Option<ObjectKind>,
    pub namespace: Option<String>,
    name: Option<String>,
    subresource: Option<String>,
    dry_run: bool,
    /// A deletion that leaves the object's pods as they are.
    orphans: bool,
    /// A deletion with no grace period.
    pub is_forced: bool,
}

impl Call {
    pub fn parse(head: &Parts, body: &[u8], setting: &Setting) -> Self {
        let segments: Vec<_> = head.uri.path().split('/').filter(|segment| !segment.is_empty()).collect();
        let (group, rest) = match &segments[..] {
            ["api", _, rest @ ..] => ("", rest),
            ["apis", group, _, rest @ ..] => (*group, rest),
            _ => ("", &[][..]),
        };
        let (namespace, rest) = match rest {
            ["namespaces", _, "status" | "finalize"] => (None, rest),
            ["namespaces", namespace, rest @ ..] if !rest.is_empty() => (Some((*namespace).into()), rest),
            _ => (None, rest),
        };
        let part = |index: usize| rest.get(index).map(ToString::to_string);
        let query: Vec<_> = form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes()).collect();
        let has = |key: &str, values: &[&str]| query.iter().any(|(k, value)| k == key && values.contains(&&**value));
        let verb = match (&head.method, part(1)) {
            (&Method::POST, _) => Verb::Create,
            (&Method::PUT, _) => Verb::Update,
            (&Method::PATCH, _) => Verb::Patch,
            (&Method::DELETE, Some(_)) => Verb::Delete,
            (&Method::DELETE, None) => Verb::DeleteCollection,
            _ if has("watch", &["true", "1"]) => Verb::Watch,
            (_, Some(_)) => Verb::Get,
            (_, None) => Verb::List,
        };
        // A new object's name, and a deletion's options, are in the body.
        let needs_body = matches!(verb, Verb::Create | Verb::Delete);
        // In protobuf, as Go's clients may send it, a deletion's only texts are its options.
        let says = |word: &[u8]| {
            verb == Verb::Delete && body.starts_with(b"k8s\0") && body.windows(word.len()).any(|it| it == word)
        };
        let (is_dry, orphans) = (says(b"\x03All"), says(b"\x06Orphan"));
        let body =
            needs_body.then(|| serde_json::from_slice::<serde_json::Value>(body).ok()).flatten().unwrap_or_default();
        let options = if body["deleteOptions"].is_object() { &body["deleteOptions"] } else { &body };
        Self {
            verb,
            kind: rest.first().and_then(|plural| setting.kind_at(group, plural)),
            resource: part(0).unwrap_or_else(|| head.uri.path().into()),
            namespace,
            name: part(1).or_else(|| Some(body["metadata"]["name"].as_str()?.into())),
            subresource: part(2),
            is_forced: has("gracePeriodSeconds", &["0"]) || options["gracePeriodSeconds"] == 0,
            dry_run: is_dry || has("dryRun", &["All"]) || options["dryRun"][0] == "All",
            orphans: orphans
                || has("orphanDependents", &["true"])
                || options["orphanDependents"] == true
                || has("propagationPolicy", &["Orphan"])
                || options["propagationPolicy"] == "Orphan",
        }
    }

    /// A kill of processes through a data system's port, as triggers see it.
    pub fn kill() -> Self {
        let (resource, verb) = ("processes".into(), Verb::Kill);
        Self {
            verb,
            resource,
            kind: None,
            namespace: None,
            name: None,
            subresource: None,
            dry_run: false,
            orphans: false,
            is_forced: false,
        }
    }

    pub fn watched(&self) -> Option<ObjectKind> {
        self.kind.filter(|_| self.verb == Verb::Watch)
    }

    pub fn fits(&self, pattern: &CallFilter) -> bool {
        pattern.verb.is_none_or(|verb| self.verb == verb)
            && pattern.kind.is_none_or(|kind| self.kind == Some(kind))
            && (pattern.name.is_none() || self.name == pattern.name)
            && self.subresource == pattern.subresource
    }

    pub fn is_write(&self) -> bool {
        self.verb.is_write()
    }

    /// An Event's name and times come from the wall clock, so it is kept out of all that a seed must decide.
    pub fn is_about_events(&self) -> bool {
        self.resource == "events"
    }

    /// Whether it deletes many objects with which pods or data go.
    pub fn has_many_victims(&self) -> bool {
        let kinds = [ObjectKind::POD, ObjectKind::CLAIM, ObjectKind::DEPLOYMENT, ObjectKind::STATEFUL_SET];
        self.verb == Verb::DeleteCollection && self.kind.is_some_and(|kind| kinds.contains(&kind))
    }

    /// The narrowest filter that it fits, unless no trigger can name its kind.
    pub fn filter(&self) -> Option<CallFilter> {
        let Self { verb, kind, name, subresource, .. } = self;
        let filter =
            CallFilter { verb: Some(*verb), kind: *kind, name: name.clone(), subresource: subresource.clone() };
        (kind.is_some() || *verb == Verb::Kill).then_some(filter)
    }

    /// What it deletes, of whatever kind.
    pub fn deleted(&self) -> Option<Target> {
        let kind = self.kind.filter(|_| self.verb == Verb::Delete && self.subresource.is_none() && !self.dry_run)?;
        Some(Target::Object { kind, name: self.name.clone()? })
    }

    /// What it deletes, if pods or data go with that.
    pub fn victim(&self) -> Option<Target> {
        let deletes =
            matches!((self.verb, self.subresource.as_deref()), (Verb::Delete, None) | (Verb::Create, Some("eviction")));
        let takes_pods_or_data = |kind: &ObjectKind| match *kind {
            ObjectKind::POD | ObjectKind::CLAIM => true,
            ObjectKind::DEPLOYMENT | ObjectKind::STATEFUL_SET => !self.orphans,
            _ => false,
        };
        let kind = self.kind.filter(|kind| deletes && !self.dry_run && takes_pods_or_data(kind))?;
        Some(Target::Object { kind, name: self.name.clone()? })
    }
}

impl fmt::Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind {
            Some(kind) => write!(f, "{} {kind}", self.verb)?,
            None => write!(f, "{} {}", self.verb, self.resource)?,
        }
        self.name.iter().chain(&self.subresource).try_for_each(|part| write!(f, "/{part}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn call(method: &str, uri: &str, body: &str) -> Call {
        Call::parse(
            &http::Request::builder().method(method).uri(uri).body(()).unwrap().into_parts().0,
            body.as_bytes(),
            &Setting::default(),
        )
    }

    #[test]
    fn requests_are_named_as_rbac_names_them() {
        let cases = [
            ("GET", "/api/v1/nodes?", "", "list Node"),
            ("GET", "/api/v1/namespaces/a", "", "get Namespace/a"),
            ("GET", "/api/v1/namespaces/a/pods?&watch=true", "", "watch Pod"),
            ("PUT", "/apis/apps/v1/namespaces/a/statefulsets/b/scale?", "", "update StatefulSet/b/scale"),
            ("POST", "/api/v1/namespaces/a/secrets?", r#"{"metadata":{"name":"b"}}"#, "create Secret/b"),
            ("DELETE", "/api/v1/namespaces/a/pods?", "", "deletecollection Pod"),
            ("GET", "/version", "", "list /version"),
        ];
        for (method, uri, body, expected) in cases {
            assert_eq!(call(method, uri, body).to_string(), expected);
        }
    }

    #[test]
    fn an_eviction_deletes_and_a_dry_run_does_not() {
        let victim = |method, path, body| call(method, &format!("/api/v1/namespaces/a/{path}"), body).victim();
        let pod = Some(Target::Object { kind: ObjectKind::POD, name: "b".into() });
        assert_eq!(victim("DELETE", "pods/b", "{}"), pod);
        assert_eq!(victim("POST", "pods/b/eviction", "{}"), pod);
        assert_eq!(victim("DELETE", "pods/b", r#"{"dryRun":["All"]}"#), None);
        assert_eq!(victim("POST", "pods/b/eviction?dryRun=All", "{}"), None);
        assert_eq!(victim("DELETE", "secrets/b", "{}"), None);
        let set = |body| call("DELETE", "/apis/apps/v1/namespaces/a/statefulsets/b", body).victim().is_some();
        assert!(set("{}") && !set(r#"{"orphanDependents":true}"#) && !set("k8s\0\x22\x06Orphan"));
    }
}
