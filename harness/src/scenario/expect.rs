//! What a scenario says will happen.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Deserializer};

use super::{assertion::reason_code, scalar::text_or_map};
use crate::checks::{CheckName, Findings, Reason, Verdict, Violation};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Expectation {
    #[default]
    Pass,
    Violation {
        check: CheckName,
        reason: Option<Reason>,
        /// No other violation may accompany it.
        only: bool,
    },
}

impl Expectation {
    pub fn is_met_by(self, findings: &Findings) -> bool {
        let Self::Violation { check, reason, only } = self else { return findings.verdict() == Verdict::Pass };
        let fits = |found: &Violation| found.reason.check == check && reason.is_none_or(|own| own == found.reason);
        findings.violations.iter().any(fits) && (!only || findings.violations.iter().all(fits))
    }
}

#[derive(Debug, thiserror::Error)]
pub enum BadExpectation {
    #[error("{0:?} is not an expectation: write pass, or {{violation: CHECK}}")]
    Text(String),
    #[error("{check} has no reason {code:?}; its reasons are {known}", known = check.reasons().iter().map(|reason| reason.code).collect::<Vec<_>>().join(", "))]
    Reason { check: CheckName, code: String },
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Keys {
    #[serde(deserialize_with = "super::parsed")]
    violation: CheckName,
    reason: Option<String>,
    #[serde(default)]
    only: bool,
}

impl TryFrom<Keys> for Expectation {
    type Error = BadExpectation;

    fn try_from(Keys { violation: check, reason, only }: Keys) -> Result<Self, BadExpectation> {
        let find = |code: String| {
            let known = check.reasons().into_iter().find(|known| known.code == code);
            let own = || reason_code(&code).filter(|_| check.takes_users_reasons()).map(|code| check.reason(code));
            known.or_else(own).ok_or(BadExpectation::Reason { check, code })
        };
        Ok(Self::Violation { check, reason: reason.map(find).transpose()?, only })
    }
}

impl FromStr for Expectation {
    type Err = BadExpectation;

    fn from_str(text: &str) -> Result<Self, BadExpectation> {
        if text == "pass" { Ok(Self::Pass) } else { Err(BadExpectation::Text(text.into())) }
    }
}

impl<'de> Deserialize<'de> for Expectation {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        text_or_map::<_, _, Keys>(deserializer, "pass, or a map with violation")
    }
}

impl fmt::Display for Expectation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self::Violation { check, reason, only } = self else { return f.write_str("a pass") };
        write!(f, "a violation of {check}")?;
        reason.iter().try_for_each(|reason| write!(f, " ({})", reason.code))?;
        f.write_str(if *only { " and no other" } else { "" })
    }
}
