//! An operator that is a program of its own. It reaches the cluster through a portal, and so meets every fault.

use std::{
    collections::VecDeque,
    io::{self, BufRead, BufReader, Read},
    os::unix::process::CommandExt,
    process::{Child, Command},
    sync::Arc,
    time::Duration,
};

use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use shakedown_ports::Environment;

use super::Operator;
use crate::{
    error::{Error, Result},
    history::Demise,
    portal::Portal,
};

const LOOK_INTERVAL: Duration = Duration::from_millis(50);
/// A violation quotes the end of its output.
const LINES_KEPT: usize = 3;
const LONGEST_LINE: u64 = 2000;
/// They would lead it to another cluster, or send its calls to a proxy.
const MISLEADING: [&str; 5] =
    ["KUBERNETES_SERVICE_HOST", "KUBERNETES_SERVICE_PORT", "KUBERNETES_MASTER", "HTTPS_PROXY", "https_proxy"];

type Tail = Arc<Mutex<VecDeque<String>>>;

/// It has a process group of its own, which is killed when this is dropped.
struct Running<'a> {
    child: Child,
    operator: &'a Operator,
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        self.operator.set_process_group(None);
        _ = kill_process_group(Pid::from_child(&self.child), Signal::KILL);
        _ = self.child.wait();
    }
}

pub async fn run(command: &[String], env: Environment, operator: &Operator) -> Result<Demise> {
    let Some((program, arguments)) = command.split_first() else { return Err(Error::Bug("an empty command".into())) };
    let failed = |cause| Error::Program { program: program.clone(), cause };
    let (portal, folder) = (Portal::open(env.client.clone())?, tempfile::tempdir().map_err(failed)?);
    let kubeconfig = folder.path().join("kubeconfig");
    portal.write_kubeconfig(&kubeconfig)?;

    let (output, writer) = io::pipe().map_err(failed)?;
    let child = {
        let mut command = Command::new(program);
        MISLEADING.iter().for_each(|name| _ = command.env_remove(name));
        command.args(arguments).env("KUBECONFIG", &kubeconfig).process_group(0).stdin(std::process::Stdio::null());
        command.stdout(writer.try_clone().map_err(failed)?).stderr(writer).spawn().map_err(failed)?
    };
    let mut running = Running { child, operator };
    let id = Pid::from_child(&running.child);
    operator.set_process_group(Some(id));
    let tail = listen(output).map_err(failed)?;

    let asked_to_stop = async {
        env.shutdown().await;
        _ = kill_process(id, Signal::TERM);
        std::future::pending().await
    };
    let ended = async {
        loop {
            let status = running.child.try_wait().map_err(failed)?;
            // Its last words need a moment to arrive.
            tokio::time::sleep(LOOK_INTERVAL).await;
            if let Some(status) = status {
                let words = Vec::from_iter(tail.lock().drain(..)).join(" / ");
                return Ok(Demise::Ended { how: format!("ended with {status}"), words });
            }
        }
    };
    tokio::select! {
        biased;
        outcome = ended => outcome,
        never = asked_to_stop => never,
    }
}

/// Logs its output, and keeps the end of it.
fn listen(output: io::PipeReader) -> io::Result<Tail> {
    let (tail, mut output) = (Tail::default(), BufReader::new(output));
    let own = tail.clone();
    std::thread::Builder::new().name("operator output".into()).spawn(move || {
        let mut line = Vec::new();
        while output.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line).is_ok_and(|length| length > 0) {
            let text = String::from_utf8_lossy(&std::mem::take(&mut line)).trim_end().to_owned();
            tracing::info!(target: "operator", "{}", text.escape_debug());
            let mut tail = own.lock();
            tail.push_back(text);
            if tail.len() > LINES_KEPT {
                tail.pop_front();
            }
        }
    })?;
    Ok(tail)
}
