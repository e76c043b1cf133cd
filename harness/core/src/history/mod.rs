//! What happened in a run. The checks see this and nothing else.

mod access;
mod asked;
mod cause;
mod chart;
mod difference;
mod disruption;
mod ending;
mod object_change;
pub mod primacy;
mod program;
mod real_servers;
mod recorder;
mod request;
mod step;
mod timeline;
mod unending;

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
    sync::Arc,
};

pub use access::{AccessNotes, Right};
pub use asked::Asked;
pub use cause::{Author, Cause, Way};
pub use chart::{Chart, NodeState, PodState, TimedDecision, Track};
pub use difference::{Difference, DifferenceSort};
pub use disruption::{BlockedDrain, Departure, Disruption, MembershipChange};
pub use ending::{Blame, Ending, Inventory, StuckPod};
pub use object_change::{ObjectChange, ObjectId};
pub use program::{OperatorExit, ProgramNotes, Stop};
pub use real_servers::{ControlRun, RealServers, Replication};
pub use recorder::{Progress, Recorder, Unwatched};
pub use request::{Discard, Edit, Request, is_count_name};
pub use step::{Harm, Injection, StepOutcome, StepRecord};
pub use timeline::{Event, Lane, TraceHash};
pub use unending::Unending;
use xxhash_rust::xxh3::Xxh3;

use crate::{
    assertion::Assertion,
    ledger::Ledger,
    moment::Moment,
    parse::Span,
    state::{SystemName, Target, TrueState},
};

/// Each system's true state at one moment.
pub type TrueStates = BTreeMap<SystemName, Arc<dyn TrueState>>;

/// Objects cannot be read while their conversion webhook fails.
#[derive(Debug, Default)]
pub struct BlindSpot {
    /// Why they still cannot.
    pub lasting: Option<String>,
    /// Some of their versions were missed for good.
    pub has_gap: bool,
    /// An assertion or a check asks for this kind.
    pub is_needed: bool,
}

#[derive(Debug, Default)]
pub struct History {
    /// One for each step of the scenario, in its order.
    pub steps: Vec<StepRecord>,
    /// Those that the operator answers for, in the order in which they landed.
    pub disruptions: Vec<Disruption>,
    /// Those that a user's step brought about through Kubernetes.
    pub requested: Vec<Disruption>,
    /// Stops that could not be judged, since the true state before them is not known.
    pub unjudged: Vec<String>,
    /// The scenario's objects that wait for a webhook, each with why.
    pub unapplied: BTreeMap<String, String>,
    /// The systems whose clients write to servers whose disks the harness cannot read.
    pub real_servers: BTreeMap<SystemName, RealServers>,
    /// Why some real container could not run as it would on a cluster.
    pub sandbox_gaps: BTreeSet<String>,
    /// By kind, what the watch that fills `changes` could not see.
    pub blind_spots: BTreeMap<&'static str, BlindSpot>,
    /// The label of the first of the scenario's own edits that had no effect.
    pub refused_edit: Option<String>,
    pub requests: Vec<Request>,
    pub discards: Vec<Discard>,
    pub membership_changes: BTreeMap<SystemName, Vec<MembershipChange>>,
    pub blocked_drains: Vec<BlockedDrain>,
    /// There is an operator, built in or the user's.
    pub has_operator: bool,
    pub max_outage: Option<Span>,
    /// The operator's deletions of pods, PVCs and workloads that are no system's.
    pub unowned_deletions: Vec<(Moment, Target)>,
    /// In the order of their resource versions.
    pub changes: Vec<ObjectChange>,
    /// `changes` has all the kinds that an operator's work usually shows in.
    pub follows_objects: bool,
    /// As the scenario's `operator` says.
    pub pre_stop_waits: Option<bool>,
    /// How its end differs from that of runs with no faults. `None` if it was not held against any.
    pub differences: Option<Vec<Difference>>,
    pub assertions: Vec<Assertion>,

    /// There is an operator of the user's own, and it has yet to call the API server.
    pub awaits_first_call: bool,
    pub stops: Vec<Stop>,
    /// Its latest exits in a row that `mayExit` excused, unless it has since run on.
    pub excused_exits: usize,
    /// The operator's calls that the simulator does not model, each with the simulator's answer.
    pub unmodelled: Vec<String>,
    /// Of those, each pod with the program that the operator tried to run in it.
    pub unanswered_commands: BTreeSet<(String, String)>,
    pub program: ProgramNotes,
    /// When a program last dialled something in vain.
    pub last_unanswered: Option<Moment>,
    /// When it last dialled a pod that was up, and had only a model where it looked for a server.
    pub last_missed_server: Option<Moment>,
    /// It has missed a server since the last edit, and does not come to rest with no faults either.
    pub may_wait_for_server: bool,
    /// How much a program has printed.
    pub bytes_logged: usize,
    /// The seed was to draw faults, so one of them must take hold.
    pub awaits_drawn_fault: bool,
    /// The stretches in which a step kept every patch of a pod from landing, so that no label could change.
    pub pod_patches_failing: Vec<Range<Moment>>,
    pub ledgers: BTreeMap<SystemName, Ledger>,
    /// Of the systems that have a primary.
    pub primacies: BTreeMap<SystemName, primacy::Primacy>,
    pub ending: Ending,
    /// The story, for people to read.
    pub timeline: Vec<Event>,
    /// Only of a run that is to be reported.
    pub chart: Option<Chart>,
}

impl History {
    /// The actions that were taken, confirmed or not.
    pub fn injections(&self) -> impl Iterator<Item = &Injection> {
        self.steps.iter().filter_map(|step| match &step.fate {
            StepOutcome::TookHold(injection) | StepOutcome::Unconfirmed(injection, _) => Some(injection),
            StepOutcome::NeverFired | StepOutcome::NoEffect(_) => None,
        })
    }

    /// Whether every fault has ended, and left the cluster as it was.
    pub fn has_healed(&self) -> bool {
        self.injections().all(|step| matches!(step.harm, Harm::None | Harm::Passing))
    }

    /// Whether the operator still dialled in vain once nothing hindered it. Real servers need a while to come back.
    pub fn was_left_unanswered(&self) -> bool {
        let Ending { at, last_step, .. } = self.ending;
        let from = if self.real_servers.is_empty() { last_step } else { last_step + at.since(last_step) / 2 };
        self.last_unanswered.is_some_and(|at| at >= from)
    }

    /// Whether it looked for a server in a modelled pod after the last step.
    pub fn misses_server(&self) -> bool {
        self.last_missed_server >= Some(self.ending.last_step)
    }

    /// The same, after the users' last action. An operator that has backed off may not try again after a later fault.
    pub fn misses_server_since_edits(&self) -> bool {
        let mut edits = self.injections().filter(|injection| injection.harm == Harm::None);
        self.last_missed_server.is_some_and(|at| edits.all(|edit| edit.at <= at))
    }

    /// Whether a system is left short of its goal as well. How far it got is then a matter of luck.
    pub fn is_stalled(&self) -> bool {
        self.misses_server() && !self.ending.restless.is_empty()
    }

    /// The latest version of each object in `changes` that is still there.
    pub fn objects(&self) -> BTreeMap<ObjectId<'_>, &ObjectChange> {
        self.objects_at(Moment(std::time::Duration::MAX))
    }

    pub fn objects_at(&self, Moment(time): Moment) -> BTreeMap<ObjectId<'_>, &ObjectChange> {
        object_change::latest(self.changes.iter().filter(|change| change.at <= time))
    }

    /// Whether the seed was to draw faults, and none took hold.
    pub fn lacks_drawn_fault(&self) -> bool {
        self.awaits_drawn_fault && !self.steps.iter().any(|step| step.drawn && step.is_confirmed_fault())
    }

    /// How many faults were confirmed.
    pub fn faults_injected(&self) -> usize {
        self.steps.iter().filter(|step| step.is_confirmed_fault()).count()
    }

    /// How many pods and PVCs the operator deleted, and members and processes it stopped. What goes with its owner, or
    /// with a scale-down that a user asked for, does not count.
    pub fn operator_actions(&self) -> usize {
        let unowned_deletions = self.unowned_deletions.iter().map(|(_, target)| target);
        let counts = |disruption: &&Disruption| match disruption.cause.way {
            Way::ScaleDown(_) => self.asked_for(disruption) == Asked::No,
            ref way => !way.follows_another(),
        };
        let targets = self.disruptions.iter().filter(counts).map(|disruption| &disruption.target);
        targets.chain(unowned_deletions).map(Target::size).sum()
    }

    /// Whether a hang ended the run, so that nothing can be said of how things would have been left.
    pub fn was_cut_short(&self) -> bool {
        self.stops.iter().any(|stop| stop.how == OperatorExit::Hung)
    }

    /// From when every system stayed at its goal, every assertion held and the operator disrupted nothing. `None` if
    /// that time never came, or there is no chart to tell.
    pub fn converged_at(&self) -> Option<Moment> {
        let chart = self.chart.as_ref().filter(|_| !self.ending.is_late && !self.was_cut_short())?;
        let disruptions = self.disruptions.iter().filter(|one| one.unsettles()).map(|disruption| disruption.at);
        // The run ended at rest, even if the chart's last look came too soon to see that.
        disruptions.chain([chart.content_since.unwrap_or(self.ending.at)]).max()
    }

    /// Each kind has a watch of its own, so one may report before another.
    pub fn add_change(&mut self, change: ObjectChange) {
        let version =
            |change: &ObjectChange| change.object["metadata"]["resourceVersion"].as_str()?.parse::<u64>().ok();
        let own = version(&change);
        let is_later = |other: &&ObjectChange| other.kind != change.kind && version(other) > own;
        let later = self.changes.iter().rev().take_while(is_later).count();
        self.changes.insert(self.changes.len() - later, change);
    }

    /// A digest of the timeline, of every write, and of what the back end adds.
    pub fn trace_hash(&self, backend: u64) -> TraceHash {
        let mut hash = Xxh3::with_seed(backend);
        let mut add = |at: Moment, text: &str| {
            hash.update(&at.0.as_micros().to_le_bytes());
            hash.update(text.as_bytes());
        };
        // A log may name paths and addresses, which differ between machines and decide nothing.
        self.timeline.iter().filter(|event| event.lane != Lane::Log).for_each(|event| add(event.at, &event.text));
        for (key, writes) in self.ledgers.values().flat_map(|ledger| &ledger.writes) {
            writes.iter().for_each(|write| add(write.at, &key.0));
        }
        TraceHash(hash.digest())
    }
}
