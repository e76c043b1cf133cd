//! What holds in the sandbox alone.

use std::{
    collections::BTreeSet,
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream, UdpSocket},
    os::{fd::AsRawFd, unix::process::ExitStatusExt},
    pin::Pin,
    process::{Command, ExitStatus, Stdio},
    sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst},
    task::{Context, Waker},
    time::{Duration, UNIX_EPOCH},
};

use seccompiler::{BpfProgram, SeccompAction, SeccompFilter, TargetArch};
use shakedown_sandbox::{Datagram, Dial, Event, Mount, State, check_support, handled_calls};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use crate::{
    programs,
    raw::{Named, child, create, nap, now, status_of},
    run::{DATE, Run, command},
};

pub const TESTS: &[Named] = named![
    every_handled_call_is_compared_with_linux,
    an_hour_of_sleep_is_an_hour_of_the_callers_time,
    a_seed_gives_one_output_and_another_seed_another,
    the_seed_varies_the_order_of_threads,
    it_is_as_repeatable_where_addresses_must_stay_randomised,
    where_ptrace_is_forbidden_that_is_the_reason_given,
    a_thread_that_spins_is_hung,
    a_thread_that_polls_for_ever_is_hung,
    a_thread_that_polls_lets_a_sleeper_wake,
    a_spin_that_changes_nothing_gives_way_and_repeats,
    a_spin_that_needs_preempting_goes_on_and_is_reported,
    an_unhandled_call_is_named_once,
    the_caller_decides_how_each_dial_ends,
    datagrams_for_other_machines_go_to_the_caller,
    the_hosts_ports_are_neither_reached_nor_taken,
    no_process_outside_can_be_signalled,
    mounts_and_file_times_are_virtual,
    terminate_sends_sigterm,
    the_whole_tree_dies_when_the_tracer_is_killed,
    the_tracer_keeps_its_own_clock_and_its_own_faults,
    what_a_tracer_with_coarse_clocks_starts_has_its_cycle_counter,
];

pub const PROGRAMS: &[Named] = named![
    sleeper,
    chance,
    racers,
    spinner,
    poller,
    waiter,
    spin_waiter,
    pure_spinner,
    float_counter,
    odd_caller,
    dialler,
    asker,
    port_user,
    signaller,
    mount_user,
    tracer,
    family,
    overflowing_tracer,
];

fn every_handled_call_is_compared_with_linux() {
    let mut untried: BTreeSet<_> = handled_calls().collect();
    assert!(untried.len() > 150);
    // With randomised addresses, the calls that place memory stop too.
    refusing(libc::SYS_personality, || {
        for (name, _) in programs::all() {
            let mut run = Run::of(name, 0);
            assert_eq!(run.output_at_success(), crate::run::natively(name), "{name}");
            run.sandbox.call_counts().keys().for_each(|call| _ = untried.remove(call));
        }
    });
    assert_eq!(untried, BTreeSet::new());
}

/// Does the work on a thread whose filter refuses the call, as Docker's default profile refuses `personality`.
fn refusing(call: i64, work: impl FnOnce() + Send) {
    let refusal = SeccompAction::Errno(libc::EPERM as u32);
    let filter = SeccompFilter::new([(call, Vec::new())].into(), SeccompAction::Allow, refusal, TargetArch::x86_64);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            seccompiler::apply_filter(&BpfProgram::try_from(filter.unwrap()).unwrap()).unwrap();
            work();
        });
    });
}

fn date() -> u64 {
    rustix::time::clock_gettime(rustix::time::ClockId::Realtime).tv_sec as u64
}

fn sleeper() {
    println!("{}", date() - DATE);
    nap(3_600_000);
    println!("{}", date() - DATE);
}

fn an_hour_of_sleep_is_an_hour_of_the_callers_time() {
    let mut run = Run::of("sleeper", 0);
    assert!(matches!(run.step(), State::Waiting(Some(deadline)) if deadline.as_secs() == 3600));
    run.now = Duration::from_secs(3599);
    run.step();
    assert_eq!(run.output, "0\n");
    assert_eq!(run.output_at_success(), "0\n3600\n");
}

fn chance() {
    let (mut drawn, mut read) = ([0_u8; 8], [0_u8; 8]);
    sys!(getrandom, &mut drawn, 8, 0);
    std::fs::File::open("/dev/urandom").unwrap().read_exact(&mut read).unwrap();
    // SAFETY: the kernel gives every program 16 random bytes, and every x86-64 has the instruction.
    let (given, cycles) =
        unsafe { (*(libc::getauxval(libc::AT_RANDOM) as *const [u8; 16]), core::arch::x86_64::_rdtsc()) };
    show!(drawn, read, given, cycles, std::fs::read_to_string("/proc/sys/kernel/random/uuid"));
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr();
    show!(now(), sys!(getpid), port, [8, 1 << 20].map(|size| vec![0_u8; size].leak().as_ptr()));
    for file in ["uptime", "loadavg", "meminfo", "stat", "self/status", "self/statm", "sys/kernel/hostname"] {
        show!(std::fs::read_to_string(format!("/proc/{file}")).unwrap());
    }
    racers();
}

fn a_seed_gives_one_output_and_another_seed_another() {
    let [first, again, other] = [1, 1, 2].map(|seed| Run::of("chance", seed).output_at_success());
    assert_eq!(first, again);
    for (one, another) in first.lines().zip(other.lines()).take(5) {
        assert_ne!(one, another);
    }
}

fn it_is_as_repeatable_where_addresses_must_stay_randomised() {
    refusing(libc::SYS_personality, a_seed_gives_one_output_and_another_seed_another);
}

fn where_ptrace_is_forbidden_that_is_the_reason_given() {
    check_support().unwrap();
    refusing(libc::SYS_ptrace, || {
        let reason = check_support().unwrap_err().to_string();
        assert_eq!(reason, "cannot start it under ptrace: Operation not permitted (os error 1)");
    });
}

fn racers() {
    std::thread::scope(|scope| {
        ["a", "b", "c"].into_iter().for_each(|name| _ = scope.spawn(move || println!("{name}")))
    });
}

fn the_seed_varies_the_order_of_threads() {
    let orders: BTreeSet<_> = (0..60).map(|seed| Run::of("racers", seed).output_at_success()).collect();
    assert!(orders.len() >= 5, "{orders:?}");
}

fn spinner() {
    loop {
        std::hint::spin_loop();
    }
}

fn a_thread_that_spins_is_hung() {
    assert_eq!(Run::with("spinner", 0, |config| config.patience = Duration::from_millis(300)).finish(), State::Hung);
}

fn poller() {
    loop {
        sys!(sched_yield);
    }
}

fn a_thread_that_polls_for_ever_is_hung() {
    let mut run = Run::of("poller", 0);
    assert_eq!(run.finish(), State::Hung);
    assert!(run.events.is_empty());
}

fn wait_for_a_sleeper(meanwhile: fn()) {
    static HAS_WOKEN: AtomicBool = AtomicBool::new(false);
    std::thread::spawn(|| {
        nap(5);
        HAS_WOKEN.store(true, SeqCst);
    });
    while !HAS_WOKEN.load(SeqCst) {
        meanwhile();
    }
    println!("woken");
}

fn waiter() {
    wait_for_a_sleeper(|| _ = sys!(getpid));
}

fn a_thread_that_polls_lets_a_sleeper_wake() {
    assert_eq!(Run::of("waiter", 0).output_at_success(), "woken\n");
}

/// It counts in memory, so its registers come round but it does not.
fn spin_waiter() {
    static COUNT: AtomicU64 = AtomicU64::new(0);
    // SAFETY: it adds to a word that nothing else uses, and then sets the flags to the same as ever.
    wait_for_a_sleeper(|| unsafe { std::arch::asm!("inc qword ptr [{0}]", "cmp {0}, {0}", in(reg) COUNT.as_ptr()) });
}

fn float_counter() {
    // SAFETY: it changes only a register that any function may.
    wait_for_a_sleeper(|| unsafe {
        std::arch::asm!("pcmpeqd xmm6, xmm6", "paddq xmm7, xmm6", out("xmm6") _, out("xmm7") _)
    });
}

fn a_spin_that_needs_preempting_goes_on_and_is_reported() {
    for name in ["spin_waiter", "float_counter"] {
        let mut run = Run::with(name, 0, |config| config.patience = Duration::from_secs(2));
        assert_eq!(run.finish(), State::Ended(ExitStatus::default()));
        assert!(matches!(run.events[..], [Event::Preempted, ..]));
    }
}

/// Prints where in its loop the spinning thread was stopped.
fn pure_spinner() {
    static PLACE: AtomicU64 = AtomicU64::new(0);
    static IS_DONE: AtomicU64 = AtomicU64::new(0);
    std::thread::spawn(|| {
        nap(1);
        println!("{}", PLACE.load(SeqCst));
        IS_DONE.store(1, SeqCst);
    });
    while IS_DONE.load(SeqCst) == 0 {
        (1..10).for_each(|place| PLACE.store(place, SeqCst));
    }
}

fn a_spin_that_changes_nothing_gives_way_and_repeats() {
    let [first, second] = [(); 2].map(|()| Run::of("pure_spinner", 0).output_at_success());
    assert_eq!(first, second);
}

fn odd_caller() {
    println!("{:?}", [sys!(io_uring_setup, 1, 0), sys!(io_uring_setup, 1, 0), sys!(futex, &0, libc::FUTEX_LOCK_PI)]);
}

fn an_unhandled_call_is_named_once() {
    let mut run = Run::of("odd_caller", 0);
    run.finish();
    assert_eq!(run.output, "[-38, -38, -38]\n");
    assert_eq!(
        format!("{:?}", run.events),
        r#"[Unhandled("io_uring_setup"), Unhandled("futex with priority inheritance")]"#
    );
}

fn dialler() {
    for _ in 0..5 {
        let answer = TcpStream::connect("10.0.0.9:80").and_then(|mut stream| {
            sys!(setsockopt, stream.as_raw_fd(), libc::SOL_SOCKET, libc::SO_KEEPALIVE, &1, 4);
            stream.write_all(b"ping")?;
            std::io::read_to_string(stream)
        });
        println!("{:?} at {}", answer.map_err(|error| error.kind()), date() - DATE);
    }
}

fn next_dial(run: &mut Run) -> Dial {
    run.step();
    let Some(Event::Dial(dial)) = run.events.pop() else { panic!("no dial after:\n{}", run.output) };
    assert_eq!(dial.to.to_string(), "10.0.0.9:80");
    dial
}

fn the_caller_decides_how_each_dial_ends() {
    let (mut run, mut context) = (Run::of("dialler", 0), Context::from_waker(Waker::noop()));
    let dial = next_dial(&mut run);
    assert!(run.sandbox.poll_input(&mut context).is_pending());
    let mut stream = dial.accept();
    assert!(run.sandbox.poll_input(&mut context).is_ready());
    assert_eq!(run.step(), State::Waiting(None));
    let mut request = [0; 4];
    assert!(Pin::new(&mut stream).poll_read(&mut context, &mut ReadBuf::new(&mut request)).is_ready());
    assert!(Pin::new(&mut stream).poll_write(&mut context, &request.to_ascii_uppercase()).is_ready());
    assert_eq!(stream.keep_alive(), Some(Duration::from_secs(7200 + 9 * 75)));
    drop(stream);

    next_dial(&mut run).refuse();
    for end in [shakedown_sandbox::Stream::reset, shakedown_sandbox::Stream::time_out] {
        let stream = next_dial(&mut run).accept();
        run.step();
        end(stream);
    }
    let unanswered = next_dial(&mut run);
    assert!(!unanswered.is_abandoned());
    let expected = "Ok(\"PING\") at 0\nErr(ConnectionRefused) at 0\nErr(ConnectionReset) at 0\nErr(TimedOut) at 0\n";
    assert_eq!(run.output_at_success(), format!("{expected}Err(TimedOut) at 127\n"));
    assert!(unanswered.is_abandoned());
}

fn asker() {
    let (socket, mut answer) = (UdpSocket::bind("0.0.0.0:0").unwrap(), [0; 3]);
    socket.send_to(b"who", "10.0.0.9:53").unwrap();
    println!("{:?} {answer:?}", socket.recv_from(&mut answer).unwrap());
}

fn datagrams_for_other_machines_go_to_the_caller() {
    let mut run = Run::of("asker", 0);
    run.step();
    let Some(Event::Datagram(Datagram { from, to, payload })) = run.events.pop() else { panic!("{}", run.output) };
    assert_eq!((from.ip().to_string(), &payload[..]), ("10.0.0.2".into(), &b"who"[..]));
    run.sandbox.deliver(Datagram { from: to, to: from, payload: vec![1, 2] });
    assert_eq!(run.output_at_success(), "(2, 10.0.0.9:53) [1, 2, 0]\n");
}

fn port_user() {
    let address = std::env::var("ADDRESS").unwrap();
    let (dialled, listener) = (TcpStream::connect(&address).unwrap_err().kind(), TcpListener::bind(&address));
    nap(1000);
    println!("{dialled:?} {}", listener.is_ok());
}

fn the_hosts_ports_are_neither_reached_nor_taken() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let mut copies =
        [0, 1].map(|seed| Run::with("port_user", seed, |config| _ = config.command.env("ADDRESS", &address)));
    copies.iter_mut().for_each(|copy| _ = copy.step());
    copies.iter_mut().for_each(|copy| assert_eq!(copy.output_at_success(), "ConnectionRefused true\n"));
}

fn signaller() {
    println!("{}", sys!(kill, std::env::var("TARGET").unwrap().parse::<i32>().unwrap(), 0));
}

fn no_process_outside_can_be_signalled() {
    let mut outside = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
    let mut run = Run::with("signaller", 0, |config| _ = config.command.env("TARGET", outside.id().to_string()));
    assert_eq!(run.output_at_success(), format!("{}\n", -libc::ESRCH));
    outside.wait().unwrap();
}

fn mount_user() {
    let age = |path| {
        std::fs::metadata(path).unwrap().modified().unwrap().duration_since(UNIX_EPOCH).unwrap().as_secs() - DATE
    };
    std::env::set_current_dir("/mounted").unwrap();
    nap(5000);
    let file = create(c"/mounted/new");
    let created = age("new");
    nap(2000);
    sys!(write, file, "x", 1);
    std::os::unix::fs::symlink("/mounted/given", "link").unwrap();
    let (folder, target) = (std::env::current_dir().unwrap(), std::fs::read_link("link").unwrap());
    println!("{folder:?} {target:?} {:?}", std::fs::read_to_string("link").unwrap());
    println!("{:?}", [age("given"), created, age("new"), age(".")]);
}

fn mounts_and_file_times_are_virtual() {
    let mut run = Run::with("mount_user", 0, |config| {
        std::fs::write(config.scratch.join("given"), "text").unwrap();
        config.mounts.push(Mount { path: "/mounted".into(), source: config.scratch.clone() });
    });
    assert_eq!(run.output_at_success(), "\"/mounted\" \"/mounted/given\" \"text\"\n[0, 5, 7, 7]\n");
}

fn terminate_sends_sigterm() {
    let mut run = Run::of("sleeper", 0);
    run.step();
    run.sandbox.terminate();
    assert_eq!(run.step(), State::Ended(ExitStatus::from_raw(libc::SIGTERM)));
}

/// Its child leaves the session, as a daemon does. Both hold a lock on the host for as long as they live.
fn family() {
    let lock = std::fs::File::create(std::env::var("LOCK").unwrap()).unwrap();
    lock.lock().unwrap();
    status_of(child(|| sys!(setsid) + sys!(pause)), 0);
}

fn tracer() {
    let mut run = Run::with("family", 0, |config| config.scratch = ".".into());
    println!("{:?}", run.step());
    sys!(pause);
}

fn the_whole_tree_dies_when_the_tracer_is_killed() {
    let folder = tempfile::tempdir().unwrap();
    let (path, mut command) = (folder.path().join("lock"), command("tracer", folder.path()));
    let mut tracer = command.env("LOCK", &path).env("TMPDIR", folder.path()).stdout(Stdio::piped()).spawn().unwrap();
    let said = BufReader::new(tracer.stdout.take().unwrap()).lines().next();
    let lock = std::fs::File::open(path).unwrap();
    let was_held = lock.try_lock().is_err();
    tracer.kill().unwrap();
    tracer.wait().unwrap();
    assert_eq!((said.unwrap().unwrap().as_str(), was_held), ("Waiting(None)", true));
    assert!((0..3000).any(|_| lock.try_lock().inspect_err(|_| nap(10)).is_ok()));
}

#[allow(clippy::disallowed_methods, unconditional_recursion, reason = "the real clock and a real fault are the point")]
fn overflowing_tracer() {
    fn descend() -> u8 {
        std::hint::black_box([0; 4096])[0] + std::hint::black_box(descend())
    }
    let began = std::time::Instant::now();
    let mut run = Run::of("sleeper", 0);
    run.step();
    let vendor = || std::arch::x86_64::__cpuid(0).ebx;
    assert_eq!(std::thread::spawn(vendor).join().unwrap(), vendor());
    run.output_at_success();
    drop(run);
    println!("{}", began.elapsed() < Duration::from_secs(3600));
    descend();
}

fn the_tracer_keeps_its_own_clock_and_its_own_faults() {
    let folder = tempfile::tempdir().unwrap();
    let output = command("overflowing_tracer", folder.path()).output().unwrap();
    assert_eq!((&output.stdout[..], output.status.signal()), (&b"true\n"[..], Some(libc::SIGABRT)));
    assert!(String::from_utf8_lossy(&output.stderr).contains("has overflowed its stack"));
}

fn what_a_tracer_with_coarse_clocks_starts_has_its_cycle_counter() {
    let tracer = || {
        shakedown_sandbox::interpose::use_coarse_clocks();
        let mut run = Run::of("sleeper", 0);
        run.step();
        // SAFETY: every x86-64 processor has it.
        std::thread::spawn(|| unsafe { std::arch::x86_64::_rdtsc() }).join().unwrap();
        run.output_at_success();
        // The loader reads the counter.
        assert!(Command::new("/bin/sh").args(["-c", "true"]).status().unwrap().success());
    };
    std::thread::spawn(tracer).join().unwrap();
}
