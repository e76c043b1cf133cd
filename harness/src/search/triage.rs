//! Sorts failing runs by their cause.
//!
//! Two failures have one cause if the same guards prevent them. Those that no guard prevents are told apart
//! by their system, their reason and their assertion.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use parking_lot::Mutex;
use shakedown_operator::GuardName;
use shakedown_ports::Seed;

use super::{
    Lab, Onlooker, Origin, Reproducer, Stopped,
    cure::{self, Guards},
    shrink::{Bonds, Quarry},
    trial::{BAD_INPUT, Symptom, Trial},
};
use crate::{checks::NO_DATA_LOSS, scenario::Scenario};

const SEEDS_KEPT: usize = 100;
/// For a reproducer that fails under few seeds: how many later failures are looked at for a better one, and
/// how many of them are shrunk.
const SECOND_LOOKS: u32 = 8;
const SECOND_TRIES: u32 = 1;

pub struct Finding {
    pub reproducer: Reproducer,
    /// The guards that prevent it, if any do.
    pub cure: Option<Guards>,
    /// False for a hang, for a run that cannot be replayed, and if the search was stopped before it could look for a cure.
    pub is_studied: bool,
    /// The seed of the run that the reproducer was shrunk from.
    pub seed: Seed,
    /// How many runs had it, and how many of those were systematic.
    pub count: u64,
    pub systematic: u64,
    /// The first seeds that had it.
    pub seeds: Vec<Seed>,
    symptoms: BTreeSet<Symptom>,
    looks: u32,
    tries: u32,
}

/// A run, and what became of it with more guards on.
pub struct Suspect {
    pub scenario: Scenario,
    pub origin: Origin,
    pub trial: Arc<Trial>,
    /// The guards of its routines that are off.
    pub off: Vec<GuardName>,
    pub guarded: Mutex<BTreeMap<Guards, Arc<Trial>>>,
}

impl Suspect {
    pub fn run(scenario: Scenario, origin: Origin, lab: &Lab) -> Result<Self, Stopped> {
        let trial = Arc::new(lab.run(&scenario)?);
        let off = GuardName::all().filter(|guard| trial.marks.at_hand.contains(guard) && !scenario.policy.has(*guard));
        Ok(Self { off: off.collect(), scenario, origin, trial, guarded: Mutex::default() })
    }

    /// With no guard to tell by, a system's later violations are taken to follow from its first. Lost data is
    /// always told.
    fn symptoms(&self) -> Vec<Symptom> {
        let (mut symptoms, mut seen) = (self.trial.symptoms(), BTreeSet::new());
        symptoms.retain(|symptom| {
            seen.insert((symptom.system.clone(), symptom.assertion.clone()))
                || !self.off.is_empty()
                || symptom.reason.check == NO_DATA_LOSS
        });
        symptoms
    }

    fn is_cured_by(&self, guards: &Guards, symptom: &Symptom, lab: &Lab) -> Result<bool, Stopped> {
        let guards: Guards = self.off.iter().copied().filter(|guard| guards.contains(guard)).collect();
        if guards.is_empty() {
            return Ok(false);
        }
        if let Some(trial) = self.guarded.lock().get(&guards) {
            return Ok(trial.is_past(symptom));
        }
        let trial = Arc::new(lab.run(&self.scenario.under(self.scenario.policy.with(&guards)))?);
        self.guarded.lock().insert(guards, trial.clone());
        Ok(trial.is_past(symptom))
    }

    /// Whether running it again is quick, and tells anything.
    fn can_be_studied(&self, symptom: &Symptom) -> bool {
        self.scenario.is_deterministic() && !symptom.is_a_hang() && symptom.reason != BAD_INPUT
    }

    fn every_guard(&self) -> Guards {
        self.off.iter().copied().collect()
    }
}

pub struct Triage<'a> {
    lab: &'a Lab,
    onlooker: &'a dyn Onlooker,
    /// In the order in which they were found.
    findings: Vec<Finding>,
}

impl<'a> Triage<'a> {
    pub fn new(lab: &'a Lab, onlooker: &'a dyn Onlooker) -> Self {
        Self { lab, onlooker, findings: Vec::new() }
    }

    pub fn into_findings(self) -> Vec<Finding> {
        self.findings
    }

    /// Every other seed would fail in the same way.
    pub fn has_bad_input(&self) -> bool {
        self.findings.iter().any(|finding| finding.reproducer.violation.reason == BAD_INPUT)
    }

    /// Makes, on any thread, the runs that filing it will probably need.
    pub fn prepare(&self, suspect: &Suspect) {
        suspect.symptoms().iter().for_each(|symptom| _ = self.explain(suspect, symptom));
    }

    pub fn file(&mut self, suspect: &Suspect) {
        let mut causes = BTreeSet::new();
        for symptom in suspect.symptoms() {
            let known = self.explain(suspect, &symptom).unwrap_or_else(|Stopped| self.with(&symptom).next());
            let known = known.or_else(|| self.consequence_of(&causes, suspect, &symptom));
            causes.extend(match known {
                Some(index) => {
                    _ = self.improve(index, suspect, &symptom);
                    Some(index)
                }
                None => self.discover(suspect, symptom),
            });
        }
        for index in causes {
            let finding = &mut self.findings[index];
            finding.count += 1;
            match suspect.origin {
                Origin::Systematic => finding.systematic += 1,
                Origin::Random if finding.seeds.len() < SEEDS_KEPT => finding.seeds.push(suspect.scenario.seed),
                Origin::Random => {}
            }
        }
        self.onlooker.filed(self.findings.len());
    }

    fn with(&self, symptom: &Symptom) -> impl Iterator<Item = usize> {
        (0..self.findings.len()).filter(|index| self.findings[*index].symptoms.contains(symptom))
    }

    fn known_cures(&self, symptom: &Symptom) -> Guards {
        self.with(symptom).flat_map(|index| self.findings[index].cure.iter().flatten()).copied().collect()
    }

    /// The finding that accounts for the symptom.
    fn explain(&self, suspect: &Suspect, symptom: &Symptom) -> Result<Option<usize>, Stopped> {
        if symptom.is_a_hang() {
            return Ok(self.with(symptom).next());
        }
        let is_cured_by = |guards: &Guards| suspect.is_cured_by(guards, symptom, self.lab);
        for index in self.with(symptom) {
            let fits = match &self.findings[index].cure {
                Some(cure) => is_cured_by(cure)?,
                None => !is_cured_by(&suspect.every_guard())?,
            };
            if fits {
                return Ok(Some(index));
            }
        }
        // It may have several known bugs at once.
        let is_a_mixture = is_cured_by(&self.known_cures(symptom))?;
        Ok(self.with(symptom).find(|index| is_a_mixture && self.findings[*index].cure.is_some()))
    }

    /// One of the run's other causes, if that brings this symptom with it.
    fn consequence_of(&self, causes: &BTreeSet<usize>, suspect: &Suspect, symptom: &Symptom) -> Option<usize> {
        let cures = |cure: &Guards| suspect.is_cured_by(cure, symptom, self.lab).unwrap_or_default();
        causes.iter().copied().find(|index| self.findings[*index].cure.as_ref().is_some_and(cures))
    }

    fn discover(&mut self, suspect: &Suspect, symptom: Symptom) -> Option<usize> {
        self.onlooker.shrinking(symptom.reason.code);
        let mut reproducer = Reproducer::of(&suspect.scenario, &suspect.trial, &symptom)?;
        // If the search is stopped half way, what there is by then is still worth telling.
        let study =
            suspect.can_be_studied(&symptom).then(|| self.study(suspect, &symptom, &mut reproducer).ok()).flatten();
        let (is_studied, cure) = (study.is_some(), study.flatten());
        let is_the_same = |it: &Finding| it.cure == cure && (cure.is_some() || it.symptoms.contains(&symptom));
        let index = self.findings.iter().position(is_the_same).unwrap_or(self.findings.len());
        let seed = suspect.scenario.seed;
        match self.findings.get_mut(index) {
            Some(finding) => finding.offer(reproducer, seed),
            None => {
                let (seeds, symptoms) = (Vec::new(), BTreeSet::new());
                let finding = Finding {
                    reproducer,
                    cure,
                    is_studied,
                    seed,
                    count: 0,
                    systematic: 0,
                    seeds,
                    symptoms,
                    looks: 0,
                    tries: 0,
                };
                self.findings.push(finding);
            }
        }
        self.findings[index].symptoms.insert(symptom);
        Some(index)
    }

    /// Shrinks it with the known causes ruled out, so that it cannot turn into one of them.
    fn study(
        &self,
        suspect: &Suspect,
        symptom: &Symptom,
        reproducer: &mut Reproducer,
    ) -> Result<Option<Guards>, Stopped> {
        let (policy, all) = (&suspect.scenario.policy, suspect.every_guard());
        let is_curable = suspect.is_cured_by(&all, symptom, self.lab)?;
        let despite = if is_curable { self.known_cures(symptom) } else { all.clone() };
        let quarry = Quarry {
            symptom,
            bonds: Bonds::of(&suspect.scenario),
            despite: (!despite.is_empty()).then(|| policy.with(&despite)),
            cured_by: is_curable.then(|| policy.with(&all)),
        };
        reproducer.shrink(&quarry, self.lab)?;
        let scenario = reproducer.scenario.clone();
        let seeds: Vec<_> = [scenario.seed].into_iter().chain(reproducer.other_seeds.iter().copied()).collect();
        let find =
            |count: usize| cure::find(&scenario, symptom, &suspect.off, &seeds[..count.min(seeds.len())], self.lab);
        let cure = match find(3)? {
            None if is_curable => find(1)?,
            cure => cure,
        };
        let Some(cure) = cure else { return Ok(None) };
        let Some((guard, seed)) = cure::isolate(&scenario, symptom, &cure, &seeds, self.lab)? else {
            return Ok(Some(cure));
        };
        reproducer.move_to(seed, symptom, self.lab)?;
        Ok(Some([guard].into()))
    }

    /// A later failure may shrink to a reproducer that depends less on its seed.
    fn improve(&mut self, index: usize, suspect: &Suspect, symptom: &Symptom) -> Result<(), Stopped> {
        let (finding, lab) = (&mut self.findings[index], self.lab);
        if finding.reproducer.is_sturdy() || finding.looks >= SECOND_LOOKS || finding.tries >= SECOND_TRIES {
            return Ok(());
        }
        finding.looks += 1;
        let fits = |cure| suspect.is_cured_by(cure, symptom, lab);
        if !suspect.can_be_studied(symptom) || !finding.cure.as_ref().map_or(Ok(true), fits)? {
            return Ok(());
        }
        let Some(mut rival) = Reproducer::of(&suspect.scenario, &suspect.trial, symptom) else { return Ok(()) };
        if !rival.holds_elsewhere(symptom, lab)? {
            return Ok(());
        }
        finding.tries += 1;
        self.onlooker.shrinking(symptom.reason.code);
        let policy = &suspect.scenario.policy;
        let despite = (finding.cure.is_none() && !suspect.off.is_empty()).then(|| policy.with(&suspect.every_guard()));
        let (cured_by, bonds) = (finding.cure.as_ref().map(|cure| policy.with(cure)), Bonds::of(&suspect.scenario));
        rival.shrink(&Quarry { symptom, despite, cured_by, bonds }, lab)?;
        finding.offer(rival, suspect.scenario.seed);
        Ok(())
    }
}

impl Finding {
    fn offer(&mut self, rival: Reproducer, seed: Seed) {
        if rival.is_better_than(&self.reproducer) {
            (self.reproducer, self.seed) = (rival, seed);
        }
    }
}
