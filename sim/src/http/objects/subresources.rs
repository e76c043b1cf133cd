//! The scale and eviction subresources.

use http::Method;
use k8s_openapi::{
    api::{autoscaling::v1::Scale, core::v1::Pod},
    apimachinery::pkg::apis::meta::v1::{DeleteOptions, LabelSelector},
};
use kube::core::Selector;
use serde_json::{Value, json};

use super::{apply, write_document};
use crate::api::{
    Api, ApiError, Commit, Deletion, Part, Result, Stored,
    admit::Operation,
    apply::{check_envelope, read_config},
    check_uid, patch,
};
use crate::http::{Reply, call::Call};

pub fn scale(api: &mut Api, call: &Call) -> Result<Reply> {
    let paths = call.resource.scale.as_ref().ok_or_else(ApiError::no_such_path)?;
    let view = |object: &Stored| {
        let (document, meta) = (call.resource.present(object.to_value()), object.meta());
        let count = |path| document.pointer(path).and_then(Value::as_i64).unwrap_or(0);
        // Go leaves a zero out, and callers must cope with that.
        let spec = if count(&paths.desired) == 0 { json!({}) } else { json!({"replicas": count(&paths.desired)}) };
        let mut status = json!({"replicas": count(&paths.actual)});
        if let Some(selector) = paths.selector.as_ref().and_then(|path| selector_text(document.pointer(path)?)) {
            status["selector"] = selector.into();
        }
        json!({
            "apiVersion": "autoscaling/v1",
            "kind": "Scale",
            "metadata": {
                "name": meta.name, "namespace": meta.namespace, "uid": meta.uid,
                "resourceVersion": meta.resource_version, "creationTimestamp": meta.creation_timestamp,
            },
            "spec": spec,
            "status": status,
        })
    };

    let current = api.read(&call.resource, &call.key())?;
    let mut wanted = view(&current);
    // What is stored may be of a version that keeps its counts elsewhere.
    let after = |written: &Stored, asked: Value| {
        let mut scale = view(written);
        if call.resource.is_converted {
            let replicas = Some(&asked["spec"]["replicas"]).filter(|count| **count != 0);
            scale["status"] = view(&current)["status"].take();
            json_patch::merge(&mut scale, &json!({"spec": {"replicas": replicas}}));
        }
        scale
    };
    let admit = |api: &mut Api, wanted: Value| match api.begin_review(
        &call.resource,
        Operation::Scale,
        current.as_ref(),
        Some(current.as_ref()),
        call.commit(),
    ) {
        Some(mut review) => {
            review.old = view(&current);
            api.admit_document(review, wanted)
        }
        None => Ok(wanted),
    };
    match call.method {
        Method::GET => return Ok(Reply::value(200, &wanted)),
        Method::PUT => wanted = serde_json::from_slice(&call.body).map_err(ApiError::bad_request)?,
        Method::PATCH if call.media_type == patch::APPLY => {
            let given = read_config(&call.body)?;
            check_envelope(&given, "autoscaling/v1", "Scale")?;
            let mut config = json!({"apiVersion": call.resource.api_version(), "kind": call.resource.kind});
            let identity = ["name", "uid", "resourceVersion"].map(|field| (field, given["metadata"][field].clone()));
            json_patch::merge(&mut config, &json!({"metadata": Value::from_iter(identity)}));
            json_patch::merge(&mut wanted, &given);
            let admitted = admit(api, wanted)?;
            if let Some(replicas) = given.pointer("/spec/replicas").and(admitted.pointer("/spec/replicas")) {
                json_patch::merge(&mut config, &nest(&paths.desired, replicas.clone()));
            }
            let written = api.unreviewed(|api| apply::update(api, call, &config, Part::Main))?;
            return Ok(Reply::value(200, &after(&written, admitted)));
        }
        Method::PATCH => patch::apply(&call.resource, &mut wanted, &call.media_type, &call.body)?,
        _ => return Err(ApiError::method_not_allowed()),
    }
    let wanted: Scale = serde_json::from_value(admit(api, wanted)?).map_err(ApiError::bad_request)?;
    call.require_name(wanted.metadata.name.as_deref().unwrap_or_default())?;
    check_uid(&call.resource, current.as_ref(), wanted.metadata.uid.as_deref())?;
    let replicas = json!(wanted.spec.and_then(|spec| spec.replicas).unwrap_or(0));
    let mut document = call.resource.present(current.to_value());
    json_patch::merge(&mut document, &nest(&paths.desired, replicas.clone()));
    json_patch::merge(&mut document, &json!({"metadata": {"resourceVersion": wanted.metadata.resource_version}}));
    let written = api.unreviewed(|api| write_document(api, call, &document, current.as_ref(), Part::Main))?;
    Ok(Reply::value(200, &after(&written, json!({"spec": {"replicas": replicas}}))))
}

/// An object that has only `value`, at `pointer`.
fn nest(pointer: &str, value: Value) -> Value {
    pointer.rsplit('/').filter(|field| !field.is_empty()).fold(value, |inner, field| json!({field: inner}))
}

/// A custom resource keeps its selector as text already.
fn selector_text(selector: &Value) -> Option<String> {
    selector.as_str().map(Into::into).or_else(|| {
        let structured: LabelSelector = serde_json::from_value(selector.clone()).ok()?;
        Some(Selector::try_from(structured).ok()?.to_string())
    })
}

pub fn evict(api: &mut Api, call: &Call) -> Result<Reply> {
    if call.method != Method::POST {
        return Err(ApiError::method_not_allowed());
    }
    let eviction: Value = serde_json::from_slice(&call.body).map_err(ApiError::bad_request)?;
    if eviction["metadata"]["name"].as_str() != call.name.as_deref() {
        return Err(ApiError::bad_request("name in URL does not match name in Eviction object"));
    }
    let given: Option<DeleteOptions> =
        serde_json::from_value(eviction["deleteOptions"].clone()).map_err(ApiError::bad_request)?;
    let mut options = Deletion::try_from(given.unwrap_or_default())?;
    if call.commit() == Commit::DryRun {
        options.commit = Commit::DryRun;
    }
    let pod = api.get::<Pod>(&call.key());
    let review = pod.and_then(|pod| api.begin_review(&call.resource, Operation::Evict, &*pod, None, options.commit));
    if let Some(review) = review {
        api.admit_document(review, eviction)?;
    }
    api.unreviewed(|api| carry_out_eviction(api, call, &options))
}

fn carry_out_eviction(api: &mut Api, call: &Call, options: &Deletion) -> Result<Reply> {
    if let Some(pod) = api.get::<Pod>(&call.key()) {
        api.charge_eviction(&pod, options.commit)?;
    }
    api.delete_object(&call.resource, &call.key(), options)?;
    if options.commit == Commit::Keep {
        let why = ("EvictionByEvictionAPI", "Eviction API: evicting");
        api.set_pod_condition(&call.key(), "DisruptionTarget", true, why)?;
    }
    Ok(Reply::status(201, &kube::core::Status::success().with_code(201)))
}
