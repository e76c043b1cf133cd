//! The users and groups of an image, from its own files.

use std::{
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use crate::{error::ContentError, limits::MAX_DOCUMENT, rooted};

const USERS: &str = "/etc/passwd";
const GROUPS: &str = "/etc/group";

struct Account {
    name: String,
    uid: u32,
    gid: u32,
    home: PathBuf,
}

/// The primary group and the home folder that the `/etc/passwd` under `root` gives a user.
///
/// Symlinks are followed as if `root` were `/`, so no file outside it is read.
pub fn account_of(root: &Path, uid: u32) -> Option<(u32, PathBuf)> {
    accounts(root).into_iter().find(|account| account.uid == uid).map(|account| (account.gid, account.home))
}

/// The uid and gid for `user[:group]`. A number needs no entry, and then its group is 0.
pub(crate) fn ids_of(root: &Path, user_and_group: &str) -> Result<(u32, u32), ContentError> {
    let missing = |name: &str, file| ContentError::NoAccount { name: name.to_owned(), file };
    let (user, group) = user_and_group.split_once(':').unwrap_or((user_and_group, ""));
    let (uid, primary) = match if user.is_empty() { Ok(0) } else { user.parse() } {
        Ok(uid) => (uid, account_of(root, uid).map_or(0, |(gid, _)| gid)),
        Err(_) => match accounts(root).into_iter().find(|account| account.name == user) {
            Some(account) => (account.uid, account.gid),
            None => return Err(missing(user, USERS)),
        },
    };
    if group.is_empty() {
        return Ok((uid, primary));
    }
    let gid = group.parse().ok().or_else(|| gid_of(root, group));
    Ok((uid, gid.ok_or_else(|| missing(group, GROUPS))?))
}

fn accounts(root: &Path) -> Vec<Account> {
    let parse = |line: &str| {
        let mut fields = line.trim().split(':');
        let name = fields.next().filter(|name| !name.starts_with('#'))?.to_owned();
        let (uid, gid) = (fields.nth(1)?.parse().ok()?, fields.next()?.parse().ok()?);
        let home = fields.nth(1).filter(|home| !home.is_empty()).unwrap_or("/").into();
        Some(Account { name, uid, gid, home })
    };
    read(root, USERS).unwrap_or_default().lines().filter_map(parse).collect()
}

fn gid_of(root: &Path, group: &str) -> Option<u32> {
    read(root, GROUPS)?.lines().find_map(|line| {
        let mut fields = line.trim().split(':');
        fields.next().filter(|name| *name == group)?;
        fields.nth(1)?.parse().ok()
    })
}

fn read(root: &Path, file: &str) -> Option<String> {
    // To open a fifo would block.
    let path = rooted::resolve(root, Path::new(file)).ok().filter(|path| path.is_file())?;
    let mut bytes = Vec::new();
    File::open(path).ok()?.take(MAX_DOCUMENT).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}
