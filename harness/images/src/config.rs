//! How an image asks to be run.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use crate::{
    accounts,
    error::{Failure, damaged},
    manifest::RunSettings,
};

/// From 1 up, as on Linux for x86-64, whatever this machine is.
const SIGNALS: [&str; 31] = [
    "HUP", "INT", "QUIT", "ILL", "TRAP", "ABRT", "BUS", "FPE", "KILL", "USR1", "SEGV", "USR2", "PIPE", "ALRM", "TERM",
    "STKFLT", "CHLD", "CONT", "STOP", "TSTP", "TTIN", "TTOU", "URG", "XCPU", "XFSZ", "VTALRM", "PROF", "WINCH", "IO",
    "PWR", "SYS",
];
const RTMIN: i32 = 34;
const RTMAX: i32 = 64;

/// How an image asks to be run.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ImageConfig {
    /// `ENTRYPOINT`.
    pub entrypoint: Vec<String>,
    /// `CMD`.
    pub cmd: Vec<String>,
    /// `ENV`.
    pub env: BTreeMap<String, String>,
    /// `USER` as a uid and a gid, with names looked up in the image's own `/etc/passwd` and `/etc/group`.
    pub user: (u32, u32),
    /// `WORKDIR`, as an absolute path in the image. It may not exist there.
    pub working_dir: Option<PathBuf>,
    /// `STOPSIGNAL`, by its number on Linux for x86-64.
    pub stop_signal: Option<i32>,
}

impl ImageConfig {
    pub(crate) fn new(settings: RunSettings, root: &Path) -> Result<Self, Failure> {
        let stated = |setting: Option<String>| setting.filter(|text| !text.is_empty());
        let signal = |name: String| signal_number(&name).ok_or_else(|| damaged(format!("{name:?} is no STOPSIGNAL")));
        let variables = settings.env.iter().flatten().filter_map(|variable| variable.split_once('='));
        Ok(Self {
            entrypoint: settings.entrypoint.unwrap_or_default(),
            cmd: settings.cmd.unwrap_or_default(),
            env: variables.map(|(name, value)| (name.to_owned(), value.to_owned())).collect(),
            user: accounts::ids_of(root, &settings.user.unwrap_or_default())?,
            working_dir: stated(settings.working_dir).map(|folder| Path::new("/").join(folder)),
            stop_signal: stated(settings.stop_signal).map(signal).transpose()?,
        })
    }
}

fn signal_number(name: &str) -> Option<i32> {
    let name = name.to_ascii_uppercase();
    let name = name.strip_prefix("SIG").unwrap_or(&name);
    let real_time = |prefix, base: i32| match name.strip_prefix(prefix)? {
        "" => Some(base),
        offset => base.checked_add(offset.parse().ok()?).filter(|number| *number >= RTMIN),
    };
    let named = (1..).zip(SIGNALS).find_map(|(number, known)| (known == name).then_some(number));
    let number = named.or(real_time("RTMIN", RTMIN)).or(real_time("RTMAX", RTMAX)).or(name.parse().ok());
    number.filter(|number| (1..=RTMAX).contains(number))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_signal_is_given_by_name_or_by_number() {
        let known = ["SIGINT", "quit", "SIGWINCH", "SYS", "9", "SIGRTMIN+3", "RTMAX-1", "RTMIN"];
        assert_eq!(known.map(signal_number), [2, 3, 28, 31, 9, 37, 63, 34].map(Some));
        assert_eq!(["0", "65", "SIGNONE", "RTMIN-1", "RTMAX+2147483647"].map(signal_number), [None; 5]);
    }
}
