//! Finds out how a run's end differs from one with no faults, in as few further runs as it takes.

use std::time::Duration;

use shakedown_core::{
    checks,
    end_state::{EndState, References},
    error::{Error, Result},
    history::{Difference, Event, Lane, Progress},
    scenario::Scenario,
    system::Loss,
};

use super::reference::{Play, ReferenceRuns, Variant, end_state_of};
use crate::runner::Run;

/// At first a reference goes on for no longer than this after its last action.
const FIRST_TAIL: Duration = Duration::from_secs(600);
/// Lengths are rounded up to this, so that a scenario that is being shrunk keeps its references.
const TAIL_STEP_SECONDS: u64 = 120;
const SEEDS: u64 = 2;
/// Of the differences that are yet to be confirmed.
const MOST_TOLD: usize = 5;

pub struct Players<'a> {
    /// Plays the scenario itself once more.
    pub again: Play<'a>,
    /// Where the scenario ran.
    pub here: Play<'a>,
    pub simulated: Play<'a>,
    pub is_on_kind: bool,
    pub progress: &'a dyn Progress,
}

/// Why there is no list of differences.
enum Halt {
    Interrupted,
    Failed(Error),
    NoMeasure(Variant),
    /// Given more time, it failed another check.
    Moot,
}

fn first_tail(Scenario { duration, settle, .. }: &Scenario) -> Duration {
    duration.0.max((duration.0 + settle.0) / 3).min(FIRST_TAIL)
}

pub fn patient(scenario: &Scenario) -> Scenario {
    let mut patient = scenario.clone();
    patient.is_patient = true;
    patient
}

/// Whatever else is wrong with a run explains its end too.
fn can_be_compared(Run { history, findings, .. }: &Run) -> bool {
    let is_followed = history.follows_objects && history.unmodelled.is_empty() && history.sandbox_gaps.is_empty();
    is_followed
        && !history.is_stalled()
        && findings.violations.is_empty()
        && history.has_healed()
        && history.injections().next().is_some()
}

/// Whether it did not come to rest, and the operator was still looking for a server in a modelled pod.
fn is_short_without_server(Run { history, findings, .. }: &Run) -> bool {
    history.misses_server_since_edits()
        && findings.violations.iter().any(|violation| violation.reason.check == checks::CONVERGES)
}

/// `None` if it is interrupted.
pub fn compare(scenario: &Scenario, mut run: Run, players: &Players<'_>) -> Option<Result<Run>> {
    let is_quick = scenario.is_deterministic() && scenario.why_not_in_simulator().is_none();
    if is_quick && is_short_without_server(&run) {
        let (runs, tail) = (ReferenceRuns::of(scenario, &run.history), first_tail(scenario));
        match (Comparison { scenario, players, is_quick }).reference(&runs, Variant::Calm, 0, tail) {
            Err(Halt::Interrupted) => return None,
            calm => run.history.may_wait_for_server = calm.is_err(),
        }
        run.findings = checks::judge(&scenario.context.registry.checks, &run.history, scenario.faults_exceeded);
        return Some(Ok(run));
    }
    if !scenario.end_state.compare.unwrap_or(is_quick || scenario.expects_another_end_state()) || !can_be_compared(&run)
    {
        return Some(Ok(run));
    }
    let told = match (Comparison { scenario, players, is_quick }).differences(&mut run) {
        Err(Halt::Interrupted) => return None,
        Err(Halt::Failed(error)) => return Some(Err(error)),
        Err(Halt::Moot) => return Some(Ok(run)),
        Err(Halt::NoMeasure(variant)) => {
            let how = match variant {
                Variant::Calm => "with no faults",
                Variant::Fresh => "with the edits made from the start",
                Variant::Unedited => "with no edits",
            };
            vec![format!("the end is not compared: {how}, a step is refused or the cluster does not come to rest")]
        }
        Ok(differences) => {
            let told = differences.iter().map(|one| one.what.clone()).collect();
            run.history.differences = Some(differences);
            run.findings = checks::judge(&scenario.context.registry.checks, &run.history, scenario.faults_exceeded);
            told
        }
    };
    let at = run.history.ending.at;
    run.history.timeline.extend(told.into_iter().map(|text| Event { at, lane: Lane::Run, text }));
    Some(Ok(run))
}

struct Comparison<'a> {
    scenario: &'a Scenario,
    players: &'a Players<'a>,
    /// Its references can run on virtual time.
    is_quick: bool,
}

impl Comparison<'_> {
    /// A difference counts only once the run has had all its time, and a calm reference as much, under several seeds.
    fn differences(&self, run: &mut Run) -> Result<Vec<Difference>, Halt> {
        let Self { scenario, players, .. } = self;
        let (short, long) = (first_tail(scenario), scenario.duration.0 + scenario.settle.0);
        let so_far = self.at_a_glance(run, short)?;
        if so_far.is_empty() {
            return Ok(Vec::new());
        }
        for Difference { what, .. } in so_far.iter().take(MOST_TOLD) {
            let text = format!("further runs will tell whether this is the faults' doing: {what}");
            players.progress.event(&Event { at: run.history.ending.at, lane: Lane::Run, text });
        }
        if !scenario.is_patient {
            *run = (players.again)(&patient(scenario)).ok_or(Halt::Interrupted)?.map_err(Halt::Failed)?;
            if !can_be_compared(run) {
                return Err(Halt::Moot);
            }
            if self.at_a_glance(run, short)?.is_empty() {
                return Ok(Vec::new());
            }
        }
        let (runs, state) = (ReferenceRuns::of(scenario, &run.history), self.state_of(run));
        let mut references = References::default();
        for seed in 0..SEEDS {
            references.fresh.push(self.reference(&runs, Variant::Fresh, seed, short)?);
            references.unedited.push(self.reference(&runs, Variant::Unedited, seed, short)?);
            references.calm.push(self.reference(&runs, Variant::Calm, seed, if seed == 0 { short } else { long })?);
            if references.differences(&state).is_empty() {
                return Ok(Vec::new());
            }
        }
        // What differs only between the simulator and kind is no doing of the faults.
        if players.is_on_kind && self.is_quick {
            let real = runs.play(Variant::Calm, 0, short, players.here).ok_or(Halt::Interrupted)?;
            references.calm.push(real.ok_or(Halt::NoMeasure(Variant::Calm))?);
        }
        Ok(references.differences(&state))
    }

    /// Most runs end as one that had its edits from the start, and many seeds share that.
    fn at_a_glance(&self, run: &Run, tail: Duration) -> Result<Vec<Difference>, Halt> {
        let (runs, state) = (ReferenceRuns::of(self.scenario, &run.history), self.state_of(run));
        let one = |variant| self.reference(&runs, variant, 0, tail).map(|state| vec![state]);
        let mut references = References { fresh: one(Variant::Fresh)?, ..References::default() };
        if references.leave_open(&state) {
            references.unedited = one(Variant::Unedited)?;
        }
        if !references.leave_open(&state) {
            return Ok(Vec::new());
        }
        references.calm = one(Variant::Calm)?;
        Ok(references.differences(&state))
    }

    fn state_of(&self, run: &Run) -> EndState {
        let mut state = end_state_of(self.scenario, &run.history);
        if self.scenario.systems.values().any(|system| system.survives(Loss::Node, self.scenario.nodes)) {
            state.allow_new_pvcs();
        }
        state
    }

    fn reference(
        &self,
        runs: &ReferenceRuns<'_>,
        variant: Variant,
        seed: u64,
        tail: Duration,
    ) -> Result<std::sync::Arc<EndState>, Halt> {
        let tail = Duration::from_secs(tail.as_secs().max(1).next_multiple_of(TAIL_STEP_SECONDS));
        let play = if self.is_quick { self.players.simulated } else { self.players.here };
        runs.recall(variant, seed, tail, play).ok_or(Halt::Interrupted)?.ok_or(Halt::NoMeasure(variant))
    }
}
