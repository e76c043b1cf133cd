//! How a user's operator reaches into pods. In the simulator, the models and the stand-ins answer for them.

mod exec;
mod log;
mod request;
pub mod stand_ins;

pub use exec::{exec, is_exec, is_real_exec};
pub use log::LogCall;
pub use request::{ask_model, http, listens};
use shakedown_core::kubernetes::eventually;
use shakedown_ports::network::{DIAL_TIMEOUT, End, Link};
use shakedown_sim::Simulator;

use super::RunContext;

/// A cut drops packets, so a connection is made if it heals in time.
async fn connects(simulator: &Simulator, from: End, to: End) -> bool {
    let link = Link { from, to };
    eventually(DIAL_TIMEOUT, || async { Ok(simulator.carries(&link)) }).await.unwrap_or_default()
}

/// On a frozen cluster no cut will heal, and no time passes in which to give up. One who looks in gets through.
async fn reaches_kubelet(cx: &RunContext, simulator: &Simulator, node: End) -> bool {
    cx.is_frozen() || connects(simulator, End::Api, node).await
}
