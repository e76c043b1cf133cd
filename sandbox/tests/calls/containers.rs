//! Programs among the files of a container. The image holds this machine's shell and a few of its tools.

use std::{
    fs,
    net::Ipv4Addr,
    os::unix::{fs::symlink, process::ExitStatusExt},
    path::{Path, PathBuf},
    process::{Command, ExitStatus},
    time::{Duration, SystemTime},
};

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use shakedown_sandbox::{Container, ContainerId, Disk, Error, Event, Launch, Machine, Mount, Sandbox, State, TaskId};
use tempfile::TempDir;

use crate::{raw::Named, run::DATE};

pub const TESTS: &[Named] = named![
    a_container_sees_its_image_and_none_of_the_hosts_files,
    no_link_under_proc_leads_to_the_host,
    the_image_cannot_be_changed_through_a_descriptor,
    proc_lists_the_sandboxs_own_processes,
    what_it_changes_is_neither_in_the_image_nor_in_the_next_container,
    a_script_runs_with_the_images_interpreter,
    a_missing_program_is_named,
    a_task_has_its_own_input_variables_and_status,
    a_first_process_gets_only_the_signals_that_it_asks_for,
    a_full_disk_takes_no_more,
    a_power_cut_takes_what_was_neither_synced_nor_written_back,
];

const TOOLS: [&str; 8] = ["sh", "cat", "ls", "rm", "mv", "ln", "sync", "sleep"];

/// Each goes to its own path, with the libraries that it needs.
fn make_image(image: &Path) {
    for tool in TOOLS.map(|name| Path::new("/bin").join(name)) {
        let needed = String::from_utf8(Command::new("ldd").arg(&tool).output().unwrap().stdout).unwrap();
        for file in needed.split_whitespace().filter(|word| word.starts_with('/')).map(Path::new).chain([&*tool]) {
            let copy = image.join(file.strip_prefix("/").unwrap());
            fs::create_dir_all(copy.parent().unwrap()).unwrap();
            fs::copy(file, copy).unwrap();
        }
    }
    fs::create_dir(image.join("etc")).unwrap();
    fs::write(image.join("etc/motd"), "image\n").unwrap();
    symlink("/etc/motd", image.join("greeting")).unwrap();
}

pub struct Pod {
    pub sandbox: Sandbox,
    pub disk: Disk,
    /// What it has been told of limits.
    pub limits: Vec<String>,
    now: Duration,
    image: PathBuf,
    folder: TempDir,
}

fn boot(folder: &TempDir, time: Duration) -> Sandbox {
    let (date, patience) = (SystemTime::UNIX_EPOCH + Duration::from_secs(DATE) + time, Duration::from_secs(60));
    let scratch = TempDir::new_in(folder).unwrap().keep();
    let machine = Machine { date, host_name: "db-0".into(), address: Ipv4Addr::new(10, 0, 0, 2), scratch, patience };
    Sandbox::idle(machine, &mut ChaCha8Rng::seed_from_u64(0)).unwrap()
}

impl Pod {
    pub fn new() -> Self {
        let mut pod = Self::of_the_host();
        pod.image = pod.path("image");
        make_image(&pod.image);
        pod
    }

    /// Its image is this machine's root.
    pub fn of_the_host() -> Self {
        let folder = TempDir::new().unwrap();
        fs::create_dir(folder.path().join("disk")).unwrap();
        let disk = Disk::new(&folder.path().join("disk").canonicalize().unwrap());
        let sandbox = boot(&folder, Duration::ZERO);
        Self { sandbox, disk, limits: Vec::new(), now: Duration::ZERO, image: "/".into(), folder }
    }

    /// Gives how many writes were lost.
    pub fn cut_power(&mut self) -> usize {
        let now = std::mem::take(&mut self.now);
        self.sandbox = boot(&self.folder, now);
        self.disk.lose_power(SystemTime::UNIX_EPOCH + Duration::from_secs(DATE) + now).unwrap()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn container(&mut self) -> ContainerId {
        let container = Container {
            read_only: Vec::new(),
            image: self.image.clone(),
            changes: TempDir::new_in(&self.folder).unwrap().keep(),
            cache: self.path("cache"),
            mounts: vec![Mount { path: "/var/data".into(), source: self.disk.folder().into() }],
            disks: vec![self.disk.clone()],
            user: (999, 999),
        };
        self.sandbox.add_container(container).unwrap()
    }

    fn launch(&mut self, container: ContainerId, words: &[&str], input: &str) -> Result<TaskId, Error> {
        let (words, variables) = (words.iter().map(ToString::to_string).collect(), [("PATH".into(), "/bin".into())]);
        let launch = Launch { words, variables: variables.into(), folder: "/var/data".into(), input: input.into() };
        self.sandbox.launch(container, &launch)
    }

    /// All that the task prints, and its status. That is `None` if it has not ended within a minute.
    fn wait(&mut self, task: TaskId) -> (String, Option<ExitStatus>) {
        let (mut printed, limit) = (String::new(), self.now + Duration::from_secs(60));
        loop {
            let state = self.sandbox.run(self.now).unwrap();
            for event in self.sandbox.take_events() {
                match event {
                    Event::Printed(own, _, bytes) if own == task => printed += &String::from_utf8_lossy(&bytes),
                    Event::Exited(own, status) if own == task => return (printed, Some(status)),
                    Event::OverLimit(what) => self.limits.push(what),
                    Event::Refused(_) => {}
                    other => panic!("{other:?} after {printed}"),
                }
            }
            match state {
                State::Waiting(Some(deadline)) if deadline < limit => self.now = deadline,
                _ => return (printed, None),
            }
        }
    }

    /// What one of this binary's programs prints in a new container, and its status.
    pub fn outcome(&mut self, name: &str) -> (String, Option<ExitStatus>) {
        let (container, words) = (self.container(), vec![std::env::current_exe().unwrap().display().to_string()]);
        let variables = [("PROGRAM".into(), name.into()), ("PATH".into(), "/bin".into())].into();
        let launch = Launch { words, variables, folder: "/var/data".into(), input: Vec::new() };
        let task = self.sandbox.launch(container, &launch).unwrap();
        self.wait(task)
    }

    pub fn program(&mut self, name: &str) -> String {
        let (printed, status) = self.outcome(name);
        assert!(status.is_some_and(|status| status.success()), "{status:?} after:\n{printed}");
        printed
    }

    /// What a script prints in a new container.
    pub fn shell(&mut self, script: &str) -> String {
        let container = self.container();
        let task = self.launch(container, &["sh", "-c", script], "").unwrap();
        let (printed, status) = self.wait(task);
        assert!(status.is_some(), "{printed}");
        printed
    }
}

fn a_container_sees_its_image_and_none_of_the_hosts_files() {
    let mut pod = Pod::new();
    fs::write(pod.path("private"), "private\n").unwrap();
    assert_eq!(pod.shell("pwd; cat /greeting ../../../etc/motd; ls /etc"), "/var/data\nimage\nimage\nmotd\n");
    let own = pod.path("private").display().to_string();
    let ways = [own.clone(), "../private".into(), format!("/proc/self/root{own}"), "/proc/self/cwd/../private".into()];
    for path in ways {
        let printed = pod.shell(&format!("cat {path}; ln -sf {path} link; cat link"));
        assert_eq!(printed.matches("No such file").count(), 2, "{printed}");
    }
}

fn no_link_under_proc_leads_to_the_host() {
    let mut pod = Pod::new();
    fs::write(pod.path("private"), "private\n").unwrap();
    let (own, host) = (pod.path("private").display().to_string(), std::process::id());
    let processes = ["self", "thread-self", "$$", "$$/task/$$", "1", &host.to_string()].map(|id| format!("/proc/{id}"));
    let folders =
        processes.iter().flat_map(|process| ["root", "cwd/top", "fd/3/top"].map(|link| format!("{process}/{link}")));
    for folder in folders.chain(["/dev/fd/3/top", "/proc/..", "/sys/..", "/dev/..", "/./././.", "dots"].map(Into::into))
    {
        let start = format!("exec 3< .; ln -sfn / top; ln -sfn /./././. dots; ln -sf /./././.{own} /link");
        let printed = pod.shell(&format!("{start}; ls -d {folder}{own}; cat {folder}{own} /link"));
        assert_eq!(printed.matches("No such file").count(), 3, "{printed}");
    }
    assert_eq!(
        pod.shell("exec 3< /etc; cd /proc/self/fd; cat /dev/fd/3/motd /proc/$$/root/greeting 3/motd"),
        "image\n".repeat(3)
    );
    assert!(pod.shell("ln -s /proc/self/root/loop /loop; cat /loop").contains("Too many levels"));
    assert!(
        !pod.shell("cat /proc/self/maps; ls -l /proc/$$/ /proc/self/fd/").contains(pod.folder.path().to_str().unwrap())
    );
}

fn the_image_cannot_be_changed_through_a_descriptor() {
    let mut pod = Pod::new();
    assert_eq!(pod.shell("exec 3< /etc/motd; echo changed > /proc/self/fd/3; cat /etc/motd"), "changed\n");
    assert_eq!(pod.shell("mv /etc/motd .; echo more >> motd; cat motd"), "image\nmore\n");
    assert_eq!(fs::read_to_string(pod.path("image/etc/motd")).unwrap(), "image\n");
}

fn proc_lists_the_sandboxs_own_processes() {
    let printed = Pod::new().shell("sleep 9 & sleep 1; cd /proc; echo [0-9]* 3/task/*; cat 3/comm; ls /sys");
    assert_eq!(printed, "2 3 3/task/3\nsleep\n");
}

fn what_it_changes_is_neither_in_the_image_nor_in_the_next_container() {
    let mut pod = Pod::new();
    let script = "echo more >> /greeting; mv /etc /moved; rm /bin/sleep; echo kept > file; cat /moved/motd; ls /bin/s*";
    assert_eq!(pod.shell(script), "image\nmore\n/bin/sh\n/bin/sync\n");
    assert_eq!(fs::read_to_string(pod.path("image/etc/motd")).unwrap(), "image\n");
    assert_eq!(pod.shell("sleep 1; cat /etc/motd file"), "image\nkept\n");
}

fn a_script_runs_with_the_images_interpreter() {
    let (mut pod, mode) = (Pod::new(), std::os::unix::fs::PermissionsExt::from_mode(0o755));
    fs::rename(pod.path("image/bin/cat"), pod.path("image/own-cat")).unwrap();
    fs::write(pod.path("image/bin/show"), "#!/own-cat -s\n").unwrap();
    fs::set_permissions(pod.path("image/bin/show"), mode).unwrap();
    assert_eq!(pod.shell("show /etc/motd"), "#!/own-cat -s\nimage\n");
    let container = pod.container();
    let task = pod.launch(container, &["show", "/etc/motd"], "").unwrap();
    assert_eq!(pod.wait(task).0, "#!/own-cat -s\nimage\n");
}

fn a_missing_program_is_named() {
    let mut pod = Pod::new();
    let container = pod.container();
    for name in ["env", "/usr/bin/env", "/etc/motd"] {
        assert!(matches!(pod.launch(container, &[name], ""), Err(Error::NoProgram(named, _)) if named == name));
    }
}

fn a_task_has_its_own_input_variables_and_status() {
    let mut pod = Pod::new();
    let container = pod.container();
    pod.launch(container, &["sleep", "1000"], "").unwrap();
    let task = pod.launch(container, &["sh", "-c", "cat; echo $PATH$HOME; exit 3"], "given\n").unwrap();
    let (printed, status) = pod.wait(task);
    assert_eq!((&*printed, status.unwrap().code()), ("given\n/bin\n", Some(3)));
}

fn a_first_process_gets_only_the_signals_that_it_asks_for() {
    let mut pod = Pod::new();
    let container = pod.container();
    let mut stopped = |words: &[&str]| {
        let task = pod.launch(container, words, "").unwrap();
        pod.wait(task);
        pod.sandbox.stop(task, libc::SIGTERM);
        (task, pod.wait(task).1)
    };
    assert_eq!(stopped(&["sh", "-c", "trap 'exit 7' TERM; sleep 1000 & wait"]).1.unwrap().code(), Some(7));
    let (deaf, status) = stopped(&["sleep", "1000"]);
    assert_eq!(status, None);
    pod.sandbox.kill(deaf);
    assert_eq!(pod.wait(deaf).1.unwrap().signal(), Some(libc::SIGKILL));
}

fn a_full_disk_takes_no_more() {
    let mut pod = Pod::new();
    pod.shell("echo old > file");
    pod.disk.set_full(true);
    let printed = pod.shell("cat /etc/motd >> file; cat /etc/motd > new; cat /etc/motd > /elsewhere");
    assert_eq!(printed.matches("No space left").count(), 2, "{printed}");
    pod.disk.set_full(false);
    assert_eq!(pod.shell("echo new >> file; cat *"), "old\nnew\n");
}

fn a_power_cut_takes_what_was_neither_synced_nor_written_back() {
    let mut pod = Pod::new();
    pod.shell("echo old > a; sleep 31; echo lost >> a; echo synced > b; sync b; echo over 1<> b; echo lost > c");
    assert_eq!((pod.cut_power(), &*pod.shell("cat a b c")), (3, "old\nsynced\n"));
}
