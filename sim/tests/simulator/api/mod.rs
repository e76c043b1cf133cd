//! The API server.

mod custom;
mod deletion;
mod lists;
mod not_modelled;
mod objects;
mod patches;
mod shortcuts;
mod subresources;
mod validation;
mod watches;
