//! Runs `docker`, `kind`, `curl` and `ldd`.

use std::{ffi::OsStr, io, process::Stdio, time::Duration};

use itertools::Itertools;
use rustix::process::{Pid, Signal, kill_process_group};
use shakedown_core::parse::Span;
use tokio::{process::Command, time::timeout};

use super::KindError;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(120);

pub struct Tool {
    program: &'static str,
    advice: &'static str,
    command: Command,
    time_limit: Duration,
}

pub fn docker<S: AsRef<OsStr>>(args: impl IntoIterator<Item = S>) -> Tool {
    Tool::new("docker", "install Docker (https://docs.docker.com/engine/install/), or use --backend sim").args(args)
}

pub fn kind<S: AsRef<OsStr>>(args: impl IntoIterator<Item = S>) -> Tool {
    Tool::new("kind", "install kind (https://kind.sigs.k8s.io/docs/user/quick-start/), or use --backend sim").args(args)
}

pub fn curl<S: AsRef<OsStr>>(args: impl IntoIterator<Item = S>) -> Tool {
    Tool::new("curl", "install it").args(args)
}

pub fn ldd<S: AsRef<OsStr>>(args: impl IntoIterator<Item = S>) -> Tool {
    Tool::new("ldd", "install it").args(args)
}

/// Runs a shell script in a container.
pub fn shell(container: &str, script: &str) -> Tool {
    docker(["exec", container, "sh", "-ec", script])
}

/// As one word of a script, whatever it holds.
pub fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

impl Tool {
    /// In a process group of its own, Ctrl-C reaches it only through us, so a clean-up is not cut short.
    fn new(program: &'static str, advice: &'static str) -> Self {
        let mut command = Command::new(program);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0);
        Self { program, advice, command, time_limit: DEFAULT_TIMEOUT }
    }

    pub fn args<S: AsRef<OsStr>>(mut self, args: impl IntoIterator<Item = S>) -> Self {
        self.command.args(args);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    /// For pulling and loading images, and creating a cluster.
    pub fn slow(self) -> Self {
        Self { time_limit: Duration::from_secs(1800), ..self }
    }

    /// Its standard output. Dropping the future kills it and its children.
    pub async fn run(mut self) -> Result<String, KindError> {
        let args = self.command.as_std().get_args().map(OsStr::to_string_lossy).join(" ");
        let command = format!("{} {args}", self.program);
        tracing::trace!(command);
        let failure = |cause| KindError::Command { command: command.clone(), cause };
        let child = self.command.spawn().map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => KindError::NotInstalled { program: self.program, advice: self.advice },
            _ => failure(error.to_string()),
        })?;
        let mut group = ProcessGroup(child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)));
        let finished = timeout(self.time_limit, child.wait_with_output()).await;
        let finished =
            finished.map_err(|_| failure(format!("it was still running after {}", Span(self.time_limit))))?;
        group.0 = None;
        let output = finished.map_err(|error| failure(error.to_string()))?;
        if output.status.success() {
            return Ok(String::from_utf8_lossy(&output.stdout).into());
        }
        let last_lines = String::from_utf8_lossy(&output.stderr).trim().lines().tail(20).join("\n");
        Err(failure(if last_lines.is_empty() { output.status.to_string() } else { last_lines }))
    }
}

struct ProcessGroup(Option<Pid>);

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        if let Some(leader) = self.0 {
            _ = kill_process_group(leader, Signal::KILL);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quoted_text_reaches_a_command_as_one_word() {
        for text in ["a b", "it's", "$(echo x)", "`echo x`", "a; echo b", "*", "\\", "a\nb", "''", ""] {
            let script = format!("printf '[%s]' {}", quoted(text));
            let output = std::process::Command::new("sh").args(["-ec", &script]).output().unwrap();
            assert_eq!(String::from_utf8_lossy(&output.stdout), format!("[{text}]"));
        }
    }
}
