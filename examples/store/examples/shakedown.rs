//! Shakedown's whole command line, around the store's operator.

use std::process::ExitCode;

fn main() -> serde_json::Result<ExitCode> {
    let flaw = store_operator::Flaw::from_env()?;
    Ok(shakedown::Harness::new(move |env| store_operator::run(env.client, flaw)).main())
}
