//! Writing scenarios: the commands that help, and what a mistake is answered with.

mod commands;
mod files;
mod manifests;

use super::*;

impl Folder {
    fn ask(&self, verb: &str, args: &[&str]) -> Outcome {
        self.shakedown(verb, args).output().unwrap().into()
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }
}
