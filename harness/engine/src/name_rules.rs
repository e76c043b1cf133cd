//! Faults that strike whatever has a name like their pattern.

use parking_lot::Mutex;
use shakedown_core::fault::Rule;
use wildmatch::WildMatch;

#[derive(Default)]
pub struct NameRules(Mutex<Vec<(WildMatch, Rule)>>);

impl NameRules {
    pub fn add(&self, pattern: &str) -> Rule {
        let rule = Rule::default();
        self.0.lock().push((WildMatch::new(pattern), rule.clone()));
        rule
    }

    /// Whether any that is in force is for this name.
    pub fn covers(&self, name: &str) -> bool {
        self.0.lock().iter().any(|(pattern, rule)| !rule.is_lifted() && pattern.matches(name))
    }

    /// The same, and those that are count as having struck.
    pub fn strike(&self, name: &str) -> bool {
        let rules = self.0.lock();
        let fitting = rules.iter().filter(|(pattern, rule)| !rule.is_lifted() && pattern.matches(name));
        fitting.fold(false, |_, (_, rule)| {
            rule.struck.cancel();
            true
        })
    }
}
