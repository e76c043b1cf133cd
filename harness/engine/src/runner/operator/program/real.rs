//! Runs the program as an ordinary process, on the real clock. It finds the API server on a loopback port.

use std::{
    io::{self, Read},
    os::unix::process::CommandExt,
    process::{Child, Stdio},
    sync::mpsc::{self, Receiver},
    time::Duration,
};

use rustix::process::{Pid, Signal, kill_process};
use shakedown_core::{error::Result, history::OperatorExit, scenario::Program};
use shakedown_ports::Environment;

use super::{cannot_run, command, log::Log, namespace_of};
use crate::runner::in_pod::ProcessGroup;
use crate::{
    api_proxy::ApiProxy,
    runner::operator::{Operator, start::Start},
};

const LOOK_INTERVAL: Duration = Duration::from_millis(50);
/// With so many pieces of its output unread, the program waits.
const MOST_UNREAD: usize = 1024;

struct Running<'a> {
    child: Child,
    operator: &'a Operator,
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        self.operator.state.lock().process_group = None;
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

pub async fn run(program: &Program, start: &Start, env: Environment) -> Result<OperatorExit> {
    let (failed, operator) = (cannot_run(program), &start.cx.operator);
    let (api_proxy, group) =
        (ApiProxy::open(env.client.clone(), namespace_of(start))?, ProcessGroup::start().map_err(failed)?);
    let kubeconfig = group.folder.path().join("kubeconfig");
    api_proxy.write_kubeconfig(&kubeconfig)?;

    let (output, writer) = io::pipe().map_err(failed)?;
    let child = {
        let mut command = command(program, &kubeconfig, &[]);
        command.process_group(group.id().as_raw_nonzero().get()).stdin(Stdio::null());
        command.stdout(writer.try_clone().map_err(failed)?).stderr(writer).spawn().map_err(failed)?
    };
    let (id, mut running) = (Pid::from_child(&child), Running { child, operator });
    operator.state.lock().process_group = Some(group.id());
    let (output, mut log) = (listen(output).map_err(failed)?, Log::new(start.cx.recorder.clone(), String::new()));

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
            output.try_iter().take(MOST_UNREAD).for_each(|piece| log.add(&piece));
            if let Some(status) = status {
                return Ok(log.ended_with(status));
            }
        }
    };
    tokio::select! {
        biased;
        outcome = ended => outcome,
        never = asked_to_stop => never,
    }
}

fn listen(mut output: io::PipeReader) -> io::Result<Receiver<Vec<u8>>> {
    let (sender, pieces) = mpsc::sync_channel(MOST_UNREAD);
    std::thread::Builder::new().name("operator output".into()).spawn(move || {
        let mut buffer = [0; 16 << 10];
        while output.read(&mut buffer).is_ok_and(|length| length > 0 && sender.send(buffer[..length].into()).is_ok()) {}
    })?;
    Ok(pieces)
}
