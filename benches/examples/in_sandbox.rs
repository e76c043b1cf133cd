//! Runs a program in the sandbox with nothing around it, and prints its output: `in_sandbox PROGRAM [ARGUMENT...]`.

use std::{
    error::Error,
    io::Write,
    net::Ipv4Addr,
    process::Command,
    time::{Duration, SystemTime},
};

use shakedown_ports::Seed;
use shakedown_sandbox::{Config, Event, Sandbox, State, interpose};

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args_os().skip(1);
    let mut command = Command::new(arguments.next().ok_or("name a program")?);
    command.args(arguments);
    let scratch = tempfile::tempdir()?;
    let config = Config {
        command,
        date: SystemTime::UNIX_EPOCH + Duration::from_secs(1_735_689_600),
        host_name: "sandbox".into(),
        address: Ipv4Addr::new(10, 0, 0, 2),
        mounts: Vec::new(),
        scratch: scratch.path().into(),
        patience: Duration::from_secs(60),
    };
    interpose::use_coarse_clocks();
    let (mut sandbox, mut now) = (Sandbox::start(config, &mut Seed(0).stream("sandbox"))?, Duration::ZERO);
    loop {
        let state = sandbox.run(now)?;
        for event in sandbox.take_events() {
            match event {
                Event::Output(bytes) => std::io::stdout().write_all(&bytes)?,
                other => return Err(format!("the program needs more than a sandbox: {other:?}").into()),
            }
        }
        match state {
            State::Waiting(Some(deadline)) => now = deadline,
            State::Ended(status) if status.success() => return Ok(()),
            other => return Err(format!("the program came to {other:?}").into()),
        }
    }
}
