//! Assertions on how a call was refused.

use crate::support::*;

#[track_caller]
pub fn assert_told<T>(outcome: kube::Result<T>, code: u16, reason: &str, message: &str) {
    let status = refusal(outcome);
    assert_eq!((status.code, &*status.reason, &*status.message), (code, reason, message));
}

/// Why the call is invalid, each cause as `field: message`, sorted.
#[track_caller]
pub fn causes<T>(outcome: kube::Result<T>) -> Vec<String> {
    let status = refusal(outcome);
    assert_eq!((status.code, &*status.reason), (422, "Invalid"), "{}", status.message);
    let causes = status.details.iter().flat_map(|details| &details.causes);
    let mut causes: Vec<_> = causes.map(|cause| format!("{}: {}", cause.field, cause.message)).collect();
    causes.sort();
    causes
}

/// The call is invalid, and one cause, written as `field: message`, begins with `cause`.
#[track_caller]
pub fn assert_invalid<T>(outcome: kube::Result<T>, cause: &str) {
    assert!(outcome.is_err(), "accepted in spite of {cause}");
    let causes = causes(outcome);
    assert!(causes.iter().any(|given| given.starts_with(cause)), "expected {cause}\n   found {causes:#?}");
}

/// The call is invalid because `field` may not change. The message quotes the value, in a form of the server's own.
#[track_caller]
pub fn assert_immutable<T>(outcome: kube::Result<T>, field: &str) {
    let status = refusal(outcome);
    assert!(status.message.contains("field is immutable"), "{}", status.message);
    assert_invalid::<T>(Err(kube::Error::Api(status.boxed())), &format!("{field}: Invalid value: "));
}
