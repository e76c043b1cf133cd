//! The arguments that say which scenarios to take, and what to replace in them.

use std::{path::PathBuf, sync::Arc};

use clap::{Args, ValueEnum};
use shakedown_operator::{GuardName, PolicyName};
use shakedown_ports::Seed;
use tokio_util::sync::CancellationToken;

use crate::{
    extension::Extensions,
    scenario::{Expectation, Scenario},
    session::{self, Found, Refusal},
};

#[derive(Args)]
pub struct Selection {
    /// Scenario files, or folders of them
    #[arg(value_name = "PATH", default_value = "scenarios")]
    paths: Vec<PathBuf>,
    /// Replace each scenario's policy
    #[arg(long, value_enum)]
    policy: Option<PolicyFlag>,
    /// Replace each scenario's list of guards to switch off; may be repeated
    #[arg(long, value_name = "GUARD", value_delimiter = ',')]
    without: Vec<GuardName>,
    /// Replace what each scenario expects
    #[arg(long, value_name = "pass")]
    expect: Option<ExpectFlag>,
}

#[derive(Clone, Copy, ValueEnum)]
enum PolicyFlag {
    /// Every guard
    Hardened,
    /// No guard: the routines with their known flaws
    Upstream,
}

#[derive(Clone, Copy, ValueEnum)]
enum ExpectFlag {
    Pass,
}

impl Selection {
    pub fn scenarios(&self, extensions: &Arc<Extensions>) -> Result<Found, Refusal> {
        let mut found = session::load(&self.paths, extensions)?;
        found.iter_mut().for_each(|(_, scenario)| self.apply_to(scenario));
        Ok(found)
    }

    /// Each as `seed`, or else its own, deals it.
    pub fn dealt(
        &self,
        extensions: &Arc<Extensions>,
        seed: Option<u64>,
        stop: &CancellationToken,
    ) -> Result<Found, Refusal> {
        session::deal(self.scenarios(extensions)?, seed.map(Seed), stop)
    }

    fn apply_to(&self, scenario: &mut Scenario) {
        scenario.expect = self.expect.map_or(scenario.expect, |ExpectFlag::Pass| Expectation::Pass);
        scenario.policy.name = self.policy.map_or(scenario.policy.name, |flag| match flag {
            PolicyFlag::Hardened => PolicyName::Hardened,
            PolicyFlag::Upstream => PolicyName::Upstream,
        });
        if !self.without.is_empty() {
            scenario.policy.without = self.without.iter().copied().collect();
        }
    }
}
