//! The command line and the library, used as users use them.

#![allow(clippy::unwrap_used, reason = "helpers of tests may panic too")]

mod authoring;
mod cases;
mod explore;
mod gate;
mod library;
mod missing_tools;
mod output;
mod own;
mod serve;
mod statuses;

use std::{
    fs,
    path::{Path, PathBuf},
    process::{Command, Output},
};

use serde_json::Value;
use tempfile::TempDir;

/// One server that never migrates, so that a run is quick.
const SMALL: &str = "nodes: 1\ntimings: quick\nduration: 10s\nsettle: 30s\nsystems: {minio: {}}\n";

/// An empty folder to work in.
struct Folder(TempDir);

struct Outcome {
    status: i32,
    stdout: String,
    stderr: String,
}

impl Folder {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, content: &str) -> &Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
        self
    }

    fn scenario(&self, name: &str, keys: &str) -> &Self {
        self.write(&format!("scenarios/{name}.yaml"), &format!("version: 1\nname: {name}\n{keys}"))
    }

    fn command(&self, args: &[&str]) -> Command {
        self.shakedown("run", args)
    }

    fn shakedown(&self, verb: &str, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_shakedown"));
        command.current_dir(self.0.path()).env_remove("RUST_LOG").arg(verb).args(args);
        command
    }

    fn run(&self, args: &[&str]) -> Outcome {
        self.command(args).output().unwrap().into()
    }
}

impl From<Output> for Outcome {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { status: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}

impl Outcome {
    fn runs(&self) -> Vec<Value> {
        serde_json::from_str::<Value>(&self.stdout).unwrap()["runs"].as_array().unwrap().clone()
    }

    #[track_caller]
    fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, status, "{}{}", self.stdout, self.stderr);
        self
    }
}

/// The path of something in the project's scenario library.
fn library(name: &str) -> String {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../scenarios").join(name).to_str().unwrap().into()
}
