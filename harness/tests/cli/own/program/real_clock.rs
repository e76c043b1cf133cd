//! Outside the sandbox. These runs take real seconds.

use std::{
    fs::{self, File},
    process::Stdio,
    time::Duration,
};

use super::{stand_in::with_stand_in, with_script};

/// Waits for something that a process which is no child of ours does.
#[track_caller]
fn eventually(holds: impl Fn() -> bool) {
    #[allow(clippy::disallowed_methods, reason = "it waits for real processes")]
    let pause = || std::thread::sleep(Duration::from_millis(20));
    assert!((0..3000).any(|_| holds() || (pause(), false).1));
}

#[test]
fn it_gets_a_kubeconfig_and_is_stopped_killed_and_started_again_with_all_its_children() {
    let script = "grep -c shakedown-simulator $KUBECONFIG >/dev/null && echo start >>log
        trap 'echo term >>log; exit' TERM
        sleep 100 & echo $! >>children
        wait";
    let steps = "steps: [{at: 2s, crashOperator: {for: 1s}}, {at: 5s, restartOperator: {for: 1s}}]\nduration: 8s";
    let folder = with_script(script, "clock: real", steps);
    let run = folder.report(3);
    assert_eq!((&run["deterministic"], &run["faultsInjected"]), (&false.into(), &2.into()));
    assert_eq!(run["doubts"][0], "the operator never called the API server through Shakedown");
    assert_eq!(fs::read_to_string(folder.path("log")).unwrap(), "start\nstart\nterm\nstart\n");
    for child in fs::read_to_string(folder.path("children")).unwrap().lines() {
        eventually(|| !fs::read_to_string(format!("/proc/{child}/stat")).unwrap_or_default().contains("(sleep) S"));
    }
}

#[test]
fn one_that_exits_fails_with_its_last_words() {
    let outcome = with_script("echo no such table >&2; exit 7", "clock: real", "duration: 2s").run(&[]).exits(1);
    assert!(outcome.stdout.contains("the operator ended with exit status: 7: no such table"), "{}", outcome.stdout);
    assert!(outcome.stdout.contains("sim, not deterministic") && !outcome.stdout.contains("replay"));
    assert!(outcome.stdout.contains("the operator runs on the real clock, as operator.clock asks"));
}

#[test]
fn what_needs_a_replay_refuses_it() {
    let folder = with_script("", "clock: real", "");
    for (verb, args) in [("determinism", &[][..]), ("serve", &["scenarios", "--kubeconfig", "config", "--at", "1s"])] {
        assert!(folder.invoke(verb, args).exits(2).stderr.contains("no run of it can be replayed"));
    }
}

#[test]
fn the_clusters_date_is_todays_its_addresses_lead_nowhere_and_copies_take_turns() {
    let service = "{apiVersion: v1, kind: Service, metadata: {name: db}, spec: {ports: [{port: 80}]}}";
    let pod = "{apiVersion: v1, kind: Pod, metadata: {name: db}, spec: {containers: [{name: db, image: db}]}}";
    let keys = format!(
        "duration: 1s\nsteps: [{{at: 0s, apply: [{service}, {pod}]}}]\nassert:
        - {{object: Service/db, field: spec.clusterIP, is: 239.96.0.11}}
        - {{object: Pod/db, field: status.podIP, is: 239.244.0.2}}"
    );
    let folder = with_stand_in("clock: real", &keys);
    folder.report(0);
    assert!(folder.log().iter().any(|line| line.ends_with("the map is 0 minutes old")), "{:?}", folder.log());
    // Each copy listens on the same port.
    let search = folder.invoke("explore", &["--seeds", "2", "--jobs", "2"]).exits(0);
    assert!(search.stderr.contains("the operator runs on the real clock"));
}

#[test]
fn on_either_clock_it_goes_with_its_children_and_its_files_when_shakedown_is_killed() {
    for clock in ["real", "virtual"] {
        // The child holds the lock. The loop keeps a virtual run from ending.
        let script = "exec 9>lock; flock 9; sleep 1d & echo >started; while :; do sleep 0.01; done";
        let folder = with_script(script, &format!("clock: {clock}"), "duration: 10h");
        folder.write("tmp/mine", "");
        let mut command = folder.command(&[]);
        let mut run =
            command.env("TMPDIR", folder.path("tmp")).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        eventually(|| folder.path("started").exists());
        let (lock, files) =
            (File::open(folder.path("lock")).unwrap(), || fs::read_dir(folder.path("tmp")).unwrap().count());
        let before = (lock.try_lock().is_ok(), files());
        run.kill().and_then(|()| run.wait()).unwrap();
        assert_eq!(before, (false, 2));
        eventually(|| lock.try_lock().is_ok() && files() == 1);
    }
}

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
#[test]
fn where_ptrace_is_forbidden_the_run_says_so_in_one_line_and_goes_on() {
    use seccompiler::{BpfProgram, SeccompAction, SeccompFilter, TargetArch};

    let (rules, refusal) = ([(libc::SYS_ptrace, Vec::new())].into(), SeccompAction::Errno(libc::EPERM as u32));
    let filter = SeccompFilter::new(rules, SeccompAction::Allow, refusal, TargetArch::x86_64).unwrap();
    let forbidden = std::thread::spawn(|| {
        seccompiler::apply_filter(&BpfProgram::try_from(filter).unwrap()).unwrap();
        let run = with_script("sleep 100", "", "duration: 1s").run(&[]).exits(3);
        (run.stdout, with_script("", "", "chaos: {faults: [failApi]}").run(&[]).exits(2).stderr)
    });
    let (told, refused) = forbidden.join().unwrap();
    let why = "real clock, since there is no virtual time here (cannot start it under ptrace: Operation not permitted";
    assert_eq!(told.lines().filter(|line| line.contains(why)).count(), 1, "{told}");
    assert!(refused.contains(why) && refused.contains("draws no failApi"), "{refused}");
}
