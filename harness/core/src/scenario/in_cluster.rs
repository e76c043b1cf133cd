//! On which back end an operator that runs in pods can run, and as what.

use std::{fs::File, io::Read, path::Path};

use super::{Program, Scenario};
use crate::backend::Image;

fn is_compiled(path: &Path) -> bool {
    let mut magic = [0; 4];
    File::open(path).and_then(|mut file| file.read_exact(&mut magic)).is_ok() && magic == *b"\x7fELF"
}

impl Program {
    /// Why it would not run alone in an image. One that is on the `PATH` is most likely an interpreter.
    fn why_not_packed(&self) -> Option<String> {
        if !self.name().contains('/') || !self.find().is_ok_and(|path| is_compiled(&path)) {
            return Some(format!("{} is no compiled program that is named by its path", self.name()));
        }
        let mut values = self.command.iter().skip(1).filter_map(|word| word.rsplit('=').next());
        values.find(|value| Path::new(value).is_file()).map(|file| format!("{} is given the file {file}", self.name()))
    }
}

impl Scenario {
    pub fn lists_image(&self, name: &str) -> bool {
        self.images.iter().any(|image| image.in_full() == Image::own(name.into()).in_full())
    }

    /// Those that need an image made for them on kind: the operator's, unless its own is listed, and the upgrades.
    pub fn programs_in_pods(&self) -> Vec<Program> {
        let deployments = self.operator_deployments();
        let Some((program, deployment)) = self.program().zip(deployments.first()) else { return Vec::new() };
        let upgrades = self.steps.iter().filter_map(|step| step.action.fault().command());
        let upgrades = upgrades.map(|command| Program { command: command.into(), ..program.clone() });
        upgrades.chain((!self.lists_image(deployment.image.as_str())).then(|| program.clone())).collect()
    }

    pub fn why_not_on_kind(&self) -> Option<String> {
        let unpacked = || {
            let why = self.programs_in_pods().iter().find_map(Program::why_not_packed)?;
            let deployment = self.operator_deployments().into_iter().next()?;
            Some(format!(
                "on kind, the Deployment {} needs an image, and none can be made: {why}. List {} under `images` to run that",
                deployment.name, deployment.image
            ))
        };
        self.simulator_only().map(|part| format!("the {part} runs only in the simulator")).or_else(unpacked)
    }

    pub fn why_not_in_simulator(&self) -> Option<String> {
        let with_clients = self.systems.iter().find(|(_, spec)| spec.real_replication().is_some());
        if let Some((system, _)) = with_clients.filter(|_| self.containers.is_empty()) {
            return Some(format!(
                "the clients of {system} need real servers: name their image under `containers`, or use --backend kind"
            ));
        }
        let keys =
            [("operator.deployment", self.operator.deployment.is_some()), ("containers", !self.containers.is_empty())];
        let ((key, _), why) = (keys.into_iter().find(|(_, is_set)| *is_set)?, self.why_real_clock()?);
        Some(format!("{key} needs virtual time in the simulator, and {why}: use --backend kind"))
    }
}
