//! From a request to its answer: a document about the server, or a call on objects.

use bytes::Bytes;
use http::request::Parts;

use super::{
    Reply,
    authorization::{authorize, impersonated},
    call::Call,
    discovery, objects, reviews, segments,
    table::Heading,
    view::View,
};
use crate::{
    api::{ResourceId, Result, admit::Caller},
    engine::World,
};

/// A reply, and the warnings that go with it even if it is a refusal. `number` stays the same if the call is made again.
pub fn answer(world: &mut World, number: u64, head: &Parts, body: Bytes) -> (Reply, Vec<String>) {
    let user = impersonated(head);
    if let Some(Err(refusal)) = user.as_ref().map(|user| authorize(&world.api, user, head)) {
        return (refusal.into(), Vec::new());
    }
    world.api.caller = Caller::Client(number, user.map(Into::into));
    let answer = answer_authorized(world, head, body);
    world.api.caller = Caller::Itself;
    answer
}

fn answer_authorized(world: &mut World, head: &Parts, body: Bytes) -> (Reply, Vec<String>) {
    if !names_a_resource(head) {
        return (discovery::serve(&world.api, head).unwrap_or_else(Reply::from), Vec::new());
    }
    match Call::parse(&world.api.registry, head, body) {
        Ok(call) => (carry_out(world, &call).unwrap_or_else(Reply::from), call.into_warnings()),
        Err(error) => (error.into(), Vec::new()),
    }
}

fn names_a_resource(head: &Parts) -> bool {
    let mut segments = segments(head);
    match segments.next() {
        Some("api") => segments.nth(1).is_some(),
        Some("apis") => segments.nth(2).is_some(),
        _ => false,
    }
}

fn carry_out(world: &mut World, call: &Call) -> Result<Reply> {
    if call.resource.id == ResourceId::Review {
        return reviews::answer(&world.api, call);
    }
    if call.resource.id == ResourceId::Endpoints {
        call.warn("v1 Endpoints is deprecated in v1.33+; use discovery.k8s.io/v1 EndpointSlice");
    }
    let view = View::of(&world.api, call)?;
    Ok(match (objects::handle(world, call)?, view) {
        (Reply::Json { code, body }, Some(view)) => Reply::Json { code, body: view.show(&body, Heading::Sent)?.into() },
        (reply, None) if call.resource.is_converted => Reply::Unconverted(reply.into(), call.resource.clone()),
        (reply, _) => reply,
    })
}
