//! The system calls, a file for each family. One that is neither here nor in the filter's list is not handled.

mod buffers;
mod call;
mod descriptors;
mod disks;
mod futex;
mod identity;
mod intent;
mod io;
mod locate;
mod location;
mod machine;
mod made_up;
mod memory;
mod paths;
mod poll;
mod process;
mod segments;
mod signals;
mod sockets;
mod spawn;
mod special;
mod stat;
mod time;
mod writes;

pub use call::{Call, Failure, Reply};
use call::{DONE, Outcome, returning};
use futures::future::LocalBoxFuture;
use syscalls::Sysno::{self, *};

use super::kernel::paths::Change;

pub enum Handler {
    Immediate(fn(&Call) -> Outcome),
    Waiting(for<'a> fn(&'a Call<'a>) -> LocalBoxFuture<'a, Outcome>),
}

macro_rules! waiting {
    ($handle:path) => {
        return Some(Handler::Waiting(|call| Box::pin($handle(call))))
    };
}

/// Programs expect older kernels and containers to lack these, and do without them.
pub fn is_declined(call: &Call) -> bool {
    matches!(call.number, clone3 | rseq | pidfd_open | pidfd_send_signal | pidfd_getfd | openat2 | futex_waitv)
        || call.process.root.is_some() && matches!(call.number, io_uring_setup | io_setup)
}

/// In a container, some calls are answered otherwise, and some more are stopped.
pub fn handler_for(call: &Call) -> Option<Handler> {
    Some(Handler::Immediate(match call.number {
        _ if call.process.root.is_none() => return handler(call.number),
        getuid | geteuid | getgid | getegid | getresuid | getresgid | getgroups => identity::get,
        setuid | setgid | setreuid | setregid | setresuid | setresgid => identity::set,
        setgroups | setfsuid | setfsgid | capset | fchown => |_| DONE,
        chown | lchown | fchownat => identity::change_owner,
        fchmod | fsetxattr | fremovexattr => identity::change_if_own,
        sync | syncfs | fsync | fdatasync => disks::sync,
        msync => disks::sync_mapping,
        sync_file_range => disks::start_writing,
        stat | lstat | fstat | newfstatat | statx => self::stat::in_container,
        statfs | fstatfs => disks::summary,
        number => return handler(number),
    }))
}

pub fn handler(number: Sysno) -> Option<Handler> {
    Some(Handler::Immediate(match number {
        read | readv | preadv2 => waiting!(io::read),
        write | writev | pwritev2 => waiting!(io::write),
        pwrite64 | pwritev | ftruncate | fallocate => |call| writes::to_host(call, call.int(0)),
        sendfile | splice | tee | copy_file_range => io::copy,

        close => descriptors::close,
        close_range => descriptors::close_range,
        dup | dup2 | dup3 => descriptors::duplicate,
        fcntl => waiting!(descriptors::control),
        flock => waiting!(descriptors::lock),
        ioctl => descriptors::control_device,
        pipe | pipe2 => descriptors::pipe,
        eventfd | eventfd2 => descriptors::event_file,

        poll | ppoll => waiting!(self::poll::poll),
        select | pselect6 => waiting!(self::poll::select),
        epoll_create | epoll_create1 => self::poll::create_epoll,
        epoll_ctl => self::poll::control_epoll,
        epoll_wait | epoll_pwait | epoll_pwait2 => waiting!(self::poll::wait_for_epoll),
        futex => waiting!(self::futex::futex),

        socket => sockets::create,
        socketpair => sockets::create_pair,
        bind => sockets::bind,
        listen => sockets::listen,
        accept | accept4 => waiting!(sockets::accept),
        connect => waiting!(sockets::connect),
        shutdown => sockets::shut_down,
        getsockname | getpeername => sockets::name,
        setsockopt => sockets::set_option,
        getsockopt => sockets::get_option,
        sendto => waiting!(sockets::send_to),
        recvfrom => waiting!(sockets::receive_from),
        sendmsg | sendmmsg => waiting!(sockets::send_messages),
        recvmsg | recvmmsg => waiting!(sockets::receive_messages),

        open | openat | creat => waiting!(paths::open),
        access | chdir | statfs | getxattr | lgetxattr | listxattr | llistxattr => |call| paths::look(call, 0),
        faccessat | faccessat2 => |call| paths::look(call, 1),
        mkdir | mknod => |call| paths::change(call, 0, Change::Created),
        mkdirat | mknodat => |call| paths::change(call, 1, Change::Created),
        symlink | symlinkat | link | linkat => paths::link,
        unlink | rmdir => |call| paths::change(call, 0, Change::Removed),
        unlinkat => |call| paths::change(call, 1, Change::Removed),
        truncate => paths::truncate,
        chmod | chown | lchown | setxattr | lsetxattr | removexattr | lremovexattr => {
            |call| paths::change(call, 0, Change::Attributes)
        }
        fchmodat | fchmodat2 | fchownat => |call| paths::change(call, 1, Change::Attributes),
        rename | renameat | renameat2 => paths::rename,
        readlink | readlinkat => paths::read_link,
        getcwd => paths::working_directory,
        getdents64 => paths::list,
        inotify_init | inotify_init1 => paths::create_watcher,
        inotify_add_watch => paths::watch,
        inotify_rm_watch => paths::unwatch,
        stat | lstat | fstat | newfstatat | statx => self::stat::stat,
        utime | utimes | futimesat | utimensat => self::stat::set_times,

        fork | vfork | clone => waiting!(spawn::clone),
        execve | execveat => spawn::execute,
        exit => spawn::exit_thread,
        exit_group => spawn::exit_process,
        wait4 | waitid => waiting!(process::wait_for_child),
        getpid => |call| returning(call.process.id),
        getppid => |call| returning(call.process.parent.get()),
        gettid => |call| returning(call.thread.id.get()),
        set_tid_address => process::set_exit_futex,
        getpgrp | getpgid | getsid => process::get_group,
        setpgid => process::set_group,
        setsid => process::new_session,
        prctl => process::control,
        prlimit64
        | sched_getparam
        | sched_setparam
        | sched_getscheduler
        | sched_setscheduler
        | sched_getattr
        | sched_setattr
        | sched_rr_get_interval => process::with_host_id,

        rt_sigaction => signals::set_action,
        rt_sigprocmask => signals::set_mask,
        rt_sigreturn => signals::leave_handler,
        rt_sigpending => signals::pending,
        rt_sigsuspend | pause => waiting!(signals::suspend),
        rt_sigtimedwait => waiting!(signals::take),
        kill | rt_sigqueueinfo => signals::send_to_process,
        tkill | tgkill | rt_tgsigqueueinfo => signals::send_to_thread,
        signalfd | signalfd4 => signals::signal_file,

        clock_gettime | clock_getres | gettimeofday | time => self::time::tell,
        nanosleep | clock_nanosleep => waiting!(self::time::sleep),
        alarm => self::time::alarm,
        setitimer | getitimer => self::time::interval_timer,
        timer_create => self::time::create_timer,
        timer_settime | timerfd_settime => self::time::set_timer,
        timer_gettime | timerfd_gettime => self::time::get_timer,
        timer_getoverrun | timer_delete => self::time::use_timer,
        timerfd_create => self::time::timer_file,

        getrandom => machine::random_bytes,
        uname => machine::name,
        sysinfo => machine::summary,
        getrusage | times => machine::usage,
        getcpu => machine::processor,
        sched_getaffinity => machine::processors,
        getpriority => |_| returning(20),
        sched_yield | sched_setaffinity | setpriority | syncfs => |_| DONE,

        shmget => segments::get,
        shmat => segments::attach,
        shmdt => segments::detach,
        shmctl => segments::control,

        mmap => memory::map,
        mremap => memory::remap,
        brk => memory::move_heap_end,
        mincore => memory::residence,
        _ => return None,
    }))
}
