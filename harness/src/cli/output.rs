//! The arguments that say where the reports go, and the last words of a command.

use std::{
    io::{self, Write},
    path::{Path, PathBuf},
};

use clap::Args;

use super::{complain, say};
use crate::{
    gate::Judgement,
    report::{Publication, USUAL_OUT, cannot_write, vet_folder},
    session::Refusal,
    status::Status,
};

#[derive(Args)]
pub struct Output {
    /// Print only a JSON report on standard output
    #[arg(long)]
    json: bool,
    /// Where to write the reports: JSON, text, JUnit XML, Markdown and HTML [default: reports/latest]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

impl Output {
    pub fn folder(&self) -> &Path {
        self.out.as_deref().unwrap_or(Path::new(USUAL_OUT))
    }

    /// The same, as if the folder had been asked for by name.
    pub fn insisting(&self) -> Self {
        Self { json: self.json, out: Some(self.folder().into()) }
    }

    /// The default folder is not vetted.
    pub fn vet(&self) -> Result<(), Refusal> {
        self.out.iter().try_for_each(|folder| vet_folder(folder))
    }

    /// Prints it, unless only JSON is wanted.
    pub fn tell(&self, text: impl FnOnce() -> String) {
        if !self.json {
            _ = print(&text());
        }
    }

    /// Nobody asked for the default folder, so a checkout that cannot be written to is no failure.
    pub fn publish(&self, mut publication: Publication<'_>, summary: &str, judgement: Option<&Judgement>) -> Status {
        judgement.inspect(|judgement| publication.heed(judgement));
        let saved = match publication.save(self.folder()).map_err(|error| cannot_write(self.folder(), &error)) {
            Err(error) if self.out.is_none() => {
                say(format!("warning: {error}"));
                Ok(())
            }
            saved => saved,
        };
        let printed = match judgement {
            _ if self.json => print(publication.json()),
            Some(judgement) => print(&format!("{summary}\n{}", judgement.text())),
            None => print(summary),
        };
        printed.and(saved).map_err(complain).map_or(Status::Broken, |()| Status::AsExpected)
    }
}

/// A closed pipe is no failure: the exit status still tells the outcome.
pub fn print(text: &str) -> Result<(), String> {
    match writeln!(io::stdout(), "{text}") {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(format!("cannot write to standard output: {error}"))
        }
        _ => Ok(()),
    }
}
