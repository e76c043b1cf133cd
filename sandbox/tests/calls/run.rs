//! Runs one of the programs in an empty folder.

use std::{
    net::Ipv4Addr,
    path::Path,
    process::Command,
    time::{Duration, SystemTime},
};

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use shakedown_sandbox::{Config, Event, Sandbox, State};
use tempfile::TempDir;

/// The date at the start, in seconds.
pub const DATE: u64 = 1_000_000_000;

pub fn command(name: &str, folder: &Path) -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.env("PROGRAM", name).current_dir(folder);
    command
}

pub fn natively(name: &str) -> String {
    let output = command(name, TempDir::new().unwrap().path()).output().unwrap();
    let [printed, errors] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(output.status.success(), "on the real kernel: {}\n{printed}{errors}", output.status);
    printed
}

pub struct Run {
    pub sandbox: Sandbox,
    pub now: Duration,
    pub output: String,
    /// All but the output.
    pub events: Vec<Event>,
    _folder: TempDir,
}

impl Run {
    pub fn of(name: &str, seed: u64) -> Self {
        Self::with(name, seed, |_| {})
    }

    pub fn with(name: &str, seed: u64, change: impl FnOnce(&mut Config)) -> Self {
        let folder = TempDir::new().unwrap();
        let [work, scratch] = ["work", "scratch"].map(|name| folder.path().join(name));
        [&scratch, &work].iter().for_each(|path| std::fs::create_dir(path).unwrap());
        let mut config = Config {
            command: command(name, &work),
            date: SystemTime::UNIX_EPOCH + Duration::from_secs(DATE),
            host_name: "sandboxed".into(),
            address: Ipv4Addr::new(10, 0, 0, 2),
            mounts: Vec::new(),
            scratch,
            patience: Duration::from_secs(60),
        };
        change(&mut config);
        let sandbox = Sandbox::start(config, &mut ChaCha8Rng::seed_from_u64(seed)).unwrap();
        Self { sandbox, now: Duration::ZERO, output: String::new(), events: Vec::new(), _folder: folder }
    }

    /// Runs it at the time `now`.
    pub fn step(&mut self) -> State {
        let state = self.sandbox.run(self.now).unwrap();
        for event in self.sandbox.take_events() {
            match event {
                Event::Output(bytes) => self.output += &String::from_utf8_lossy(&bytes),
                other => self.events.push(other),
            }
        }
        state
    }

    /// Lets time pass for as long as the program has a deadline.
    pub fn finish(&mut self) -> State {
        loop {
            match self.step() {
                State::Waiting(Some(deadline)) => self.now = deadline,
                state => return state,
            }
        }
    }

    pub fn output_at_success(&mut self) -> String {
        let state = self.finish();
        assert!(matches!(state, State::Ended(status) if status.success()), "{state:?} after:\n{}", self.output);
        assert!(self.events.iter().all(|event| matches!(event, Event::Refused(_))), "{:?}", self.events);
        self.output.clone()
    }
}
