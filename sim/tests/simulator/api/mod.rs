//! What only the simulator's API server does. The rest is in `conformance`.

mod clock;
mod not_modelled;
mod shortcuts;
mod watches;
