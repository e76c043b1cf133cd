//! The `endState` key.

use schemars::JsonSchema;
use serde::Deserialize;
use wildmatch::WildMatch;

use super::{Expectation, Scenario};
use crate::{checks::SAME_END_STATE, end_state::KINDS, kubernetes::ObjectKind, parse::ParseError};

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a map with compare or ignore")]
pub struct EndStateKeys {
    /// Whether the end is held against runs with no faults. Without it, wherever those can run on virtual time.
    pub compare: Option<bool>,
    /// Objects that may rightly differ, each as Kind or Kind/name. `*` in a name stands for any text.
    ignore: Vec<String>,
}

impl EndStateKeys {
    fn patterns(&self) -> impl Iterator<Item = (&str, &str)> {
        self.ignore.iter().map(|entry| entry.split_once('/').unwrap_or((entry, "*")))
    }

    pub fn ignores(&self, kind: &str, name: &str) -> bool {
        self.patterns().any(|(own, pattern)| own.eq_ignore_ascii_case(kind) && WildMatch::new(pattern).matches(name))
    }
}

impl Scenario {
    pub(super) fn validate_end_state(&self) -> Result<(), ParseError> {
        if self.end_state.compare == Some(true) && self.external_operator().is_none() {
            return Err(ParseError::at("compare", "it is for an operator of your own"));
        }
        self.end_state.patterns().enumerate().try_for_each(|(index, (kind, _))| {
            let known = self.context.enter(|| kind.parse::<ObjectKind>());
            known.map(drop).map_err(|error| error.within(index).within("ignore"))
        })
    }

    /// Those that a user's operator's work shows in. There are none for the built-in systems, which have goals of their own.
    pub fn followed_kinds(&self) -> Vec<ObjectKind> {
        let has_built_in = self.systems.values().any(|system| system.has_controller() || system.namespace().is_none());
        if has_built_in || self.external_operator().is_none() {
            return Vec::new();
        }
        let built_in = KINDS.into_iter().flat_map(|kind| self.context.kinds.named(kind));
        let custom = self.context.kinds.defined.lock().clone();
        built_in.chain(custom.into_iter().flat_map(|kind| self.context.kinds.named(kind.name()))).collect()
    }

    pub fn expects_another_end_state(&self) -> bool {
        matches!(self.expect, Expectation::Violation { check: SAME_END_STATE, .. })
    }
}
