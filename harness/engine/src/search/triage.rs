//! Sorts failing runs by their cause.
//!
//! Two failures have one cause if the same guards prevent them. Those that no guard prevents are told apart
//! by their system, their reason and their assertion, and for a user's operator also by the edits that they need.

use std::collections::BTreeSet;

use shakedown_core::{checks::NO_DATA_LOSS, state::Reason};
use shakedown_ports::Seed;

use super::{
    Origin, Reproducer, RunPool, SearchObserver, Stopped,
    case_run::{CaseRun, Cures, together},
    cure::{self, Guards},
    ingredients::Ingredients,
    shrink::{ShrinkTarget, UserActionGroups},
    trial::Symptom,
};

const SEEDS_KEPT: usize = 100;
/// For a reproducer that fails under few seeds: how many later failures are looked at for a better one, and
/// how many of them are shrunk.
const SECOND_LOOKS: u32 = 8;
const SECOND_TRIES: u32 = 1;
/// Each costs a shrinking. Later failures are put down to the first.
const MOST_WITH_ONE_SYMPTOM: usize = 4;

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
    /// Losses that came after one of those. A run that has only the loss has another cause.
    losses: BTreeSet<Reason>,
    /// Those of each reproducer that was put down to it.
    ingredients: Vec<Ingredients>,
    looks: u32,
    tries: u32,
}

pub struct Triage<'a> {
    pool: &'a RunPool,
    observer: &'a dyn SearchObserver,
    /// In the order in which they were found.
    pub findings: Vec<Finding>,
}

impl<'a> Triage<'a> {
    pub fn new(pool: &'a RunPool, observer: &'a dyn SearchObserver) -> Self {
        Self { pool, observer, findings: Vec::new() }
    }

    /// What is known by now, for runs that are yet to be filed.
    pub fn cures(&self) -> Cures {
        let symptoms = self.findings.iter().flat_map(|finding| &finding.symptoms);
        symptoms.map(|symptom| (symptom.clone(), self.cures_of(symptom))).collect()
    }

    pub fn file(&mut self, case: &CaseRun) {
        let mut causes = BTreeSet::new();
        for symptom in case.symptoms() {
            let known = self.explain(case, &symptom).unwrap_or_else(|Stopped| self.with(&symptom).next());
            let known = known.or_else(|| self.consequence_of(&causes, case, &symptom));
            if known.is_none() && self.adopt(&causes, case, &symptom) {
                continue;
            }
            causes.extend(match known {
                Some(index) => {
                    _ = self.improve(index, case, &symptom);
                    Some(index)
                }
                None => self.discover(case, symptom),
            });
        }
        for index in causes {
            let finding = &mut self.findings[index];
            finding.count += 1;
            match case.origin {
                Origin::Systematic => finding.systematic += 1,
                Origin::Random if finding.seeds.len() < SEEDS_KEPT => finding.seeds.push(case.scenario.seed),
                Origin::Random => {}
            }
        }
        self.observer.filed(self.findings.len());
    }

    fn with(&self, symptom: &Symptom) -> impl Iterator<Item = usize> {
        (0..self.findings.len()).filter(|index| self.findings[*index].symptoms.contains(symptom))
    }

    fn cures_of(&self, symptom: &Symptom) -> Vec<Option<Guards>> {
        self.with(symptom).map(|index| self.findings[index].cure.clone()).collect()
    }

    /// The finding that accounts for the symptom.
    fn explain(&self, case: &CaseRun, symptom: &Symptom) -> Result<Option<usize>, Stopped> {
        if symptom.is_a_hang() {
            return Ok(self.with(symptom).next());
        }
        if case.goes_by_ingredients(symptom) {
            let (own, findings) = (Ingredients::of(&case.scenario, &case.trial), &self.findings);
            let fits = |index: &usize| {
                !findings[*index].is_studied || findings[*index].ingredients.iter().any(|known| known.are_among(&own))
            };
            let is_full = self.with(symptom).map(|index| findings[index].ingredients.len()).sum::<usize>()
                >= MOST_WITH_ONE_SYMPTOM;
            return Ok(self.with(symptom).find(fits).or(self.with(symptom).next().filter(|_| is_full)));
        }
        Ok(case
            .which_fits(&self.cures_of(symptom), symptom, self.pool)?
            .and_then(|place| self.with(symptom).nth(place)))
    }

    /// One of the run's other causes, if that brings this symptom with it.
    fn consequence_of(&self, causes: &BTreeSet<usize>, case: &CaseRun, symptom: &Symptom) -> Option<usize> {
        let cures = |cure: &Guards| case.is_cured_by(cure, symptom, self.pool).unwrap_or_default();
        causes.iter().copied().find(|index| self.findings[*index].cure.as_ref().is_some_and(cures))
    }

    /// With no guard to tell by, a loss follows from another of the run's causes if that one's reproducer has it too.
    fn adopt(&mut self, causes: &BTreeSet<usize>, case: &CaseRun, symptom: &Symptom) -> bool {
        if symptom.reason.check != NO_DATA_LOSS || case.scenario.has_controllers() {
            return false;
        }
        let leads_to_it = |index: &&usize| {
            let Finding { is_studied, reproducer, symptoms, .. } = &self.findings[**index];
            *is_studied && reproducer.shows(symptom) && symptoms.iter().any(|own| own.system == symptom.system)
        };
        let Some(&index) = causes.iter().find(leads_to_it) else { return false };
        self.findings[index].losses.insert(symptom.reason);
        true
    }

    fn discover(&mut self, case: &CaseRun, symptom: Symptom) -> Option<usize> {
        self.observer.shrinking(symptom.reason.code);
        let mut reproducer = Reproducer::of(&case.scenario, &case.trial, &symptom)?;
        // If the search is stopped half way, what there is by then is still worth telling.
        let study = case.can_be_studied(&symptom).then(|| self.study(case, &symptom, &mut reproducer).ok()).flatten();
        let (is_studied, cure) = (study.is_some(), study.flatten());
        let own = reproducer.ingredients();
        let is_the_same = |known: &Finding| match known.symptoms.contains(&symptom) {
            has_it if !case.goes_by_ingredients(&symptom) => known.cure == cure && (cure.is_some() || has_it),
            true => !is_studied || known.ingredients.iter().any(|other| other.are_akin_to(&own)),
            false => {
                let is_of_one_check = known.symptoms.iter().all(|other| other.reason.check == symptom.reason.check);
                let needs_the_same =
                    own.are_telling() && known.ingredients.iter().any(|other| other.are_those_of(&own));
                let has_its_edits = |other: &Ingredients| other.suffice_for(&own) || own.suffice_for(other);
                known.symptoms.iter().all(Symptom::is_of_the_end)
                    && (needs_the_same || (is_of_one_check && known.ingredients.iter().any(has_its_edits)))
            }
        };
        let index = self.findings.iter().position(is_the_same).unwrap_or(self.findings.len());
        let seed = case.scenario.seed;
        match self.findings.get_mut(index) {
            Some(finding) => finding.offer(reproducer, seed),
            None => {
                let (count, systematic, seeds, symptoms, losses, ingredients, looks, tries) = Default::default();
                let finding = Finding {
                    reproducer,
                    cure,
                    is_studied,
                    seed,
                    count,
                    systematic,
                    seeds,
                    symptoms,
                    losses,
                    ingredients,
                    looks,
                    tries,
                };
                self.findings.push(finding);
            }
        }
        self.findings[index].symptoms.insert(symptom);
        self.findings[index].ingredients.push(own);
        Some(index)
    }

    /// Shrinks it with the known causes ruled out, so that it cannot turn into one of them.
    fn study(&self, case: &CaseRun, symptom: &Symptom, reproducer: &mut Reproducer) -> Result<Option<Guards>, Stopped> {
        let all = case.every_guard();
        let is_curable = case.is_cured_by(&all, symptom, self.pool)?;
        let despite = if is_curable { together(&self.cures_of(symptom)) } else { all.clone() };
        let target = ShrinkTarget {
            symptom,
            pool: self.pool,
            groups: UserActionGroups::of(&case.scenario, &case.trial, symptom.reason),
            despite: (!despite.is_empty()).then(|| case.scenario.policy_with(&despite)),
            cured_by: is_curable.then(|| case.scenario.policy_with(&all)),
        };
        reproducer.shrink(&target)?;
        let scenario = reproducer.scenario.clone();
        let seeds: Vec<_> = [scenario.seed].into_iter().chain(reproducer.other_seeds.iter().copied()).collect();
        let find =
            |count: usize| cure::find(&scenario, symptom, &case.off, &seeds[..count.min(seeds.len())], self.pool);
        let cure = match find(3)? {
            None if is_curable => find(1)?,
            cure => cure,
        };
        let Some(cure) = cure else { return Ok(None) };
        let Some((guard, seed)) = cure::isolate(&scenario, symptom, &cure, &seeds, self.pool)? else {
            return Ok(Some(cure));
        };
        reproducer.move_to(seed, symptom, self.pool)?;
        Ok(Some([guard].into()))
    }

    /// A later failure may shrink to a reproducer that depends less on its seed.
    fn improve(&mut self, index: usize, case: &CaseRun, symptom: &Symptom) -> Result<(), Stopped> {
        let (finding, pool) = (&mut self.findings[index], self.pool);
        if finding.reproducer.is_sturdy() || finding.looks >= SECOND_LOOKS || finding.tries >= SECOND_TRIES {
            return Ok(());
        }
        finding.looks += 1;
        let fits = |cure| case.is_cured_by(cure, symptom, pool);
        if !case.can_be_studied(symptom) || !finding.cure.as_ref().map_or(Ok(true), fits)? {
            return Ok(());
        }
        let Some(mut rival) = Reproducer::of(&case.scenario, &case.trial, symptom) else { return Ok(()) };
        if !rival.holds_elsewhere(symptom, pool)? {
            return Ok(());
        }
        finding.tries += 1;
        self.observer.shrinking(symptom.reason.code);

        let despite =
            (finding.cure.is_none() && !case.off.is_empty()).then(|| case.scenario.policy_with(&case.every_guard()));
        let cured_by = finding.cure.as_ref().map(|cure| case.scenario.policy_with(cure));
        let groups = UserActionGroups::of(&case.scenario, &case.trial, symptom.reason);
        rival.shrink(&ShrinkTarget { symptom, pool, despite, cured_by, groups })?;
        finding.offer(rival, case.scenario.seed);
        Ok(())
    }
}

impl Finding {
    /// The other reasons that runs with this cause failed for.
    pub fn other_reasons(&self) -> BTreeSet<Reason> {
        let all = self.symptoms.iter().map(|symptom| symptom.reason).filter(|_| self.cure.is_none());
        let all = all.chain(self.losses.iter().copied());
        all.filter(|reason| *reason != self.reproducer.violation.reason).collect()
    }

    fn offer(&mut self, rival: Reproducer, seed: Seed) {
        if rival.is_better_than(&self.reproducer) {
            (self.reproducer, self.seed) = (rival, seed);
        }
    }
}
