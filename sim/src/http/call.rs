//! Reading a request: its path, query and headers.

use std::{cell::RefCell, collections::BTreeMap, str::FromStr, sync::Arc};

use bytes::Bytes;
use http::{Method, header, request::Parts};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{DeleteOptions, ObjectMeta};
use percent_encoding::percent_decode_str;

use super::{
    accept::{Shape, header_text},
    discovery::stock,
    protobuf, segments,
};
use crate::api::{
    ApiError, Commit, Deletion, Key, Problems, Propagation, Resource, ResourceRegistry, Result, selector::Filter,
};

pub const JSON: &str = "application/json";

pub struct Call {
    pub method: Method,
    pub resource: Arc<Resource>,
    pub namespace: Option<String>,
    pub name: Option<String>,
    pub subresource: Option<String>,
    pub media_type: String,
    pub user_agent: String,
    pub body: Bytes,
    pub shape: Shape,
    query: BTreeMap<String, String>,
    warnings: RefCell<Vec<String>>,
}

impl Call {
    pub fn parse(registry: &ResourceRegistry, head: &Parts, body: Bytes) -> Result<Self> {
        let decoded: Vec<_> = segments(head).map(|segment| percent_decode_str(segment).decode_utf8_lossy()).collect();
        let segments: Vec<&str> = decoded.iter().map(AsRef::as_ref).collect();
        let (group, version, rest) = match segments[..] {
            ["api", version, ref rest @ ..] if !rest.is_empty() => ("", version, rest),
            ["apis", group, version, ref rest @ ..] if !rest.is_empty() => (group, version, rest),
            _ => return Err(ApiError::not_modelled(format_args!("the path {}", head.uri.path()))),
        };
        let (namespace, rest) = match rest {
            ["namespaces", _, "status" | "finalize"] => (None, rest),
            ["namespaces", namespace, rest @ ..] if !rest.is_empty() => (Some(*namespace), rest),
            _ => (None, rest),
        };
        let resource = registry.by_path(group, version, rest[0]).cloned();
        let makes_nothing = matches!(head.method, Method::GET | Method::DELETE) && rest.len() <= 2;
        let resource =
            resource.or_else(|| stock::vacant(group, version, rest[0]).filter(|_| makes_nothing).map(Arc::new));
        let resource = resource.ok_or_else(|| stock::refuse_resource(group, version, rest[0]))?;
        let name = rest.get(1).copied();
        if (namespace.is_some() && !resource.namespaced)
            || (namespace.is_none() && resource.namespaced && name.is_some())
        {
            return Err(ApiError::no_such_path());
        }

        let text = |name| header_text(&head.headers, name);
        let mut query = BTreeMap::new();
        for (name, value) in form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes()).into_owned() {
            query.entry(name).or_insert(value);
        }
        let mut call = Self {
            method: head.method.clone(),
            resource,
            namespace: namespace.map(Into::into),
            name: name.map(Into::into),
            subresource: rest.get(2..).filter(|tail| !tail.is_empty()).map(|tail| tail.join("/")),
            media_type: text(header::CONTENT_TYPE).split(';').next().unwrap_or_default().trim().into(),
            user_agent: text(header::USER_AGENT).into(),
            body,
            shape: Shape::choose(&head.headers, Shape::OF_OBJECTS)?,
            query,
            warnings: RefCell::default(),
        };
        call.read_body_as_json()?;
        if let Some(stage) = call.text("dryRun").filter(|stage| *stage != "All") {
            let mut problems = Problems::default();
            problems.unsupported("dryRun", [stage], &["All"]);
            problems.into_result_for_options(match call.method {
                Method::POST => "CreateOptions",
                Method::PATCH => "PatchOptions",
                Method::DELETE => "DeleteOptions",
                _ => "UpdateOptions",
            })?;
        }
        Ok(call)
    }

    /// A patch is left as it is, since its media type says what kind of patch it is.
    fn read_body_as_json(&mut self) -> Result<()> {
        match self.media_type.as_str() {
            JSON | "" => {}
            _ if self.body.is_empty() || self.method == Method::PATCH => {}
            protobuf::MEDIA_TYPE if !self.resource.is_custom() || self.method == Method::DELETE => {
                (self.body, self.media_type) = (protobuf::to_json(&self.body)?.into(), JSON.into());
            }
            "application/yaml" => return Err(ApiError::not_modelled("objects sent as YAML; send application/json")),
            _ if self.resource.is_custom() => return Err(ApiError::unknown_format(&[JSON])),
            _ => return Err(ApiError::unknown_format(&[JSON, protobuf::MEDIA_TYPE])),
        }
        Ok(())
    }

    /// Adds a `Warning` header to the answer.
    pub fn warn(&self, text: impl Into<String>) {
        self.warnings.borrow_mut().push(text.into());
    }

    pub fn into_warnings(self) -> Vec<String> {
        self.warnings.into_inner()
    }

    pub fn is_answered_with_a_list(&self) -> bool {
        self.name.is_none() && self.method != Method::POST && !self.flag("watch")
    }

    pub fn key(&self) -> Key {
        Key::new(self.namespace.as_deref().unwrap_or_default(), self.name.as_deref().unwrap_or_default())
    }

    /// Refuses a body that is `given` another name than the one in the path.
    pub fn require_name(&self, given: &str) -> Result<()> {
        match self.name.as_deref().filter(|name| *name != given) {
            Some(name) => Err(ApiError::bad_request(format_args!(
                "the name of the object ({given}) does not match the name on the URL ({name})"
            ))),
            None => Ok(()),
        }
    }

    /// Gives an object the namespace of the path, which it must not contradict.
    pub fn place(&self, metadata: &mut ObjectMeta) -> Result<()> {
        let given = metadata.namespace.as_deref().unwrap_or_default();
        if self.namespace.as_deref().is_some_and(|namespace| !["", namespace].contains(&given)) {
            return Err(ApiError::bad_request(
                "the namespace of the provided object does not match the namespace sent on the request",
            ));
        }
        metadata.namespace.clone_from(&self.namespace);
        Ok(())
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.query.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// To a real server, even an empty value is true.
    pub fn flag(&self, name: &str) -> bool {
        self.query.get(name).is_some_and(|value| !value.eq_ignore_ascii_case("false") && value != "0")
    }

    pub fn number<N: FromStr>(&self, name: &str) -> Result<Option<N>> {
        let parse =
            |text: &str| text.parse().map_err(|_| ApiError::bad_request(format_args!("invalid {name}: {text:?}")));
        self.text(name).map(parse).transpose()
    }

    pub fn commit(&self) -> Commit {
        if self.text("dryRun").is_some() { Commit::DryRun } else { Commit::Keep }
    }

    pub fn filter(&self) -> Result<Filter> {
        let text = |name| self.text(name).unwrap_or_default();
        Filter::parse(&self.resource, text("labelSelector"), text("fieldSelector"))
    }

    /// The options of a delete. A real server reads them from the query only if there is no body.
    pub fn delete_options(&self) -> Result<DeleteOptions> {
        if !self.body.is_empty() {
            return serde_json::from_slice(&self.body).map_err(ApiError::bad_request);
        }
        Ok(DeleteOptions {
            dry_run: self.text("dryRun").map(|stage| vec![stage.into()]),
            grace_period_seconds: self.number("gracePeriodSeconds")?,
            orphan_dependents: self.query.contains_key("orphanDependents").then(|| self.flag("orphanDependents")),
            propagation_policy: self.text("propagationPolicy").map(Into::into),
            ..Default::default()
        })
    }
}

impl TryFrom<DeleteOptions> for Deletion {
    type Error = ApiError;

    fn try_from(given: DeleteOptions) -> Result<Self> {
        let propagation = match (given.propagation_policy.as_deref(), given.orphan_dependents) {
            (Some("Orphan"), _) | (None, Some(true)) => Some(Propagation::Orphan),
            (Some("Background"), _) | (None, Some(false)) => Some(Propagation::Background),
            (Some("Foreground"), _) => Some(Propagation::Foreground),
            (None, None) => None,
            (Some(other), _) => {
                return Err(ApiError::new(422, "Invalid", format_args!("unsupported propagationPolicy {other:?}")));
            }
        };
        let preconditions = given.preconditions.unwrap_or_default();
        Ok(Self {
            grace_seconds: given.grace_period_seconds,
            propagation,
            uid: preconditions.uid,
            resource_version: preconditions.resource_version,
            commit: if given.dry_run.is_some_and(|stages| !stages.is_empty()) { Commit::DryRun } else { Commit::Keep },
        })
    }
}
