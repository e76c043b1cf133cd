//! The files of `--out`. Every command's reports pass through here.

use std::{
    fs,
    io::{self, Write},
    os::unix::fs::PermissionsExt,
    path::Path,
};

use super::{Entry, html, junit, markdown};

pub struct Publication<'a> {
    /// Such as `run`.
    pub(super) command: &'static str,
    pub(super) json: String,
    pub(super) text: String,
    /// One for each scenario. They may be amended and added to, but must keep their places.
    pub entries: Vec<Entry>,
    /// What the HTML page has beneath the entry in each place.
    pub(super) details: Vec<Box<dyn Fn() -> maud::Markup + 'a>>,
}

impl Publication<'_> {
    pub fn json(&self) -> &str {
        &self.json
    }

    /// The page comes last, since it may take some runs to make.
    pub fn save(&self, folder: &Path) -> io::Result<()> {
        fs::create_dir_all(folder)?;
        let junit = junit::write(self.command, &self.entries).map_err(io::Error::other)?;
        replace(&folder.join("report.json"), &self.json)?;
        replace(&folder.join("report.txt"), &self.text)?;
        replace(&folder.join("junit.xml"), junit.trim_end())?;
        replace(&folder.join("summary.md"), &markdown::write(self.command, &self.entries))?;
        replace(&folder.join("report.html"), &html::page(self))
    }
}

/// A reader sees the old file or the new one, never half of either.
pub fn replace(path: &Path, content: &str) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    let mut file = tempfile::Builder::new().permissions(fs::Permissions::from_mode(0o666)).tempfile_in(folder)?;
    writeln!(file, "{content}")?;
    file.persist(path).map(drop).map_err(|failure| failure.error)
}
