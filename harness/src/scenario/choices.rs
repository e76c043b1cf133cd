//! `{draw: [A, B]}`, which stands for whichever of its options the seed picks.

use rand::RngExt;
use serde_json::Value;
use shakedown_ports::{Random, Seed};

use super::{Document, Invalid, Scenario, yaml::BadFile};

const KEY: &str = "draw";
/// The keys under which the seed may choose. Within `chaos`, each use of a user's action is drawn afresh.
const OPEN: [&str; 5] = ["nodes", "systems", "timings", "workload", "steps"];
/// Options may not fit together, such as few nodes and many replicas. Such a draw is made again.
const ATTEMPTS: u64 = 200;
const MOST_OPTIONS: usize = 200;

fn options(value: &Value) -> Option<&Vec<Value>> {
    value.as_object().filter(|map| map.len() == 1)?.get(KEY)?.as_array()
}

fn children(value: &mut Value) -> Vec<&mut Value> {
    match value {
        Value::Array(items) => items.iter_mut().collect(),
        Value::Object(map) => map.values_mut().collect(),
        _ => Vec::new(),
    }
}

/// Replaces each choice with one of its options.
pub fn settle(value: &mut Value, random: &mut Random) {
    while let Some(options) = options(value).filter(|options| !options.is_empty()) {
        *value = options[random.random_range(0..options.len() as u32) as usize].clone();
    }
    children(value).into_iter().for_each(|child| settle(child, random));
}

/// For each option, however deep, `value` with the choices that lead to it made.
pub fn each_forced(value: &Value) -> Vec<Value> {
    if let Some(options) = options(value) {
        return options.iter().flat_map(|it| [it.clone()].into_iter().chain(each_forced(it))).collect();
    }
    let mut own = value.clone();
    let forced: Vec<_> = children(&mut own).into_iter().map(|child| each_forced(child)).collect();
    let with = |index: usize, child| {
        let mut whole = value.clone();
        *children(&mut whole).swap_remove(index) = child;
        whole
    };
    forced.into_iter().enumerate().flat_map(|(at, all)| all.into_iter().map(move |child| with(at, child))).collect()
}

/// How many options it has, and whether some choice has none.
fn census(value: &Value) -> (usize, bool) {
    let own = options(value).map_or((0, false), |options| (options.len(), options.is_empty()));
    let below = value.as_array().into_iter().flatten().chain(value.as_object().into_iter().flat_map(|it| it.values()));
    below.map(census).fold(own, |(count, empty), (more, also)| (count + more, empty || also))
}

impl Document {
    pub fn has_choices(&self) -> bool {
        OPEN.iter().filter_map(|key| self.0.get(*key)).any(|value| census(value) != (0, false))
    }

    /// The first of the seed's draws that is a valid scenario.
    pub fn choose(&self, seed: Seed) -> Result<Scenario, BadFile> {
        let attempt = |number: u64| {
            let mut drawn = self.clone();
            for (key, value) in drawn.0.iter_mut().filter(|(key, _)| OPEN.contains(&key.as_str())) {
                settle(value, &mut seed.stream(&format!("choices/{key}/{number}")));
            }
            drawn.read()
        };
        attempt(0).or_else(|error| (1..ATTEMPTS).find_map(|number| attempt(number).ok()).ok_or(error))
    }

    /// What stands for the scenario until it is given a seed.
    pub(super) fn first_choice(&self) -> Result<Scenario, BadFile> {
        self.vet_options()?;
        self.choose(Seed(0))
    }

    fn vet_options(&self) -> Result<(), Invalid> {
        match self.0.values().map(census).fold((0, false), |sum, each| (sum.0 + each.0, sum.1 || each.1)) {
            (_, true) => Err(Invalid::NoOptions),
            (count, _) if count > MOST_OPTIONS => Err(Invalid::TooManyOptions(MOST_OPTIONS)),
            _ => Ok(()),
        }
    }

    /// For each option, the document that has it for certain.
    fn with_each_option(&self) -> Vec<Self> {
        let forced = OPEN.iter().filter_map(|key| Some((*key, each_forced(self.0.get(*key)?))));
        let with = |key, value| {
            let mut document = self.clone();
            document.set(key, value);
            document
        };
        forced.flat_map(|(key, values)| values.into_iter().map(move |value| with(key, value))).collect()
    }
}

impl Scenario {
    /// Every option must be part of some valid scenario, and each of the users' actions must fit one.
    pub(super) fn validate_draws(&self) -> Result<(), BadFile> {
        self.source.vet_options()?;
        let forced = self.source.with_each_option().into_iter().map(|document| document.choose(Seed(0)));
        let drawn = forced.chain([Ok(self.clone())]).collect::<Result<Vec<_>, _>>()?;
        let errands = self.chaos.iter().flat_map(|chaos| &chaos.users).flat_map(|users| &users.actions);
        for (index, errand) in errands.enumerate() {
            for actions in errand.with_each_option().iter().map(|errand| errand.actions(Seed(0))) {
                let fit = |scenario: &Self| actions.iter().try_for_each(|action| scenario.admits(action).map(drop));
                if let (Err(error), false) = (fit(self), drawn.iter().any(|other| fit(other).is_ok())) {
                    return Err(Invalid::Chaos(format!("users.actions[{index}]: {error}")).into());
                }
            }
        }
        Ok(())
    }
}
