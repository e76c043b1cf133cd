//! What only the simulator's API server does. The rest is in `conformance`.

mod cel;
mod clock;
mod discovery;
mod invariants;
mod not_modelled;
mod operators;
mod protobuf;
mod raw;
mod reviews;
mod shortcuts;
mod tables;
mod views;
mod watches;
mod webhooks;
