//! What only the simulator's API server does. The rest is in `conformance`.

mod clock;
mod discovery;
mod not_modelled;
mod protobuf;
mod raw;
mod shortcuts;
mod tables;
mod views;
mod watches;
