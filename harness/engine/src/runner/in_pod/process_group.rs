//! Clears up after a program, even if Shakedown is killed and runs no more code.

use std::{
    io,
    os::unix::process::CommandExt,
    process::{Child, Command, Stdio},
};

use rustix::process::{Pid, Signal, kill_process_group};
use tempfile::TempDir;

/// Its input ends when Shakedown does.
const SCRIPT: &str = r#"trap '' HUP INT TERM; read -r nothing; rm -rf "$1"; kill -s KILL 0"#;

/// A temporary folder, and a process group that a waiting shell leads. Both go when this is dropped.
pub struct ProcessGroup {
    shell: Child,
    pub folder: TempDir,
}

impl ProcessGroup {
    pub fn start() -> io::Result<Self> {
        let (folder, mut shell) = (tempfile::Builder::new().prefix("shakedown-").tempdir()?, Command::new("/bin/sh"));
        shell.args(["-c", SCRIPT, "shakedown-janitor"]).arg(folder.path()).process_group(0);
        let shell = shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        Ok(Self { shell, folder })
    }

    pub fn id(&self) -> Pid {
        Pid::from_child(&self.shell)
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        _ = kill_process_group(self.id(), Signal::KILL);
        _ = self.shell.wait();
    }
}
