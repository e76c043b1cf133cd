//! Containers, and the programs that the caller launches in them.

use std::{
    io::{self, ErrorKind},
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::Command,
    rc::Rc,
};

use super::{
    Disposition, Kernel, Process, SignalInfo,
    files::{OpenFile, Output, PipeEnd},
    paths::{Executable, Root},
    signal_bit,
};
use crate::{Container, ContainerId, Error, Launch, TaskId, pipe::Pipe};

impl Kernel {
    pub fn add_container(&self, container: Container) -> io::Result<ContainerId> {
        container.disks.iter().for_each(|disk| self.file_system.adopt(disk));
        let (root, mut containers) =
            (Root::new(container, self.file_system.space.clone())?, self.containers.borrow_mut());
        let id = ContainerId(self.futexes.new_space());
        containers.insert(id, root.into());
        Ok(id)
    }

    pub fn remove_container(&self, id: ContainerId) {
        let Some(root) = self.containers.borrow_mut().remove(&id) else { return };
        for process in self.processes_where(|process| process.root.as_ref().is_some_and(|own| Rc::ptr_eq(own, &root))) {
            self.signal_process(&process, SignalInfo::from_kernel(libc::SIGKILL));
        }
    }

    pub fn memory_of(&self, id: ContainerId) -> u64 {
        let Some(root) = self.containers.borrow().get(&id).cloned() else { return 0 };
        let anonymous = |process: &Rc<Process>| {
            let status = std::fs::read_to_string(format!("/proc/{}/status", process.leader.borrow().id())).ok()?;
            let line = status.lines().find_map(|line| line.strip_prefix("RssAnon:"))?;
            line.split_whitespace().next()?.parse::<u64>().ok()
        };
        let own = self.processes_where(|process| process.root.as_ref().is_some_and(|own| Rc::ptr_eq(own, &root)));
        own.iter().filter(|process| !process.has_ended.get()).filter_map(anonymous).sum::<u64>() << 10
    }

    pub fn launch(&self, container: ContainerId, launch: &Launch) -> Result<TaskId, Error> {
        let name = launch.words.first().map_or("", String::as_str);
        let missing = |cause| Error::NoProgram(name.into(), cause);
        let root =
            self.containers.borrow().get(&container).cloned().ok_or_else(|| missing(ErrorKind::NotFound.into()))?;
        let folder = Path::new("/").join(&launch.folder);
        let (_, directory) =
            root.make_folder(&folder).map_err(|error| Error::Setup("make its working directory", error))?;
        let Executable { host, guest, first_words } = find(&root, launch, name, &folder).map_err(missing)?;
        let process = loop {
            let mut command = Command::new(&host);
            match first_words.split_first() {
                Some((interpreter, rest)) => command.arg0(interpreter).args(rest),
                None => command.arg0(name),
            };
            command.args(&launch.words[1..]).env_clear().envs(&launch.variables).current_dir(&directory);
            match self.spawn(&mut command, Some(root.clone())) {
                Err(Error::Spawn(busy)) if busy.kind() == ErrorKind::ExecutableFileBusy && root.is_copy(&host) => {
                    Executable::wait_while_busy();
                }
                Err(Error::Spawn(cause)) if cause.raw_os_error() == Some(libc::ENOEXEC) => return Err(missing(cause)),
                outcome => break outcome?,
            }
        };
        process.executable.replace(guest);
        self.give_streams(&process, &launch.input);
        Ok(TaskId(process.id))
    }

    fn give_streams(&self, process: &Process, input: &[u8]) {
        for (descriptor, is_error) in [(libc::STDOUT_FILENO, false), (libc::STDERR_FILENO, true)] {
            let output = Output(self.events.clone(), Some((TaskId(process.id), is_error)));
            process.descriptors.set(descriptor, Some(OpenFile::new(Rc::new(output), libc::O_WRONLY)));
        }
        if !input.is_empty() {
            let pipe = Pipe::shared(input.len(), false);
            let [_writer, reader] = [libc::O_WRONLY, libc::O_RDONLY].map(|access| PipeEnd::open(&pipe, access));
            pipe.lock().push(input);
            process.descriptors.set(libc::STDIN_FILENO, Some(OpenFile::new(Rc::new(reader), libc::O_RDONLY)));
        }
    }

    pub fn signal_as_first(&self, TaskId(id): TaskId, number: i32) {
        let is_awaited = |process: &Rc<Process>| {
            process.disposition(number) == Disposition::Handle || process.leader_mask.get() & signal_bit(number) != 0
        };
        self.process(id)
            .filter(is_awaited)
            .inspect(|first| self.signal_process(first, SignalInfo::from_kernel(number)));
    }

    pub fn kill_task(&self, TaskId(id): TaskId) {
        self.process(id).inspect(|first| self.signal_process(first, SignalInfo::from_kernel(libc::SIGKILL)));
    }
}

fn find(root: &Root, launch: &Launch, name: &str, folder: &Path) -> io::Result<Executable> {
    if name.contains('/') {
        return Ok(root.executable(Path::new(name), &folder.join(name))?);
    }
    let search = launch.variables.get("PATH").map_or("", String::as_str);
    let mut paths = search.split(':').map(|place| -> PathBuf { folder.join(place).join(name) });
    let found = paths.find_map(|path| root.executable(&path, &path).ok());
    found.ok_or_else(|| io::Error::new(ErrorKind::NotFound, "executable file not found in $PATH"))
}
