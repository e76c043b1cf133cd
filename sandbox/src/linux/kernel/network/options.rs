//! A socket's options. Most are only remembered, since the simulated network has no packets to tune.

use std::{cell::RefCell, collections::BTreeMap, time::Duration};

use libc::{IPPROTO_TCP, SOL_SOCKET};

#[derive(Clone, Default)]
pub struct Options(RefCell<BTreeMap<(i32, i32), Vec<u8>>>);

impl Options {
    pub fn set(&self, level: i32, name: i32, value: Vec<u8>) {
        self.0.borrow_mut().insert((level, name), value);
    }

    /// Linux's default, if it was never set.
    pub fn get(&self, level: i32, name: i32) -> Vec<u8> {
        self.0.borrow().get(&(level, name)).cloned().unwrap_or_else(|| {
            let number: i32 = match (level, name) {
                (SOL_SOCKET, libc::SO_RCVTIMEO | libc::SO_SNDTIMEO) => return vec![0; 16],
                (SOL_SOCKET, libc::SO_LINGER) => return vec![0; 8],
                (IPPROTO_TCP, libc::TCP_INFO) => return vec![0; 256],
                (SOL_SOCKET, libc::SO_RCVBUF | libc::SO_SNDBUF) => 212_992,
                (IPPROTO_TCP, libc::TCP_MAXSEG) => 1448,
                (IPPROTO_TCP, libc::TCP_KEEPIDLE) => 7200,
                (IPPROTO_TCP, libc::TCP_KEEPINTVL) => 75,
                (IPPROTO_TCP, libc::TCP_KEEPCNT) => 9,
                (libc::IPPROTO_IP, libc::IP_OPTIONS) => return Vec::new(),
                (libc::IPPROTO_IP, libc::IP_TTL) => 64,
                _ => 0,
            };
            number.to_ne_bytes().into()
        })
    }

    fn number(&self, level: i32, name: i32) -> u64 {
        self.get(level, name).first_chunk().map_or(0, |word| u32::from_ne_bytes(*word).into())
    }

    pub fn is_on(&self, level: i32, name: i32) -> bool {
        self.number(level, name) != 0
    }

    pub fn timeout(&self, name: i32) -> Option<Duration> {
        let [seconds, micros]: [u64; 2] = bytemuck::try_pod_read_unaligned(&self.get(SOL_SOCKET, name)).ok()?;
        Some(Duration::from_secs(seconds).saturating_add(Duration::from_micros(micros))).filter(|time| !time.is_zero())
    }

    /// How long an idle connection bears a silent peer.
    pub fn keep_alive(&self) -> Option<Duration> {
        let [idle, interval, count] =
            [libc::TCP_KEEPIDLE, libc::TCP_KEEPINTVL, libc::TCP_KEEPCNT].map(|name| self.number(IPPROTO_TCP, name));
        self.is_on(SOL_SOCKET, libc::SO_KEEPALIVE).then(|| Duration::from_secs(idle + interval * count))
    }

    pub fn resets_on_close(&self) -> bool {
        self.get(SOL_SOCKET, libc::SO_LINGER) == bytemuck::bytes_of(&[1, 0])
    }
}
