//! What RBAC made of the operator's calls.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

/// So that an operator that is refused in every namespace fills no report.
const MOST_MISSING: usize = 50;

/// One verb on one resource. In what a role grants, any part may be `*`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Right {
    pub group: String,
    /// With its subresource, as in `pods/exec`.
    pub resource: String,
    pub verb: String,
}

impl Right {
    fn covers(&self, other: &Self) -> bool {
        let is_any_part = || self.resource.strip_prefix('*').is_some_and(|part| other.resource.ends_with(part));
        ["*", &other.group].contains(&&*self.group)
            && ["*", &other.verb].contains(&&*self.verb)
            && (self.resource == other.resource || is_any_part())
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct AccessNotes {
    /// Each rule for want of which a call was refused, with the account that lacks it.
    pub missing: BTreeSet<String>,
    /// By the roles that name the operator's accounts.
    pub granted: BTreeSet<Right>,
    /// In a call, or by granting it to another.
    pub used: BTreeSet<Right>,
}

impl AccessNotes {
    /// Gives whether that is news.
    pub fn add_missing(&mut self, rule: String) -> bool {
        self.missing.insert(rule.clone())
            && (self.missing.len() <= MOST_MISSING || self.missing.pop_last() != Some(rule))
    }

    /// A line for each resource, such as `pods: delete, patch`.
    pub fn unused(&self) -> Vec<String> {
        let mut verbs = BTreeMap::<_, Vec<&str>>::new();
        for right in self.granted.iter().filter(|right| !self.used.iter().any(|used| right.covers(used))) {
            verbs.entry((&right.group, &right.resource)).or_default().push(&right.verb);
        }
        let line = |((group, resource), verbs): ((&String, &String), Vec<&str>)| match group.as_str() {
            "" => format!("{resource}: {}", verbs.join(", ")),
            _ => format!("{resource} of {group}: {}", verbs.join(", ")),
        };
        verbs.into_iter().map(line).collect()
    }

    /// Takes in those of another run.
    pub fn add(&mut self, other: &Self) {
        other.missing.iter().for_each(|rule| _ = self.add_missing(rule.clone()));
        self.granted.extend(other.granted.iter().cloned());
        self.used.extend(other.used.iter().cloned());
    }
}
