//! An operator that is a program: its command, its variables and its clock.

use std::{collections::BTreeMap, ffi::OsString, path::PathBuf, sync::LazyLock};

use schemars::JsonSchema;
use serde::Deserialize;

use super::Scenario;
use crate::parse::ParseError;

const KUBECONFIG: &str = "KUBECONFIG";
/// They are aimed at calls that rehearsals have seen, and on the real clock there are none.
const DRAWN_FROM_REHEARSALS: [&str; 2] = ["failApi", "lagWatch"];

/// Why there is no virtual time on this machine, if so.
static OBSTACLE: LazyLock<Option<String>> =
    LazyLock::new(|| shakedown_sandbox::check_support().err().map(|error| error.to_string()));

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum ClockKind {
    /// The simulator's. Runs are quick, and can be replayed.
    Virtual,
    /// The wall clock, which the simulator then follows.
    Real,
}

#[derive(Clone, Debug)]
pub struct Program {
    pub command: Vec<String>,
    pub env: BTreeMap<String, String>,
    /// The one that it gets in the simulator on this machine.
    pub clock: ClockKind,
}

impl Program {
    pub fn name(&self) -> &str {
        self.command.first().map_or("", String::as_str)
    }

    /// Its command and its variables, with their references replaced.
    pub fn expanded(&self, kubeconfig: &str) -> (Vec<String>, BTreeMap<String, String>) {
        let mut written = self.env.clone();
        written.insert(KUBECONFIG.into(), kubeconfig.into());
        let variables = written.iter().map(|(name, value)| (name.clone(), expand(value, &written))).collect();
        (self.command.iter().map(|word| expand(word, &variables)).collect(), variables)
    }

    pub fn find(&self) -> Result<PathBuf, ParseError> {
        let (command, variables) = self.expanded("");
        let path = variables.get("PATH").map(OsString::from).or_else(|| std::env::var_os("PATH")).unwrap_or_default();
        let program = command.first().map_or("", String::as_str);
        let cause = format!("there is no program {program:?} in the working directory or on the PATH");
        which::which_in(program, Some(&path), ".").map_err(|_| ParseError::at("command", cause).on_text(self.name()))
    }
}

/// As in a pod, an unknown name stays as it is, and `$$(` gives `$(`. Any other `$$` is left for a shell to read.
pub fn expand(mut text: &str, variables: &BTreeMap<String, String>) -> String {
    let mut expanded = String::new();
    while let Some((before, rest)) = text.split_once("$(") {
        expanded += before;
        let (piece, after) = match rest.split_once(')') {
            _ if before.ends_with('$') => ("(".into(), rest),
            Some((name, after)) => (variables.get(name).cloned().unwrap_or_else(|| format!("$({name})")), after),
            None => ("$(".into(), rest),
        };
        expanded += &piece;
        text = after;
    }
    expanded + text
}

pub fn validate_command(command: &[String]) -> Result<(), ParseError> {
    if command.first().is_none_or(String::is_empty) {
        return Err(ParseError::at("command", "it needs a program, as in [./my-operator, --verbose]"));
    }
    if command.iter().any(|word| word.contains('\0')) {
        return Err(ParseError::at("command", "no argument can hold a null character"));
    }
    Ok(())
}

pub(super) fn validate_variables(variables: &BTreeMap<String, String>) -> Result<(), ParseError> {
    variables.iter().try_for_each(|(name, value)| {
        let cause = match name.as_str() {
            KUBECONFIG => "Shakedown sets it, so that the operator finds the cluster under test",
            _ if name.is_empty() || name.contains(['=', '\0']) => {
                "a variable's name cannot be empty, or hold = or a null character"
            }
            _ if value.contains('\0') => "no variable can hold a null character",
            _ => return Ok(()),
        };
        Err(ParseError::at(name, cause))
    })
}

impl Scenario {
    pub fn program(&self) -> Option<Program> {
        let clock = if self.is_on_real_clock() { ClockKind::Real } else { ClockKind::Virtual };
        Some(Program { command: self.operator.command.clone()?, env: self.operator.env.clone(), clock })
    }

    /// Whether its operator is a program outside the sandbox, which a simulated run must keep pace with.
    pub fn is_on_real_clock(&self) -> bool {
        match self.operator.command {
            Some(_) => self.operator.clock == Some(ClockKind::Real) || OBSTACLE.is_some(),
            None => self.operator.deployment.is_some(),
        }
    }

    /// One line, if it is.
    pub fn why_real_clock(&self) -> Option<String> {
        let cause = match self.operator.clock {
            _ if !self.is_on_real_clock() => return None,
            Some(ClockKind::Real) => "as operator.clock asks".into(),
            _ if self.operator.command.is_none() => "since it has an image and no `command`".into(),
            _ => format!("since there is no virtual time here ({})", OBSTACLE.as_deref()?),
        };
        let undrawn = match &self.undrawable_faults()[..] {
            [] => String::new(),
            faults => format!(", and draws no {}", faults.join(" or ")),
        };
        Some(format!("the operator runs on the real clock, {cause}{undrawn}"))
    }

    fn undrawable_faults(&self) -> Vec<&'static str> {
        let asked = self.chaos.iter().filter(|chaos| chaos.count > 0).flat_map(|chaos| &chaos.faults);
        let is_asked = |name: &&str| asked.clone().any(|fault| fault.0 == *name);
        DRAWN_FROM_REHEARSALS.into_iter().filter(|name| self.is_on_real_clock() && is_asked(name)).collect()
    }

    /// What depends on the machine: that the programs are there, and that each fault that is named can be drawn.
    pub(super) fn vet_programs(&self) -> Result<(), ParseError> {
        let Some(program) = self.program() else { return Ok(()) };
        program.find().map_err(|error| error.within("operator"))?;
        if let Some(why) = self
            .why_real_clock()
            .filter(|_| self.operator.deployment.is_some() && self.operator.clock == Some(ClockKind::Real))
        {
            let error = ParseError::at("deployment", format_args!("it needs virtual time, and {why}"));
            return Err(error
                .within("operator")
                .help("use `serviceAccount`, `env` and arguments in `command` instead"));
        }
        for (index, step) in self.steps.iter().enumerate() {
            let Some(command) = step.action.fault().command() else { continue };
            let found = Program { command: command.into(), ..program.clone() }.find();
            found.map_err(|error| error.within(step.action.key).within(index).within("steps"))?;
        }
        let are_named = self.source.0.get("chaos").is_some_and(|chaos| !chaos["faults"].is_null());
        match (self.undrawable_faults().first(), self.why_real_clock()) {
            (Some(fault), Some(why)) if are_named => {
                let error = ParseError::at("faults", why).on_text(fault);
                Err(error.within("chaos").help("take it out of the list, or write it as a step"))
            }
            _ => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn references_are_replaced_as_in_a_pod() {
        let env = [("A", "1"), ("B", "$(A)/$(KUBECONFIG)")].map(|(name, value)| (name.into(), value.into())).into();
        let cases = [
            ("--config=$(KUBECONFIG)", "--config=/config"),
            ("$(A)$(A)-$(B)", "11-1//config"),
            ("$(HOME) $(date +%s) $(A", "$(HOME) $(date +%s) $(A"),
            ("$$(A) $A kill $$", "$(A) $A kill $$"),
        ];
        let program = Program { command: cases.map(|(written, _)| written.into()).into(), env, clock: ClockKind::Real };
        assert_eq!(program.expanded("/config").0, cases.map(|(_, expanded)| expanded));
    }
}
