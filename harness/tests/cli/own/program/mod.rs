//! An operator that is a program of its own.

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod containers;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod conversion;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod deployment;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod images;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod init;
mod input;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod missing_server;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod network;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod real_clients;
mod real_clock;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod real_servers;
mod stand_in;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod virtual_time;

use std::fs;

use serde_json::Value;

use crate::{Folder, Outcome};

/// Its one scenario has the script as its operator. `operator` are more of that key's own.
fn with_script(script: &str, operator: &str, keys: &str) -> Folder {
    let folder = Folder::new();
    let operator = format!("operator: {{command: [bash, operator.sh], passInterval: 100ms, {operator}}}");
    folder.write("operator.sh", script).scenario("own", &format!("{operator}\ntimings: quick\nsettle: 5s\n{keys}"));
    folder
}

impl Folder {
    fn invoke(&self, verb: &str, args: &[&str]) -> Outcome {
        self.shakedown(verb, args).output().unwrap().into()
    }

    fn report(&self, status: i32) -> Value {
        self.run(&["--json"]).exits(status).runs().remove(0)
    }

    /// The last run's report, with its timeline.
    fn full_report(&self) -> String {
        fs::read_to_string(self.path("reports/latest/report.txt")).unwrap()
    }

    /// The last run's log, each line after its time.
    fn log(&self) -> Vec<String> {
        let report = self.full_report();
        let lines = report.lines().filter_map(|line| line.trim_start().split_once("  log       "));
        lines.map(|(at, text)| format!("{at} {text}")).collect()
    }
}
