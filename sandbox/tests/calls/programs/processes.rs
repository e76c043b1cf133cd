use std::{os::unix::process::CommandExt, process::Command};

use libc::*;

use crate::raw::{Named, bit, block, child, get, handle, nap, pipe, put, set_handler, status_of};

pub const ALL: &[Named] = named![
    children,
    stopping_a_child,
    groups_and_sessions,
    orphans,
    executing,
    executing_from_a_thread,
    a_held_parent,
    a_shell,
    settings,
];

fn children() {
    let (own, [reader, writer], mut info) = (sys!(getpid), pipe(0), [0; 32]);
    let first = child(|| get(reader).map_or(0, |_| 3 + sys!(getppid) - own));
    show!(sys!(wait4, -1, 0, WNOHANG), put(writer, "go"));
    show!(
        sys!(waitid, P_PID, first, &mut info, WEXITED | WNOWAIT),
        [info[0], info[2], info[4] - first as i32, info[6]]
    );
    show!(status_of(first, 0), sys!(wait4, -1, 0, 0), sys!(kill, first, 0));
    for signal in [SIGTERM, SIGKILL] {
        let victim = child(|| sys!(pause));
        show!(sys!(kill, victim, signal), status_of(victim, 0));
    }
    set_handler(SIGCHLD, SIG_IGN, 0);
    child(|| 0);
    show!(sys!(wait4, -1, 0, 0));
}

fn stopping_a_child() {
    // A shell has its background jobs ignore it.
    set_handler(SIGINT, SIG_DFL, 0);
    let (sleeper, mut info) = (child(|| sys!(pause)), [0; 32]);
    block(SIGCHLD);
    show!(sys!(kill, sleeper, SIGSTOP), status_of(sleeper, WUNTRACED));
    show!(sys!(rt_sigtimedwait, &bit(SIGCHLD), &mut info, 0, 8), info[2], info[6]);
    show!(
        sys!(kill, sleeper, SIGCONT),
        status_of(sleeper, WCONTINUED),
        sys!(kill, sleeper, SIGINT),
        status_of(sleeper, 0)
    );
}

fn groups_and_sessions() {
    let leader = child(|| {
        let own = sys!(getpid);
        show!(sys!(setsid) == own, sys!(setsid), sys!(getsid, 0) == own, sys!(getpgrp) == own, sys!(setpgid, 0, 0));
        let members = [(); 2].map(|()| child(|| sys!(pause)));
        show!(members.map(|member| sys!(setpgid, member, members[0])), sys!(getpgid, members[1]) == members[0]);
        show!(sys!(wait4, 0, 0, 0), sys!(kill, -members[0], SIGHUP), members.map(|member| status_of(member, 0)));
        0
    });
    show!(status_of(leader, 0));
}

fn orphans() {
    let ([reader, writer], mut setting, mut status) = (pipe(0), 0, 0);
    show!(sys!(prctl, PR_SET_CHILD_SUBREAPER, 1), sys!(prctl, PR_GET_CHILD_SUBREAPER, &mut setting), setting);
    let parent = child(|| {
        child(|| sys!(prctl, PR_SET_PDEATHSIG, SIGUSR1) + put(writer, "set") + sys!(pause));
        get(reader).map_or(1, |_| 0)
    });
    show!(status_of(parent, 0), sys!(wait4, -1, &mut status, 0) > 0, status);
}

fn executing() {
    let ([_, kept], [reader, closed]) = (pipe(0), pipe(O_CLOEXEC));
    let script =
        std::ffi::CString::new(format!("echo kept >&{kept} && echo wrote; kill -USR2 $$; kill -USR1 $$")).unwrap();
    let arguments = [c"sh".as_ptr(), c"-c".as_ptr(), script.as_ptr(), std::ptr::null()];
    show!(sys!(execve, c"/no/such/file", &arguments, 0), Command::new("/no/such/file").status());
    handle(SIGUSR1, 0);
    set_handler(SIGUSR2, SIG_IGN, 0);
    let shell = child(|| sys!(execveat, AT_FDCWD, c"/bin/sh", &arguments, 0, 0));
    show!(status_of(shell, 0), sys!(close, closed), get(reader));
}

fn executing_from_a_thread() {
    std::thread::spawn(|| sys!(pause));
    let script = format!("test $$ = {} && echo the same process", sys!(getpid));
    std::thread::spawn(move || Command::new("sh").args(["-c", &script]).exec()).join().unwrap();
}

fn a_held_parent() {
    let id: i64;
    // SAFETY: the child touches no memory: it sleeps, writes and exits, with registers alone.
    unsafe {
        std::arch::asm!(
            "syscall", "test rax, rax", "jnz 2f",
            "mov eax, {sleep}", "xor esi, esi", "syscall",
            "mov eax, {write}", "mov edi, 1", "mov rsi, r8", "mov edx, 6", "syscall",
            "mov eax, {exit}", "mov edi, 5", "syscall", "2:",
            sleep = const SYS_nanosleep, write = const SYS_write, exit = const SYS_exit,
            inout("rax") SYS_vfork => id, in("rdi") &[0, 10_000_000_i64], in("r8") b"child\n", out("rcx") _, out("r11") _,
        );
    }
    println!("parent");
    show!(status_of(id, 0));
}

fn a_shell() {
    let script = "for word in c a b; do echo $word; done | sort | tr a-z A-Z; (sleep 0.01; exit 4) & wait $!; echo $?
        trap 'echo trapped' USR1; kill -USR1 $$; timeout 0.02 sleep 60; echo $?; yes | head -n 2; echo $(cat <<END\nhere\nEND\n)";
    for shell in ["sh", "bash"] {
        show!(Command::new(shell).args(["-c", script]).output());
    }
}

fn settings() {
    let (own, mut words) = (sys!(gettid), [0_u64; 128]);
    show!(sys!(set_tid_address, 0) == own, sys!(prctl, PR_SET_NAME, c"renamed"), std::fs::read("/proc/self/comm"));
    show!(sys!(prlimit64, own, RLIMIT_STACK, 0, &mut words), words[0], sys!(sched_getscheduler, own));
    show!(
        sys!(sched_getparam, own, &mut words),
        sys!(sched_setparam, own, &0),
        sys!(sched_setscheduler, own, SCHED_BATCH, &0)
    );
    show!(sys!(sched_getattr, own, &mut words, 48, 0), sys!(sched_setattr, own, &words, 0));
    show!(sys!(sched_rr_get_interval, own, &mut words), sys!(sched_getscheduler, i32::MAX), sys!(sched_yield));
    show!(sys!(sched_getaffinity, 0, 1024, &mut words) > 0, sys!(sched_setaffinity, 0, 1024, &words));
    show!(sys!(getpriority, PRIO_PROCESS, 0) > 0, sys!(setpriority, PRIO_PROCESS, 0, 19));
    nap(1);
}
