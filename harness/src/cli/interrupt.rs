//! Turns Ctrl-C, and a request to terminate, into a token that runs obey.

use std::io;

use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

/// Later signals do nothing, so that a cluster's removal can finish.
pub fn listen() -> Result<CancellationToken, String> {
    start().map_err(|error| format!("cannot listen for Ctrl-C: {error}"))
}

fn start() -> io::Result<CancellationToken> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    let (mut interrupt, mut terminate, mut hang_up) = {
        let _context = runtime.enter();
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?, signal(SignalKind::hangup())?)
    };
    let token = CancellationToken::new();
    let cancel = token.clone();
    std::thread::Builder::new().name("signals".into()).spawn(move || {
        runtime.block_on(async {
            tokio::select! {
                _ = interrupt.recv() => {}
                _ = terminate.recv() => {}
                _ = hang_up.recv() => {}
            }
        });
        cancel.cancel();
    })?;
    Ok(token)
}
