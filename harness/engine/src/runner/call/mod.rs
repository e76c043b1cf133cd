//! What an HTTP request to the API server means.

pub mod body;
mod options;
#[cfg(test)]
mod tests;

use std::fmt;

use body::BodyError;
use http::{Method, request::Parts};
use options::Options;
use percent_encoding::percent_decode_str;
use shakedown_core::{
    history::Right,
    kubernetes::{CallFilter, ObjectKind, Verb, is_review},
    scenario::ScenarioContext,
    state::Target,
};

use crate::runner::query::Query;

#[derive(Debug)]
pub struct Call {
    pub verb: Verb,
    /// As the URL spells them.
    group: String,
    resource: String,
    path: String,
    kind: Option<ObjectKind>,
    pub namespace: Option<String>,
    name: Option<String>,
    subresource: Option<String>,
    /// It asks who somebody is or what they may do, and stores nothing.
    is_review: bool,
    pub options: Options,
    /// Why its body could not be read. The name and the options that were there are then unknown.
    pub unreadable: Option<BodyError>,
}

impl Call {
    pub fn parse(head: &Parts, body: &[u8], context: &ScenarioContext) -> Self {
        let path = percent_decode_str(head.uri.path()).decode_utf8_lossy();
        let segments: Vec<_> = path.split('/').filter(|segment| !segment.is_empty()).collect();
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
        let query = Query::of(&head.uri);
        let verb = match (&head.method, part(1)) {
            (&Method::POST, _) => Verb::Create,
            (&Method::PUT, _) => Verb::Update,
            (&Method::PATCH, _) => Verb::Patch,
            (&Method::DELETE, Some(_)) => Verb::Delete,
            (&Method::DELETE, None) => Verb::DeleteCollection,
            (_, Some(_)) => Verb::Get,
            (_, None) if query.flag("watch") => Verb::Watch,
            (_, None) => Verb::List,
        };
        let mut name = part(1);
        let options = match (verb, rest) {
            (Verb::Delete | Verb::DeleteCollection, [_] | [_, _]) => Options::of_delete(head, body),
            (Verb::Create, ["pods", _, "eviction"]) => Options::of_eviction(head, body),
            (Verb::Create, [_]) => body::read(head, body).map(|object| {
                name = object["metadata"]["name"].as_str().filter(|name| !name.is_empty()).map(Into::into);
                Options::default()
            }),
            _ => Ok(Options::default()),
        };
        Self {
            verb,
            kind: rest.first().and_then(|plural| context.kinds.at(group, plural)),
            group: group.into(),
            resource: part(0).unwrap_or_else(|| head.uri.path().into()),
            path: head.uri.path().into(),
            namespace,
            name,
            subresource: part(2),
            is_review: is_review(&head.uri),
            options: options.as_ref().copied().unwrap_or_default(),
            unreadable: options.err(),
        }
    }

    /// A kill of processes through a data system's port, as triggers see it.
    pub fn kill() -> Self {
        let (resource, verb) = ("processes".into(), Verb::Kill);
        Self {
            verb,
            group: String::new(),
            resource,
            path: String::new(),
            kind: None,
            namespace: None,
            name: None,
            subresource: None,
            is_review: false,
            options: Options::default(),
            unreadable: None,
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
        self.verb.is_write() && !self.is_review
    }

    /// An Event's name and times come from the wall clock, so it is kept out of all that a seed must decide.
    pub fn is_about_events(&self) -> bool {
        self.resource == "events"
    }

    /// Whether it deletes many objects. Pods or data may go with one of any kind, since anything can own them.
    pub fn deletes_many(&self) -> bool {
        self.verb == Verb::DeleteCollection && !self.is_about_events()
    }

    /// The path of the object that it deletes or evicts.
    pub fn deleted_path(&self) -> Option<&str> {
        let path = match (self.verb, self.subresource.as_deref()) {
            (Verb::Delete, None) => &self.path,
            (Verb::Create, Some("eviction")) => self.path.trim_end_matches('/').rsplit_once('/')?.0,
            _ => return None,
        };
        (!self.options.is_dry_run && !self.is_about_events()).then_some(path)
    }

    /// The object that it names, as `Kind/name`.
    pub fn object(&self) -> Option<String> {
        Some(format!("{}/{}", self.kind?, self.name.as_ref()?))
    }

    /// What RBAC must grant for it.
    pub fn right(&self) -> Right {
        let resource = self.subresource.iter().fold(self.resource.clone(), |whole, part| format!("{whole}/{part}"));
        Right { group: self.group.clone(), resource, verb: self.verb.to_string() }
    }

    /// The resource, the namespace and the name of the role or the binding that it writes.
    pub fn written_grant(&self) -> Option<(String, Option<String>, String)> {
        let name = self.name.clone().filter(|_| self.is_write() && self.group == "rbac.authorization.k8s.io")?;
        Some((self.resource.clone(), self.namespace.clone(), name))
    }

    pub fn is_for_a_lease(&self) -> bool {
        self.resource == "leases"
    }

    /// The namespace and the name of the pod that it runs a command in.
    pub fn commanded_pod(&self) -> Option<(&str, &str)> {
        Some((self.namespace.as_deref()?, self.name.as_deref()?))
            .filter(|_| self.subresource.as_deref() == Some("exec"))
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
        let deletes = self.verb == Verb::Delete && self.subresource.is_none() && !self.options.is_dry_run;
        let kind = self.kind.filter(|_| deletes)?;
        Some(Target::Object { kind, name: self.name.clone()? })
    }

    /// What it deletes, if pods or data go with that.
    pub fn disrupted(&self) -> Option<Target> {
        let deletes =
            matches!((self.verb, self.subresource.as_deref()), (Verb::Delete, None) | (Verb::Create, Some("eviction")));
        let takes_pods_or_data = |kind: &ObjectKind| match *kind {
            ObjectKind::POD | ObjectKind::PVC => true,
            ObjectKind::DEPLOYMENT | ObjectKind::STATEFUL_SET => !self.options.orphans,
            _ => false,
        };
        let kind = self.kind.filter(|kind| deletes && !self.options.is_dry_run && takes_pods_or_data(kind))?;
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
