//! The files under `/proc` and `/sys` that would tell the host's time, load, size or ids.

use std::ops::Range;

use rand::RngExt;
use rustix::io::Errno;

use super::call::{Call, as_errno};
use crate::linux::{
    host::{Clock, ClockKind, Mapping},
    kernel::{MEMORY, Thread},
    x86_64::STEADY_COUNTER_FLAGS,
};

/// What each process is said to use, in pages.
const RESIDENT: u64 = 16_384;
/// A container has only its root.
const MOUNTS: &str = "/dev/root / ext4 rw 0 0\n";

fn real(path: impl AsRef<std::path::Path>) -> Result<String, Errno> {
    std::fs::read(path).map(|bytes| String::from_utf8_lossy(&bytes).into_owned()).map_err(as_errno)
}

fn uuid(bits: u128) -> String {
    let hex = format!("{bits:032x}");
    format!("{}-{}-4{}-8{}-{}\n", &hex[..8], &hex[8..12], &hex[13..16], &hex[17..20], &hex[20..])
}

/// `None` if the host's file will do.
pub fn machine_file(call: &Call, path: &[&str]) -> Result<Option<String>, Errno> {
    let (kernel, kibibytes) = (call.kernel, MEMORY >> 10);
    let (uptime, free) = (kernel.clock.now(), kibibytes / 2);
    Ok(Some(match path {
        ["sys", "fs", "cgroup", ..] | ["sys", "class", "net", ..] | ["proc", "cgroups" | "net", ..] => {
            return Err(Errno::NOENT);
        }
        ["sys", "devices", "system", "cpu", "online" | "possible" | "present"] => "0\n".into(),
        ["proc", "cpuinfo"] => {
            let is_steady = |line: &&str| !line.starts_with("cpu MHz") && !line.starts_with("bogomips");
            let all = real("/proc/cpuinfo")?;
            let all = STEADY_COUNTER_FLAGS.iter().fold(all, |all, flag| all.replace(flag, ""));
            all.lines().take_while(|line| !line.is_empty()).filter(is_steady).flat_map(|line| [line, "\n"]).collect()
        }
        ["proc", "meminfo"] => format!(
            "MemTotal: {kibibytes} kB\nMemFree: {free} kB\nMemAvailable: {free} kB\nBuffers: 0 kB\nCached: 0 kB\n\
             SwapTotal: 0 kB\nSwapFree: 0 kB\nHugepagesize: 2048 kB\n"
        ),
        ["proc", "stat"] => {
            let (idle, boot) = (uptime.as_millis() / 10, kernel.clock.peek(ClockKind::Wall).saturating_sub(uptime));
            format!("cpu  0 0 0 {idle} 0 0 0 0 0 0\ncpu0 0 0 0 {idle} 0 0 0 0 0 0\nbtime {}\n", boot.as_secs())
        }
        ["proc", "mounts"] if call.process.root.is_some() => MOUNTS.into(),
        ["proc", "uptime"] => format!("{0:.2} {0:.2}\n", uptime.as_secs_f64()),
        ["proc", "loadavg"] => "0.00 0.00 0.00 1/1 1\n".into(),
        ["proc", "sys", "kernel", "hostname"] => format!("{}\n", kernel.host_name),
        ["proc", "sys", "kernel", "random", "uuid"] => uuid(kernel.random.borrow_mut().random()),
        ["proc", "sys", "kernel", "random", "boot_id"] => uuid(0),
        _ => return Ok(None),
    }))
}

fn description(thread: &Thread) -> Result<(String, String), Errno> {
    if let Some(known) = thread.description.borrow().clone() {
        return Ok(known);
    }
    let stat = real(format!("/proc/{}/stat", thread.tracee.id()))?;
    let (name, rest) = stat.split_once(" (").and_then(|(_, rest)| rest.rsplit_once(") ")).ok_or(Errno::IO)?;
    // Its limit on memory, and the addresses of its code and stack.
    let layout = rest.split(' ').skip(22).take(4).collect::<Vec<_>>().join(" ");
    if thread.process.root.is_some() && !thread.process.may_be_renamed.get() {
        thread.description.replace(Some((name.into(), layout.clone())));
    }
    Ok((name.into(), layout))
}

/// For a path under the thread's own folder.
pub fn process_file(call: &Call, thread: &Thread, path: &[&str]) -> Result<Option<Vec<u8>>, Errno> {
    let (process, host_path) = (&thread.process, |name| format!("/proc/{}/{name}", thread.tracee.id()));
    let (id, parent, threads) = (process.id, process.parent.get(), || call.kernel.threads_of(process).len());
    let text = match path {
        ["auxv"] => return Ok(Some(process.memory.borrow().auxiliary_vector.clone())),
        ["net", ..] => return Err(Errno::NOENT),
        ["cgroup"] => "0::/\n".into(),
        ["mounts"] if process.root.is_some() => MOUNTS.into(),
        ["mountinfo"] if process.root.is_some() => "1 1 0:1 / / rw - ext4 /dev/root rw\n".into(),
        ["maps"] if let Some(root) = &process.root => {
            let line = |mapping: Mapping| {
                let name = match root.to_guest(mapping.name.as_ref()) {
                    _ if mapping.name.starts_with('[') => mapping.name.into(),
                    _ if root.is_copy(mapping.name.as_ref()) => process.executable.borrow().clone(),
                    guest => guest.unwrap_or_default(),
                };
                let Mapping { addresses: Range { start, end }, access, offset, .. } = mapping;
                format!("{start:08x}-{end:08x} {access} {offset:08x} 00:00 0 {}\n", name.display())
            };
            thread.tracee.mappings().into_iter().map(line).collect()
        }
        ["statm"] => format!("{RESIDENT} {RESIDENT} 0 0 0 0 0\n"),
        ["stat"] => {
            let (name, layout) = description(thread)?;
            let (group, session, start) = (process.group.get(), process.session.get(), Clock::START.as_millis() / 10);
            let (threads, size, zeros) = (threads(), RESIDENT << 12, " 0".repeat(24));
            format!(
                "{id} ({name}) R {parent} {group} {session} 0 -1 0 0 0 0 0 0 0 0 0 20 0 {threads} 0 {start} {size} {RESIDENT} {layout}{zeros}\n"
            )
        }
        ["status"] => {
            let keys = ["Name", "Umask", "Uid", "Gid", "Groups", "Cap"];
            let keys = if process.root.is_some() { &keys[..2] } else { &keys };
            let is_steady = |line: &&str| keys.iter().any(|key| line.starts_with(key));
            let mut steady: String = real(host_path("status"))?.split_inclusive('\n').filter(is_steady).collect();
            if process.root.is_some() {
                for (key, ids) in [("Uid", process.user.get().users), ("Gid", process.user.get().groups)] {
                    steady += &format!("{key}:\t{}\t{}\t{}\t{1}\n", ids[0], ids[1], ids[2]);
                }
                steady += "Groups:\t\nCapEff:\t0000000000000000\n";
            }
            let (threads, size, own) = (threads(), RESIDENT << 2, thread.id.get());
            format!(
                "{steady}State:\tR (running)\nTgid:\t{id}\nPid:\t{own}\nPPid:\t{parent}\nTracerPid:\t0\nVmSize:\t{size} kB\n\
                 VmHWM:\t{size} kB\nVmRSS:\t{size} kB\nThreads:\t{threads}\nCpus_allowed_list:\t0\n"
            )
        }
        _ => return Ok(None),
    };
    Ok(Some(text.into()))
}
