//! Carries out the library's calls.

use std::{num::NonZeroUsize, panic::resume_unwind, path::Path, sync::Arc, thread};

use tokio_util::sync::CancellationToken;

use super::{Failure, FailureKind, Harness, Outcome, Source, Violation};
use crate::{
    backend::{BackendName, Image},
    extension::Front,
    history::{Recorder, Unwatched},
    interrupt,
    report::{self, Detail, Entry, Repetitions, Report, Runs, Searches, USUAL_OUT},
    runner::{Ended, Launch, Place, STACK},
    search::{self, Lab, Onlooker, Plan, Replay, Systematic},
    session::{self, Found, Refusal, Replacements},
    status::Status,
};

type Result<T = Outcome> = std::result::Result<T, Failure>;

fn refused(errors: Refusal) -> Failure {
    Failure::of(FailureKind::BadInput, errors)
}

fn broken(error: impl std::fmt::Display) -> Failure {
    Failure::of(FailureKind::Broken, [error])
}

impl Harness {
    /// On a thread of its own, since the caller's may be inside a runtime.
    pub(super) fn with(&self, source: Source, work: impl FnOnce(Found) -> Result + Send) -> Result {
        let extensions = self.extensions(Front::Library).map_err(refused)?;
        let found = match &source {
            Source::Path(path) => session::load(std::slice::from_ref(path), &extensions),
            Source::Yaml(text) => session::load_text(text, &extensions),
        };
        let found = found.map_err(refused)?;
        session::secluded_thread(|| {
            thread::scope(|scope| {
                let thread =
                    thread::Builder::new().stack_size(STACK).spawn_scoped(scope, || work(found)).map_err(broken)?;
                thread.join().unwrap_or_else(|panic| resume_unwind(panic))
            })
        })
    }

    fn replacements(&self) -> std::result::Result<Replacements, String> {
        let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        let node = self.node_image.clone().or_else(|| variable("SHAKEDOWN_NODE_IMAGE"));
        let listed = variable("SHAKEDOWN_IMAGES").filter(|_| self.images.is_empty()).unwrap_or_default();
        let others = self.images.iter().map(String::as_str).chain(listed.split_terminator(','));
        Ok(Replacements {
            node: node.map(|image| image.parse::<Image>()).transpose().map_err(|error| error.to_string())?,
            others: others.map(session::replacement).collect::<std::result::Result<_, _>>()?,
        })
    }
}

/// A cluster or a program would outlive a test that Ctrl-C simply killed.
fn listen(found: &Found, is_on_kind: bool) -> Result<Arc<CancellationToken>> {
    let must_clear_up = is_on_kind || found.iter().any(|(_, scenario)| scenario.is_on_real_clock());
    if must_clear_up { interrupt::listen_for_a_while().map_err(broken) } else { Ok(Arc::default()) }
}

pub fn run(harness: &Harness, found: Found) -> Result {
    let interrupt = listen(&found, harness.backend == BackendName::Kind)?;
    let dealt = session::deal(found, harness.seed, &interrupt).map_err(refused)?;
    harness.out.iter().try_for_each(|folder| report::vet_folder(folder)).map_err(refused)?;
    let place = match harness.backend {
        BackendName::Sim => Place::Sim,
        BackendName::Kind => {
            let mut replacements = harness.replacements().map_err(|error| refused(vec![error]))?;
            // The variable serves every test, so it may name images that this one has not.
            let is_used =
                |name: &String| dealt.iter().flat_map(|(_, it)| it.image_roles()).any(|role| role.name == name);
            replacements.others.retain(|(name, _)| !harness.images.is_empty() || is_used(name));
            let images = replacements.for_these(&dealt).map_err(refused)?;
            Place::Kind(session::venue(&dealt, images, false).map_err(refused)?)
        }
    };
    let launch = Launch { place, progress: Arc::new(Unwatched), interrupt: (*interrupt).clone() };
    let (mut outcome, mut runs, mut errors) = (Outcome::default(), Runs::default(), Vec::new());
    let mut put_off = Vec::new();
    for (path, scenario) in &dealt {
        let ended = (!launch.interrupt.is_cancelled()).then(|| Replay::run(&launch, scenario));
        let (Ended { outcome: ended, leftovers }, mut replay) =
            ended.unwrap_or((Ended { outcome: None, leftovers: Ok(None) }, None));
        match ended.transpose() {
            Ok(Some(run)) => {
                let mut report = Report::new(path, scenario, harness.backend, run);
                // A test may count what its operator does, so that is not called again until a report needs it.
                let due = replay.take_if(|_| harness.out.is_some() || !report.is_as_expected());
                report.add_leak(due.and_then(|replay| replay.leak(&launch.interrupt)));
                put_off.extend(replay.map(|replay| (runs.done.len(), replay)));
                runs.done.push(report);
            }
            failure => {
                let error = failure.err();
                runs.unfinished.push(Entry::without_verdict(path, scenario, error.as_ref().map(ToString::to_string)));
                errors.extend(error);
            }
        }
        errors.extend(leftovers.err());
    }
    if let Place::Kind(venue) = &launch.place {
        errors.extend(venue.close(&Recorder::new(launch.progress.clone())).err());
    }
    for report in &runs.done {
        outcome.tell(report.text(if report.is_as_expected() { Detail::Outcome } else { Detail::Story }));
        outcome.violations.extend(report.violations().iter().map(Violation::from));
    }
    errors.iter().for_each(|error| outcome.complain(error));
    outcome.tell(runs.summary());
    let saved = harness.out.iter().map(|folder| note(&mut outcome, folder, runs.publication().save(folder)));
    let interrupted = launch.interrupt.is_cancelled().then_some(Status::Interrupted);
    let statuses =
        runs.done.iter().map(Status::from).chain(errors.iter().map(Status::from)).chain(saved).chain(interrupted);
    let status = statuses.fold(Status::AsExpected, Status::max);
    outcome.set_json(move || {
        for (index, replay) in put_off {
            runs.done[index].add_leak(session::secluded_thread(|| replay.leak(&CancellationToken::new())));
        }
        runs.json()
    });
    outcome.ending_in(status)
}

fn note(outcome: &mut Outcome, folder: &Path, saved: std::io::Result<()>) -> Status {
    let complained = saved.map_err(|error| outcome.complain(report::cannot_write(folder, &error)));
    complained.map_or(Status::Broken, |()| Status::AsExpected)
}

fn require_seeds(seeds: u64) -> Result<()> {
    if seeds == 0 { Err(refused(vec!["there must be at least one seed".into()])) } else { Ok(()) }
}

pub fn explore(harness: &Harness, found: &Found, seeds: u64) -> Result {
    struct Nobody;
    impl Onlooker for Nobody {}

    require_seeds(seeds)?;
    let folder = harness.out.as_deref().unwrap_or(Path::new(USUAL_OUT));
    report::vet_folder(folder).map_err(refused)?;
    let jobs = thread::available_parallelism().unwrap_or(NonZeroUsize::MIN);
    let interrupt = listen(found, false)?;
    let lab = Lab::new(jobs, (*interrupt).clone()).map_err(broken)?;
    let (mut outcome, mut searches, mut status) =
        (Outcome::default(), Searches::new(folder, found.len()).heeding(&interrupt), Status::AsExpected);
    for (path, scenario) in found {
        let plan = Plan {
            first_seed: harness.seed.unwrap_or(scenario.seed),
            seeds: Some(seeds),
            systematic: Systematic::InProportion,
        };
        let exploration = search::explore(scenario, plan, &lab, &Nobody);
        status = status.max(exploration.conclusion().into());
        let (text, saved) = searches.add(path, exploration);
        outcome.tell(text);
        status = status.max(note(&mut outcome, folder, saved));
    }
    let found =
        searches.findings().map(|(it, file)| Violation { reproducer: Some(file.into()), ..Violation::from(it) });
    let json = searches.json();
    outcome.violations = found.collect();
    outcome.set_json(|| json);
    outcome.tell(searches.summary());
    let status = status.max(note(&mut outcome, folder, searches.save()));
    outcome.ending_in(if interrupt.is_cancelled() { Status::Interrupted } else { status })
}

pub fn repeat(harness: &Harness, found: &Found, seeds: u64) -> Result {
    require_seeds(seeds)?;
    session::require_determinism(found).map_err(refused)?;
    let (mut all, mut outcome, never) = (Repetitions::default(), Outcome::default(), CancellationToken::new());
    for (path, scenario) in found {
        let dealt = session::deal_many(path, scenario, harness.seed, seeds, &never).map_err(refused)?;
        match search::repeat(&dealt, &never).transpose() {
            Ok(repetition) => all.0.extend(repetition.map(|it| (scenario.name.clone(), it))),
            Err(error) => {
                outcome.complain(&error);
                return outcome.ending_in(Status::from(&error));
            }
        }
    }
    outcome.tell(all.text());
    let json = all.json();
    outcome.set_json(|| json);
    outcome.ending_in(if all.diverge() { Status::Unexpected } else { Status::AsExpected })
}
