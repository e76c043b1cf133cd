//! Takes an image from Docker, through its own program, which knows the user's context.

use std::{
    fs::File,
    io::{self, Read, Write},
    path::Path,
    process::{Child, Command, Stdio},
    sync::mpsc::{self, RecvTimeoutError},
    thread,
    time::Duration,
};

use crate::{
    archive, digest,
    error::Failure,
    name::Name,
    store::{ImageId, Store},
};

/// Docker may copy a whole image before it sends the first byte.
const SAVE_TIMEOUT: Duration = Duration::from_secs(600);

pub struct Docker<'a> {
    pub program: &'a Path,
    /// After this long without an answer, it counts as stopped.
    pub timeout: Duration,
}

enum Said {
    Output(Vec<u8>),
    Complaint(Vec<u8>),
}

impl Docker<'_> {
    /// Docker's own id for the image. There is none if Docker is missing or stopped.
    pub fn id_of(&self, name: &Name) -> Option<String> {
        let mut output = Vec::new();
        self.run(&["image", "inspect", "--format", "{{.Id}}", &name.for_docker()], self.timeout, &mut output).ok()?;
        let id = str::from_utf8(&output).ok()?.trim();
        // Podman, installed as `docker`, leaves the algorithm out.
        digest::split(id).or(digest::split(&format!("sha256:{id}"))).map(|_| id.to_owned())
    }

    /// By id, since the tag may have moved by now.
    pub fn import(&self, store: &Store, name: &Name, id: &str, work: &Path) -> Result<ImageId, Failure> {
        let tar = work.join("saved.tar");
        let bar = store.progress.start("Asking Docker for", None);
        self.run(&["save", id], SAVE_TIMEOUT, &mut bar.wrap_write(File::create(&tar)?))?;
        drop(bar);
        archive::import_tar(store, name, &tar)
    }

    /// Its output comes through a pipe, so that it ends by itself if this process is killed.
    fn run(&self, args: &[&str], timeout: Duration, output: &mut impl Write) -> Result<(), Failure> {
        let mut command = Command::new(self.program);
        command.args(args).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().map_err(|error| Failure::Docker(error.to_string()))?;
        let complaints = listen(&mut child, timeout, output);
        if complaints.is_err() {
            _ = child.kill();
        }
        let status = child.wait().map_err(|error| Failure::Docker(error.to_string()))?;
        match complaints?.trim().lines().last() {
            _ if status.success() => Ok(()),
            Some(complaint) => Err(Failure::Docker(complaint.to_owned())),
            None => Err(Failure::Docker(status.to_string())),
        }
    }
}

/// Copies its standard output and returns its standard error, unless it is silent for as long as `timeout`.
fn listen(child: &mut Child, timeout: Duration, output: &mut impl Write) -> Result<String, Failure> {
    let (sender, receiver) = mpsc::sync_channel(16);
    forward(child.stdout.take(), Said::Output, sender.clone())?;
    forward(child.stderr.take(), Said::Complaint, sender)?;
    let mut complaints = Vec::new();
    loop {
        match receiver.recv_timeout(timeout) {
            Ok(Said::Output(bytes)) => output.write_all(&bytes)?,
            Ok(Said::Complaint(bytes)) => complaints.extend(bytes),
            Err(RecvTimeoutError::Disconnected) => return Ok(String::from_utf8_lossy(&complaints).into_owned()),
            Err(RecvTimeoutError::Timeout) => return Err(Failure::Docker(format!("it was silent for {timeout:?}"))),
        }
    }
}

fn forward(
    pipe: Option<impl Read + Send + 'static>,
    wrap: fn(Vec<u8>) -> Said,
    sender: mpsc::SyncSender<Said>,
) -> io::Result<()> {
    let Some(mut pipe) = pipe else { return Ok(()) };
    let mut buffer = vec![0; 64 << 10];
    let pump = move || {
        while let Ok(count @ 1..) = pipe.read(&mut buffer)
            && sender.send(wrap(buffer[..count].to_vec())).is_ok()
        {}
    };
    thread::Builder::new().spawn(pump).map(drop)
}
